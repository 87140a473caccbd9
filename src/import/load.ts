import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { CollectorOptions } from '../collector/collector.ts';
import { assertPrices } from '../collector/prices.ts';
import { UsageError } from '../errors/errors.ts';
import { assertFunction, assertOptions } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import type { Trace } from '../trace/trace.ts';
import { count } from '../util/format.ts';
import { isThenable, kindOf } from '../util/values.ts';
import { fileOrigin, Importer, located, originWithin, readValue, runsIn } from './importer.ts';
import { readItems } from './json-lines.ts';

/** How imported runs are read. Traces that tracespec saved keep the costs and statuses that they have. */
export type ImportOptions = Pick<CollectorOptions, 'prices' | 'isToolError'>;

/** How a file is read. */
export interface LoadOptions extends ImportOptions {
  /** Told of a line that stops short because a log's writer was killed. Defaults to a process warning. */
  onCutLine?: ((error: Error) => void) | undefined;
}

/** The runs in a file of any supported format. Rejects with an `ImportError` that names the place and the cause. */
export async function loadTraces(path: string | URL, options: LoadOptions = {}): Promise<Trace[]> {
  const traces = [];
  for await (const trace of readFile(pathOf(path, options, 'loadTraces'), options)) traces.push(trace);
  return traces;
}

/** Like `loadTraces`, one run at a time. For JSONL, memory does not grow with the file. */
export function streamTraces(path: string | URL, options: LoadOptions = {}): AsyncGenerator<Trace, void> {
  return readFile(pathOf(path, options, 'streamTraces'), options, { isStreamed: true });
}

/** The one run in a list of messages or spans, or in any value that `loadTraces` would find in a file. */
export function toTrace(value: unknown, options: ImportOptions = {}): Trace {
  const traces = readMemory(value, options, 'toTrace');
  if (traces.length === 1) return traces[0]!;
  throw new UsageError(`toTrace takes one run, but received ${count(traces.length, 'run')}. Use toTraces.`);
}

/** Like `toTrace`, for a value that may hold several runs, such as all the spans of an in-memory exporter. */
export function toTraces(value: unknown, options: ImportOptions = {}): Trace[] {
  return readMemory(value, options, 'toTraces');
}

function readMemory(value: unknown, options: ImportOptions, owner: string): Trace[] {
  assertImportOptions(options, [], owner);
  if (isThenable(value)) throw new UsageError(`${owner} received a promise. Await it first.`);
  if (typeof value === 'string') throw new UsageError(`${owner} takes messages or spans. For a file, use loadTraces.`);
  return readValue(value, { path: undefined, place: `${owner}'s input`, label: undefined }, options);
}

export interface Reading {
  /** Lets go of each run as early as possible, at the price of reading some formats twice. */
  isStreamed?: boolean;
  onBytes?: (count: number) => void;
}

export async function* readFile(
  path: string,
  options: LoadOptions,
  reading: Reading = {},
): AsyncGenerator<Trace, void> {
  const { onCutLine = warn } = options;
  const origin = fileOrigin(path);
  const importer = new Importer(origin, options);
  let lastLines: Map<string, number> | undefined;
  for await (const item of readItems(path, reading.onBytes)) {
    if ('cut' in item) {
      if (importer.isSpread) throw item.cut;
      onCutLine(item.cut);
    } else if (item.line === undefined) {
      for (const trace of readValue(item.value, origin, options)) yield trace;
    } else {
      // The runs of a JSON file have the same names whether or not it is on one line.
      const isAlone = item.line === 1 && /\.json$/i.test(path);
      const place = isAlone ? origin : originWithin(origin, 'line', item.line);
      for (const trace of importer.add(item.value, place)) yield trace;
      if (!importer.isSpread || !reading.isStreamed) continue;
      lastLines ??= await findLastLines(path);
      for (const run of importer.latestRuns) if (lastLines.get(run) === item.line) yield* importer.close(run);
    }
  }
  yield* importer.finish();
}

/** The line on which each run ends. Spans of many runs interleave, and nothing marks a run's last, so this reads ahead. */
async function findLastLines(path: string): Promise<Map<string, number>> {
  const lastLines = new Map<string, number>();
  const stats = statSync(path);
  if (!stats.isFile() || stats.size < SMALL_FILE_BYTES) return lastLines;
  for await (const item of readItems(path)) {
    if ('cut' in item) throw item.cut;
    const { value, line = 1 } = item;
    for (const run of located(`${path}, line ${line}`, () => runsIn(value))) lastLines.set(run, line);
  }
  return lastLines;
}

const SMALL_FILE_BYTES = 1024 * 1024;

function warn(error: Error): void {
  process.emitWarning(`${error.message} That line was left out.`, 'ImportWarning');
}

function pathOf(path: unknown, options: LoadOptions, owner: string): string {
  assertImportOptions(options, ['onCutLine'], owner);
  if (options.onCutLine !== undefined) assertFunction(options.onCutLine, 'onCutLine');
  if (typeof path === 'string' && path !== '') return path;
  if (typeof path === 'object' && path !== null && kindOf(path) === 'URL') return fileURLToPath((path as URL).href);
  throw new UsageError(
    `${owner} takes the path of a file, but received ${preview(path)}. For data in memory, use toTrace.`,
  );
}

export function assertImportOptions(options: ImportOptions, more: string[], owner: string): void {
  assertOptions(options, ['prices', 'isToolError', ...more], owner);
  assertPrices(options.prices);
  if (options.isToolError !== undefined) assertFunction(options.isToolError, 'isToolError');
}
