import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';

/** Gives this run of the tests a folder in which `createConsumer` builds the package, once and only if it is needed. */
export default function setUp() {
  const scratch = resolve(import.meta.dirname, '../../.tmp');
  mkdirSync(scratch, { recursive: true });
  const folder = (process.env.BUILD_FOLDER = mkdtempSync(`${scratch}/build-`));
  return () => rmSync(folder, { recursive: true });
}
