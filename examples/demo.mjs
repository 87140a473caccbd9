// Runs the examples' specs, some of which fail on purpose. It needs no key and no network.
import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const here = import.meta.dirname;
const vitest = join(here, '../node_modules/vitest/vitest.mjs');

function show(title, args, expectedStatus, env = {}) {
  console.log(`\n=== ${title} ===`);
  const { status } = spawnSync(process.execPath, [vitest, 'run', '--reporter=tree', ...args], {
    cwd: here,
    env: { ...process.env, ...env },
    stdio: 'inherit',
  });
  if (status !== expectedStatus) throw new Error(`"${title}" did not end as the demo expects.`);
}

show('A refund agent on the real openai SDK passes its specs', ['refund/refund.spec.ts'], 0);
show('The model refunds 420 instead of 42. This spec fails on purpose', ['refund/wrong-amount.demo.ts'], 1);
show('A search finds a double refund and shrinks it. This fails on purpose too', ['search/double-refund.demo.ts'], 1);

// The evaluation runs in a copy, since the demo edits its agent.
const copy = join(here, '../.tmp/demo');
rmSync(copy, { recursive: true, force: true });
cpSync(join(here, 'evals'), copy, { recursive: true });
const gated = [
  `--config=${join(here, 'vitest.config.ts')}`,
  `--root=${copy}`,
  `--reporter=${join(here, '../src/report/vitest-reporter.ts')}`,
];
const env = { TRACESPEC_MODE: 'replay' };
show('Two variants answer 24 cases, from recordings of a scripted model. The results become the baseline', gated, 0, {
  ...env,
  TRACESPEC_UPDATE_BASELINE: '1',
});
const agent = join(copy, 'agent.ts');
writeFileSync(agent, readFileSync(agent, 'utf8').replace("orderId.replace('#', '')", 'orderId.toUpperCase()'));
show('An edit mends one case and breaks another. The pass rate holds, and the gate names the case', gated, 1, env);

console.log(
  `\nThe demo is over. All three failures were on purpose. The last report is ${join(copy, '.tracespec/report.html')}.`,
);
