import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { harness } from 'tracespec';
import { expect, onTestFinished, test } from 'vitest';
import { everyRun } from '../../src/harness/hooks.ts';
import { costCap } from '../../src/report/worker/cost-cap.ts';

/** How each of four runs ends under a cap of $1, where every run reports these events. */
async function endings(...events) {
  const folder = mkdtempSync(join(tmpdir(), 'reports-'));
  const ledger = join(folder, 'ledger');
  writeFileSync(ledger, '');
  const hook = costCap({ usd: 1, ledger }, () => {});
  everyRun().add(hook);
  onTestFinished(() => {
    everyRun().delete(hook);
    rmSync(folder, { recursive: true });
  });

  const agent = harness((_, { record }) => events.forEach(record));
  const ends = [];
  for (let run = 0; run < 4; run++) ends.push((await agent.tryRun('go')).error?.message ?? 'ran');
  return ends;
}

const SPENT = "Cannot tell: the suite's cost cap of $1.00 (`maxCostUsd`) is spent.";

test('counts a call once when the run also reports its total', async () => {
  const ends = await endings({ type: 'model-call', costUsd: 0.4 }, { type: 'run-end', costUsd: 0.4 });
  expect(ends).toEqual(['ran', 'ran', 'ran', SPENT]);
});

test('counts a total that comes without calls', async () => {
  expect(await endings({ type: 'run-end', costUsd: 0.5 })).toEqual(['ran', 'ran', SPENT, SPENT]);
});

test('stops later runs after a call that it cannot price', async () => {
  const ends = await endings({ type: 'model-call', model: 'acme-9', usage: { inputTokens: 5, outputTokens: 5 } });
  expect(ends.slice(0, 2)).toMatchInlineSnapshot(`
    [
      "ran",
      "Cannot tell: the suite's cost cap of $1.00 (\`maxCostUsd\`) cannot count a model call that has no price or no usage. Give the harness \`prices\`.",
    ]
  `);
});

test('a run without a model call spends nothing', async () => {
  expect(await endings({ type: 'tool-start', id: '1', name: 'look' })).toEqual(['ran', 'ran', 'ran', 'ran']);
});
