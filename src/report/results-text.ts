// A results file is one JSON value with each trace on a line of its own, so that no string has to hold all of it.
import { closeSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { decodeText, fileError, MAX_JSON_BYTES, parseJson, readJsonFile } from '../import/json-file.ts';
import { isRecord } from '../util/values.ts';
import { type Results, RESULTS_FORMAT, RESULTS_VERSION } from './results.ts';
import type { TraceReader } from './trace-file.ts';

const OPENING = `{"format":"${RESULTS_FORMAT}","version":${RESULTS_VERSION},`;
const BEFORE_TRACE = '"trace":';
const ENDING = '\n}\n';

/** The text of a results file, piece by piece. */
export function* printResults(results: Results, reader: TraceReader): Generator<string | Uint8Array, void> {
  const mark = crypto.randomUUID();
  const tests = results.tests.map((test) => ({ ...test, runs: test.runs.map((run) => ({ ...run, trace: mark })) }));
  const frame = JSON.stringify({ ...results, tests })
    .slice(0, -1)
    .split(`"${mark}"`)
    .map((text, place) => (place > 0 ? `\n${text}` : text));
  for (const [place, { trace }] of results.tests.flatMap((test) => test.runs).entries()) {
    yield `${frame[place]}\n`;
    yield reader.json(trace);
  }
  yield frame.at(-1) + ENDING;
}

/** The JSON value in a file, which may be of any length if `printResults` wrote it. Throws an `ImportError`. */
export function readResultsJson(path: string, mostInOneString = MAX_JSON_BYTES): unknown {
  if (!isPrintedAndOver(path, mostInOneString)) return readJsonFile(path);
  const bytes = readBytes(path);
  const mark = `${crypto.randomUUID()}:`;
  const [frame, traces] = [[] as string[], [] as unknown[]];
  for (let start = 0, end; (end = bytes.indexOf('\n', start)) >= 0; start = end + 1) {
    const text = decodeText(bytes.subarray(start, end), path);
    if (frame.at(-1)?.endsWith(BEFORE_TRACE)) {
      frame.push(`"${mark}${traces.push(parseJson(text, path, frame.length + 1)) - 1}"`);
    } else {
      frame.push(text);
    }
  }
  const fill = (holder: unknown): void => {
    if (typeof holder !== 'object' || holder === null) return;
    Object.values(holder).forEach(fill);
    if (isRecord(holder) && typeof holder.trace === 'string' && holder.trace.startsWith(mark)) {
      holder.trace = traces[Number(holder.trace.slice(mark.length))];
    }
  };
  const value = parseJson(frame.join('\n'), path);
  fill(value);
  return value;
}

function readBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw fileError(path, error);
  }
}

/** Whether a file is over this size, and begins and ends as `printResults` leaves one. */
export function isPrintedAndOver(path: string, bytes: number): boolean {
  let file;
  try {
    const { size } = statSync(path);
    if (size <= bytes) return false;
    file = openSync(path, 'r');
    return textAt(file, 0, OPENING.length) === OPENING && textAt(file, size - ENDING.length, ENDING.length) === ENDING;
  } catch {
    // Reading it names the cause.
    return false;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

function textAt(file: number, position: number, length: number): string {
  const bytes = Buffer.alloc(length);
  return bytes.toString('latin1', 0, readSync(file, bytes, { position }));
}
