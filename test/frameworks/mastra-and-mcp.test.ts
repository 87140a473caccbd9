import { createOpenAI } from '@ai-sdk/openai';
import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { generateText, stepCountIs, tool } from 'ai';
import { harness, traceMastra, traceMcp } from 'tracespec';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { brief, calling, DONE } from './brief.ts';
import { connect, versions } from './drivers/mcp.ts';

const model = createOpenAI({ apiKey: 'none' })('gpt-4o');

describe('Mastra', () => {
  traceMastra(Agent);
  traceMastra(Agent);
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
});

test('traceMcp refuses what is no client', () => {
  expect(() => traceMcp(undefined as any)).toThrowErrorMatchingInlineSnapshot(
    `[UsageError: traceMcp takes an MCP client or the Client class, but got undefined, which has no method callTool.]`,
  );
});
