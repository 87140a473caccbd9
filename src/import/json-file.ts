import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { redactText } from '../redact/redactor.ts';
import { whole } from '../util/format.ts';

/** The most that one JSON document, or one line of JSONL, may hold. Node cannot make a string much longer. */
export const MAX_JSON_BYTES = 500 * 1024 * 1024;

/** Input that could not be read. The message names the file, the place and the cause. */
export class ImportError extends Error {
  override name = 'ImportError';

  constructor(place: string, reason: string) {
    super(`${place}: ${reason.replace(/\.?$/, '.')}`);
  }
}

const FILE_ERRORS: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file',
  EISDIR: 'this is a folder, not a file',
  EACCES: 'permission to read it was denied',
};

/** The value in a JSON file, with or without a byte-order mark. Throws an `ImportError`. */
export function readJsonFile(path: string): unknown {
  return parseJson(readText(path), path);
}

export function readText(path: string): string {
  try {
    if (statSync(path).size > MAX_JSON_BYTES) throw tooLarge(path);
    return decodeText(readFileSync(path), path);
  } catch (error) {
    throw fileError(path, error);
  }
}

export function tooLarge(place: string): ImportError {
  const limit = `${whole(MAX_JSON_BYTES / 1024 ** 2)} MB`;
  return new ImportError(place, `this is over the limit of ${limit} for one JSON value. Save one run a line, as JSONL`);
}

/** An error from reading a file, in plain words. */
export function fileError(path: string, error: unknown): Error {
  const { name, code = '', message } = error as NodeJS.ErrnoException;
  if (name === 'ImportError') return error as Error;
  return new ImportError(path, FILE_ERRORS[code] ?? message);
}

/** Only the first `checked` bytes must be whole characters. */
export function decodeText(bytes: Buffer, place: string, checked = bytes.length): string {
  if (!isUtf8(bytes.subarray(0, checked))) throw new ImportError(place, 'this is not UTF-8 text');
  return bytes.toString().replace(/^\uFEFF/, '');
}

/** Parses JSON text that begins at `firstLine` of a file. */
export function parseJson(text: string, path: string, firstLine = 1): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const log = INSPECT_KEY.test(text) ? readPythonJson(text) : undefined;
    if (log !== undefined) return log;
    if (text.trim() === '') throw new ImportError(path, 'the file is empty');
    const offset = faultOffset(text, error);
    const before = text.slice(0, offset);
    const line = firstLine + (before.match(/\n/g)?.length ?? 0);
    const place = `${path}, line ${line}, column ${offset - before.lastIndexOf('\n')}`;
    if (offset >= text.trimEnd().length) throw new ImportError(place, 'the JSON stops before its end');
    if (text.startsWith('<<<<<<< ', offset)) throw new ImportError(place, 'it has merge conflict markers');
    // The parser goes on to quote the text, which may hold credentials.
    const cause = (error as Error).message.replace(/( in JSON)? at position[^]*|, (\.\.\.)?"[^]*/, '');
    throw new ImportError(place, `not valid JSON (${JSON.stringify(redactText(cause)).slice(1, -1)})`);
  }
}

/** Inspect writes a score or a metric that has no value as `NaN`, which is not JSON. */
const INSPECT_KEY = /"(eval|epoch)":/;

function readPythonJson(text: string): unknown {
  const mark = '\0number:';
  try {
    const quoted = text.replaceAll(/"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity/g, (token) =>
      token.startsWith('"') ? token : JSON.stringify(mark + token),
    );
    return JSON.parse(quoted, (_, value: unknown) =>
      typeof value === 'string' && value.startsWith(mark) ? Number(value.slice(mark.length)) : value,
    );
  } catch {
    return undefined;
  }
}

/** Whether the text is the start of a JSON value, and nothing worse. */
export function isCutJson(text: string): boolean {
  try {
    JSON.parse(text);
    return false;
  } catch (error) {
    return (statedOffset(text, error) ?? -1) >= text.trimEnd().length;
  }
}

function statedOffset(text: string, error: unknown): number | undefined {
  const { message } = error as Error;
  if (message.startsWith('Unexpected end')) return text.length;
  const [, position] = / at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(message) ?? [];
  return position === undefined ? undefined : Number(position);
}

/** For an unexpected token V8 gives no position, but quotes ten characters either side, unless it is near an end. */
function faultOffset(text: string, error: unknown): number {
  const stated = statedOffset(text, error);
  if (stated !== undefined) return stated;
  const [, token = '', lead, quoted = ''] =
    /^Unexpected token '([^]+?)', (\.\.\.)?"([^]*)"(?:\.\.\.)? is not valid JSON$/.exec((error as Error).message) ?? [];
  return lead ? Math.max(0, text.indexOf(quoted)) + 10 : Math.max(0, quoted.indexOf(token));
}
