// One contract for every limit on cost, however the cost is reported.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { harness, instrument, record } from 'tracespec';
import { checkAgent } from 'tracespec/fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { testHooks } from '../../src/harness/hooks.ts';
import { costCap } from '../../src/report/worker/cost-cap.ts';
import { toolLoop } from '../support/loop.ts';
import { startProvider } from '../support/provider.ts';

/** The provider's usual usage costs $0.30 at these prices. */
const usage = { inputTokens: 100, outputTokens: 20 };
const prices = { 'gpt-4o': { input: 3000, output: 0 }, acme: { input: 3000, output: 0 } };
const LIMIT = 1;
const TRIES = 12;

/** Each spends $0.30. `total` is for a run that reports all that it has spent so far. */
const spenders = {
  'a request': (url) => toolLoop([], String, url)('Hi'),
  'a reported cost': () => record({ type: 'model-call', model: 'other', costUsd: 0.3 }),
  'reported usage': () => record({ type: 'model-call', model: 'acme', usage }),
  "a run's total": (_, times) => record({ type: 'run-end', costUsd: 0.3 * times }),
  "a run's total usage": (_, times) =>
    record({ type: 'run-end', model: 'acme', usage: { inputTokens: 100 * times, outputTokens: 0 } }),
  'a call and a total that repeats it': (_, times) => {
    record({ type: 'model-call', costUsd: 0.3 });
    record({ type: 'run-end', costUsd: 0.3 * times });
  },
  'a request that is reported too': async (url) => {
    await toolLoop([], String, url)('Hi');
    record({ type: 'model-call', model: 'gpt-4o', usage });
  },
  'a request of an instrumented agent': (url) => instrument(toolLoop([], String, url))('Hi'),
  'a request of an inner harness': (url) => harness(toolLoop([], String, url), { prices }).run('Hi'),
};

function capSuite() {
  const folder = mkdtempSync(join(tmpdir(), 'cap-'));
  const ledger = join(folder, 'ledger');
  writeFileSync(ledger, '');
  testHooks().plugins = [costCap({ usd: LIMIT, ledger }, () => {})];
  onTestFinished(() => {
    testHooks().plugins = [];
    rmSync(folder, { recursive: true });
  });
}

/** Each tries to spend twelve times, and rejects once it is stopped. */
const limits = {
  'limits.costUsd': (spend) =>
    harness(async (_, { signal }) => {
      for (let times = 1; times <= TRIES && !signal.aborted; times++) await spend(times);
    }).run('', { prices, limits: { costUsd: LIMIT } }),
  budgetUsd: (spend) => harness(() => spend(1), { prices }).trials('', TRIES, { budgetUsd: LIMIT, concurrency: 1 }),
  'budget.costUsd': (spend) =>
    checkAgent(
      harness(() => spend(1), { prices }),
      { input: '', runs: TRIES, budget: { costUsd: LIMIT } },
      () => true,
    ),
  async maxCostUsd(spend) {
    capSuite();
    for (let run = 0; run < TRIES; run++) await harness(() => spend(1), { prices }).run('');
  },
};

describe.each(Object.entries(limits))('%s', (limit, underLimit) => {
  // A search refuses an inner harness outright.
  const possible = Object.entries(spenders).filter(([name]) => limit !== 'budget.costUsd' || !name.endsWith('harness'));

  test.each(possible)('stops the spending of %s once it is reached', async (_name, spender) => {
    await using provider = await startProvider(() => ({ text: 'Hi' }));
    let spent = 0;
    const spend = async (times) => {
      spent++;
      await spender(provider.url, times);
    };
    await expect(underLimit(spend)).rejects.toThrow('$1.00');
    expect(spent).toBe(4);
  });

  test.each([
    ['a model without a price', () => ({ text: 'Hi', model: 'acme-9' })],
    [
      'a reply without usage',
      () => ({ body: JSON.stringify({ choices: [{ message: { content: 'Hi' }, finish_reason: 'stop' }] }) }),
    ],
  ])('spends no more after %s', async (_name, answer) => {
    await using provider = await startProvider(answer);
    const ask = () =>
      fetch(`${provider.url}/v1/chat/completions`, {
        method: 'POST',
        body: JSON.stringify({ model: 'acme-9', messages: [{ role: 'user', content: 'Hi' }] }),
      }).then((response) => response.text());
    await expect(underLimit(ask)).rejects.toThrow('cannot count');
    expect(provider.hits).toBe(1);
  });
});

describe.each(Object.entries(limits).slice(1))('%s, which runs share,', (_, underLimit) => {
  test('stops one run that only reports its calls, at the first too many', async () => {
    let spent = 0;
    const spend = () => {
      while (++spent < 100) record({ type: 'model-call', costUsd: 0.3 });
    };
    await expect(underLimit(spend)).rejects.toThrow('$1.00');
    expect(spent).toBe(5);
  });
});

describe("a search's check that asks a model", () => {
  const idle = harness((_, { tools }) => tools.look(), { tools: { look() {} }, prices });

  test.each([
    ['its budget', LIMIT, () => {}],
    ["the suite's cap", 100, capSuite],
  ])("is priced by the harness's prices, and counted by %s", async (_, costUsd, setUp) => {
    setUp();
    await using provider = await startProvider(() => ({ text: 'Yes' }));
    const check = async () => (await toolLoop([], String, provider.url)('Good?')) === 'Yes';
    await expect(checkAgent(idle, { input: '', runs: TRIES, budget: { costUsd } }, check)).rejects.toThrow('$1.00');
    expect(provider.hits).toBe(4);
  });
});

test("the suite's cap lets scripted runs, and runs without a model, go on for free", async () => {
  capSuite();
  const scripted = harness(toolLoop([], String), { prices, script: [{ text: 'Hi', usage }] });
  const modelless = harness(() => record({ type: 'tool-start', id: '1', name: 'look' }));
  const runs = [...(await scripted.trials('Hi', 5)), ...(await modelless.trials('Hi', 2))];
  expect(runs.map(({ status }) => status)).toEqual(Array(7).fill('completed'));
});

test("an instrumented agent's own total is priced inside a harness as it is alone", async () => {
  const costs: unknown[] = [];
  const agent = instrument(() => record({ type: 'run-end', model: 'acme', usage }), {
    prices,
    sinks: [{ onTrace: ({ metrics }) => void costs.push(metrics.costUsd) }],
  });
  agent();
  await harness(() => agent(), { prices }).run('');
  expect(costs).toEqual([0.3, 0.3]);
});
