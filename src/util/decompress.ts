import type * as Zlib from 'node:zlib';
import { lazyLibrary } from './library.ts';

const zlib = lazyLibrary<typeof Zlib>('node:zlib');

/** Far above any model reply. It keeps a small compressed body from filling the memory. */
const maxOutputLength = 256 * 2 ** 20;

/** Undoes a `content-encoding`. A body that was cut gives what had arrived. */
export function decompress(bytes: Uint8Array, encoding: string | undefined): Uint8Array {
  return encoding ? encoding.toLowerCase().split(',').reduceRight(undo, bytes) : bytes;
}

function undo(bytes: Uint8Array, coding: string): Uint8Array {
  const { constants } = zlib();
  const options = { finishFlush: constants.Z_SYNC_FLUSH, maxOutputLength };
  switch (coding.trim()) {
    case 'gzip':
    case 'x-gzip':
    case 'deflate':
      return zlib().unzipSync(bytes, options);
    case 'br':
      return zlib().brotliDecompressSync(bytes, { ...options, finishFlush: constants.BROTLI_OPERATION_FLUSH });
    case 'zstd':
      return zlib().zstdDecompressSync(bytes, { ...options, finishFlush: constants.ZSTD_e_flush });
    default:
      return bytes;
  }
}
