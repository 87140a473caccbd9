// One walk over the strings and numbers of a request or a response, for learning from them and for changing them.
import { isSecretName } from '../../../redact/credentials.ts';
import type { Field } from '../../../redact/fields.ts';
import { type DataMapper, mapData } from '../../../redact/map-data.ts';
import { isRecord } from '../../../util/values.ts';
import { Column, isColumn } from '../event-runs.ts';
import type { Recorded, StoredResponse } from '../recording.ts';
import { changeAcross, Fragments } from './fragments.ts';

/** Who wrote a value: the agent, the model, or a tool or service whose answer is recorded. */
export type Author = 'agent' | 'model' | 'tool';

export interface Place extends Field {
  author: Author;
}

export interface Visitor {
  /** `texts` add up to one value. Gives as many back. */
  text(texts: readonly string[], place: Place): readonly string[];
  number(value: number, place: Place): unknown;
  /** Gives what to put in place of any data, which is then not looked into, or `undefined` to go on. */
  whole?(data: unknown, place: Place): unknown;
}

/** The blocks and items in which a provider reports what a hosted tool gave. */
const HOSTED_RESULT = /_result$|_output$|^(mcp_call|logs)$/;

export function visit(data: unknown, visitor: Visitor, start: Place, isStream = false): unknown {
  const { author } = start;
  const strings = (texts: readonly string[], field: Field): unknown =>
    isStream ? new Fragments(texts, { ...field, author }) : visitor.text(texts, { ...field, author })[0];
  const mapper: DataMapper = {
    value: (value, field) =>
      typeof value === 'string' ? strings([value], field) : visitor.number(value, { ...field, author }),
    label: (key) => visitor.text([key], { name: '', author })[0]!,
    readsBytes: !isStream,
    whole(value, field) {
      if (isColumn(value)) {
        const { values } = value;
        if (typeof values[0] === 'string') return strings(values as string[], field);
        return new Column(values.map((item) => mapData(item, mapper, field)));
      }
      if (author === 'model' && isRecord(value) && typeof value.type === 'string' && HOSTED_RESULT.test(value.type)) {
        return visit(value, visitor, { ...field, author: 'tool' }, isStream);
      }
      return visitor.whole?.(value, { ...field, author });
    },
  };
  return mapData(data, mapper, start);
}

export function visitResponse(response: Recorded['response'], visitor: Visitor, author: Author): Recorded['response'] {
  const place = { name: '', author };
  const { events, ...rest } = response as StoredResponse;
  const copy = visit(rest, visitor, place) as StoredResponse;
  if (!events) return copy;

  copy.events = events.map((event) => visit(event, visitor, place, true) as typeof event);
  changeAcross<Place>(copy.events, (texts, at) => {
    if (texts.length === 1) return visitor.text(texts, at);
    // A credential's own field holds a whole one each time. The `token` of log probabilities is a fragment.
    const areWhole = isSecretName(at.name) && at.name !== 'token';
    return areWhole ? texts.map((text) => visitor.text([text], at)[0]!) : visitor.text(texts, { ...at, name: '' });
  });
  return copy;
}
