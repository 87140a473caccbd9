// A tool that a framework has been shown is wrapped in place, so the agent's own calls of it are traced too.
import { createOpenAI } from '@ai-sdk/openai';
import { ChatOpenAI } from '@langchain/openai';
import { Agent as MastraAgent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import * as agents from '@openai/agents';
import * as ai from 'ai';
import * as langchain from 'langchain';
import { harness, traceMastra } from 'tracespec';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { brief, calling, DONE } from './brief.ts';

traceMastra(MastraAgent);
agents.setDefaultOpenAIKey('none');
const model = createOpenAI({ apiKey: 'none' })('gpt-4o');
const schema = z.object({ usd: z.number() });
const mastraAgent = (tools = {}) => new MastraAgent({ id: 'a', name: 'a', instructions: 'Pay.', model, tools });
const mastraTool = (execute) => createTool({ id: 'pay', description: '', inputSchema: schema, execute });
const aiTool = (execute) => ai.tool({ inputSchema: schema, execute });
const execute = (pay, args) => pay.execute(args, {});
const openAi = {
  make: (body) => agents.tool({ name: 'pay', description: '', parameters: schema, execute: body }),
  call: (pay, args) => pay.invoke(new agents.RunContext(), JSON.stringify(args)),
};
const openAiAgent = (pay) => new agents.Agent({ name: 'a', tools: [pay] });

const frameworks: Record<string, { make: any; show: (pay: any) => Promise<unknown>; call: any }> = {
  'AI SDK': {
    make: aiTool,
    show: (pay) => ai.generateText({ model, prompt: 'go', tools: { pay }, stopWhen: ai.stepCountIs(5) }),
    call: execute,
  },
  'OpenAI Agents': { ...openAi, show: (pay) => agents.run(openAiAgent(pay), 'go') },
  'OpenAI Agents, inside a trace of its own': {
    make: openAi.make,
    show: (pay) => new agents.Runner({ tracingDisabled: true }).run(openAiAgent(pay), 'go'),
    call: (pay, args) => agents.withTrace('checkout', () => openAi.call(pay, args)),
  },
  LangChain: {
    make: (body) => langchain.tool(body, { name: 'pay', schema }),
    show: (pay) =>
      langchain
        .createAgent({ model: new ChatOpenAI({ model: 'gpt-4o', apiKey: 'none' }), tools: [pay] })
        .invoke({ messages: 'go' } as any),
    call: (pay, args) => pay.invoke(args),
  },
  Mastra: { make: mastraTool, show: (pay) => mastraAgent({ pay }).generate('go'), call: execute },
  'Mastra, in a toolset': {
    make: mastraTool,
    show: (pay) => mastraAgent().generate('go', { toolsets: { shop: { pay } } }),
    call: execute,
  },
  'Mastra, with a tool of the AI SDK': {
    make: aiTool,
    show: (pay) => mastraAgent({ pay }).generate('go'),
    call: execute,
  },
};

describe.each(Object.entries(frameworks))('%s', (_, { make, show, call }) => {
  function setUp(answer = async () => ({ paid: true })) {
    const body = vi.fn(answer);
    const pay = make(body);
    const showThenCall = async () => {
      await show(pay);
      return call(pay, { usd: 5 });
    };
    return { body, pay, agent: harness(showThenCall, { script: [DONE] }) };
  }

  test('a direct call is traced, with its real error', async () => {
    const run = await setUp().agent.run('go');
    expect(run.toolCalls).toMatchObject([{ name: 'pay', args: { usd: 5 }, result: { paid: true }, executed: true }]);
    expect(run.gaps).toEqual([]);
    const failed = await setUp(() => Promise.reject(new Error('no funds'))).agent.tryRun('go');
    expect(failed.toolCalls).toMatchObject([{ status: 'error', error: { message: 'no funds' } }]);
  });

  test('it meets stubs, faults and onlyStubs', async () => {
    const { agent, body } = setUp();
    const stubbed = await agent.run('go', { stubs: { pay: ({ usd }) => `stubbed ${usd}` } });
    expect([stubbed.output, brief(stubbed)]).toEqual(['stubbed 5', ['pay ok false']]);
    expect(brief(await agent.tryRun('go', { faults: [{ tool: 'pay', kind: 'throw' }] }))).toEqual(['pay error false']);
    await expect(agent.run('go', { onlyStubs: true })).rejects.toThrow('pay has no stub');
    expect(body).not.toHaveBeenCalled();
  });

  test('so it does in a later run, although the run that showed it had no doubles', async () => {
    const { pay, body } = setUp();
    await harness(() => show(pay), { script: [calling('pay', { usd: 1 }), DONE] }).run('go');
    const run = await harness(() => call(pay, { usd: 5 })).run('go', { stubs: { pay: 'stubbed' } });
    expect([run.output, brief(run), body.mock.calls.length]).toEqual(['stubbed', ['pay ok false'], 1]);
    expect(await call(pay, { usd: 5 })).toEqual({ paid: true });
  });

  test.each([false, true])(
    "the framework's call and the direct one count once each; in `tools`: %s",
    async (isGiven) => {
      const { agent, pay, body } = setUp();
      const options = { script: [calling('pay', { usd: 1 }), DONE], tools: isGiven ? { pay } : {} };
      expect(brief(await agent.run('go', options))).toEqual(['pay ok true', 'pay ok true']);
      const run = await agent.tryRun('go', { ...options, faults: [{ tool: 'pay', call: 2, kind: 'throw' }] });
      expect([brief(run), body.mock.calls.length]).toEqual([['pay ok true', 'pay error false'], 3]);
    },
  );

  test('a tool that was shown first, and is in `tools` later, counts once', async () => {
    const { agent, pay } = setUp();
    await agent.run('go');
    const options = { script: [calling('pay', { usd: 1 }), DONE], tools: { pay } };
    expect(brief(await agent.run('go', options))).toEqual(['pay ok true', 'pay ok true']);
    expect(brief(await agent.run('go', { ...options, stubs: { pay: 1 } }))).toEqual(['pay ok false', 'pay ok false']);
  });

  test('a spy that is put on it later lets no call past a stub, and doubles none', async () => {
    const { agent, pay, body } = setUp();
    await agent.run('go');
    vi.spyOn(pay, 'execute' in pay ? 'execute' : 'invoke');
    const script = [calling('pay', { usd: 1 }), DONE];
    expect(brief(await agent.run('go', { script, stubs: { pay: 1 } }))).toEqual(['pay ok false', 'pay ok false']);
    expect(body).toHaveBeenCalledOnce();
    expect(brief(await agent.run('go', { script }))).toEqual(['pay ok true', 'pay ok true']);
  });

  test('in `tools`, it takes a stub before the framework has seen it', async () => {
    const { pay, body } = setUp();
    const run = await harness(() => call(pay, { usd: 5 }), { tools: { pay } }).run('go', { stubs: { pay: 'stubbed' } });
    expect([run.output, brief(run), body.mock.calls]).toEqual(['stubbed', ['pay ok false'], []]);
  });
});

test.each(['OpenAI Agents', 'LangChain'])('a tool of %s must be in `tools` under its own name', async (name) => {
  const body = vi.fn();
  const { make, call } = frameworks[name];
  const charge = make(body);
  const agent = harness(() => call(charge, { usd: 5 }), { tools: { charge }, stubs: { charge: 1 } });
  await expect(agent.run('go')).rejects.toThrow('tools.charge is a tool named "pay". List it under that name.');
  expect(body).not.toHaveBeenCalled();
});

test("the OpenAI runner still knows its tool, and gives an approval policy the schema's defaults", async () => {
  const needsApproval = vi.fn(async (_context, _args) => false);
  const parameters = z.object({ usd: z.number().default(9) });
  const pay = agents.tool({ name: 'pay', description: '', parameters, execute: () => 'paid', needsApproval });
  const agent = harness(() => agents.run(openAiAgent(pay), 'go'), { script: [calling('pay'), calling('pay'), DONE] });
  await agent.run('go');
  await agent.run('go');
  expect(needsApproval.mock.calls.map(([, args]) => args)).toEqual(Array(4).fill({ usd: 9 }));
});

test("an OpenAI tool that another tool's body invokes is that call's child", async () => {
  const pay = openAi.make(vi.fn());
  const outer = agents.tool({
    name: 'checkout',
    description: '',
    parameters: z.object({}),
    execute: () => openAi.call(pay, { usd: 5 }),
  });
  const run = await harness(() => agents.run(new agents.Agent({ name: 'a', tools: [outer, pay] }), 'go')).run('go', {
    script: [calling('checkout'), DONE],
    stubs: { pay: 'stubbed' },
  });
  expect(run.toolCalls).toMatchObject([{ result: 'stubbed' }, { name: 'pay', parentId: run.toolCalls[0].id }]);
});
