import { basename } from 'node:path';
import type { CollectorOptions } from '../collector/collector.ts';
import type { Fields } from '../formats/fields.ts';
import { preview } from '../redact/preview.ts';
import type { Trace } from '../trace/trace.ts';
import { isList, isRecord } from '../util/values.ts';
import { atif } from './atif.ts';
import { claude } from './claude.ts';
import { codex } from './codex.ts';
import { har } from './har/index.ts';
import { inspect } from './inspect/index.ts';
import { ImportError } from './json-file.ts';
import { langfuse } from './langfuse.ts';
import { conversation, messageList } from './messages/index.ts';
import { TOO_DEEP } from './nesting.ts';
import type { Context, SpreadSource, WholeSource } from './source.ts';
import { spans } from './spans/index.ts';
import { stored } from './stored.ts';
import { tau2Bench, tauBench } from './tau.ts';

const WHOLE: readonly WholeSource[] = [stored, tauBench, tau2Bench, atif, har, inspect, conversation];
const SPREAD: readonly SpreadSource[] = [langfuse, spans, codex, claude, messageList];

/** Where a value is: in which file, if any, and how errors and nameless runs refer to it. */
interface Origin {
  path: string | undefined;
  place: string;
  label: string | undefined;
}

export const fileOrigin = (path: string): Origin => ({ path, place: path, label: basename(path) });

export function originWithin({ path, place, label }: Origin, unit: 'line' | 'item', number: number): Origin {
  return {
    path,
    place: `${place}, ${unit} ${number}`,
    label: label && `${label}${unit === 'line' ? ':' : '#'}${number}`,
  };
}

/** The runs in one JSON value. */
export function readValue(value: unknown, origin: Origin, options: CollectorOptions): Trace[] {
  if (isList(value) && value.length === 0) throw new ImportError(origin.place, 'the list is empty');
  const importer = new Importer(origin, options);
  const traces = isList(value)
    ? value.flatMap((item, index) => importer.add(item, originWithin(origin, 'item', index + 1)))
    : importer.add(value, origin);
  return [...traces, ...importer.finish()];
}

/** The runs that a record has pieces of. */
export function runsIn(record: unknown): string[] {
  if (!isRecord(record) || WHOLE.some((source) => source.recognises(record))) return [];
  const pieces = SPREAD.find((source) => source.recognises(record))?.split(record);
  return pieces?.flatMap(([run]) => run ?? []) ?? [];
}

/** Takes the items of a list, or the lines of a file, one at a time. */
export class Importer {
  /** The runs that the latest record had pieces of. */
  latestRuns: string[] = [];
  private readonly origin: Origin;
  private readonly options: CollectorOptions;
  private source: SpreadSource | undefined;
  private readonly open = new Map<string | null, unknown[]>();
  private latest: string | null = null;
  private found = 0;

  constructor(origin: Origin, options: CollectorOptions) {
    this.origin = origin;
    this.options = options;
  }

  /** Whether the runs so far are spread over records, so that a lost record could be part of any. */
  get isSpread(): boolean {
    return this.source !== undefined;
  }

  /** The runs that the record holds whole. */
  add(record: unknown, origin: Origin): Trace[] {
    this.latestRuns = [];
    return located(origin.place, () => {
      const isListOfRuns = isList(record) && !(isList(record[0]) && isList(record[0][0]));
      if (isListOfRuns && !this.source) return readValue(record, origin, this.options);
      if (!isRecord(record))
        throw new Error(`${preview(record)} is not ${this.source?.noun ?? 'a run, a message or a span'}`);
      const whole = WHOLE.find((source) => source.recognises(record));
      if (whole) return whole.read(record, this.context(origin));

      const source = (this.source ??= SPREAD.find((each) => each.recognises(record)));
      if (!source) throw new Error(unknownShape(record));
      if (!source.recognises(record) && !source.accepts?.(record)) {
        throw new Error(`${preview(record)} is not ${source.noun}, as those before it are`);
      }
      for (const [run, piece] of source.split(record)) {
        this.piecesOf(run).push(piece);
        if (run !== null) this.latestRuns.push(run);
      }
      return [];
    });
  }

  /** Reads a run of which no more pieces will come. */
  close(run: string): Trace[] {
    const pieces = this.open.get(run);
    this.open.delete(run);
    return pieces ? this.read(pieces, run) : [];
  }

  finish(): Trace[] {
    const ids = new Map([...this.open].map(([run, pieces]) => [pieces, run]));
    const runs = this.source?.regroup?.([...ids.keys()]) ?? [...ids.keys()];
    const traces = runs.flatMap((pieces) => this.read(pieces, ids.get(pieces) ?? null));
    if (this.source && this.found === 0) throw new ImportError(this.origin.place, this.source.noRuns);
    return traces;
  }

  /** A piece that names no run belongs to the one before it or, at the start, to the first that is named. */
  private piecesOf(run: string | null): unknown[] {
    this.latest = run ?? this.latest;
    const pieces = this.open.get(this.latest) ?? this.open.get(null) ?? [];
    if (this.latest !== null) this.open.delete(null);
    this.open.set(this.latest, pieces);
    return pieces;
  }

  private read(pieces: unknown[], run: string | null): Trace[] {
    const place = run === null ? this.origin.place : `${this.origin.place}, run ${preview(run)}`;
    const trace = located(place, () => this.source!.read(pieces, this.context(this.origin)));
    if (trace) this.found++;
    return trace ? [trace] : [];
  }

  private context({ path, label }: Origin): Context {
    return { options: this.options, path, label };
  }
}

export function located<Result>(place: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    const { name, message } = error as Error;
    if (name === 'ImportError') throw error;
    throw new ImportError(place, message.includes('call stack size') ? TOO_DEEP : message);
  }
}

function unknownShape(record: Fields): string {
  if (record.format === 'tracespec-results')
    return "this is a reporter's results file. Open it with `tracespec report`";
  if (record.format === 'tracespec-baseline') return 'this is a baseline, which holds no runs';
  if (record.tracespecRecording) return "this is a recording. Replay it with the harness's `recording`";
  const keys = Object.keys(record);
  const what = keys.length === 0 ? 'an empty object' : `an object with the keys ${preview(keys, 120)}`;
  return `${what} is in no format that tracespec reads. If it holds messages or spans, pass that list to toTrace`;
}
