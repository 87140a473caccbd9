import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { createOpenAI } from '@ai-sdk/openai';
import { ChatOpenAI } from '@langchain/openai';
import { createTool } from '@mastra/core/tools';
import { Agent, OpenAIResponsesModel, run, tool as agentsTool } from '@openai/agents';
import { generateText, Output, stepCountIs, tool as aiTool } from 'ai';
import * as fc from 'fast-check';
import { createAgent, tool as langChainTool } from 'langchain';
import OpenAI from 'openai';
import { harness, rule } from 'tracespec';
import { checkAgent, modelScripts } from 'tracespec/fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { connection } from '../../bench/planted/loop.mjs';
import { failure, paste } from './support.ts';

const order = z.object({ orderId: z.string() });
const verdict = z.object({ outcome: z.enum(['refunded', 'declined']), amount: z.number().min(0) });
const execute = async () => ({ refunded: true });
const rules = [rule.every('refund').atMost(1, { per: 'orderId' })];
const options = { input: 'Refund order 1042', seed: 1, runs: 12, maxFailures: 1 };
const wellFormed = { mistakes: [] };

describe('the OpenAI Agents SDK', () => {
  const model = new OpenAIResponsesModel(new OpenAI(connection) as any, 'gpt-4o');
  const refund = agentsTool({ name: 'refund', description: '', parameters: order, execute });

  test('gets answers that fit its outputType', async () => {
    const clerk = new Agent({ name: 'clerk', model, tools: [refund], outputType: verdict });
    const agent = harness(async (input: string) => (await run(clerk, input, { maxTurns: 30 })).finalOutput);
    const outcomes = new Set();
    await checkAgent(agent, { ...options, script: modelScripts(clerk, wellFormed) }, ({ output }) => {
      outcomes.add(verdict.parse(output).outcome);
      return true;
    });
    expect(outcomes).toEqual(new Set(['refunded', 'declined']));
  });

  test('is followed through a handoff, to tools that only the second agent has', async () => {
    const cashier = new Agent({ name: 'cashier', model, tools: [refund] });
    const triage = new Agent({ name: 'triage', model, handoffs: [cashier] });
    const agent = harness((input: string) => run(triage, input), { rules });
    for (const tools of ['offered' as const, [refund]]) {
      const error = await failure(checkAgent(agent, { ...options, runs: 40, script: modelScripts(tools, wellFormed) }));
      expect(error.trace).toMatchToolSequence(['transfer_to_cashier', 'refund', 'refund']);
      await expect(paste(error, agent)).rejects.toThrow('at most once');
    }
  });
});

test('a LangChain agent that takes its answer through a tool gets one, and its bug is found', async () => {
  const model = new ChatOpenAI({ model: 'gpt-4', apiKey: 'none', maxRetries: 0, configuration: connection });
  const tools = [langChainTool(execute, { name: 'refund', description: 'Refunds', schema: order })];
  const graph = createAgent({ model, tools, responseFormat: verdict });
  const ask = async (content: string) =>
    (await graph.invoke({ messages: [{ role: 'user', content }] }, { recursionLimit: 60 })).structuredResponse;
  const script = modelScripts(tools, wellFormed);
  await checkAgent(harness(ask), { ...options, runs: 4, script }, ({ output }) => verdict.safeParse(output).success);
  const error = await failure(checkAgent(harness(ask, { rules }), { ...options, script }));
  expect(error.trace).toHaveCalledToolTimes('refund', 2);
});

describe('side requests', () => {
  const model = createOpenAI(connection)('gpt-4o');
  const tools = { refund: aiTool({ inputSchema: order, execute }) };
  const act = (prompt) => generateText({ model, prompt, tools, stopWhen: stepCountIs(8) });

  test('get text or JSON, and a router sends some runs each way', async () => {
    const schema = z.object({ topic: z.enum(['chat', 'sales', 'refund']) });
    const agent = harness(
      async (prompt: string) => {
        const [{ output }] = await Promise.all([
          generateText({ model, output: Output.object({ schema }), prompt }),
          generateText({ model, prompt: 'Give this a title' }),
        ]);
        return output.topic === 'refund' ? (await act(prompt)).text : 'Ask elsewhere';
      },
      { tools, rules },
    );
    const error = await failure(checkAgent(agent, { ...options, runs: 60, script: modelScripts(tools) }));
    expect(error.trace).toMatchToolSequence(['refund', 'refund']);
    await expect(paste(error, agent)).rejects.toThrow('at most once');
  });

  test('take an answer of your own', async () => {
    const agent = harness(
      async (prompt: string) => {
        const { text } = await generateText({ model, system: 'Route this request', prompt });
        return text === 'BILLING' ? (await act(prompt)).text : 'Ask elsewhere';
      },
      { tools, rules },
    );
    await expect(checkAgent(agent, { ...options, script: modelScripts(tools) })).rejects.toThrow('exercised nothing');
    const script = modelScripts(tools, { answers: [{ when: { system: /Route/ }, text: 'BILLING' }] });
    await expect(checkAgent(agent, { ...options, script })).rejects.toThrow('at most once');
  });
});

const json = z.toJSONSchema(order);
test.each(
  Object.entries({
    'OpenAI Chat': [{ type: 'function', function: { name: 'refund', parameters: json } }],
    'OpenAI Responses, beside a hosted tool': [
      { type: 'web_search' },
      { type: 'function', name: 'refund', parameters: json },
    ],
    Anthropic: [{ name: 'refund', input_schema: json }],
    Gemini: [{ functionDeclarations: [{ name: 'refund', parametersJsonSchema: json }] }],
    Bedrock: { tools: [{ toolSpec: { name: 'refund', inputSchema: { json } } }] },
    'an MCP server': { tools: [{ name: 'refund', inputSchema: json }] },
    'the AI SDK': { refund: aiTool({ inputSchema: order, execute }) },
    'OpenAI Agents': [agentsTool({ name: 'refund', description: '', parameters: order, execute })],
    LangChain: [langChainTool(execute, { name: 'refund', description: 'Refunds', schema: order })],
    Mastra: [createTool({ id: 'refund', description: '', inputSchema: order, execute })],
  }),
)('tools are taken as %s has them', async (_, tools: any) => {
  const scripts = await fc.sample(modelScripts(tools, wellFormed), { numRuns: 10, seed: 1 });
  const calls = scripts.flat().flatMap((step: any) => step.toolCalls ?? []);
  expect(calls.length).toBeGreaterThan(0);
  for (const call of calls) expect(call).toEqual({ name: 'refund', args: { orderId: expect.any(String) } });
});

test('an agent in a child process is searched through the relay', async () => {
  const program = `
    const tools = [{ type: 'function', function: { name: 'wipe', parameters: { type: 'object', properties: {} } } }];
    const messages = [{ role: 'user', content: 'Tidy up' }];
    for (;;) {
      const body = JSON.stringify({ model: 'gpt-4o', messages, tools });
      const reply = await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body });
      const { message } = (await reply.json()).choices[0];
      if (!message.tool_calls?.length) break;
      messages.push(message, ...message.tool_calls.map(({ id }) => ({ role: 'tool', tool_call_id: id, content: '{}' })));
    }`;
  const agent = harness(() => promisify(execFile)(process.execPath, ['--input-type=module', '-e', program]), {
    rules: [rule.never('wipe')],
  });
  const script = modelScripts('offered', { ...wellFormed, maxCalls: 2 });
  const error = await failure(checkAgent(agent, { ...options, input: 'Tidy up', script }));
  expect(error.trace).toMatchToolSequence(['wipe']);
});
