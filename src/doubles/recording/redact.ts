import {
  changeQuoted,
  isSecretName,
  mapTexts,
  REDACTED,
  rememberEnvironment,
  scrubField,
  type TextChange,
} from '../../redact/secrets.ts';
import type { Run } from '../../runtime/run.ts';
import { isList, isRecord, kindOf, mapValues, unknown } from '../../util/values.ts';
import { changeEmbedded, embeddedJson } from './embedded-json.ts';
import { changeAcross } from './fragments.ts';

/**
 * A copy of JSON data with credentials removed by name, by value and by shape, also from embedded JSON.
 * `streamsIn` picks out the data's lists of events, which may split a credential.
 */
export function redact<Data>(data: Data, streamsIn: (data: Data) => (readonly unknown[])[] = () => []): Data {
  rememberEnvironment();
  // What a field's name shows to be a credential is one wherever else it appears.
  const named = new Set<string>();
  const noteField: TextChange = (text, name) => {
    const isWord = name === 'token' && /^\s*\p{L}+$/u.test(text);
    if (text.length >= 8 && text !== REDACTED && !isWord && isSecretName(name)) named.add(text);
    return text;
  };
  const note = throughJson((text, name) => changeQuoted(noteField(text, name), noteField));
  const remove = throughJson((text, name) => {
    let rest = text;
    for (const secret of named) rest = rest.replaceAll(secret, REDACTED);
    return scrubField(rest, name);
  });

  const copy = mapTexts(data, note, '') as Data;
  for (const change of [note, remove]) {
    for (const events of streamsIn(copy)) changeAcross(events, (whole) => change(whole, ''));
  }
  return mapTexts(copy, remove, '') as Data;
}

/** Takes a change inside JSON text. Each request repeats the history, so a text is worked on only once. */
function throughJson(change: TextChange): TextChange {
  const byName = new Map<string, Map<string, string>>();
  const through: TextChange = (text, name) => {
    if (!byName.has(name)) byName.set(name, new Map());
    const done = byName.get(name)!;
    if (!done.has(text)) {
      const data = embeddedJson(text);
      done.set(text, data ? changeEmbedded(text, data, (inner) => mapTexts(inner, through, name)) : change(text, name));
    }
    return done.get(text)!;
  };
  return through;
}

export const hasBlanks = (text: unknown): boolean => typeof text === 'string' && text.includes(REDACTED);

/** A check on what a recording left out must say that it cannot tell, or two different values would count as one. */
export function markBlanks(run: Run): void {
  const mark = (value: unknown): unknown => {
    if (typeof value === 'string') return hasBlanks(value) ? unknown('redacted in the recording') : value;
    if (isList(value)) return value.map(mark);
    return isRecord(value) && kindOf(value) === 'Object' ? mapValues(value, mark) : value;
  };
  for (const entry of run.builder.tools.entries) {
    entry.args = mark(entry.args);
    entry.result = mark(entry.result);
  }
}
