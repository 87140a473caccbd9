// Inspect's `.eval` files are zip archives, with a JSON file for each sample.
import { readFileSync } from 'node:fs';
import type * as Zlib from 'node:zlib';
import { lazyLibrary } from '../../util/library.ts';
import { fileError, ImportError, MAX_JSON_BYTES, parseJson } from '../json-file.ts';

const zlib = lazyLibrary<typeof Zlib>('node:zlib');

const END_OF_DIRECTORY = Buffer.from('PK\x05\x06', 'latin1');
const DIRECTORY_ENTRY = 0x02014b50;
const [STORED, DEFLATE, ZSTD] = [0, 8, 93];
const REMEDY = 'Convert it with `inspect log convert --to json`';

/** The samples of a log, one at a time. */
export function* readSamples(path: string): Generator {
  let files;
  try {
    files = filesIn(readFileSync(path));
  } catch (error) {
    throw 'syscall' in (error as Error)
      ? fileError(path, error)
      : new ImportError(path, `this is not a whole zip archive. ${REMEDY}`);
  }
  const samples = [...files].filter(([name]) => /^samples\/.+\.json$/.test(name));
  if (samples.some(([name]) => /_epoch_\d+\/sample\.json$/.test(name))) {
    throw new ImportError(path, `a sample is stored in chunks, which tracespec does not read. ${REMEDY}`);
  }
  if (samples.length === 0) throw new ImportError(path, 'this Inspect log holds no samples');
  for (const [name, read] of samples) {
    let text;
    try {
      text = read().toString();
    } catch (error) {
      throw new ImportError(`${path}, ${name}`, `${(error as Error).message}. ${REMEDY}`);
    }
    yield parseJson(text, `${path}, ${name}`);
  }
}

/** By name. A sample that was tried again is there twice, and the later one counts. */
function filesIn(zip: Buffer): Map<string, () => Buffer> {
  const end = zip.lastIndexOf(END_OF_DIRECTORY);
  if (end < 0) throw new Error('no directory');
  const files = new Map<string, () => Buffer>();
  for (let at = zip.readUInt32LE(end + 16); zip.readUInt32LE(at) === DIRECTORY_ENTRY;) {
    const [method, size, header] = [zip.readUInt16LE(at + 10), zip.readUInt32LE(at + 20), zip.readUInt32LE(at + 42)];
    const nameEnd = at + 46 + zip.readUInt16LE(at + 28);
    const start = header + 30 + zip.readUInt16LE(header + 26) + zip.readUInt16LE(header + 28);
    files.set(zip.toString('utf8', at + 46, nameEnd), () => unpack(zip.subarray(start, start + size), method));
    at = nameEnd + zip.readUInt16LE(at + 30) + zip.readUInt16LE(at + 32);
  }
  return files;
}

function unpack(bytes: Buffer, method: number): Buffer {
  const options = { maxOutputLength: MAX_JSON_BYTES };
  if (method === STORED) return bytes;
  if (method === DEFLATE) return zlib().inflateRawSync(bytes, options);
  if (method === ZSTD && 'zstdDecompressSync' in zlib()) return unpackZstd(bytes);
  throw new Error('this version of Node cannot undo its compression');
}

/** Inspect starts a new frame every 200 MiB, and Node stops after one. */
function unpackZstd(bytes: Buffer): Buffer {
  const frames = [];
  for (let at = 0, room = MAX_JSON_BYTES; at < bytes.length;) {
    const options = { info: true, maxOutputLength: room };
    const { buffer, engine } = zlib().zstdDecompressSync(bytes.subarray(at), options) as unknown as ZstdFrame;
    frames.push(buffer);
    at += engine.bytesWritten || Infinity;
    room -= buffer.length;
  }
  return Buffer.concat(frames);
}

interface ZstdFrame {
  buffer: Buffer;
  engine: { bytesWritten: number };
}
