import type * as Crypto from 'node:crypto';
import { lazyLibrary } from './library.ts';

const crypto = lazyLibrary<typeof Crypto>('node:crypto');

export function sha256(content: string | Uint8Array): string {
  return crypto().createHash('sha256').update(content).digest('hex');
}
