// Tools that the provider runs, through each framework. A reply holds them with their outcome, and then a call of ours.
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { ChatOpenAI, tools as langChainTools } from '@langchain/openai';
import { Agent as MastraAgent } from '@mastra/core/agent';
import { noopLogger } from '@mastra/core/logger';
import * as agents from '@openai/agents';
import { assistantMessage } from '@openai/agents/testing';
import { generateText, stepCountIs, streamText, tool } from 'ai';
import { createAgent, tool as langChainTool } from 'langchain';
import OpenAI from 'openai';
import { harness, traceMastra } from 'tracespec';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { startProvider } from '../support/provider.ts';
import { DONE } from './brief.ts';

vi.stubGlobal('AI_SDK_LOG_WARNINGS', false);
traceMastra(MastraAgent);

const [name, schema, execute] = ['save', z.object({}), async () => 'saved'] as const;
const connection = (url) => ({ baseURL: `${url}/v1`, apiKey: 'test' });
const events = (list) => ({
  contentType: 'text/event-stream',
  body: list.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''),
});

function responsesReply(streamed) {
  const output = [
    { type: 'web_search_call', id: 'ws_1', status: 'completed', action: { type: 'search', query: 'lamps' } },
    {
      type: 'mcp_call',
      id: 'mcp_1',
      server_label: 'shop',
      name: 'refund',
      arguments: '{"id":7}',
      output: null,
      error: 'no funds',
      status: 'failed',
    },
    { type: 'function_call', id: 'fc_1', call_id: 'call_1', name, arguments: '{}', status: 'completed' },
  ];
  const usage = { input_tokens: 100, output_tokens: 20, total_tokens: 120 };
  const response = {
    id: 'resp_1',
    object: 'response',
    created_at: 1,
    model: 'gpt-4o',
    status: 'completed',
    output,
    usage,
  };
  if (!streamed) return { body: JSON.stringify(response) };
  return events([
    { type: 'response.created', response: { ...response, status: 'in_progress', output: [] } },
    ...output.flatMap((item, index) =>
      ['added', 'done'].map((stage) => ({ type: `response.output_item.${stage}`, output_index: index, item })),
    ),
    { type: 'response.completed', response },
  ]);
}

function aiSdk(url): any {
  const openai = createOpenAI(connection(url));
  const tools = {
    web_search: openai.tools.webSearch({}),
    shop: openai.tools.mcp({ serverLabel: 'shop', serverUrl: url }),
    save: tool({ inputSchema: schema, execute }),
  };
  return { model: openai('gpt-4o'), tools };
}

const FRAMEWORKS = {
  async 'AI SDK'(url, stream) {
    const options = { ...aiSdk(url), prompt: 'go', stopWhen: stepCountIs(3) };
    return stream ? streamText(options) : generateText(options);
  },
  Mastra(url, stream) {
    const agent = new MastraAgent({ id: 'a', name: 'a', instructions: '', ...aiSdk(url) });
    agent.__setLogger(noopLogger);
    return stream ? agent.stream('go') : agent.generate('go');
  },
  'OpenAI Agents'(url, stream) {
    const model = new agents.OpenAIResponsesModel(new OpenAI(connection(url)) as any, 'gpt-4o');
    const tools = [
      agents.webSearchTool(),
      agents.hostedMcpTool({ serverLabel: 'shop', serverUrl: url }),
      agents.tool({ name, description: name, parameters: schema, execute }),
    ];
    return agents.run(new agents.Agent({ name: 'a', model, tools }), 'go', { stream });
  },
  LangChain(url, stream) {
    const model = new ChatOpenAI({
      model: 'gpt-4o',
      apiKey: 'test',
      configuration: connection(url),
      useResponsesApi: true,
    });
    const tools = [
      langChainTools.webSearch(),
      langChainTools.mcp({ serverLabel: 'shop', serverUrl: url }),
      langChainTool(execute, { name, schema }),
    ];
    const agent = createAgent({ model, tools });
    return stream ? agent.stream({ messages: 'go' }, { streamMode: 'messages' }) : agent.invoke({ messages: 'go' });
  },
};

const serve = (first) => {
  let requests = 0;
  return startProvider(({ streamed }) => (requests++ === 0 ? first(streamed) : DONE));
};
const brief = (run) => run.toolCalls.map((it) => `${it.name} ${it.status} ${it.executed} ${it.executedBy}`);

describe.each(Object.entries(FRAMEWORKS))('%s', (_, ask) => {
  test.each([false, true])('each is one call, with its outcome and its price; streamed: %s', async (stream) => {
    await using provider = await serve(responsesReply);
    const run = await harness(() => ask(provider.url, stream)).run('go');
    expect(brief(run)).toEqual(['web_search ok true provider', 'refund error true provider', 'save ok true client']);
    expect(run).toHaveCalledTool('refund', { id: 7 });
    expect(run).toHaveValidToolCalls();
    expect([run.gaps, run.metrics.steps]).toEqual([[], 2]);
    expect(run.modelCalls[0].costUsd).toBeGreaterThan(0.01);
  });

  test('they leave the stubs of other tools in peace', async () => {
    await using provider = await serve(responsesReply);
    const run = await harness(() => ask(provider.url, false)).run('go', { stubs: { save: 1 }, onlyStubs: true });
    expect(brief(run).at(-1)).toBe('save ok false client');
  });

  test.each(['web_search', 'refund'])('a stub for %s, which cannot apply, fails the run', async (hosted) => {
    await using provider = await serve(responsesReply);
    const run = await harness(() => ask(provider.url, false)).tryRun('go', { stubs: { [hosted]: 1 } });
    expect(run.error?.message).toContain('the provider runs that tool');
  });
});

test("Anthropic's search, which fails, under a name of the agent's own", async () => {
  const content = [
    { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'lamps' } },
    {
      type: 'web_search_tool_result',
      tool_use_id: 'srvtoolu_1',
      content: { type: 'web_search_tool_result_error', error_code: 'unavailable' },
    },
    { type: 'tool_use', id: 'toolu_1', name, input: {} },
  ];
  const usage = { input_tokens: 100, output_tokens: 20 };
  const reply = {
    id: 'm',
    type: 'message',
    role: 'assistant',
    model: 'claude-haiku-4-5',
    stop_reason: 'tool_use',
    content,
    usage,
  };
  await using provider = await serve(() => ({ body: JSON.stringify(reply) }));
  const anthropic = createAnthropic(connection(provider.url));
  const tools: any = { search: anthropic.tools.webSearch_20250305(), save: tool({ inputSchema: schema, execute }) };
  const agent = harness(() =>
    generateText({ model: anthropic('claude-haiku-4-5'), tools, prompt: 'go', stopWhen: stepCountIs(3) }),
  );
  expect(brief(await agent.run('go'))).toEqual(['web_search error true provider', 'save ok true client']);
});

test.each([
  ['wait', 'unfinished'],
  ['reject', 'denied'],
  ['approve', 'ok'],
])("a mock model's request for MCP approval is one call: %s", async (answer, status) => {
  const item = (type, fields) => ({
    type: 'hosted_tool_call',
    name: type,
    id: fields.id,
    status: 'completed',
    providerData: { type, server_label: 'shop', name: 'refund', arguments: '{"id":7}', ...fields },
  });
  const ran = answer === 'approve' ? [item('mcp_call', { id: 'mcp_1', approval_request_id: 'mcpr_1' })] : [];
  const outputs = [[item('mcp_approval_request', { id: 'mcpr_1' })], [...ran, assistantMessage('Done')]];
  const agent = new agents.Agent({
    name: 'a',
    model: { getResponse: async () => ({ usage: new agents.Usage(), output: outputs.shift() }) } as any,
    tools: [
      agents.hostedMcpTool({ serverLabel: 'shop', serverUrl: 'http://127.0.0.1:1024', requireApproval: 'always' }),
    ],
  });
  const run = await harness(async () => {
    const { state, interruptions } = await agents.run(agent, 'go');
    if (answer === 'wait') return;
    state[answer](interruptions[0]);
    await agents.run(agent, state);
  }).run('go');
  expect(run.toolCalls).toMatchObject([{ name: 'refund', args: { id: 7 }, status, executedBy: 'provider' }]);
});
