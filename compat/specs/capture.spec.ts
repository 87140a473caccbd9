// First, so that its clients exist before tracespec has touched anything.
import { shapes } from './clients.js';

import assert from 'node:assert/strict';
import { harness, type HarnessOptions } from 'tracespec';
import { expect, extras, test } from './host.js';

async function isCaptured(ask: () => Promise<unknown>, options: HarnessOptions = {}, customerId = 'c1') {
  const run = await harness(ask).run('Hello', options);
  assert.match(JSON.stringify(run.output), new RegExp(`verify_identity.*${customerId}`));
  expect(run).toHaveCalledTools([{ name: 'verify_identity', args: { customerId } }], { exact: true });
  expect(run.metrics).toMatchObject({ inputTokens: 100, outputTokens: 10, steps: 1 });
  expect(run).toCostLessThan(0.001);
}

const script = [
  {
    toolCalls: [{ name: 'verify_identity', args: { customerId: 'c2' } }],
    usage: { inputTokens: 100, outputTokens: 10 },
  },
];

for (const { name, build, builtEarly } of shapes) {
  const inEachWay = async () => {
    await isCaptured(builtEarly);
    await isCaptured(() => build()());
    await isCaptured(builtEarly, { script }, 'c2');
  };
  void test(name, inEachWay);

  const { timers } = extras;
  if (!timers) continue;
  void test(`${name}, under fake timers`, async () => {
    timers.useFakeTimers();
    try {
      await inEachWay();
    } finally {
      timers.useRealTimers();
    }
  });
}
