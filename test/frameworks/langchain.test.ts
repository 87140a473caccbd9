import { setTimeout as sleep } from 'node:timers/promises';
import { getContextVariable, registerConfigureHook, setContextVariable } from '@langchain/core/context';
import { BaseCallbackHandler } from '@langchain/core/callbacks/base';
import { Command, interrupt, MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent, createMiddleware, humanInTheLoopMiddleware, tool, ToolMessage, toolStrategy } from 'langchain';
import { harness, traceLangChainTools, traceTools } from 'tracespec';
import { plan, startPlannedModel } from 'tracespec/conformance';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { brief, calling, DONE } from './brief.ts';
import { modelFor } from './drivers/langchain.ts';

const model = new ChatOpenAI({ model: 'gpt-4o', apiKey: 'none' });
const script = [calling('pay'), DONE];
const input = { messages: [{ role: 'user', content: 'go' }] };
const thread = { configurable: { thread_id: 'one' } };
const payTool = (body, options = {}): any => tool(body, { name: 'pay', schema: z.object({}), ...options });
const agentWith = (pay, options = {}) => createAgent({ model, tools: [pay], ...options });

/** An agent with a loop of its own, so no ToolNode shows its tools. */
const looping = (pay) =>
  harness(
    async () => {
      const reply = await model.bindTools([pay]).invoke('go');
      const answer = await pay.invoke(reply.tool_calls![0]).catch(String);
      await model.invoke([reply, answer]);
    },
    { script },
  );

test("a tool that the agent invokes itself, with the tool's own model call under it", async () => {
  const pay = payTool(async () => ({ note: (await model.invoke('write a note')).text }));
  const run = await looping(pay).run('go', { script: [calling('pay'), { text: 'Thanks' }, DONE] });
  expect(run.toolCalls).toMatchObject([{ result: { note: 'Thanks' }, executed: true }]);
  expect(run.modelCalls.map(({ parentId }) => parentId)).toEqual([null, run.toolCalls[0].id, null]);
});

test('such a tool is never run in place of a stub, until traceLangChainTools lets the stub answer', async () => {
  const body = vi.fn();
  const pay = payTool(body);
  await expect(looping(pay).run('go', { stubs: { pay: 1 } })).rejects.toThrow('cannot be applied');
  traceLangChainTools([pay]);
  expect(brief(await looping(pay).run('go', { stubs: { pay: 1 } }))).toEqual(['pay ok false']);
  expect(body).not.toHaveBeenCalled();
  expect(() => traceLangChainTools([body])).toThrowErrorMatchingInlineSnapshot(
    `[UsageError: traceLangChainTools takes a list of LangChain tools, but got [[function Mock]].]`,
  );
});

test.each([
  ['over HTTP', () => model, [calling('pay')]],
  ['with a mock model', () => modelFor(undefined), undefined],
])('traceLangChainTools covers the tool that it was given, and no other of its name: %s', async (_, make, steps) => {
  const body = vi.fn();
  const [traced, other] = ['Pays an invoice', 'Pays wages'].map((description) => payTool(body, { description }));
  traceLangChainTools([traced]);
  const asking = (pay, runCall) => {
    const bound = make().bindTools([pay]);
    const agent = async () => runCall((await bound.invoke(plan([{ name: 'pay' }]))).tool_calls![0]);
    return harness(agent, { script: steps, stubs: { pay: 1 } }).run('go');
  };
  expect(brief(await asking(traced, (call) => traced.invoke(call)))).toEqual(['pay ok false']);
  await expect(asking(other, body)).rejects.toThrow('cannot be applied');
  await sleep(10);
  expect(body).not.toHaveBeenCalled();
});

test("the words of a middleware's answer do not make a call invalid", async () => {
  const wrapToolCall = ({ toolCall: { id, name } }) =>
    new ToolMessage({ content: 'The card is not a valid tool of payment', status: 'error', tool_call_id: id, name });
  const agent = agentWith(payTool(vi.fn()), { middleware: [createMiddleware({ name: 'Cards', wrapToolCall } as any)] });
  const [call] = (await harness(() => agent.invoke(input), { script }).run('go')).toolCalls;
  expect([call.status === 'invalid', call.executed]).toEqual([false, false]);
});

test('such a tool around a wrapped function is one call', async () => {
  const { send } = traceTools({ send: async (_args) => 'real' });
  const run = await looping(payTool(send, { name: 'send' })).run('go', {
    script: [calling('send'), DONE],
    tools: { send },
    stubs: { send: 1 },
  });
  expect(brief(run)).toEqual(['send ok false']);
});

test('an artifact reaches the agent, and a stub needs none', async () => {
  const agent = agentWith(payTool(() => ['paid', { receipt: 7 }], { responseFormat: 'content_and_artifact' }));
  const traced = harness(async () => (await agent.invoke(input)).messages[2], { script });
  const run = await traced.run('go');
  expect([run.toolCalls[0].result, run.output]).toMatchObject(['paid', { content: 'paid', artifact: { receipt: 7 } }]);
  expect((await traced.run('go', { stubs: { pay: 'stubbed' } })).output).toMatchObject({ content: 'stubbed' });
});

test('a generator tool still reports its events to other handlers', async () => {
  const agent = agentWith(
    payTool(async function* () {
      yield 'working';
      return 'paid';
    }),
  );
  const handleToolEvent = vi.fn();
  const run = await harness(() => agent.invoke(input, { callbacks: [{ handleToolEvent }] }), { script }).run('go');
  expect(run).toHaveCalledTool('pay', {}, { result: 'paid' });
  await expect.poll(() => handleToolEvent.mock.calls.map(([event]) => event)).toEqual(['working']);
});

test('a ToolMessage with an error status is an error', async () => {
  const agent = agentWith(
    payTool((_, { toolCall }) => new ToolMessage({ content: 'no funds', status: 'error', tool_call_id: toolCall.id })),
  );
  const run = await harness(() => agent.invoke(input), { script }).run('go');
  expect(run.toolCalls).toMatchObject([{ status: 'error', error: { message: 'no funds' } }]);
});

test('interrupt() in a tool leaves it unfinished', async () => {
  const agent = agentWith(
    payTool(() => interrupt('sure?')),
    { checkpointer: new MemorySaver() },
  );
  const run = await harness(() => agent.invoke(input, thread), { script: [calling('pay')] }).run('go');
  expect(brief(run)).toEqual(['pay unfinished true']);
});

test.each([
  ['approve', 'pay ok true'],
  ['reject', 'pay denied false'],
])('%s within the run', async (type, expected) => {
  const middleware = [humanInTheLoopMiddleware({ interruptOn: { pay: true } })];
  const agent = agentWith(
    payTool(() => 'paid'),
    { checkpointer: new MemorySaver(), middleware },
  );
  const resume = new Command({ resume: { decisions: [{ type }] } });
  const run = await harness(() => agent.invoke(input, thread).then(() => agent.invoke(resume as any, thread)), {
    script,
  }).run('go');
  expect(brief(run)).toEqual([expected]);
});

test('a tool that resumes after interrupt() is one call', async () => {
  const agent = agentWith(
    payTool(() => interrupt('Sure?')),
    { checkpointer: new MemorySaver() },
  );
  const run = await harness(async () => {
    await agent.invoke(input, thread);
    await agent.invoke(new Command({ resume: 'yes' }), thread);
  }).run('go', { script });
  expect(run.toolCalls).toMatchObject([{ status: 'ok', result: 'yes' }]);
});

test('the call that gives a structured response ends well', async () => {
  const agent = agentWith(payTool(vi.fn()), { responseFormat: toolStrategy(z.object({}).meta({ title: 'Answer' })) });
  const run = await harness(() => agent.invoke(input)).run('go', { script: [calling('Answer')], onlyStubs: true });
  expect(brief(run)).toEqual(['Answer ok true']);
});

test("a node's plain function is never run in place of a stub", async () => {
  vi.spyOn(console, 'error').mockImplementationOnce(() => {});
  const wire = vi.fn(() => ({}));
  const graph = new StateGraph(MessagesAnnotation)
    .addSequence({
      think: async ({ messages }) => ({
        messages: [await model.bindTools([payTool(wire, { name: 'wire' })]).invoke(messages)],
      }),
      act: wire,
    })
    .addEdge(START, 'think')
    .compile();
  const agent = harness(() => graph.invoke(input), { script: [calling('wire')], stubs: { wire: 1 } });
  await expect(agent.run('go')).rejects.toThrow('cannot be applied');
  await sleep(10);
  expect(wire).not.toHaveBeenCalled();
});

test('a Command to another node of the parent graph is a handoff', async () => {
  const transfer = payTool(() => new Command({ goto: 'billing', graph: Command.PARENT }), { name: 'transfer' });
  const graph = new StateGraph(MessagesAnnotation)
    .addNode('triage', agentWith(transfer, { name: 'triage' }).graph, { ends: ['billing'] })
    .addNode(
      'billing',
      agentWith(
        payTool(() => 'paid'),
        { name: 'billing' },
      ).graph,
    )
    .addEdge(START, 'triage')
    .compile();
  const run = await harness(() => graph.invoke(input), { script: [calling('transfer'), ...script] }).run('go');
  expect(run.handoffs).toMatchObject([{ from: 'triage', to: 'billing' }]);
  expect(run).toMatchToolSequence([
    { name: 'transfer', status: 'ok' },
    { name: 'pay', agent: 'billing' },
  ]);
});

test("the agent's own context variables and configure hooks keep working", async () => {
  const handleLLMEnd = vi.fn();
  const run = await harness(async () => {
    setContextVariable(
      'own',
      Object.assign(BaseCallbackHandler.fromMethods({ handleLLMEnd }), { awaitHandlers: true }),
    );
    registerConfigureHook({ contextVar: 'own' });
    await modelFor(undefined).invoke(plan());
    return getContextVariable('own') !== undefined;
  }).run('go');
  expect([run.output, run.modelCalls.length, handleLLMEnd.mock.calls.length]).toEqual([true, 1, 1]);
});

test('a batch counts each of its calls once', async () => {
  await using server = await startPlannedModel();
  const prompts = [1, 2, 3].map((id) => plan([{ name: 'find', args: { id } }]));
  const run = await harness(() => modelFor(`${server.url}/v1`).batch(prompts)).run('go');
  expect([run.modelCalls.length, run.toolCalls.length]).toEqual([3, 3]);
});

test("eight runs in one model's queue each get their own script", async () => {
  const queued = new ChatOpenAI({ model: 'gpt-4o', apiKey: 'none', maxConcurrency: 1 });
  const agent = harness(async () => (await queued.invoke('go')).text);
  const texts = 'abcdefgh'.split('');
  const runs = await Promise.all(texts.map((text) => agent.run('go', { script: [{ text }] })));
  expect(runs.map(({ output, modelCalls }) => [output, modelCalls.length])).toEqual(texts.map((text) => [text, 1]));
});
