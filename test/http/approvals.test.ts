import { Agent, hostedMcpTool, OpenAIResponsesModel, Runner } from '@openai/agents';
import OpenAI from 'openai';
import { harness, toTrace } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { startProvider } from '../support/provider.ts';
import { user } from './sdk-agents.ts';

const call = { server_label: 'shop', name: 'refund', arguments: '{"id":7}' };
const request = { type: 'mcp_approval_request', id: 'mcpr_1', ...call };
const ran = { type: 'mcp_call', id: 'mcp_2', approval_request_id: 'mcpr_1', ...call, output: '{"paid":true}' };
const done = { type: 'message', id: 'msg_1', role: 'assistant', content: [{ type: 'output_text', text: 'Done' }] };
const answer = (approve) => ({ type: 'mcp_approval_response', approval_request_id: 'mcpr_1', approve });

const startModel = () =>
  startProvider(({ body: { input } }) => {
    const approved = input.find(({ type }) => type === 'mcp_approval_response')?.approve;
    const output = approved === undefined ? [request] : approved ? [ran, done] : [done];
    const usage = { input_tokens: 9, output_tokens: 1 };
    return { body: JSON.stringify({ id: 'resp_1', object: 'response', model: 'gpt-4o', output, usage }) };
  });
const clientOf = ({ url }) => new OpenAI({ baseURL: `${url}/v1`, apiKey: 'test' });
const send = (provider, body) => clientOf(provider).responses.create({ model: 'gpt-4o', ...body });

const refund = { name: 'refund', args: { id: 7 }, executedBy: 'provider' };

test('a call that waits for approval is unfinished', async () => {
  await using provider = await startModel();
  const run = await harness(() => send(provider, { input: [user('Refund it')] })).run('Refund it');
  expect(run.toolCalls).toMatchObject([{ ...refund, status: 'unfinished' }]);
});

describe.each([
  [true, { ...refund, status: 'ok', executed: true, result: { paid: true } }],
  [false, { ...refund, status: 'denied', executed: false }],
])('an answer of %s leaves one call', (approve, expected) => {
  test.each([
    ['the agent', { input: [user('Refund it'), request, answer(approve)] }],
    ['the provider', { previous_response_id: 'resp_1', input: [answer(approve)] }],
  ])('where %s keeps the history', async (_, second) => {
    await using provider = await startModel();
    const run = await harness(async () => {
      await send(provider, { input: [user('Refund it')] });
      await send(provider, second);
    }).run('Refund it');
    expect([run.toolCalls, run.gaps]).toMatchObject([[expected], []]);
  });

  test('where it comes in a later turn', async () => {
    await using provider = await startModel();
    const chat = harness((input) => send(provider, { input: [input] })).conversation();
    await chat.send(user('Refund it'));
    expect((await chat.send(answer(approve))).toolCalls).toMatchObject([expected]);
    expect(chat.trace().toolCalls).toMatchObject([expected]);
  });

  test('in a transcript', () => {
    const trace = toTrace([user('Refund it'), request, answer(approve), ...(approve ? [ran] : []), done]);
    expect(trace.toolCalls).toMatchObject([expected]);
    expect(trace.modelCalls).toHaveLength(2);
  });

  test('in the Agents SDK, and in its history', async () => {
    await using provider = await startModel();
    const serverUrl = provider.url;
    const onApproval = async () => ({ approve });
    const tools = [hostedMcpTool({ serverLabel: 'shop', serverUrl, requireApproval: 'always', onApproval })];
    const agent = new Agent({ name: 'shop', tools, model: new OpenAIResponsesModel(clientOf(provider), 'gpt-4o') });
    const run = await harness(
      async (input: string) => (await new Runner({ tracingDisabled: true }).run(agent, input)).history,
    ).run('Refund it');
    expect(run.toolCalls).toMatchObject([expected]);
    expect(toTrace(run.output).toolCalls).toMatchObject([expected]);
  });
});

describe('a denial in a run of its own', () => {
  const deny = async (input) => {
    await using provider = await startModel();
    await harness(() => send(provider, { input: [user("Another user's refund")] })).run('Refund it');
    return await harness(() => send(provider, { input })).run('No');
  };

  test("takes the call from the request's history", async () => {
    const run = await deny([user('Refund it'), { ...request, arguments: '{"id":8}' }, answer(false)]);
    expect([run.toolCalls, run.gaps]).toMatchObject([[{ name: 'refund', args: { id: 8 }, status: 'denied' }], []]);
  });

  test("is otherwise a gap, and shows nothing of another run's call", async () => {
    const run = await deny([answer(false)]);
    expect([run.toolCalls, run.gaps]).toMatchObject([
      [],
      [{ reason: expect.stringContaining('denied the call mcpr_1') }],
    ]);
  });
});
