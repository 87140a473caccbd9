// Workers write each trace to a scratch file as its run ends. The reporter holds only the abridged form of a large one.
import { appendFileSync, closeSync, openSync, readSync } from 'node:fs';
import type { Trace } from '../trace/trace.ts';
import { abridged, ABRIDGED_CHARACTERS, sizeOf } from './abridge.ts';

/** Bytes of a scratch file. */
export interface Extent {
  readonly path: string;
  readonly start: number;
  readonly length: number;
}

/** Where a trace is in its worker's file: its start, its length, and that of the abridged form that may follow it. */
export type Place = readonly [start: number, length: number, abridgedLength: number];

export const TRACE_FILE = '.traces';

const BUFFER_BYTES = 1024 * 1024;

/** Appends reportable traces to a file. */
export class TraceWriter {
  readonly path: string;
  private buffer = Buffer.allocUnsafe(BUFFER_BYTES);
  private buffered = 0;
  private written = 0;

  constructor(path: string) {
    this.path = path;
  }

  add(trace: Trace): Place {
    const start = this.written + this.buffered;
    if (sizeOf(trace, ABRIDGED_CHARACTERS) <= ABRIDGED_CHARACTERS)
      return [start, this.append(JSON.stringify(trace)), 0];
    return [start, this.appendLarge(trace), this.append(JSON.stringify(abridged(trace)))];
  }

  flush(): void {
    if (this.buffered === 0) return;
    appendFileSync(this.path, this.buffer.subarray(0, this.buffered));
    this.written += this.buffered;
    this.buffered = 0;
  }

  /** Call by call, since one string of it all would be built in pieces and then copied. */
  private appendLarge(trace: Trace): number {
    const mark = `${this.path}:${this.written}`;
    const [before, after] = JSON.stringify({ ...trace, toolCalls: mark }).split(JSON.stringify(mark));
    let length = this.append(`${before}[`);
    for (const [place, call] of trace.toolCalls.entries()) {
      length += (place > 0 ? this.append(',') : 0) + this.append(JSON.stringify(call));
    }
    return length + this.append(`]${after}`);
  }

  private append(text: string): number {
    const mostBytes = 3 * text.length;
    if (this.buffered + mostBytes > this.buffer.length) this.flush();
    if (mostBytes > this.buffer.length) this.buffer = Buffer.allocUnsafe(mostBytes);
    const length = this.buffer.write(text, this.buffered);
    this.buffered += length;
    return length;
  }
}

const extents = new WeakMap<Trace, Extent>();
const abridgedTraces = new WeakSet<Trace>();

/** Reads from scratch files, and keeps open the one that it read last. */
export class TraceReader {
  private open: { path: string; file: number } | undefined;
  private buffer = Buffer.alloc(0);

  /** The trace at this place, abridged if it is large. */
  brief(path: string, [start, length, abridgedLength]: Place): Trace {
    const whole = { path, start, length };
    const trace = this.parse(abridgedLength > 0 ? { path, start: start + length, length: abridgedLength } : whole);
    extents.set(trace, whole);
    if (abridgedLength > 0) abridgedTraces.add(trace);
    return trace;
  }

  /** The whole of any trace. */
  whole(trace: Trace): Trace {
    return isAbridged(trace) ? this.parse(extents.get(trace)!) : trace;
  }

  /** The JSON of the whole of any trace. Bytes last until the next read. */
  json(trace: Trace): string | Uint8Array {
    const extent = extents.get(trace);
    return extent ? this.read(extent) : JSON.stringify(trace);
  }

  close(): void {
    if (this.open) closeSync(this.open.file);
    this.open = undefined;
  }

  private parse(extent: Extent): Trace {
    return JSON.parse(this.read(extent).toString()) as Trace;
  }

  private read({ path, start, length }: Extent): Buffer {
    if (this.open?.path !== path) {
      this.close();
      this.open = { path, file: openSync(path, 'r') };
    }
    if (this.buffer.length < length) this.buffer = Buffer.allocUnsafe(2 * length);
    if (readSync(this.open.file, this.buffer, 0, length, start) < length) throw new Error(`${path} was cut short.`);
    return this.buffer.subarray(0, length);
  }
}

export function readingTraces<Result>(work: (reader: TraceReader) => Result): Result {
  const reader = new TraceReader();
  try {
    return work(reader);
  } finally {
    reader.close();
  }
}

export const isAbridged = (trace: Trace): boolean => abridgedTraces.has(trace);

/** About how long the whole of a trace is as JSON. */
export const wholeSize = (trace: Trace): number => extents.get(trace)?.length ?? sizeOf(trace);
