import { createOpenAI } from '@ai-sdk/openai';
import { Agent, OpenAIProvider, Runner, tool as agentTool } from '@openai/agents';
import { generateText } from 'ai';
import * as fc from 'fast-check';
import { harness } from 'tracespec';
import { checkAgent, checkCase, modelScripts } from 'tracespec/fast-check';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { retry } from '../../bench/planted/fault-bugs.mjs';
import { connection, loop, refuse } from '../../bench/planted/loop.mjs';
import { shop } from '../../bench/planted/model-bugs.mjs';
import { failure, paste } from './support.ts';

describe('after a fault', () => {
  const afterFault = (agent, options = {}) =>
    checkCase(
      harness((_, { tools }) => agent(() => tools.charge({ id: 1 })), { tools: { charge: async (_order) => 'paid' } }),
      { input: 1, faults: [{ tool: 'charge', kind: 'throw' }], ...options },
    );
  const throwing = (make) => (charge) => charge().catch((cause) => Promise.reject(make(cause)));

  test.each([
    ['the injected error', (cause) => cause],
    ['a TypeError that it caused', (cause) => new TypeError('No luck', { cause: new Error('Inner', { cause }) })],
    ['an error thrown on purpose', () => new Error('The payment failed')],
  ])('the agent may throw %s, unless `mayThrow` is false', async (_, make) => {
    expect((await afterFault(throwing(make))).status).toBe('failed');
    await expect(afterFault(throwing(make), { mayThrow: false })).rejects.toThrow('The agent threw');
  });

  test('it may not crash', async () => {
    await expect(afterFault(throwing((cause) => cause.response.status))).rejects.toThrow('The agent threw TypeError');
  });

  test('it may not give up once its retry has succeeded', async () => {
    const agent = (charge) => retry(2, charge).then(() => Promise.reject(new Error('Order 7: the ledger is off by 2')));
    await expect(afterFault(agent)).rejects.toThrow('allow it with `mayThrow: /the ledger is off by/`.');
    await afterFault(agent, { mayThrow: /the ledger is off by/ });
  });

  test("it may pass a provider's failure on, but not crash on an error status", async () => {
    const model = createOpenAI(connection)('gpt-4o');
    const careful = harness((prompt: string) => generateText({ model, prompt, maxRetries: 0 }));
    const careless = harness(async (content: string) => {
      const body = JSON.stringify({ model: 'gpt-4o', messages: [{ role: 'user', content }] });
      const reply: any = await (await fetch(`${connection.baseURL}/chat/completions`, { method: 'POST', body })).json();
      return reply.choices[0].message.content;
    });
    await checkCase(careful, { input: 'Hi', script: [{ fault: 500 }] });
    await checkCase(careless, { input: 'Hi', script: [{ fault: 'cut' }] });
    await expect(checkCase(careless, { input: 'Hi', script: [{ fault: 500 }] })).rejects.toThrow('threw TypeError');
  });
});

describe('under a generated model', () => {
  const scripted = { input: 'Order 1042', script: modelScripts(shop), seed: 1, runs: 20 };
  const ship = { toolCalls: [{ name: 'ship', args: { orderId: '1' } }] };
  /** `settings` is called for each run. */
  const onModel = (settings) =>
    harness((question: string, { tools }) => loop(question, tools, settings()), { tools: shop });

  test.each([2, 3, 10])('a cap of %i steps is allowed, and is named in the report', async (maxSteps) => {
    const beforeEach = vi.fn();
    const report = await checkAgent(
      onModel(() => ({ maxSteps })),
      { ...scripted, beforeEach },
    );
    expect(report.summary).toMatch(/Ended in an allowed error: \d+ attempts \("Too many steps"\)/);
    expect(beforeEach).toHaveBeenCalledTimes(20);
  });

  test('a cap on calls is allowed', async () => {
    const agent = onModel((calls = 0) => ({ outside: () => ++calls > 3 && refuse() }));
    expect((await checkAgent(agent, scripted)).allowedErrors).toBeGreaterThan(10);
  });

  test('a model that repeats itself may be stopped, in one case too', async () => {
    const script = [{ ...ship, repeat: Infinity }];
    expect(
      (
        await checkCase(
          onModel(() => ({})),
          { input: 'Hi', script },
        )
      ).error!.message,
    ).toBe('Too many steps');
  });

  test("a framework's own error for its cap is allowed", async () => {
    const tools = [agentTool({ name: 'ship', description: '', parameters: z.object({}), execute: () => 'shipped' })];
    const runner = new Runner({ modelProvider: new OpenAIProvider(connection), tracingDisabled: true });
    const agent = harness((input: string) => runner.run(new Agent({ name: 'Shop', tools }), input, { maxTurns: 1 }));
    expect((await checkCase(agent, { input: 'Hi', script: [ship] })).error!.name).toBe('MaxTurnsExceededError');
  });

  test.each([
    [['ship'], () => ({ outside: ({ name }) => name === 'ship' && refuse() })],
    [['ship', 'ship'], (ships = 0) => ({ outside: ({ name }) => name === 'ship' && ++ships > 1 && refuse() })],
  ])('any other error fails, unless `mayThrow` allows it: %j', async (calls, settings) => {
    const error = await failure(checkAgent(onModel(settings), scripted));
    expect(error.trace).toMatchToolSequence(calls);
    expect(error.message).toContain('allow it with `mayThrow: /Not allowed/`.');
    await expect(paste(error, onModel(settings))).rejects.toThrow('The agent threw Error: Not allowed');
    await checkAgent(onModel(settings), { ...scripted, mayThrow: /Not allowed/ });
  });

  test('an error that looked like a cap fails once another attempt gets further', async () => {
    const agent = onModel(() => ({ outside: ({ name }) => name === 'ship' && refuse() }));
    const cancel = (orderId) => ({ toolCalls: [{ name: 'cancel', args: { orderId } }] });
    const scripts = [[cancel('1'), ship], ['1', '2', '3'].map(cancel)].values();
    const script = fc.constant(0).map(() => scripts.next().value!);
    expect(await failure(checkAgent(agent, { ...scripted, script, runs: 2 }))).toMatchObject({ attempts: 1 });
  });

  test('a crash is found that is reported in the same words as the cap', async () => {
    const agent = harness(
      (question: string, context) =>
        loop(question, context.tools, { maxSteps: 3, outside: (call) => JSON.parse(call.arguments) }).catch(() =>
          Promise.reject(new Error('The agent failed')),
        ),
      { tools: shop },
    );
    const scripts = [[{ ...ship, repeat: Infinity }], [{ toolCalls: [{ name: 'ship', rawArgs: '{' }] }]].values();
    const script = fc.constant(0).map(() => scripts.next().value!);
    expect(await failure(checkAgent(agent, { ...scripted, script, runs: 2 }))).toMatchObject({ attempts: 2 });
  });
});

test('the default limits leave room for 200 retries', async () => {
  const agent = harness((_, { tools }) => retry(200, () => tools.charge()), { tools: { charge: async () => 1 } });
  const run = await checkCase(agent, { input: 1, faults: [{ tool: 'charge', call: 'every', kind: 'throw' }] });
  expect(run.toolCalls).toHaveLength(200);
});
