// A call in a form that no reader knows must be an error, or its run would seem to have no calls.
import { isList, isRecord } from '../../trace/values.ts';

export const ABOUT_CALLS = /(tool|function)[-_]?(call|use|invoc|re[qs])/i;

const NAMES_A_KIND = /(type|kind)$/i;

export const isEmpty = (value: unknown): boolean => !value || (isList(value) && value.length === 0);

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
