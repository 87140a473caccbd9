import type { ToolEntry } from '../../collector/tool-entry.ts';
import { isSecretName, nameOfPart, REDACTED, rememberEnvironment, scrub, scrubText } from '../../trace/secrets.ts';
import { isList, isRecord, kindOf, mapValues, setOwn, unknown } from '../../trace/values.ts';
import { changeEmbedded, embeddedJson } from './embedded-json.ts';

type Change = (text: string, name: string) => string;

/** A field in text that is not JSON as a whole, such as a prompt that quotes a configuration. */
const QUOTED_FIELD = /"([\w-]{1,64})"(\s{0,8}:\s{0,8})"([^"\n]+)(?="|$)/g;

/** A copy of JSON data with credentials removed by name, by value and by shape, also from embedded JSON and streams. */
export function redact<Data>(data: Data): Data {
  rememberEnvironment();
  // What a field's name shows to be a credential is one wherever else it appears.
  const named = new Set<string>();
  const note: Change = (text, name) => {
    const isWord = name === 'token' && /^\s*\p{L}+$/u.test(text);
    if (text.length >= 8 && text !== REDACTED && !isWord && isSecretName(name)) named.add(text);
    return text;
  };
  mapText(data, note, '');

  const byValue = (text: string): string => {
    let scrubbed = text;
    for (const secret of named) scrubbed = scrubbed.replaceAll(secret, REDACTED);
    return scrubbed;
  };
  return mapText(data, (text, name) => scrub(byValue(text), name) as string, '') as Data;
}

/** A check on what a recording left out must say that it cannot tell, or two different values would count as one. */
export function markBlanks(entry: ToolEntry): void {
  const mark = (value: unknown): unknown => {
    if (typeof value === 'string') return value.includes(REDACTED) ? unknown('redacted in the recording') : value;
    if (isList(value)) return value.map(mark);
    return isRecord(value) && kindOf(value) === 'Object' ? mapValues(value, mark) : value;
  };
  entry.args = mark(entry.args);
  entry.result = mark(entry.result);
}

function mapText(value: unknown, change: Change, name: string): unknown {
  if (typeof value === 'string') return changeText(value, change, name);
  if (isList(value)) return value.map((item, at) => mapText(item, change, nameOfPart(value, at, name)));
  if (!isRecord(value)) return scrub(value, name);
  const { events, contentType } = value;
  const isStream = name === 'response' && contentType !== undefined && isList(events);
  const copy = {};
  for (const [key, field] of Object.entries(isStream ? { ...value, events: acrossEvents(events, change) } : value))
    setOwn(copy, scrubText(key), mapText(field, change, nameOfPart(value, key, name)));
  return copy;
}

function changeText(text: string, change: Change, name: string): string {
  const data = embeddedJson(text);
  if (data) return changeEmbedded(text, data, (inner) => mapText(inner, change, name));
  return change(text, name).replace(QUOTED_FIELD, (whole, key: string, colon: string, field: string) =>
    isSecretName(key) ? `"${key}"${colon}"${change(field, key)}` : whole,
  );
}

/** One string of one event. */
interface Fragment {
  holder: Record<string, unknown>;
  key: string;
  text: string;
}

/** A stream splits text anywhere, so each field is also judged as the whole that its fragments add up to. */
function acrossEvents(given: readonly unknown[], change: Change): unknown[] {
  const events = JSON.parse(JSON.stringify(given)) as unknown[];
  const fields = new Map<string, Fragment[]>();
  for (const event of events) gather(event, '', fields);
  for (const fragments of fields.values()) {
    const whole = fragments.map(({ text }) => text).join('');
    // An id or a name is repeated in each event, not continued.
    const isSplit = fragments.some(({ text }) => text !== fragments[0]!.text);
    const changed = isSplit ? changeText(whole, change, '') : whole;
    if (changed !== whole) spread(changed, fragments);
  }
  return events;
}

/** Fragments belong together when they have the same path, and the same indexes along it. */
function gather(value: unknown, path: string, fields: Map<string, Fragment[]>): void {
  if (isList(value)) {
    return value.forEach((item, at) =>
      gather(item, isRecord(item) && 'index' in item ? path : `${path}[${at}]`, fields),
    );
  }
  if (!isRecord(value)) return;
  const place = Object.keys(value).filter((key) => key.endsWith('index'));
  const here = `${path}(${place.map((key) => value[key]).join()})`;
  for (const [key, text] of Object.entries(value)) {
    if (typeof text !== 'string') gather(text, here + key, fields);
    else if (fields.has(here + key)) fields.get(here + key)!.push({ holder: value, key, text });
    else fields.set(here + key, [{ holder: value, key, text }]);
  }
}

/** Makes the fragments add up to `text`, leaving those before and after the change as they were. */
function spread(text: string, fragments: readonly Fragment[]): void {
  let [first, last, rest] = [0, fragments.length - 1, text];
  while (first < last && rest.startsWith(fragments[first]!.text)) rest = rest.slice(fragments[first++]!.text.length);
  while (first < last && rest.endsWith(fragments[last]!.text)) {
    rest = rest.slice(0, rest.length - fragments[last--]!.text.length);
  }
  for (const [index, { holder, key }] of fragments.slice(first, last + 1).entries()) holder[key] = index ? '' : rest;
}
