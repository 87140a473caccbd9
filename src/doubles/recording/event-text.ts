// The events of a run differ only in their columns, so their JSON is read and written without the rest of it.
import { LONGEST_EVENT, PARSED_FOR_TEMPLATE, templateOf } from '../../formats/framing/event-parser.ts';
import { BATCH_BYTES, toBytes } from '../../util/bytes.ts';
import { isList, isRecord, readJson } from '../../util/values.ts';
import { addEvent, type Column, isColumn } from './event-runs.ts';
import type { StoredEvent } from './recording.ts';

/** JSON text with a gap for each column. There is one more literal than there are columns. */
function layoutOf(data: unknown): { literals: string[]; columns: Column[] } {
  const [literals, columns] = [[''], [] as Column[]];
  const put = (text: string): string => (literals[columns.length] += text);
  const write = (value: unknown): void => {
    if (isColumn(value)) {
      literals[columns.push(value)] = '';
    } else if (isList(value) || isRecord(value)) {
      put(isList(value) ? '[' : '{');
      for (const [at, [key, field]] of Object.entries(value).entries()) {
        put((at > 0 ? ',' : '') + (isList(value) ? '' : `${JSON.stringify(key)}:`));
        write(field);
      }
      put(isList(value) ? ']' : '}');
    } else {
      put(JSON.stringify(value));
    }
  };
  write(data);
  return { literals, columns };
}

/** The text of each event that a stored one stands for, between `before` and `after`. */
export function printRun({ data, times = 1 }: StoredEvent, before: string, after: string): Uint8Array[] {
  const { literals, columns } = layoutOf(data);
  literals[0] = before + literals[0]!;
  literals[columns.length] += after;
  const batches: Uint8Array[] = [];
  for (let at = 0; at < times;) {
    let text = '';
    for (; at < times && text.length < BATCH_BYTES; at++) {
      text += literals[0];
      for (let gap = 0; gap < columns.length; gap++)
        text += JSON.stringify(columns[gap]!.values[at]) + literals[gap + 1]!;
    }
    batches.push(toBytes(text));
  }
  return batches;
}

/** Collects a stream's events from their text. */
export class EventReader {
  readonly events: StoredEvent[] = [];
  /** For the latest run, once it is long. */
  #known: { pattern: RegExp; columns: Column[] } | undefined;
  #parsedInRun = 0;

  add(text: string, event?: string): void {
    const last = this.events.at(-1);
    if (last?.event === event && this.#continues(text)) {
      last!.times!++;
      return;
    }
    const payload = readPayload(text);
    addEvent(this.events, { event, ...payload });
    // The run may have ended, or gained a column.
    this.#known = undefined;
    if (this.events.at(-1) !== last) this.#parsedInRun = 0;
    else if (++this.#parsedInRun % PARSED_FOR_TEMPLATE === 0 && text.length <= LONGEST_EVENT)
      this.#learn(payload, last!);
  }

  #learn(event: StoredEvent, run: StoredEvent): void {
    // No value equals a column, so each column gets a group.
    const groups = { count: 0 };
    const { source } = templateOf(event.data, run.data, groups);
    const { columns } = layoutOf(run.data);
    if (groups.count === columns.length) this.#known = { pattern: new RegExp(`^${source}\\s*$`), columns };
  }

  #continues(text: string): boolean {
    const match = text.length <= LONGEST_EVENT && this.#known?.pattern.exec(text);
    if (!match) return false;
    const { columns } = this.#known!;
    const values = columns.map((_, at) => readJson(match[at + 1]!));
    if (values.some((value, at) => typeof value !== typeof columns[at]!.values[0])) return false;
    for (let at = 0; at < columns.length; at++) columns[at]!.values.push(values[at]);
    return true;
  }
}

export function readPayload(text: string): StoredEvent {
  const data = readJson(text.trim());
  return data === undefined ? { text } : { data };
}
