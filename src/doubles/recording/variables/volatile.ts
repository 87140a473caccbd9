// The common shapes of a value that is new in each run. docs/recordings.md lists them.
import { realpathSync, existsSync } from 'node:fs';
import type * as Os from 'node:os';
import { isCamelCase, looksRandom } from '../../../redact/credentials.ts';
import { isLongBase64 } from '../../../redact/encodings.ts';
import { lazyLibrary } from '../../../util/library.ts';
import { memoized } from '../../../util/memoized.ts';
import { escapeRegExp } from '../../../util/spans.ts';
import type { Kind } from './template.ts';

const os = lazyLibrary<typeof Os>('node:os');

export interface Volatile {
  kind: Kind;
  value: string;
}

const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/i;
const ISO_DATE = /\d{4}-\d\d-\d\d/;
const CLOCK = /[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?/;
const EPOCH = /[12]\d{9}(?:\.\d{1,9}|(?:\d{3}){0,3})/;
const MONTH = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}';
const WEEKDAY = '(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?';
const WRITTEN_DATE = String.raw`${WEEKDAY}(?:${MONTH} \d\d?,?|\d\d? ${MONTH}) \d{4}|\d\d?/\d\d?/\d{4}`;
const WRITTEN_CLOCK = String.raw`,? \d\d?:\d\d:\d\d(?:\s[AP]M| GMT(?:[+-]\d{4})?)?`;

const UUIDS = new RegExp(UUID.source, 'gi');
/** A search that begins with a hyphen is much quicker, and most texts end there. */
const UUID_MIDDLE = /-[\da-f]{4}-[\da-f]{4}-/i;
/** An ObjectId, a UUID without hyphens, a ULID. */
const IDS = /(?<![\dA-Za-z])(?:[\da-f]{24}(?:[\da-f]{8})?|0[\dA-HJKMNP-TV-Z]{25})(?![\dA-Za-z])/g;
/** A field in JSON text or as Python prints it, or a parameter of a URL, whose name ends in "id" or "ids". */
const ID_FIELDS =
  /(?:["'_?&-]id|Id|ID)(?:s?\\*["']: ?(?:\\*["']([\w-]{8,64})\\*["']|\[([\s\w"'\\,-]{8,4096})\])|=(?<=[?&][\w-]{2,40}=)([\w-]{8,64})(?![\w-]))/g;
const DATES = new RegExp(
  String.raw`(?<!\d)(?:(${ISO_DATE.source})(?:${CLOCK.source})?|(${WRITTEN_DATE})(?:${WRITTEN_CLOCK})?|${EPOCH.source})(?!\d)`,
  'g',
);
const ONLY_UUID = new RegExp(`^${UUID.source}$`, 'i');

/** `mkdtemp` adds six characters to a prefix. */
const tempFolders = memoized((root) => {
  const roots = new Set([existsSync(root) ? realpathSync(root) : root, root, '/private/tmp', '/tmp']);
  const anyRoot = [...roots].map((path) => escapeRegExp(path)).join('|');
  return new RegExp(String.raw`(?:${anyRoot})[/\\][\w.-]{0,100}[\dA-Za-z]{6}(?![\w-]|\.\w)`, 'g');
});

export const isIdField = (key = ''): boolean => /(^|[_-])ids?$|(^|[a-z-])I[dD]s?$/.test(key);

/** The fields by which a provider's API joins a result to its call. */
export const isCallIdField = (key = ''): boolean => /^(tool_call_id|tool_use_id|call_id|tool(Call|Use)Id)$/.test(key);

/** Hex digits may spell a word by chance, and the `-` and `_` of a Nano ID may leave it no long run. */
const isRandomId = (id: string): boolean =>
  looksRandom(id) ||
  /(^|[-_])(?!\d+$)([\da-f]{8,}|[\dA-F]{8,})$/.test(id) ||
  (id.length === 21 && id.split(/[-_]/).some((run) => /[a-z][A-Z]/.test(run) && !isCamelCase(run)));

/** The values in a text that look new in each run, whatever the day. `key` is that of the field that holds the text. */
export function findVolatile(text: string, key: string | undefined): Volatile[] {
  if (text.length < 8 || isLongBase64(text)) return [];
  const uuids = UUID_MIDDLE.test(text) ? text.match(UUIDS) : null;
  const found: Volatile[] = (uuids ?? []).map((value) => ({ kind: 'uuid', value }));
  const inFields = [...text.matchAll(ID_FIELDS)].flatMap(
    ([, value, list, parameter]) => value ?? parameter ?? list!.match(/(?<=["'])[\w-]{8,64}(?=\\*["'])/g) ?? [],
  );
  if (isIdField(key) && /^[\w-]{8,64}$/.test(text)) inFields.push(text);
  for (const value of inFields) if (isRandomId(value) && !UUID.test(value)) found.push({ kind: 'id', value });
  for (const value of text.match(IDS) ?? []) if (/[a-z]/i.test(value)) found.push({ kind: 'id', value });
  const folders = /[/\\]/.test(text) ? text.match(tempFolders(os().tmpdir())) : null;
  for (const value of folders ?? []) {
    if (!/[/\\][a-z]+$/.test(value)) found.push({ kind: 'tmp', value });
  }
  for (const [value, isoDate, writtenDate] of text.matchAll(DATES)) {
    const date = isoDate ?? writtenDate;
    if (date !== value) found.push({ kind: 'time', value });
    if (date) found.push({ kind: 'date', value: date });
  }
  return found;
}

export const isEpoch = (time: string): boolean => /^[\d.]+$/.test(time);

/** A fixture may be made a while before its run, and another machine's clock may be ahead. */
const [BEFORE_MS, AFTER_MS] = [600_000, 60_000];

/** A date is new in each run only if it is today's, and a time only if it is now. `since` is when the run began. */
export function isCurrent({ kind, value }: Volatile, since: number): boolean {
  if (kind === 'time') {
    const at = isEpoch(value) ? Number(value.replace('.', '').padEnd(13, '0').slice(0, 13)) : Date.parse(value);
    return at > Math.min(since, Date.now()) - BEFORE_MS && at < Date.now() + AFTER_MS;
  }
  if (kind !== 'date') return true;
  const day = new Date(ISO_DATE.test(value) ? `${value}T00:00` : value).toDateString();
  return [new Date(since), new Date()].some(
    (now) => day === now.toDateString() || day === new Date(now.toISOString().slice(0, -1)).toDateString(),
  );
}

/** Whether a value of the replay can stand where one of this kind was recorded. */
export function hasShape(kind: Kind, value: string, since: number): boolean {
  if (kind === 'uuid') return ONLY_UUID.test(value);
  if (kind === 'id') return /^[\w-]{8,64}$/.test(value);
  if (kind === 'call') return /^[^\s"]+$/.test(value);
  if (kind === 'tmp') return value.match(tempFolders(os().tmpdir()))?.[0] === value;
  return findVolatile(value, undefined).some((it) => it.kind === kind && it.value === value && isCurrent(it, since));
}
