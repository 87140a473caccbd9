import { setTimeout as sleep } from 'node:timers/promises';
import { createOpenAI } from '@ai-sdk/openai';
import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { createStep, createWorkflow, Workflow } from '@mastra/core/workflows';
import { generateText, stepCountIs, tool } from 'ai';
import OpenAI from 'openai';
import { harness, traceMastra, traceMcp } from 'tracespec';
import { plan } from 'tracespec/conformance';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { brief, calling, DONE } from './brief.ts';
import { modelFor } from './drivers/ai-sdk.ts';
import { connect, versions } from './drivers/mcp.ts';

const model = createOpenAI({ apiKey: 'none' })('gpt-4o');

describe('Mastra', () => {
  traceMastra(Agent);
  traceMastra(Agent, Workflow);
  const script = [calling('pay'), DONE];
  const tracing = (execute, options = {}) => {
    const pay = createTool({ id: 'pay', description: '', inputSchema: z.object({}), execute });
    const agent = new Agent({ id: 'a', name: 'a', instructions: 'Pay.', model, tools: { pay }, ...options });
    return harness(async () => (await agent.generate('go')).text, { script });
  };

  test("the agent's own hook blocks a call", async () => {
    const execute = vi.fn();
    const hooks = { beforeToolCall: () => ({ proceed: false, output: 'blocked' }) };
    expect(brief(await tracing(execute, { hooks }).run('go'))).toEqual(['pay denied false']);
    expect(execute).not.toHaveBeenCalled();
  });

  test('a tool that suspends is unfinished', async () => {
    const run = await tracing((_, { agent }) => agent.suspend({ ask: 'sure?' })).run('go', {
      script: [calling('pay')],
    });
    expect(brief(run)).toEqual(['pay unfinished true']);
  });

  test('fallback models are traced', async () => {
    const run = await tracing(async () => 'paid', { model: [{ model }, { model }] }).run('go');
    expect([brief(run), run.modelCalls.length]).toEqual([['pay ok true'], 2]);
  });

  test.each(['generate', 'stream'])(
    'a client tool of a mock model is never run in place of a stub: %s',
    async (method) => {
      const pay = vi.fn();
      const agent = new Agent({ id: 'a', name: 'a', instructions: '', model: modelFor(undefined) });
      const clientTools = { pay: createTool({ id: 'pay', description: '', inputSchema: z.object({}) }) };
      const ask = () => agent[method](plan([{ name: 'pay' }]), { clientTools });
      const byHand = harness(async () => (await (await ask()).toolCalls).forEach(pay));
      await expect(byHand.run('go', { stubs: { pay: 1 } })).rejects.toThrow('cannot be applied');
      await sleep(100);
      expect(pay).not.toHaveBeenCalled();
      await byHand.run('go');
      expect(pay).toHaveBeenCalledOnce();
    },
  );

  describe('a workflow', () => {
    const order = z.object({ usd: z.number() });
    const schemas = { inputSchema: order, outputSchema: order };
    function checkout() {
      const charge = vi.fn(async ({ usd }) => (usd > 0 ? { usd: usd + 1 } : Promise.reject(new Error('no funds'))));
      const mail = vi.fn(async ({ inputData }) => inputData);
      const tool = (id) => createStep(createTool({ id, description: '', ...schemas, execute: charge }));
      const workflow = createWorkflow({ id: 'checkout', ...schemas })
        .then(tool('charge'))
        .then(createStep({ id: 'mail', ...schemas, execute: mail }))
        .branch([[async () => false, tool('refund')]])
        .commit();
      const agent = harness(async (usd) => (await (await workflow.createRun()).start({ inputData: { usd } })).status);
      return { agent, charge, mail };
    }

    test('shows the tools that it runs as steps', async () => {
      const { agent } = checkout();
      expect((await agent.run(5)).toolCalls).toMatchObject([{ name: 'charge', args: { usd: 5 }, result: { usd: 6 } }]);
      expect(await agent.run(0)).toMatchObject({ output: 'failed', toolCalls: [{ error: { message: 'no funds' } }] });
    });

    test('takes stubs for them, and for any other step', async () => {
      const { agent, charge, mail } = checkout();
      const run = await agent.run(5, { stubs: { charge: { usd: 7 }, mail: (input) => input, refund: 1 } });
      expect([run.output, brief(run)]).toEqual(['success', ['charge ok false', 'mail ok false']]);
      expect(run).toHaveCalledTool('mail', { usd: 7 });
      await expect(agent.run(5, { onlyStubs: true })).rejects.toThrow('charge has no stub');
      expect([charge.mock.calls, mail.mock.calls]).toEqual([[], []]);
    });

    test('leaves a step its state, and lets it suspend', async () => {
      const ask = createStep({
        id: 'ask',
        ...schemas,
        execute: async ({ state, suspend }) => suspend({ seen: state.seen }),
      });
      const workflow = createWorkflow({ id: 'asking', ...schemas })
        .then(ask)
        .commit();
      const start = async () =>
        (await workflow.createRun()).start({ inputData: { usd: 1 }, initialState: { seen: 3 } });
      const run = await harness(start).run('', { faults: [{ tool: 'ask', call: 2, kind: 'throw', optional: true }] });
      expect([run.output.steps.ask.suspendPayload.seen, brief(run)]).toEqual([3, ['ask unfinished true']]);
    });
  });

  test('refuses what is not the Agent class', () => {
    expect(() => traceMastra({ name: 'mastra' })).toThrowErrorMatchingInlineSnapshot(
      `[UsageError: traceMastra takes Mastra's Agent class, but got { name: "mastra" }, which has no method wrapToolsWithHooks.]`,
    );
  });
});

describe.each(Object.entries(versions))('MCP %s', (_, sdk) => {
  const through = (client, name) =>
    harness(
      () => {
        const execute = (args) => client.callTool({ name: 'lookup', arguments: args });
        const tools = { [name]: tool({ inputSchema: z.object({ id: z.number() }), execute }) };
        return generateText({ model, tools, prompt: 'go', stopWhen: stepCountIs(5) });
      },
      { script: [calling(name, { id: 1 }), DONE] },
    );

  test("inside a framework's tool of the same name it is one call, and else a child", async () => {
    const client = await connect(sdk, { lookup: () => Promise.reject(new Error('gone')) });
    expect(brief(await through(client, 'lookup').run('go'))).toEqual(['lookup error true']);
    const faults = [{ tool: 'lookup', call: 1, kind: 'lost-reply' as const }];
    expect(brief(await through(client, 'lookup').run('go', { faults }))).toEqual(['lookup error true']);
    const { toolCalls } = await through(client, 'shop_lookup').run('go');
    expect(toolCalls).toMatchObject([{ name: 'shop_lookup' }, { name: 'lookup', parentId: toolCalls[0].id }]);
  });

  test("a plain stub reaches the agent as content, and the server's schemas are known", async () => {
    const client = await connect(sdk, {});
    await client.listTools();
    const agent = harness((id) => client.callTool({ name: 'lookup', arguments: { id } }), {
      stubs: { lookup: { found: 1 } },
    });
    const run = await agent.run(1);
    expect(run.output).toEqual({ content: [{ type: 'text', text: '{"found":1}' }], structuredContent: { found: 1 } });
    expect(run).toHaveValidToolCalls();
    expect(await agent.run('one')).not.toHaveValidToolCalls();
  });

  test.each(['Unknown tool: drill', 'Input validation error: no such order', 'MCP error -32602: from further on'])(
    'a tool that ran has failed, whatever its error says: %s',
    async (message) => {
      const client = await connect(sdk, { lookup: () => Promise.reject(new Error(message)) });
      await client.listTools();
      const run = await harness(() => client.callTool({ name: 'lookup', arguments: { id: 1 } })).run('go');
      expect(brief(run)).toEqual(['lookup error true']);
    },
  );
});

test("a refusal in a server's own words is invalid by the listed schema, and may have run", async () => {
  const inputSchema = { type: 'object', properties: { id: { type: 'number' } } };
  const client = traceMcp({
    listTools: async () => ({ tools: [{ name: 'find', inputSchema }] }),
    callTool: async (_params) => ({ isError: true, content: [{ type: 'text', text: 'Ungültige Eingabe' }] }),
  });
  await client.listTools();
  const agent = harness((id) => client.callTool({ name: 'find', arguments: { id } }));
  expect([brief(await agent.run('one')), brief(await agent.run(1))]).toEqual([
    ['find invalid null'],
    ['find error true'],
  ]);
});

test("an MCP server's list does not cover a plain function of the same name", async () => {
  const charge = { name: 'charge', description: 'Charges a card', inputSchema: { type: 'object' } };
  const send = vi.fn(async (_params) => ({ content: [] }));
  const client = traceMcp({ listTools: async () => ({ tools: [charge] }), callTool: send, close() {} });
  await client.listTools();
  const asking = (description, runCall) =>
    harness(async () => {
      const tools: any = [
        { type: 'function', function: { name: 'charge', description, parameters: charge.inputSchema } },
      ];
      await new OpenAI({ apiKey: 'none' }).chat.completions.create({ model: 'gpt-4o', messages: [], tools });
      await runCall({ name: 'charge' });
    }).run('go', { script: [calling('charge')], stubs: { charge: 1 } });

  expect(brief(await asking(charge.description, (call) => client.callTool(call)))).toEqual(['charge ok false']);
  await expect(asking('Charges a battery', send)).rejects.toThrow('cannot be applied');
  client.close();
  await expect(asking(charge.description, send)).rejects.toThrow('cannot be applied');
  await sleep(10);
  expect(send).not.toHaveBeenCalled();
});

test('traceMcp refuses what is no client', () => {
  expect(() => traceMcp(undefined as any)).toThrowErrorMatchingInlineSnapshot(
    `[UsageError: traceMcp takes an MCP client or the Client class, but got undefined, which has no method callTool.]`,
  );
});
