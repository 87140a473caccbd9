// Runs the refund agent's specs, then two that fail on purpose. It needs no key and no network.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

const PARTS = [
  ['A refund agent on the real openai SDK passes its specs', 'refund/refund.spec.ts', 0],
  ['The model refunds 420 instead of 42. This spec fails on purpose', 'refund/wrong-amount.demo.ts', 1],
  ['A search finds a double refund and shrinks it. This spec fails on purpose too', 'search/double-refund.demo.ts', 1],
];
const vitest = join(import.meta.dirname, '../node_modules/vitest/vitest.mjs');

for (const [title, file, expectedStatus] of PARTS) {
  console.log(`\n=== ${title} ===`);
  const { status } = spawnSync(process.execPath, [vitest, 'run', '--reporter=verbose', file], {
    cwd: import.meta.dirname,
    stdio: 'inherit',
  });
  if (status !== expectedStatus) throw new Error(`${file} did not end as the demo expects.`);
}
console.log('\nThe demo is over. Both failures were on purpose.');
