// The events of a run differ only in their columns, so their JSON is read and written without the rest of it.
import { toBytes } from '../../util/bytes.ts';
import { escapeRegExp } from '../../util/spans.ts';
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

/** Short strings are freed much sooner than one of megabytes. */
const BATCH_LENGTH = 16_384;

/** The text of each event that a stored one stands for, between `before` and `after`. */
export function printRun({ data, times = 1 }: StoredEvent, before: string, after: string): Uint8Array[] {
  const { literals, columns } = layoutOf(data);
  literals[0] = before + literals[0]!;
  literals[columns.length] += after;
  const batches: Uint8Array[] = [];
  for (let at = 0; at < times;) {
    let text = '';
    for (; at < times && text.length < BATCH_LENGTH; at++) {
      text += literals[0];
      for (let gap = 0; gap < columns.length; gap++)
        text += JSON.stringify(columns[gap]!.values[at]) + literals[gap + 1]!;
    }
    batches.push(toBytes(text));
  }
  return batches;
}

const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/;
const TOKEN = new RegExp(`${STRING.source}|[^"]`, 'gs');
const SCALAR = `(${STRING.source}|[\\w.+-]+)`;

/** Making a pattern costs as much as parsing some dozens of events, and a long one cannot be compiled. */
const [PATTERN_AFTER, MAX_PATTERN_LENGTH] = [32, 2000];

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
    addEvent(this.events, { event, ...readPayload(text) });
    if (this.events.at(-1) !== last) [this.#known, this.#parsedInRun] = [undefined, 0];
    else this.#learn(last!, text);
  }

  #learn(run: StoredEvent, text: string): void {
    // The run may have gained a column.
    if (this.#known && this.#known.columns.length < layoutOf(run.data).columns.length) this.#known = undefined;
    // Text that is laid out in another way never fits, so the tries grow rare.
    const tries = ++this.#parsedInRun / PATTERN_AFTER;
    if (tries < 1 || !Number.isInteger(Math.log2(tries)) || text.length > MAX_PATTERN_LENGTH) return;
    const { literals, columns } = layoutOf(run.data);
    // Python writes a space after each comma and colon.
    const patternOf = (token: string): string => escapeRegExp(token) + (token === ',' || token === ':' ? ' ?' : '');
    const source = literals.map((literal) => literal.replace(TOKEN, patternOf)).join(SCALAR);
    this.#known = { pattern: new RegExp(`^${source}\\s*$`), columns };
  }

  #continues(text: string): boolean {
    const match = text.length <= MAX_PATTERN_LENGTH && this.#known?.pattern.exec(text);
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
