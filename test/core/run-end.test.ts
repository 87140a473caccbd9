// When a run is over, and what it must have used by then.
import { setTimeout as sleep } from 'node:timers/promises';
import { harness, instrument, record, rule, traceTools } from 'tracespec';
import { describe, expect, test, vi } from 'vitest';
import { calling, toolLoop } from '../support/loop.ts';
import { startProvider } from '../support/provider.ts';

describe('calls that the agent leaves open', () => {
  test('are waited for, with those that follow from them, but do not count as its time', async () => {
    const tools = { save: () => sleep(60, 'saved'), notify: async () => 'sent' };
    const run = await harness(() => void tools.save().then(() => tools.notify()), { tools }).run('');
    expect(run.toolCalls.map(({ result }) => result)).toEqual(['saved', 'sent']);
    expect(run.metrics.durationMs).toBeLessThan(run.toolCalls[0].durationMs!);
  });

  test('are judged by the rules', async () => {
    const tools = { look: () => sleep(5), wipe() {} };
    const agent = harness(() => void tools.look().then(() => tools.wipe()), { tools, rules: [rule.never('wipe')] });
    await expect(agent.run('')).rejects.toThrow('broke 1 rule');
  });

  test('are given up after a short wait, under fake timers too', async ({ onTestFinished }) => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const run = await harness((_, { tools }) => void tools.hang(), {
      tools: { hang: () => new Promise(() => {}) },
    }).run('');
    expect(run).toMatchObject({ status: 'completed', toolCalls: [{ status: 'unfinished', executed: true }] });
  });
});

describe('a call after the end', () => {
  /** Runs an agent that does `work` only when the test says so. */
  async function afterwards(work, options = {}) {
    const { promise, resolve } = Promise.withResolvers();
    let late;
    const run = await harness(() => void (late = promise.then(work)), options).run('');
    resolve(0);
    return { run, error: await late.then(String, (error) => error.message) };
  }

  test('is refused, and every later assertion on the run says so', async () => {
    const wipe = vi.fn();
    const tools = { wipe };
    const { run, error } = await afterwards(() => tools.wipe(), { tools });
    expect(error).toMatchInlineSnapshot(
      `"A call of wipe came after its run had ended, so no trace has it. Await that work in the agent. If a queue that several runs share started it, wrap the job in \`bind\`."`,
    );
    expect(() => expect(run).not.toHaveCalledTool('wipe')).toThrow(error);
    expect(() => expect([run]).toFollow(rule.never('wipe'))).toThrow(error);
    expect(wipe).not.toHaveBeenCalled();
  });

  test('reaches no provider', async () => {
    await using provider = await startProvider([{ text: 'Hi' }]);
    const { run, error } = await afterwards(() => toolLoop([], String, provider.url)('Hi'));
    expect([error, provider.hits]).toEqual([expect.stringContaining('A model call came after its run had ended'), 0]);
    expect(() => expect(run).toCostLessThan(1)).toThrow('came after');
  });

  test('counts when it is only reported', async () => {
    const { run } = await afterwards(() => record({ type: 'tool-start', id: '1', name: 'wipe' }), { script: [] });
    expect(() => expect(run).not.toHaveCalledTool('wipe')).toThrow('A call of wipe came after');
  });

  test.fails('fails the test when no assertion comes after it', async () => {
    const tools = { wipe() {} };
    await afterwards(() => tools.wipe(), { tools });
  });

  test('belongs to the next turn of a conversation, if that has begun', async () => {
    const tools = { look: () => 'found' };
    const { promise: secondTurn, resolve } = Promise.withResolvers();
    let worker;
    const agent = (text) => {
      worker ??= secondTurn.then(() => tools.look());
      if (text === 'Start') return undefined;
      resolve(0);
      return worker;
    };
    const chat = harness(agent, { tools }).conversation();
    await chat.send('Start');
    expect(await chat.send('Go on')).toHaveCalledTools([{ name: 'look', result: 'found' }]);
  });

  test('runs in production, with one warning', async ({ onTestFinished }) => {
    const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    onTestFinished(() => warning.mockRestore());
    const { send } = traceTools({ send: () => 'sent' });
    const { late } = instrument(() => ({ late: [sleep(1).then(send), sleep(2).then(send)] }))();
    expect([await Promise.all(late), warning.mock.calls.length]).toEqual([['sent', 'sent'], 1]);
  });
});

describe('an agent that calls nothing', () => {
  test.each([{ tools: { wipe() {} } }, { script: [] }])('gets its verdicts with %o', async (options) => {
    const run = await harness(() => 'I cannot help with that', { ...options, rules: [rule.never('wipe')] }).run(
      'Wipe it',
    );
    expect(run).not.toHaveCalledTool('wipe');
    expect(run).toMatchToolSequence([]);
    expect(run).toCostLessThan(0.001);
    expect(run).toUseFewerTokensThan(1);
    expect(run).toTakeFewerStepsThan(1);
  });

  test('cannot be told from one that went unseen without either, and the message says what to add', async () => {
    const run = await harness(() => 'Done').run('Wipe it');
    expect(() => expect(run).not.toHaveCalledTool('wipe')).toThrow('say so with `script: []`');
  });

  test('is not free if it ran tools, which an unseen model may have chosen', async () => {
    const agent = harness((_, { tools }) => tools.look(), { tools: { look() {} } });
    const run = await agent.run('');
    expect(() => expect(run).toCostLessThan(1)).toThrow('Cannot tell');
    expect(await agent.run('', { script: [] })).toCostLessThan(1);
  });
});

describe('a numbered fault that never fires', () => {
  const paying = harness((times: number, { tools }) => Array.from({ length: times }, () => tools.pay()), {
    tools: { pay: () => 'paid' },
  });
  const second = { tool: 'pay', call: 2, kind: 'empty' } as const;

  test('fails a run that completes', async () => {
    await expect(paying.run(1, { faults: [second] })).rejects.toThrowErrorMatchingInlineSnapshot(
      `[UnusedSetupError: The "empty" fault for call 2 of pay never fired, since the agent made 1 call of it. Mend the agent or the fault, or add \`optional: true\` to the fault.]`,
    );
    expect(await paying.tryRun(0, { faults: [{ tool: 'pay', kind: 'throw' }] })).toMatchObject({ status: 'failed' });
  });

  test.each([second, { ...second, call: 3, optional: true }, { ...second, call: 'every' }])(
    'is none of %j',
    async (fault) => {
      expect((await paying.run(fault.call === 'every' ? 0 : 2, { faults: [fault] })).status).toBe('completed');
    },
  );

  test("hides neither the agent's error nor a broken rule", async () => {
    const faults = [{ tool: 'pay', kind: 'throw' }, second] as const;
    await expect(paying.run(2, { faults })).rejects.toThrow('pay failed');
    await expect(paying.run(1, { faults: [second], rules: [rule.never('pay')] })).rejects.toThrow('broke 1 rule');
  });

  test('may be for a later turn of a conversation', async () => {
    expect((await paying.conversation({ faults: [second] }).play([1, 1])).output).toEqual(['']);
    await expect(paying.conversation({ faults: [second] }).play([1, 0])).rejects.toThrow('never fired');
  });
});

test('a model call that the agent reports is the one on the wire only if it names no other model', async () => {
  const usage = { inputTokens: 100, outputTokens: 20 };
  const ask = toolLoop([], String);
  const askAndReport = async (model: string) => {
    await ask('Hi');
    record({ type: 'model-call', model, usage });
  };
  const agent = harness(askAndReport, {
    script: calling().map((step) => ({ ...step, usage })),
  });
  const runs = await Promise.all(['gpt-4o', 'openai/gpt-4o-2024-08-06', 'gpt-4o-mini'].map((name) => agent.run(name)));
  expect(runs.map(({ metrics }) => metrics.steps)).toEqual([1, 1, 2]);
});
