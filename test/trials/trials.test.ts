import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { harness } from 'tracespec';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startProvider } from '../support/provider.ts';
import { asking, failureOf, patterned, prices } from './agents.ts';

test('gives every trace in the order of its trial, failed ones too', async () => {
  const traces = await patterned('rt').trials('go', 3, { trial: 5, metadata: { userId: 'u' } });
  expect(traces.map(({ status, metadata }) => [status, metadata])).toEqual([
    ['completed', { trial: 5, userId: 'u' }],
    ['failed', { trial: 6, userId: 'u' }],
    ['completed', { trial: 7, userId: 'u' }],
  ]);
});

test.each([
  [undefined, 4],
  [1, 1],
  [7, 7],
])('concurrency %s has %d runs under way', async (concurrency, expected) => {
  let [started, active, most] = [0, 0, 0];
  const agent = harness(async () => {
    const run = ++started;
    most = Math.max(most, ++active);
    for (let wait = run % 3; wait >= 0; wait--) await setImmediate();
    active--;
    return run;
  });
  const traces = await agent.trials('go', 12, { concurrency });
  expect(most).toBe(expected);
  expect(traces.map(({ output }) => output)).toEqual(Array.from({ length: 12 }, (_, place) => place + 1));
});

test('reports progress as each run ends', async () => {
  const onProgress = vi.fn();
  const traces = await patterned('r').trials('go', 3, { onProgress });
  expect(onProgress.mock.calls.flat()).toEqual(
    traces.map((trace, place) => ({ done: place + 1, total: 3, costUsd: (place + 1) / 100, trace })),
  );
});

test('a signal stops the runs under way', async () => {
  const controller = new AbortController();
  const signals: AbortSignal[] = [];
  const agent = harness((_input, { signal }) => new Promise(() => signals.push(signal)));
  const trials = agent.trials('go', 10, { signal: controller.signal });
  controller.abort();
  await expect(trials).rejects.toThrow('Cannot tell: the trials were stopped by their signal.');
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, true, true, true]);
});

describe('budgetUsd', () => {
  test('starts no run once it is spent, and keeps the finished ones', async () => {
    const agent = patterned('r');
    const error = await agent.trials('go', 10, { budgetUsd: 0.03, concurrency: 1 }).catch((thrown) => thrown);
    expect(error.message).toMatchInlineSnapshot(`
      "Cannot tell: the trials have spent $0.03, and \`budgetUsd\` is $0.03.
      3 of 10 trials had finished."
    `);
    expect([error.traces.length, agent.seen.runs]).toEqual([3, 3]);
    expect(await agent.trials('go', 3, { budgetUsd: 0.03 })).toHaveLength(3);
  });

  test('stops a run in the middle, even one that swallows the refusal', async () => {
    await using provider = await startProvider(() => ({ text: 'More' }));
    const ask = asking(provider);
    const agent = harness(async () => {
      for (let step = 0; step < 50; step++) await ask('go').catch(() => {});
    });
    await expect(agent.trials('go', 2, { prices, budgetUsd: 0.05, concurrency: 1 })).rejects.toThrow(
      'have spent $0.05',
    );
    expect(provider.hits).toBe(5);
  });

  test('does not spend what it cannot count', async () => {
    await using provider = await startProvider(() => ({ text: 'Hi' }));
    const agent = harness(asking(provider, 'acme-9'));
    expect(await failureOf(() => agent.trials('go', 9, { budgetUsd: 1, concurrency: 1 }))).toMatchInlineSnapshot(`
      "Cannot tell: \`budgetUsd\` cannot count the spend, because the model "acme-9" has no price. Add \`prices: { "acme-9": { input, output } }\`, in dollars per million tokens.
      1 of 9 trials had finished."
    `);
    expect(provider.hits).toBe(1);
  });
});

test('each trial has a recording of its own, and one that is missing is no failed trial', async () => {
  const recording = mkdtempSync(join(tmpdir(), 'trials-'));
  onTestFinished(() => (vi.unstubAllEnvs(), rmSync(recording, { recursive: true })));
  let served = 0;
  await using provider = await startProvider(() => ({ text: `Answer ${++served}` }));
  const agent = harness(asking(provider), { recording });
  const outputs = async (count) => (await agent.trials('go', count)).map(({ output }) => output);

  vi.stubEnv('TRACESPEC_MODE', 'record');
  const recorded = await outputs(5);
  expect(new Set(recorded).size).toBe(5);
  vi.stubEnv('TRACESPEC_MODE', 'replay');
  expect(await outputs(5)).toEqual(recorded);

  await expect(outputs(6)).rejects.toThrow('Nothing was sent');
  expect(await failureOf(() => expect(agent).not.toPassReliably('go', () => true))).toContain('Nothing was sent');
  const missed = await agent.tryRun('go', { trial: 9 });
  expect(() => expect([missed]).not.toPassAtRate(1, () => true)).toThrow(/^Cannot tell: in run 1/);
  expect(provider.hits).toBe(5);
});

test('misuse is refused before any run', async () => {
  const agent = patterned('r');
  const misuses: any[] = [
    [0],
    [2.5],
    [2, null],
    [2, { concurency: 2 }],
    [2, { concurrency: 0 }],
    [2, { budgetUsd: -1 }],
    [2, { signal: {} }],
  ];
  const messages = misuses.map(([count, options]) => failureOf(() => agent.trials('go', count, options)));
  expect((await Promise.all(messages)).map((message) => message.split(' It takes')[0])).toMatchInlineSnapshot(`
    [
      "The number of trials must be a whole number, 1 or more, but is 0.",
      "The number of trials must be a whole number, 1 or more, but is 2.5.",
      "trials takes an object with concurrency, budgetUsd, onProgress, signal, tools, prices, isToolError, metadata, rules, enforce, limits, script, recording, stubs, onlyStubs, faults, adapters, sinks, workspace, trial, formats, endpoints, ignore, but received null.",
      "trials has no option "concurency". Did you mean "concurrency"?",
      "concurrency must be a whole number, 1 or more, but is 0.",
      "budgetUsd must be a number, 0 or more, but is -1.",
      "signal must be an AbortSignal, but is {}.",
    ]
  `);
  expect(agent.seen.runs).toBe(0);
});

describe('budgets over a list', () => {
  const costing = (costs) => {
    const left = [...costs];
    const agent = harness((_input, { record }) => record({ type: 'model-call', model: 'acme', costUsd: left.shift() }));
    return agent.trials('go', costs.length);
  };

  test.each([
    ['max', 20],
    ['mean', 10.5],
    ['total', 210],
    ['p95', 19],
  ] as const)('%s of 1 to 20 is %d', async (of, figure) => {
    const traces = await costing(Array.from({ length: 20 }, (_, place) => 20 - place));
    expect(traces).toCostLessThan(figure + 0.01, { of });
    expect(traces).not.toCostLessThan(figure, { of });
    expect(traces).toTakeFewerStepsThan(of === 'total' ? 21 : 2, { of });
  });

  test('an unpriced run leaves it open, unless the others are over already', async () => {
    const traces = await costing([0.08, undefined]);
    expect(traces).not.toCostLessThan(0.05, { of: 'total' });
    expect(() => expect(traces).toCostLessThan(0.1, { of: 'total' })).toThrow(/^Cannot tell: in run 2/);
    expect(() => expect(traces).toCostLessThan(0.1)).toThrow('say which figure');
  });
});
