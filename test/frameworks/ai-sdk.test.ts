import { setTimeout as sleep } from 'node:timers/promises';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { generateObject, generateText, stepCountIs, streamText, tool, ToolLoopAgent } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { aiSdkTelemetry, harness, traceTools, toTrace } from 'tracespec';
import { plan } from 'tracespec/conformance';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { startProvider } from '../support/provider.ts';
import { brief, calling, DONE } from './brief.ts';
import { modelFor } from './drivers/ai-sdk.ts';

vi.stubGlobal('AI_SDK_LOG_WARNINGS', false);

const model = createOpenAI({ apiKey: 'none' })('gpt-4o');
const inputSchema = z.object({});
const script = [calling('pay'), DONE];
const paying = (execute, options = {}): any => ({
  model,
  prompt: 'go',
  tools: { pay: tool({ inputSchema, execute }) },
  stopWhen: stepCountIs(5),
  ...options,
});
const tracing = (options) => harness(async () => (await generateText(options)).text, { script });
const fails = () => Promise.reject(new Error('no funds'));
const usage: any = { inputTokens: { total: 9 }, outputTokens: { total: 2 } };
const replying = (...content) =>
  new MockLanguageModelV4({ doGenerate: { content, usage, finishReason: { unified: 'stop' }, warnings: [] } as any });

test('a ToolLoopAgent on Anthropic, whose stream is returned unread', async () => {
  const { prompt, ...settings } = paying(fails, { model: createAnthropic({ apiKey: 'none' })('claude-haiku-4-5') });
  const run = await harness(() => new ToolLoopAgent(settings).stream({ prompt } as any), { script }).run('go');
  expect(brief(run)).toEqual(['pay error true']);
  expect(run.modelCalls).toHaveLength(2);
});

test('the result of a last step, which never reaches the model', async () => {
  const run = await tracing(paying(() => 'paid', { stopWhen: stepCountIs(1) })).run('go', { script: [calling('pay')] });
  expect(run.toolCalls).toMatchObject([{ result: 'paid', status: 'ok', executed: true }]);
});

test('a retried request is one attempt and one call', async () => {
  const overloaded = { status: 429, headers: { 'retry-after-ms': '1' } };
  await using provider = await startProvider([{ ...overloaded, body: '{}' }, DONE]);
  const run = await harness(() => generateText({ model: modelFor(`${provider.url}/v1`), prompt: 'go' })).run('go');
  expect([run.attempts.length, run.modelCalls.length, run.gaps.length]).toEqual([1, 1, 0]);
});

test.each([true, false])('a call that is approved: %s, within the run', async (approved) => {
  const options = paying(() => 'paid', { toolApproval: { pay: 'user-approval' } });
  const run = await harness(
    async () => {
      const first = await generateText(options);
      const { approvalId }: any = first.content.find(({ type }) => type === 'tool-approval-request');
      const answer = { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved }] };
      const messages = [{ role: 'user', content: 'go' }, ...first.response.messages, answer];
      await generateText({ ...options, prompt: undefined, messages });
    },
    { script },
  ).run('go');
  expect(brief(run)).toEqual([approved ? 'pay ok true' : 'pay denied false']);
});

test('a call that a policy denies', async () => {
  const run = await tracing(paying(fails, { toolApproval: { pay: 'denied' } })).run('go');
  expect(brief(run)).toEqual(['pay denied false']);
});

test('arguments that are not JSON', async () => {
  const prompt = plan([{ name: 'pay', argsText: '{"to":' }]);
  const run = await harness(() => generateText(paying(fails, { model: modelFor(undefined), prompt }))).run('go');
  expect(run.toolCalls).toMatchObject([{ status: 'invalid', executed: false, rawArgs: '{"to":' }]);
});

test('a spy stays a spy after a run with stubs, and a later run is real', async () => {
  const execute = vi.fn(() => 'paid');
  const options = paying(execute);
  await tracing(options).run('go', { stubs: { pay: 'stubbed' } });
  expect(options.tools.pay.execute).not.toHaveBeenCalled();
  expect(await tracing(options).run('go')).toHaveCalledTool('pay', {}, { result: 'paid' });
  expect(options.tools.pay.execute).toHaveBeenCalledOnce();
});

test('a generator tool keeps streaming, and takes stubs and faults', async () => {
  const ran = vi.fn();
  const options = paying(async function* () {
    ran();
    yield* ['working', 'paid'];
  });
  const agent = harness(
    async () => {
      const seen: unknown[] = [];
      for await (const part of streamText(options).fullStream) if (part.type === 'tool-result') seen.push(part.output);
      return seen;
    },
    { script },
  );
  expect(await agent.run('go', { stubs: { pay: 1 } })).toHaveCalledTools([{ result: 1, executed: false }]);
  expect(brief(await agent.run('go', { faults: [{ tool: 'pay', kind: 'throw' }] }))).toEqual(['pay error false']);
  expect(ran).not.toHaveBeenCalled();
  for (const faults of [[], [{ tool: 'pay', call: 2, kind: 'throw', optional: true }]] as const) {
    const run = await agent.run('go', { faults });
    expect([run.output, run.toolCalls[0].result]).toEqual([['working', 'paid', 'paid'], 'paid']);
  }
});

test('a wrapped generator tool that throws has failed', async () => {
  async function* execute() {
    yield 'working';
    await fails();
  }
  const tools = traceTools({ post: tool({ inputSchema, execute }) });
  const run = await tracing(paying(fails, { tools })).run('go', { script: [calling('post'), DONE] });
  expect(run.toolCalls).toMatchObject([{ status: 'error', error: { message: 'no funds' } }]);
});

test('a tool that the agent runs itself is never run in place of a stub', async () => {
  const pay = vi.fn();
  const agent = harness(async () => (await generateText(paying(undefined))).toolCalls.forEach(pay), { script });
  await expect(agent.run('go', { stubs: { pay: 1 } })).rejects.toThrow('cannot be applied');
  await sleep(5);
  expect(pay).not.toHaveBeenCalled();
});

test.each([generateText, streamText])('nor is one that a mock model asks for: %#', async (generate: any) => {
  const pay = vi.fn();
  const options = paying(undefined, { model: modelFor(undefined), prompt: plan([{ name: 'pay' }]), onError() {} });
  const agent = harness(async () => (await (await generate(options)).toolCalls).forEach(pay));
  await expect(agent.run('go', { stubs: { pay: 1 } })).rejects.toThrow('cannot be applied');
  await sleep(20);
  expect(pay).not.toHaveBeenCalled();
  await agent.run('go');
  expect(pay).toHaveBeenCalledOnce();
});

test("a stub answers the agent's own call of a tool that it has offered", async () => {
  const execute = vi.fn(async () => 'real');
  const options = paying(execute);
  const agent = harness(async () => (await generateText(options), options.tools.pay.execute({ retry: true })), {
    script,
  });
  const run = await agent.run('go', { stubs: { pay: 'stubbed' } });
  expect([run.output, brief(run)]).toEqual(['stubbed', ['pay ok false', 'pay ok false']]);
  expect(execute).not.toHaveBeenCalled();
});

test('a misspelt stub stops the run before the real tool, unless it is declared', async () => {
  const execute = vi.fn();
  const agent = tracing(paying(fails, { tools: { charge: tool({ inputSchema, execute }) } }));
  const options = { script: [calling('charge'), DONE], stubs: { chrage: 1 } };
  await expect(agent.run('go', options)).rejects.toThrow('There is no tool "chrage" to stub. Did you mean "charge"?');
  await sleep(10);
  expect(execute).not.toHaveBeenCalled();
  expect(brief(await agent.run('go', { ...options, tools: { chrage: {} } }))).toEqual(['charge ok true']);
});

test('a turn without a model call leaves the stubs in peace', async () => {
  const agent = harness(async (text) => (text === 'bye' ? 'Bye' : (await generateText(paying(fails))).text), {
    script,
  });
  expect(brief(await agent.conversation({ stubs: { pay: 1 } }).play(['go', 'bye']))).toEqual(['pay ok false']);
});

test('unseen by the adapter, text may be an error, so the check cannot tell', async () => {
  const unseen = (execute) => tracing(paying(execute, { telemetry: { isEnabled: false } })).run('go');
  expect(await unseen(() => ({ paid: 5 }))).toHaveNoToolErrors();
  const run = await unseen(() => 'no funds');
  for (const trace of [run, toTrace(JSON.parse(JSON.stringify(run)))]) {
    expect(trace).toHaveCalledTool('pay');
    expect(() => expect(trace).toHaveCalledTool('pay', {}, { status: 'ok' })).toThrow(/Cannot tell.*may be an error/);
  }
  expect(() => expect(run).toHaveNoToolErrors()).toThrowErrorMatchingInlineSnapshot(`
    [CannotTellError: Cannot tell: call 1, of pay, was answered with plain text, which may be an error. Wrap the tool, with \`tools\` or \`traceTools\`, or say which results are errors with \`isToolError\`.

    Timeline: 2 steps, 1 tool call
      user "go"
      step 1  gpt-4o
        1. pay({})  ok -> "no funds"
      step 2  gpt-4o
        says "Done"]
  `);
});

test('a frozen tool is never run in place of a stub', async () => {
  const options = paying(vi.fn());
  Object.freeze(options.tools.pay);
  await expect(tracing(options).run('go', { stubs: { pay: 1 } })).rejects.toThrow('cannot be applied');
  expect(options.tools.pay.execute).not.toHaveBeenCalled();
});

test('a tool set wrapped by traceTools meets a fault once', async () => {
  const tools = traceTools({ wire: tool({ inputSchema, execute: async () => 'sent' }) });
  const run = await tracing(paying(fails, { tools })).run('go', {
    script: [calling('wire'), calling('wire'), DONE],
    faults: [{ tool: 'wire', call: 2, kind: 'throw' }],
  });
  expect(brief(run)).toEqual(['wire ok true', 'wire error false']);
});

test("a call's own integrations, with and without ours", async () => {
  const withOurs = paying(fails, { telemetry: { integrations: [{}, aiSdkTelemetry] } });
  expect(brief(await tracing(withOurs).run('go'))).toEqual(['pay error true']);

  const without = paying(vi.fn(), { telemetry: { integrations: [{}] } });
  await expect(tracing(without).run('go', { stubs: { pay: 1 } })).rejects.toThrow('cannot be applied');
  expect(without.tools.pay.execute).not.toHaveBeenCalled();
});

test('what telemetry hides is taken from the wire', async () => {
  const options = paying(() => ({ paid: 5 }), { telemetry: { recordInputs: false, recordOutputs: false } });
  const run = await tracing(options).run('go', { script: [calling('pay', { to: 'Ada' }), DONE] });
  expect(run.toolCalls).toMatchObject([{ args: { to: 'Ada' }, result: { paid: 5 }, executed: true }]);
});

test("a mock model's provider-run tools, objects and errors", async () => {
  const search = { toolCallId: 's1', toolName: 'web_search', providerExecuted: true, dynamic: true };
  const searches = replying(
    { ...search, type: 'tool-call', input: '{}' },
    { ...search, type: 'tool-result', result: ['page'] },
  );
  const run = await harness(async () => {
    await generateText({ model: searches, prompt: 'go' });
    await generateObject({ model: replying({ type: 'text', text: '{}' }), prompt: 'go', schema: inputSchema });
    const broken = new MockLanguageModelV4({ doStream: fails });
    await streamText({ model: broken, prompt: 'go', onError() {} }).consumeStream();
  }).run('go');
  expect(run.toolCalls).toMatchObject([{ name: 'web_search', executedBy: 'provider', result: ['page'], status: 'ok' }]);
  expect(run.metrics.inputTokens).toBe(18);
  expect(run.attempts).toMatchObject([{ message: 'no funds' }]);
});

test('a model that is built on another is one call', async () => {
  const outer = new MockLanguageModelV4({
    doGenerate: async () =>
      replying({ type: 'text', text: (await generateText({ model, prompt: 'go' })).text }).doGenerate({} as any),
  });
  const run = await harness(() => generateText({ model: outer, prompt: 'go' }), { script: [DONE] }).run('go');
  expect(run.modelCalls).toHaveLength(1);
});

test('a mock model beside a real one is counted', async () => {
  const both = () => Promise.all([replying(), model].map((each) => generateText({ model: each, prompt: 'go' })));
  expect((await harness(both, { script: [DONE] }).run('go')).modelCalls).toHaveLength(2);
});

test('a limit ends a loop on a mock model', async () => {
  const endless = replying({ type: 'text', text: 'again' });
  const run = await harness(async () => {
    for (;;) await generateText({ model: endless, prompt: 'go' });
  }).tryRun('go', { limits: { modelCalls: 3 } });
  expect([run.status, endless.doGenerateCalls.length]).toEqual(['aborted', 3]);
});

test("the adapter's own failure is a gap, and the agent goes on", async () => {
  const tools = {
    get pay() {
      if (new Error().stack!.includes('adapters/ai-sdk/')) throw new Error('changed shape');
      return tool({ inputSchema });
    },
  };
  const run = await tracing(paying(fails, { tools })).run('go', { script: [DONE] });
  expect(run.output).toBe('Done');
  expect(() => expect(run).not.toHaveCalledTool('pay')).toThrow(
    'the AI SDK adapter failed (changed shape). This version of AI SDK may not be supported.',
  );
});

test('with a stub, that failure stops the run before any real call', async () => {
  const execute = vi.fn();
  const tools = {
    get pay() {
      if (new Error().stack!.includes('adapters/ai-sdk/')) throw new Error('changed shape');
      return tool({ inputSchema, execute });
    },
  };
  await expect(tracing(paying(fails, { tools })).run('go', { stubs: { pay: 1 } })).rejects.toThrow('adapter failed');
  await sleep(10);
  expect(execute).not.toHaveBeenCalled();
});

test('a repaired call is one call, of the tool that ran', async () => {
  const repairToolCall = async ({ toolCall }) => ({ ...toolCall, toolName: 'pay' });
  const run = await tracing(paying(() => 'paid', { repairToolCall })).run('go', { script: [calling('Pay'), DONE] });
  expect(brief(run)).toEqual(['pay ok true']);
});

test('an agent that swallows every refusal does not hang the test', async () => {
  const endless = replying({ type: 'text', text: 'again' });
  const run = await harness(async () => {
    for (;;) await generateText({ model: endless, prompt: 'go' }).catch(() => {});
  }).tryRun('go', { limits: { modelCalls: 1 } });
  await sleep(1);
  expect(run.status).toBe('aborted');
});
