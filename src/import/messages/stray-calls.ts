// A call in a form that no reader knows must be an error, or its run would seem to have no calls.
import { isCallShaped } from '../../formats/content.ts';
import { type Fields, listOf } from '../../formats/fields.ts';
import { isList, isRecord } from '../../util/values.ts';

export const ABOUT_CALLS = /(tool|function)[-_]?(call|use|invoc|re[qs])/i;

const NAMES_A_KIND = /(type|kind)$/i;

export const isEmpty = (value: unknown): boolean => !value || (isList(value) && value.length === 0);

export const foreign = (what: string): Error => new Error(`${what} is not part of any supported format`);

/** Refuses a list of calls under any key but those that the reader takes them from. */
export function assertNoStrayList(record: Fields, known: RegExp): void {
  for (const key in record) {
    if (listOf(record[key]).some(isCallShaped) && !known.test(key)) throw foreign(`\`${key}\``);
  }
}

/** The first key or type, at any depth, that shows a tool call. */
export function findCall(value: unknown): string | undefined {
  if (isList(value)) return value.map(findCall).find(Boolean);
  if (!isRecord(value)) return undefined;
  for (const key in value) {
    // The Agents SDK repeats a reply's calls here.
    if (key === 'providerData') continue;
    const field = value[key];
    if (typeof field === 'object') {
      const found = ABOUT_CALLS.test(key) && !isEmpty(field) ? key : findCall(field);
      if (found) return found;
    } else if (typeof field === 'string' && key !== 'content' && NAMES_A_KIND.test(key)) {
      if (ABOUT_CALLS.test(field) || field.endsWith('_call')) return field;
    }
  }
  return undefined;
}
