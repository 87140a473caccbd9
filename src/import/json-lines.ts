import { createReadStream, statSync } from 'node:fs';
import { readSamples } from './inspect/eval-archive.ts';
import {
  decodeText,
  fileError,
  ImportError,
  isCutJson,
  MAX_JSON_BYTES,
  parseJson,
  readText,
  tooLarge,
} from './json-file.ts';

/** A value in a file, or a line that its writer did not finish. `line` is absent where the value is the whole file. */
export type Item = { value: unknown; line?: number } | { cut: ImportError };

/** A writer that finds a log ending in a cut line puts this on the next, which tells that line from later damage. */
export const CUT_MARK = '{"$tracespec":"cut"}';

const NEWLINE = 10;
const CHUNK_BYTES = 64 * 1024;

/** The values in a file of JSON or JSONL, which its first line tells apart. Only JSONL is read piece by piece. */
export async function* readItems(path: string, onBytes?: (count: number) => void): AsyncGenerator<Item, void> {
  if (path.endsWith('.eval')) {
    for (const value of readSamples(path)) yield { value };
    return;
  }
  const file = new Lines(path, onBytes);
  let cut: ImportError | undefined;
  let values = 0;
  try {
    for (let line = 1, bytes; (bytes = await file.next()); line++) {
      const text = decodeLine(bytes, `${path}, line ${line}`);
      if (text === '') continue;
      if (text === CUT_MARK) {
        if (cut) yield { cut };
        cut = undefined;
        continue;
      }
      if (cut) throw cut;
      let value;
      try {
        value = parseJson(text, path, line);
      } catch (error) {
        if (values === 0 && opensDocument(text, path) && !file.continuesWith(CUT_MARK)) {
          // One read is quicker than many, but a pipe cannot be read again.
          if (statSync(path).isFile()) return yield* readDocument(readText(path), path, 1);
          return yield* readDocument(decodeText(await file.rest(bytes), path), path, line);
        }
        if (!isCutJson(text)) throw error;
        cut = error as ImportError;
        continue;
      }
      values++;
      yield { value, line };
    }
  } finally {
    await file.close();
  }
  if (values === 0) throw cut ?? new ImportError(path, 'the file is empty');
  if (cut) yield { cut };
}

/** A line may have been cut inside a character. Whole JSON ends in ASCII, so the parser refuses what follows that. */
function decodeLine(bytes: Buffer, place: string): string {
  return decodeText(bytes, place, bytes.findLastIndex((byte) => byte < 128 && byte !== NEWLINE) + 1).trimEnd();
}

/** Whether a first line that is no value by itself goes on in the next. */
function opensDocument(text: string, path: string): boolean {
  return /^\s*[[{]$/.test(text) || !(/\.(jsonl|ndjson)$/i.test(path) || text.startsWith('{"version":'));
}

/** Indented values can follow each other too: `jq` and Python's console exporter write them so. */
function* readDocument(text: string, path: string, firstLine: number): Generator<Item, void> {
  let value;
  try {
    value = parseJson(text, path, firstLine);
  } catch (error) {
    const parts = text.split(/(?<=\n[\]}]\r?\n)/).filter((part) => part.trim() !== '');
    if (parts.length === 1) throw error;
    let line = firstLine;
    for (const part of parts) {
      yield { value: parseJson(part, path, line), line };
      line += part.split('\n').length - 1;
    }
    return;
  }
  yield { value };
}

/** A file's lines as bytes, each with its line feed. Unlike `readline`, it refuses one that is over the limit. */
class Lines {
  private hasEnded = false;
  private readonly path: string;
  private readonly onBytes: ((count: number) => void) | undefined;
  private readonly chunks: AsyncIterator<Buffer>;
  private unread: Buffer = Buffer.alloc(0);

  constructor(path: string, onBytes?: (count: number) => void) {
    this.path = path;
    this.onBytes = onBytes;
    this.chunks = createReadStream(path, { highWaterMark: CHUNK_BYTES })[Symbol.asyncIterator]();
  }

  async next(): Promise<Buffer | undefined> {
    return this.hasEnded ? undefined : this.readUpTo((chunk) => chunk.indexOf(NEWLINE), []);
  }

  /** Looks only at what has been read already, which after a first line of one byte is plenty. */
  continuesWith(text: string): boolean {
    return this.unread.toString('utf8', 0, text.length) === text;
  }

  /** `line`, and all that follows it. */
  async rest(line: Buffer): Promise<Buffer> {
    return this.readUpTo(() => -1, [line]);
  }

  async close(): Promise<void> {
    await this.chunks.return?.();
  }

  private async readUpTo(findEnd: (chunk: Buffer) => number, parts: Buffer[]): Promise<Buffer> {
    for (let size = 0; !this.hasEnded;) {
      const end = findEnd(this.unread) + 1;
      parts.push(end ? this.unread.subarray(0, end) : this.unread);
      if ((size += parts.at(-1)!.length) > MAX_JSON_BYTES) throw tooLarge(this.path);
      if (end) {
        this.unread = this.unread.subarray(end);
        break;
      }
      const chunk = await this.chunks.next().catch((error: unknown) => Promise.reject(fileError(this.path, error)));
      this.hasEnded = chunk.done === true;
      this.unread = chunk.done ? Buffer.alloc(0) : chunk.value;
      this.onBytes?.(this.unread.length);
    }
    return parts.length === 1 ? parts[0]! : Buffer.concat(parts);
  }
}
