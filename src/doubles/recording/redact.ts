import { credentialByName, mapQuotedSecrets, REDACTED } from '../../redact/credentials.ts';
import { type DataMapper, mapData } from '../../redact/map-data.ts';
import { Redactor } from '../../redact/redactor.ts';
import type { Run } from '../../runtime/run.ts';
import { isList, isRecord, kindOf, mapValues, unknown } from '../../util/values.ts';
import { changeEmbedded, embeddedJson } from './embedded-json.ts';
import { changeAcross } from './fragments.ts';

/**
 * A copy of JSON data without credentials, also in embedded JSON. `redactor` must know of one run only, or what is saved
 * would depend on the tests before it. `streamsIn` picks out the data's lists of events, which may split a credential.
 */
export function redactRecorded<Data>(
  data: Data,
  redactor = new Redactor(),
  streamsIn: (data: Data) => (readonly unknown[])[] = () => [],
): Data {
  // What a field's name shows to be a credential is one wherever else it appears.
  const learnField = (text: string, name: string): string => {
    if (credentialByName(text, name) === 'yes') redactor.add(text, 'data');
    return text;
  };
  const learn = throughJson({
    value: (value, { name }) =>
      typeof value === 'string' ? mapQuotedSecrets(learnField(value, name), learnField) : value,
  });
  const remove = throughJson({
    value: (value, { name }) => redactor.field(value, name),
    label: (key) => redactor.text(key),
  });

  const copy = mapData(data, learn) as Data;
  for (const mapper of [learn, remove]) {
    for (const events of streamsIn(copy)) changeAcross(events, (whole) => mapData(whole, mapper) as string);
  }
  return mapData(copy, remove) as Data;
}

/** Takes a mapper inside JSON text. Each request repeats the history, so a text is worked on only once. */
function throughJson(mapper: DataMapper): DataMapper {
  const byName = new Map<string, Map<string, unknown>>();
  const through: DataMapper = {
    ...mapper,
    value(text, field) {
      if (typeof text === 'number') return mapper.value(text, field);
      if (!byName.has(field.name)) byName.set(field.name, new Map());
      const done = byName.get(field.name)!;
      if (!done.has(text)) {
        const data = embeddedJson(text);
        const mapInner = (inner: unknown): unknown => mapData(inner, through, field);
        done.set(text, data ? changeEmbedded(text, data, mapInner) : mapper.value(text, field));
      }
      return done.get(text);
    },
  };
  return through;
}

export const hasRedacted = (text: unknown): boolean => typeof text === 'string' && text.includes(REDACTED);

/** A check on what a recording left out must say that it cannot tell, or two different values would count as one. */
export function markRedactedAsUnknown(run: Run): void {
  const mark = (value: unknown): unknown => {
    if (typeof value === 'string') return hasRedacted(value) ? unknown('redacted in the recording') : value;
    if (isList(value)) return value.map(mark);
    return isRecord(value) && kindOf(value) === 'Object' ? mapValues(value, mark) : value;
  };
  for (const call of run.collector.calls) {
    run.emit({ type: 'call-update', call, change: { args: mark(call.args), result: mark(call.result) } });
  }
}
