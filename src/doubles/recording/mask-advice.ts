// No rule knows every id by its shape. Where one was missed, the message gives the mask that covers it.
import { looksRandom } from '../../redact/credentials.ts';
import { escapeRegExp } from '../../util/spans.ts';
import { isIdField } from './variables/volatile.ts';

const MAX_ID_LENGTH = 64;

/** Random digits that are printed without their trailing zeros vary in number. */
const LENGTH_MARGIN = 3;

/** Nothing unless the texts first differ, which is `at` that place, in what looks like an id. */
export function maskAdvice(texts: readonly [recorded: string, now: string], at: number, key: string): string[] {
  const before = texts[0].slice(Math.max(0, at - 2 * MAX_ID_LENGTH), at);
  // A prefix such as `req_` is the same in each run.
  const [, prefix = '', begun = ''] = /([A-Za-z]+[_-])?([\w-]*)$/.exec(before)!;
  const ids = texts.map((text) => begun + /^[\w-]*/.exec(text.slice(at, at + MAX_ID_LENGTH + 1))![0]);
  const [least, most] = ids.map(({ length }) => length).sort((a, b) => a - b) as [number, number];
  const isHex = least === most && ids.every((id) => /^[\da-f]+$/.test(id));
  if (least < 8 || most > MAX_ID_LENGTH || !(isHex || ids.some(looksRandom))) return [];

  const lead = prefix || /[A-Za-z]+[ :=#/]{1,3}$/.exec(before.slice(0, before.length - begun.length))?.[0];
  const shape = isHex
    ? String.raw`[\da-f]{${least}}\b`
    : String.raw`[\w-]{${least - LENGTH_MARGIN},${most + LENGTH_MARGIN}}`;
  const pattern = String.raw`/${lead ? `(?<=${escapeRegExp(lead)})` : String.raw`\b`}${shape}/`;
  const isField = isIdField(key) && /^\w+$/.test(key) && texts[1] === prefix + ids[1]!;
  const mask = isField ? `'${key}'` : pattern;
  return [`    If "${prefix}${ids[1]!}" is an id that is new in each run, add to \`recording\`: mask: [${mask}]`];
}
