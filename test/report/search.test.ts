import { harness, rule } from 'tracespec';
import { checkAgent } from 'tracespec/fast-check';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { startRecording } from '../../src/report/worker/recorder.ts';

test("a search's runs are counted with the rules that they exercised", async () => {
  let sent;
  const send = startRecording(
    { shard: null },
    { currentTry: () => undefined, endedTests: () => [], send: (record) => (sent = record) },
  );
  const agent = harness((id, { tools }) => tools.look({ id }), {
    tools: { look: () => 'ok', wipe: () => 'gone' },
    rules: [rule.every('look').atMost(1).named('once'), rule.never('wipe').named('safe')],
  });
  await checkAgent(agent, { input: fc.nat(), runs: 5, seed: 1 });
  send();

  const rules = [
    { rule: 'once', triggered: 5 },
    { rule: 'safe', triggered: 0 },
  ];
  expect(sent.tests).toMatchObject([{ runs: [], search: { runs: 5, rules } }]);
});
