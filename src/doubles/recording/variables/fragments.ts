// A stream splits text anywhere, so a value is looked for in the whole that a field's fragments add up to.
import type { Span } from '../../../util/spans.ts';
import { addTo, isList, isRecord } from '../../../util/values.ts';
import { Column, isColumn } from '../event-runs.ts';
import type { StoredEvent } from '../recording.ts';

/** Stands in a copy of the events for a string, or for a column of strings, until its field has been read whole. */
export class Fragments<Place> {
  texts: readonly string[];
  readonly place: Place;

  constructor(texts: readonly string[], place: Place) {
    this.texts = texts;
    this.place = place;
  }
}

interface Slot<Place> {
  holder: Record<string, unknown>;
  key: string;
  fragments: Fragments<Place>;
  times: number;
}

/** Replaces each `Fragments` in the events. `change` gets those of one field, and gives as many back. */
export function changeAcross<Place>(
  events: readonly StoredEvent[],
  change: (texts: readonly string[], place: Place) => readonly string[],
): void {
  const fields = new Map<string, Slot<Place>[]>();
  for (const event of events) gather(event, '', event.times ?? 1, fields);
  for (const slots of fields.values()) {
    const { place, texts: first } = slots[0]!.fragments;
    // An id or a name is repeated in each event, not continued.
    if (slots.every(({ fragments }) => fragments.texts.every((text) => text === first[0]))) {
      const [changed] = change(first.slice(0, 1), place);
      for (const { holder, key } of slots) holder[key] = changed;
      continue;
    }
    const texts: string[] = [];
    for (const { fragments, times } of slots) {
      for (let at = 0; at < times; at++) texts.push(fragments.texts[at] ?? fragments.texts[0]!);
    }
    const changed = change(texts, place);
    let at = 0;
    for (const { holder, key, times } of slots) {
      const own = changed.slice(at, (at += times));
      holder[key] = own.every((text) => text === own[0]) ? own[0] : new Column(own);
    }
  }
}

/** Fragments belong together when they have the same path, and the same indexes along it. */
function gather<Place>(value: unknown, path: string, times: number, fields: Map<string, Slot<Place>[]>): void {
  if (typeof value !== 'object' || value === null || isColumn(value)) return;
  const holder = value as Record<string, unknown>;
  const keys = Object.keys(holder);
  const indexes = keys.flatMap((key) => (/index$/i.test(key) && typeof holder[key] === 'number' ? holder[key] : []));
  for (const key of keys) {
    const field = holder[key];
    const here = isList(value) && isRecord(field) && 'index' in field ? path : `${path}(${indexes.join()})${key}`;
    if (field instanceof Fragments) addTo(fields, here, { holder, key, fragments: field as Fragments<Place>, times });
    else gather(field, here, times, fields);
  }
}

/** Puts each replacement into the fragment where its span begins. The spans are in order, and count from the whole. */
export function replaceAcross(
  texts: readonly string[],
  spans: readonly (Span & { replacement: string })[],
  literal: (text: string) => string,
): string[] {
  let [offset, next, reached] = [0, 0, 0];
  return texts.map((text) => {
    const end = offset + text.length;
    const from = (): number => Math.max(0, reached - offset);
    let result = '';
    for (let span = spans[next]; span && span.start < end; span = spans[++next]) {
      result += literal(text.slice(from(), span.start - offset)) + span.replacement;
      reached = span.end;
    }
    result += literal(text.slice(from()));
    offset = end;
    return result;
  });
}
