// A stream is mostly one event over and over, with another fragment of text in it each time.
import { isList, isRecord, mapValues } from '../../util/values.ts';
import type { StoredEvent } from './recording.ts';

export const EACH = '{{=each}}';

/** Stands in an event that comes several `times` for a field that differs, with its value in each of them. */
export class Column {
  readonly values: unknown[];

  constructor(values: unknown[]) {
    this.values = values;
  }

  toJSON(): unknown {
    return { [EACH]: this.values };
  }
}

// oxlint-disable-next-line no-restricted-syntax -- a Column never leaves this copy of the module
export const isColumn = (value: unknown): value is Column => value instanceof Column;

/** Adds an event to a stream's list, as one more of the last if they differ only in strings and numbers. */
export function addEvent(events: StoredEvent[], event: StoredEvent): void {
  const last = events.at(-1);
  if (!last || !isRecord(event.data) || last.event !== event.event || !hasForm(last.data, event.data, '')) {
    events.push(event);
    return;
  }
  const times = last.times ?? 1;
  merge(last.data, event.data, times);
  last.times = times + 1;
}

/** These say what an event is about, and so which text its fragment continues. */
const isPlace = (key: string): boolean => key === 'type' || /index$/i.test(key);

function hasForm(form: unknown, value: unknown, key: string): boolean {
  if (form === value) return true;
  if (isColumn(form)) return typeof form.values[0] === typeof value;
  if (typeof form !== 'object' || typeof value !== 'object') return typeof form === typeof value && !isPlace(key);
  if (!form || !value || isList(form) !== isList(value)) return false;
  const [keys, others] = [Object.keys(form), Object.keys(value)];
  return (
    keys.length === others.length &&
    keys.every((name, at) => name === others[at] && hasForm((form as Holder)[name], (value as Holder)[name], name))
  );
}

type Holder = Record<string, unknown>;

function merge(form: unknown, value: unknown, times: number): void {
  for (const key of Object.keys(form as Holder)) {
    const [known, next] = [(form as Holder)[key], (value as Holder)[key]];
    if (known === next) continue;
    if (isColumn(known)) known.values.push(next);
    else if (typeof known === 'object') merge(known, next, times);
    else (form as Holder)[key] = new Column([...Array<unknown>(times).fill(known), next]);
  }
}

/** The events one by one. */
export function* eachEvent(events: readonly StoredEvent[]): Generator<StoredEvent> {
  for (const { times = 1, ...event } of events) {
    const dataAt = builderOf(event.data);
    for (let at = 0; at < times; at++) yield dataAt ? { ...event, data: dataAt(at) } : event;
  }
}

/** Nothing for data that has no column, which all the events can share. */
function builderOf(form: unknown): ((at: number) => unknown) | undefined {
  if (isColumn(form)) return (at) => form.values[at];
  if (typeof form !== 'object' || form === null) return undefined;
  const builders = Object.entries(mapValues(form, builderOf)).filter(([, build]) => build);
  if (builders.length === 0) return undefined;
  return (at) => {
    const copy = (isList(form) ? [...form] : { ...form }) as Holder;
    for (const [key, build] of builders) copy[key] = (build as (at: number) => unknown)(at);
    return copy;
  };
}
