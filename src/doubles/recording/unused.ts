import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Recording } from './recording.ts';
import type { UsageLine } from './usage-log.ts';

/** `unknown`: its test did not run, so nothing says whether it is needed. */
type Standing = 'used' | 'unused' | 'unknown';

/** Judges recordings by the usage log of a test command. One is unused only if its test ran without it, or is gone. */
export function judgeByUsage(log: string): (path: string, recording: Recording | undefined) => Standing {
  const used = new Set<string>();
  const ran = new Set<string>();
  for (const text of log.split('\n').filter(Boolean)) {
    const line = JSON.parse(text) as UsageLine;
    if ('used' in line) used.add(real(line.used));
    else ran.add(testId(resolve(line.folder, line.spec ?? ''), line.test));
  }

  return (path, recording) => {
    if (used.has(real(path))) return 'used';
    if (recording?.spec === undefined) return 'unknown';
    const spec = resolve(dirname(path), recording.spec);
    if (ran.has(testId(spec, recording.test)) || !existsSync(spec)) return 'unused';
    return mayHold(readFileSync(spec, 'utf8'), recording.test) ? 'unknown' : 'unused';
  };
}

const real = (path: string): string => (existsSync(path) ? realpathSync(path) : path);

const testId = (spec: string, titles: Recording['test']): string => JSON.stringify([real(spec), titles]);

const TEST_CALL = /(?<![\w.])x?(?:test|it)(?:\.\w+)*\s*[(`]\s*(?:(['"])([^'"\\\n]*)\1\s*,)?/g;

/** Whether a test that did not run may have been skipped, not removed. Only plain titles can show that it is gone. */
function mayHold(source: string, titles: Recording['test']): boolean {
  const title = titles?.at(-1);
  const declared = Array.from(source.matchAll(TEST_CALL), (call) => call[2]);
  if (title === undefined || declared.length === 0 || source.includes(title)) return true;
  // Jest gives the titles of the suites and the test as one.
  return declared.some((own) => own === undefined || title.endsWith(own));
}
