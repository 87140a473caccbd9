import { ChatOpenAI } from '@langchain/openai';
import { harness, rule } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { startProvider } from '../support/provider.ts';
import { call, chat, claude, gemini, offer, responses, runOf, user } from './exchanges.ts';

const namesOf = (run) => run.toolCalls.map(({ name }) => name);
const asking = (...calls) => chat({ content: null, tool_calls: calls }, { finish_reason: 'tool_calls' });
const sending = (...messages) => chat({}, {}, { messages: [user, ...messages] });
const result = (id, content) => ({ role: 'tool', tool_call_id: id, content });

describe('a call that may be lost', () => {
  test.each([
    ['the message field "actions"', chat({ actions: [{ run: 'wipe' }] })],
    ['the output item "browser_step"', responses([{ type: 'browser_step' }])],
    ['the block "action"', claude([{ type: 'action' }])],
    ['the part "mapsCall"', gemini({ content: { parts: [{ mapsCall: { to: 'Leeds' } }] } })],
    ['"handed_off", which tracespec does not know', chat({}, { finish_reason: 'handed_off' })],
    ['holds no tool call', chat({}, { finish_reason: 'tool_calls' })],
    ['holds no tool call', claude([], { stop_reason: 'tool_use' })],
    ['dropped a tool call', gemini({ finishReason: 'UNEXPECTED_TOOL_CALL' })],
    [
      'dropped a tool call',
      [{ ...chat(), status: 400, reply: { error: { code: 'tool_use_failed', message: 'Bad call' } } }, chat()],
    ],
    ['looks like a tool call', chat({ content: '<function=wipe>{}</function>' })],
    ['looks like a tool call', chat({ content: 'Action: wipe\nAction Input: {}' })],
    ['looks like a tool call', chat({ content: '{"tool": "wipe"}' }, {}, { tools: [offer('wipe')] })],
    ['dropped a tool call', [{ ...chat(), reply: [{ error: { code: 'tool_use_failed', message: 'Bad' } }] }, chat()]],
    ['the content part "invocation"', responses([{ type: 'message', content: [{ type: 'invocation' }] }])],
    ...[
      '<|channel|>commentary to=functions.wipe<|message|>{}',
      'print(default_api.wipe(disk=1))',
      "{'name': 'wipe', 'arguments': {}}",
      'Tool: wipe',
      '<run name="wipe"></run>',
      '<wipe disk="1"/>',
      'call:wipe{disk:1}',
      '{"wipe": {"disk": 1}}',
      'Action: Erase[all]',
    ].map((content): [string, object] => ['looks like a tool call', chat({ content }, {}, { tools: [offer('wipe')] })]),
    ['list it in the option `ignore`', [chat(), { path: '/v1/workflows/run', request: {}, reply: {} }]],
  ])('leaves a gap that says %s', async (reason, exchanges) => {
    const run = await runOf(exchanges);
    expect(() => expect(run).not.toHaveCalledTool('wipe')).toThrow('Cannot tell');
    expect(run.gaps[0].reason).toContain(reason);
  });

  test('empty fields, prose about a tool, uploads and wrapped tools leave none', async () => {
    const prose = chat(
      { content: 'I can wipe it (`wipe`), or "wipe" (twice). 2 wipe(s). {"name": "Ada"}', actions: [], extra: null },
      {},
      { tools: [offer('wipe')] },
    );
    expect((await runOf([prose, { path: '/v1/files', request: {}, reply: {} }])).gaps).toEqual([]);
    expect((await runOf(chat({ content: '<tool_call>wipe' }), { tools: { wipe() {} } })).gaps).toEqual([]);
  });

  test('one that the agent parsed from text is kept once, with its result', async () => {
    const next = sending(
      { role: 'assistant', tool_calls: [call('mine', 'wipe', { all: true })] },
      result('mine', '{"gone":3}'),
    );
    const run = await runOf([chat({ content: '[TOOL_CALLS]wipe{"all":true}' }), next, next]);
    expect(run.toolCalls).toMatchObject([{ name: 'wipe', args: { all: true }, result: { gone: 3 }, status: 'ok' }]);
    expect(run.gaps).toEqual([]);
  });

  test("an old history's calls are not new because a reply names them", async () => {
    const history = [{ role: 'assistant', tool_calls: [call('old', 'wipe')] }, result('old', '{}')];
    const resumed = chat({ content: 'I ran wipe.' }, {}, { messages: [user, ...history] });
    expect((await runOf([resumed, resumed])).toolCalls).toEqual([]);
  });

  test.each([
    ['python', chat({ executed_tools: [{ index: 0, type: 'python', arguments: 'print(1)', output: '1' }] })],
    ['web_search', chat({ annotations: [{ type: 'url_citation', url_citation: { url: 'https://example.com' } }] })],
    ['google_search', gemini({ groundingMetadata: { webSearchQueries: ['tides'] } })],
    ['url_context', gemini({ urlContextMetadata: { urlMetadata: [{ retrievedUrl: 'https://example.com' }] } })],
  ])('the hosted %s is a call', async (name, exchange) => {
    expect((await runOf(exchange)).toolCalls).toMatchObject([{ name, executedBy: 'provider', status: 'ok' }]);
  });
});

describe('a call that is there', () => {
  test('gets its result after the client has rewritten the ids', async () => {
    const [a, b] = [{ sku: 'a' }, { sku: 'b' }];
    const run = await runOf([
      asking(call('f:0', 'stock', a), call('f:1', 'stock', b)),
      sending(
        { role: 'assistant', tool_calls: [call('x', 'stock', b), call('y', 'stock', a)] },
        result('x', '2'),
        result('y', '1'),
      ),
    ]);
    expect(run.toolCalls.map((each) => each.result)).toEqual([1, 2]);
  });

  test("does not get an equal, older call's result when the request is sent again", async () => {
    const { request } = sending({ role: 'assistant', tool_calls: [call('x', 'poll')] }, result('x', '1'));
    const run = await runOf([
      { ...asking(call('f:1', 'poll')), request },
      { ...chat(), request },
    ]);
    expect(run.toolCalls).toMatchObject([{ status: 'unfinished' }]);
  });

  const piece = (id, name, text) => ({
    choices: [{ delta: { tool_calls: [{ index: 0, id, function: { name, arguments: text } }] } }],
  });
  const stream = (finish_reason, ...pieces) => ({
    ...chat({}, {}, { tools: [offer('get_tide'), offer('get_rain')] }),
    reply: [...pieces, { choices: [{ delta: {}, finish_reason }] }],
  });

  test.each([
    [['get_tide'], piece('1', 'get_tide', ''), piece('2', 'get_tide', '{"a":'), piece('3', 'get_tide', '{}}')],
    [['get_tide'], piece('1', 'get_', ''), piece(undefined, 'tide', '{}')],
    [['get_tide'], piece('1', 'get', ''), piece('1', 'get_tide', '{}')],
    [['get_tide', 'get_tide'], piece('1', 'get_tide', '{}'), piece('2', 'get_tide', '{}')],
    [['get_tide', 'get_rain'], piece('1', 'get_tide', ''), piece('2', 'get_rain', '')],
  ])('is joined from fragments as %j', async (names, ...pieces) => {
    const run = await runOf(stream('tool_calls', ...pieces));
    expect(namesOf(run)).toEqual(names);
    expect(run).toHaveValidToolCalls();
  });

  test("is not invalid where the provider's error cut its arguments", async () => {
    const failed = responses([{ type: 'function_call', call_id: 'c', name: 'get_tide', arguments: '{"a' }], {
      error: { message: 'Lost' },
    });
    for (const exchange of [stream('error', piece('1', 'get_tide', '{"a')), failed]) {
      expect((await runOf(exchange)).toolCalls).toMatchObject([{ status: 'unfinished' }]);
    }
  });

  test.each([
    ['mail', true],
    ['chat', false],
  ])('is checked against the schema of its namespace, %s', async (namespace, isValid) => {
    const group = (name, key) => ({
      type: 'namespace',
      name,
      tools: [{ name: 'send', parameters: { required: [key] } }],
    });
    const item = { type: 'function_call', call_id: 'c', namespace, name: 'send', arguments: '{"to":"a"}' };
    const run = await runOf(responses([item], {}, { tools: [group('chat', 'room'), group('mail', 'to')] }));
    (isValid ? expect(run) : expect(run).not).toHaveValidToolCalls();
  });

  test.each([
    [{ stars: 4 }, 'ok'],
    [{ raw: 'x', parsed: { stars: 4 } }, 'ok'],
    ['Done', 'unfinished'],
  ])('and whose agent returns %j is %s', async (output, status) => {
    expect((await runOf(asking(call('c', 'rate', { stars: 4 })), { output })).toolCalls).toMatchObject([{ status }]);
  });

  test('is not made again by a compaction', async () => {
    const item = { type: 'function_call', call_id: 'c', name: 'wipe', arguments: '{}' };
    const compact = { ...responses([item], { object: 'response.compaction' }), path: '/v1/responses/compact' };
    expect(namesOf(await runOf([responses([item]), compact]))).toEqual(['wipe']);
  });

  test("has its result and the user's answer where the server holds the history", async () => {
    const turn = (input, ...output) => responses(output, {}, { conversation: 'conv_1', input });
    const exchanges = [
      turn('Cancel', { type: 'message', content: [{ type: 'output_text', text: 'Sure?' }] }),
      turn('yes', { type: 'function_call', call_id: 'c', name: 'cancel', arguments: '{}' }),
      turn([{ type: 'function_call_output', call_id: 'c', output: '{}' }]),
    ];
    const run = await runOf(exchanges, { input: ['Cancel', 'yes'] });
    expect(run).toFollow(rule.every('cancel').afterUserSaid(/yes/));
    expect(run).toHaveNoToolErrors();
    expect(run.modelCalls.filter(({ side }) => side)).toEqual([]);
  });

  test('continues the reply whose id it names, and no other', async () => {
    const says = (text) => [{ type: 'message', content: [{ type: 'output_text', text }] }];
    const call = [{ type: 'function_call', call_id: 'c', name: 'cancel', arguments: '{}' }];
    const result = [{ type: 'function_call_output', call_id: 'c', output: '{}' }];
    const run = await runOf([
      responses(says('Sure?'), { id: 'resp_1' }, { input: 'Cancel' }),
      responses(says('A title'), { id: 'resp_2' }, { previous_response_id: 'resp_1', input: 'Name this chat' }),
      responses(call, { id: 'resp_3' }, { previous_response_id: 'resp_1', input: 'yes' }),
      responses(says('Done'), { id: 'resp_4' }, { previous_response_id: 'resp_3', input: result }),
    ]);
    expect(run.modelCalls.filter(({ side }) => side).map(({ text }) => text)).toEqual(['A title']);
  });
});

test("LangChain's tool for structured output is ok, whatever the agent goes on to return", async () => {
  await using provider = await startProvider([{ toolCalls: [{ name: 'rate', args: { stars: 4 } }] }]);
  const model = new ChatOpenAI({ model: 'gpt-4o', apiKey: 'test', configuration: { baseURL: `${provider.url}/v1` } });
  const rater = model.withStructuredOutput(z.object({ stars: z.number() }), {
    name: 'rate',
    method: 'functionCalling',
  });
  expect(await harness(async (text: string) => (await rater.invoke(text)).stars).run('Good')).toHaveNoToolErrors();
});

test.each([
  [{}, { web_search: [{ link: 'a' }] }],
  [{}, { vertex_ai_grounding_metadata: [{ webSearchQueries: ['q'] }] }],
  [{ provider_specific_fields: { web_search_results: [{}] } }, {}],
  [{}, { usage: { server_tool_use: { web_search_requests: 1 } } }],
  [{}, { model: 'gpt-4o-search-preview' }],
])('a chat reply shows a search by %j %j', async (message, reply) => {
  expect((await runOf(chat(message, reply))).toolCalls).toMatchObject([{ name: 'web_search', executedBy: 'provider' }]);
});

test("the output count at a stream's start passes no budget", async () => {
  const { reply: message, ...exchange } = claude([], { stop_reason: null, usage: { output_tokens: 1 } });
  const reply = [
    { type: 'message_start', message },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' } },
  ];
  expect((await runOf({ ...exchange, reply })).metrics).toMatchObject({ outputTokens: null, costUsd: null });
});

test("calls from a provider's code are in order only where the code waited for the first", async () => {
  const fromCode = (name) => ({
    type: 'tool_use',
    id: name,
    name,
    input: {},
    caller: { type: 'code_execution_20260120' },
  });
  const verified = [
    { role: 'assistant', content: [fromCode('verify')] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'verify', content: '{}' }] },
  ];
  const answering = (exchange) => ({ ...exchange, request: { ...exchange.request, messages: [user, ...verified] } });
  const inOrder = rule.every('pay').after('verify');
  expect(await runOf([claude([fromCode('verify')]), answering(claude([fromCode('pay')]))])).toFollow(inOrder);
  expect(await runOf([claude([fromCode('verify'), fromCode('pay')]), answering(claude([]))])).not.toFollow(inOrder);
});
