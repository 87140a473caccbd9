import { createOpenAI } from '@ai-sdk/openai';
import { Command, interrupt, MemorySaver } from '@langchain/langgraph';
import { createReactAgent } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { Mastra } from '@mastra/core';
import { Agent } from '@mastra/core/agent';
import { InMemoryStore } from '@mastra/core/storage';
import { createTool } from '@mastra/core/tools';
import * as agents from '@openai/agents';
import * as ai from 'ai';
import { createAgent, humanInTheLoopMiddleware, tool } from 'langchain';
import OpenAI from 'openai';
import { harness, record, traceMastra } from 'tracespec';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { failureOf } from '../support/traces.ts';
import { aiSdkAgent, approvalTests, SCRIPT, schema } from './approval-contract.ts';

traceMastra(Agent);

const baseURL = 'http://127.0.0.1:9/v1';
const model = createOpenAI({ apiKey: 'none', baseURL }).chat('gpt-4o');
const chatModel = () => new ChatOpenAI({ model: 'gpt-4o', apiKey: 'none', configuration: { baseURL } });
const thread = { configurable: { thread_id: '1' } };

approvalTests('AI SDK', aiSdkAgent(ai, model, 'generateText'), { edits: true });
approvalTests('AI SDK, streaming', aiSdkAgent(ai, model, 'streamText'), { edits: true });

const middlewareAgent = (interruptMode) => (body) => {
  const agent = createAgent({
    model: chatModel(),
    checkpointer: new MemorySaver(),
    middleware: [humanInTheLoopMiddleware({ interruptOn: { refund: true }, interruptMode })],
    tools: [tool(body, { name: 'refund', schema }), tool(() => ({}), { name: 'look', schema: z.object({}) })],
  });
  const action = { name: 'refund', args: { amount: 10 } };
  return (message) => {
    if (message === 'Refund me') return agent.invoke({ messages: [message] }, thread);
    const edit = interruptMode === 'batched' ? { editedAction: action } : { edited_action: action };
    const decision = { type: message, ...(message === 'edit' && edit) };
    return agent.invoke(
      new Command({ resume: interruptMode === 'batched' ? { decisions: [decision] } : decision }),
      thread,
    );
  };
};
approvalTests('LangChain', middlewareAgent('batched'), { edits: true });
approvalTests('LangChain, call by call', middlewareAgent('per_call'), { edits: true, separateRuns: false });

approvalTests('OpenAI Agents', (execute) => {
  const agent = new agents.Agent({
    name: 'desk',
    model: new agents.OpenAIResponsesModel(new OpenAI({ apiKey: 'none', baseURL }) as any, 'gpt-4o'),
    tools: [
      agents.tool({ name: 'refund', description: '', parameters: schema, execute, needsApproval: true }),
      agents.tool({ name: 'look', description: '', parameters: z.object({}), execute: () => ({}) }),
    ],
  });
  let saved;
  return async (message) => {
    if (message === 'Refund me') {
      saved = (await agents.run(agent, message)).state.toString();
      return;
    }
    const state = await agents.RunState.fromString(agent, saved);
    state[message](state.getInterruptions()[0]);
    await agents.run(agent, state);
  };
});

approvalTests('Mastra', (execute) => {
  const tools = {
    refund: createTool({ id: 'refund', description: '', inputSchema: schema, execute, requireApproval: true }),
    look: createTool({ id: 'look', description: '', inputSchema: z.object({}), execute: async () => ({}) }),
  };
  const desk = new Agent({ id: 'desk', name: 'desk', instructions: 'Help.', model: model as any, tools });
  const agent = new Mastra({ agents: { desk }, storage: new InMemoryStore(), logger: false }).getAgent('desk');
  let paused;
  return async (message) => {
    if (message === 'Refund me') {
      paused = await agent.generate(message);
      return;
    }
    const options = { runId: paused.runId, toolCallId: paused.suspendPayload.toolCallId };
    await (message === 'approve' ? agent.approveToolCallGenerate(options) : agent.declineToolCallGenerate(options));
  };
});

function reactAgent(options) {
  const tools = ['refund', 'look'].map((name) => tool(() => ({}), { name, schema: z.looseObject({}) }));
  const agent = createReactAgent({ llm: chatModel(), tools, checkpointer: new MemorySaver(), ...options });
  return harness((input: any) => agent.invoke(input, thread)).conversation({ script: SCRIPT });
}

test("going on from LangGraph's breakpoint before the tools approves its calls", async () => {
  const chat = reactAgent({ interruptBefore: ['tools'] });
  expect((await chat.send({ messages: ['Refund me'] })).toolCalls[1].approval).toBe('pending');
  expect((await chat.play([null])).toolCalls[1]).toMatchObject({ approval: 'approved', status: 'ok' });
});

test("an interrupt of the user's own is no approval, since the graph may ignore its answer", async () => {
  const chat = reactAgent({
    postModelHook: ({ messages }) => {
      if (messages.length === 2) interrupt('Sure?');
    },
  });
  const { toolCalls } = await chat.play([{ messages: ['Refund me'] }, new Command({ resume: 'no' })]);
  expect(toolCalls.map(({ status, approval }) => [status, approval])).toEqual([
    ['ok', undefined],
    ['ok', undefined],
  ]);
});

test("an AI SDK policy that approves by itself is no person's approval", async () => {
  const tools = { refund: ai.tool({ inputSchema: schema, execute: () => 'paid' }) };
  const agent = harness((prompt: string) =>
    ai.generateText({ model, prompt, tools, toolApproval: { refund: 'approved' } }),
  );
  const [call] = (await agent.run('Hi', { script: [{ toolCalls: [{ name: 'refund', args: { amount: 1 } }] }] }))
    .toolCalls;
  expect([call.status, call.approval]).toEqual(['ok', undefined]);
});

test('a loop of your own reports an approval in a later turn, and the timeline shows it', async () => {
  const tools = { refund: (_args: { amount: number }) => 'paid' };
  const chat = harness(
    (message, context) => {
      if (message === 'Refund me') {
        record({ type: 'model-call', toolCalls: [{ id: 'a', name: 'refund', args: { amount: 42 } }] });
        return record({ type: 'tool-approval', id: 'a', approval: 'pending' });
      }
      record({ type: 'tool-approval', id: 'a', approval: 'approved', args: { amount: 10 } });
      return context.tools.refund({ amount: 10 });
    },
    { tools },
  ).conversation();
  const whole = await chat.play(['Refund me', 'Only 10']);
  expect(failureOf(() => expect(whole).toHaveCalledTool('refund', {}, { approval: 'approved' })))
    .toMatchInlineSnapshot(`
    "Expected a call of refund({}) with approval "approved", but found none.

    Closest is call 1:
      approval: expected "approved", received "edited"

    Timeline: 1 step, 1 tool call
      user "Refund me"
      step 1
      user "Only 10"
    >   1. refund({ amount: 10 })  ok (edited) -> "paid"  <- closest
        says "paid""
  `);
});
