import { harness, record, rule } from 'tracespec';
import { expect, test, vi } from 'vitest';
import { supportAgent, tools } from '../../examples/refund/agent.ts';
import { USAGE } from '../support/traces.ts';

const ask = (name) => ({ toolCalls: [{ name, args: { customerId: 'c1' } }], usage: USAGE });
const say = (text) => ({ text, usage: USAGE });
const support = harness((question, context) => supportAgent(question, context.tools, context.history), {
  tools,
  script: [ask('verify_identity'), say('Refund it?'), ask('issue_refund'), say('Done')],
  rules: [
    rule.every('issue_refund').after('verify_identity', { same: 'customerId' }),
    rule.every('issue_refund').afterUserSaid(/\byes\b/i),
  ],
});

test('each turn has its own trace, and rules and the script span them', async () => {
  const chat = support.conversation();
  const [first, second] = [await chat.send('It broke'), await chat.send('Yes')];
  expect(first).toMatchToolSequence(['verify_identity']);
  expect(second).toMatchToolSequence(['issue_refund']);

  const whole = chat.trace();
  expect(whole).toHaveCalledToolsInOrder(['verify_identity', 'issue_refund']);
  expect(whole.toolCalls).toMatchObject([
    { turn: 1, step: 1 },
    { turn: 2, step: 3 },
  ]);
  expect(whole.metrics).toMatchObject({ steps: 4, inputTokens: 4000, costUsd: 0.014 });
  expect(whole.messages.filter(({ role }) => role !== 'system').map(({ text }) => text)).toEqual([
    'It broke',
    'Refund it?',
    'Yes',
    'Done',
  ]);
});

test('a broken rule rejects its turn, and marks the call in both traces', async () => {
  const chat = support.conversation();
  await expect(chat.play(['Yes, it broke', 'Hmm'])).rejects.toMatchObject({
    message: expect.stringContaining('the latest user message was "Hmm"'),
    trace: { rules: [{ violations: [] }, { violations: [{ index: 0 }] }] },
  });
  expect(chat.trace()).toMatchObject({ status: 'failed', rules: [{}, { violations: [{ index: 1 }] }] });
});

test('followedBy is decided on the whole', async () => {
  const files = harness((name, context) => context.tools[name](), {
    tools: { open() {}, close() {} },
    rules: [rule.every('open').followedBy('close')],
  });
  expect(await files.conversation().play(['open', 'close'])).toHaveCalledToolTimes(/./, 2);
  await expect(files.conversation().play(['close', 'open'])).rejects.toThrow('every open is followed by close');
});

test("a simulated user's model calls stay out of the trace", async () => {
  const whole = await support.conversation().play(({ reply }) => {
    record({ type: 'model-call', model: 'gpt-4o', usage: USAGE });
    return { undefined: 'It broke', 'Refund it?': 'yes' }[String(reply)];
  });
  expect(whole.metrics).toMatchObject({ steps: 4, costUsd: 0.014 });
});

test('history starts empty for each conversation and each run', async () => {
  const counter = harness((_, { history }) => `seen ${history.length}`);
  const chat = counter.conversation();
  await chat.send('a');
  expect((await chat.send('b')).output).toBe('seen 2');
  expect((await counter.conversation().send('a')).output).toBe('seen 0');
  expect((await counter.run('a')).output).toBe('seen 0');
});

test('misuse and a user who never stops are errors', async () => {
  const chat = harness(() => 'ok').conversation();
  expect(() => chat.trace()).toThrow('no turns yet');
  await expect(Promise.all([chat.send('a'), chat.send('b')])).rejects.toThrow('Did you forget `await`?');
  await expect(
    harness(() => 'ok')
      .conversation()
      .play(() => 'more', { maxTurns: 2 }),
  ).rejects.toThrow('still talking after 2 turns');
});

test('a call that waits for approval until the next turn is one call', async () => {
  const pay = { id: 'p1', name: 'pay', args: {} };
  const approving = harness(
    (text) => {
      if (text === 'Pay it') return record({ type: 'model-call', toolCalls: [pay] });
      record({ type: 'tool-start', ...pay });
      record({ type: 'tool-end', id: 'p1' });
    },
    { rules: [rule.every('pay').atMost(1)] },
  );
  expect(await approving.conversation().play(['Pay it', 'Approved'])).toMatchToolSequence([
    { name: 'pay', status: 'ok' },
  ]);
});

test('a simulated user gets 20 turns by default', async () => {
  const reply = vi.fn(() => 'Go on');
  await expect(
    harness(reply)
      .conversation()
      .play(() => 'More'),
  ).rejects.toThrow('still talking after 20 turns');
  expect(reply).toHaveBeenCalledTimes(20);
});

test('a turn that was stopped passes no budget, even after a turn that failed', async () => {
  const agent = harness(
    (input, context) => {
      if (input === 'fail') throw new Error('No');
      for (;;) context.tools.look({});
    },
    { tools: { look: () => 1 }, limits: { toolCalls: 1 } },
  );
  const chat = agent.conversation();
  await expect(chat.send('fail')).rejects.toThrow('No');
  await expect(chat.send('loop')).rejects.toThrow('limit');
  expect(() => expect(chat.trace()).toTakeLessThan(60_000)).toThrow('the run was stopped');
});

test('a turn takes no options, and refuses them before a tool runs', async () => {
  const pay = vi.fn();
  const chat = harness((_, context) => context.tools.pay({}), { tools: { pay } }).conversation();
  await expect(chat.send('go', { stubs: { pay: 0 } })).rejects.toThrow('send takes 1 argument');
  expect(pay).not.toHaveBeenCalled();
});
