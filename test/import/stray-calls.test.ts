import { toTrace, toTraces } from 'tracespec';
import { expect, test } from 'vitest';

const user = { role: 'user', content: 'Hi' };
const reply = (fields) => ({ role: 'assistant', content: 'On it', ...fields });
const tool_calls = [{ id: 'a', function: { name: 'drop', arguments: '{}' } }];
const block = { type: 'tool_use', id: 'a', name: 'drop', input: {} };

test.each([
  ['a block in place of a list', [user, reply({ content: block })], '"tool_use" in this place'],
  ['blocks as JSON text', [user, reply({ content: JSON.stringify([block]) })], '"tool_use" in this place'],
  ['an item as a block', [user, reply({ content: [{ type: 'mcp_call', name: 'drop' }] })], '"mcp_call" in this'],
  ["LlamaIndex's options", [user, reply({ options: { toolCall: [block] } })], '"toolCall" in this place'],
  ["LlamaIndex's blocks", [user, reply({ content: [{ block_type: 'tool_call' }] })], '"tool_call" in this place'],
  ["Genkit's parts", [user, reply({ content: [{ toolRequest: block }] })], 'a "toolRequest" block'],
  ['a list under a name of its own', [user, reply({ actions: [{ name: 'drop', args: {} }] })], '`actions` is not'],
  [
    'a part of an unknown kind',
    [user, reply({ parts: [{ type: 'tool', tool: 'drop', state: {} }] })],
    'a known kind of part',
  ],
  ['an item of a log of its own', [user, reply({}), { type: 'tool_call', name: 'drop' }], 'a "tool_call" item'],
  ['calls beside parts', [user, reply({ parts: [{ type: 'text', text: '' }], tool_calls })], '`tool_calls` is not'],
  ["the user's calls", [reply({}), { ...user, tool_calls }], "a call in the user's message"],
  ["the user's blocks", [reply({}), { ...user, content: [block] }], "a call in the user's message"],
  [
    'a reply beside its request',
    { messages: [user, reply({}), user], response: { choices: [{ message: reply({ tool_calls }) }] } },
    '`response` holds tool calls',
  ],
  [
    'a step that is not the agent’s',
    { schema_version: 'ATIF-v1.5', steps: [{ source: 'system', tool_calls: [{ function_name: 'drop' }] }] },
    'the `source` of tool calls',
  ],
])('a call in no known form is refused: %s', (_, value, cause) => {
  expect(() => toTrace(value)).toThrow(cause);
});

test('lists within lists are refused in few words', () => {
  expect(() => toTrace(JSON.parse('['.repeat(5000) + ']'.repeat(5000)))).toThrow(/^.{0,300}is not a run.{0,50}$/);
});

test('settings and counts that only mention calls are not taken for them', () => {
  const messages = [user, reply({ metadata: { toolCalls: 0, function_call: null }, finish_reason: 'tool_calls' })];
  expect(toTrace({ messages, function_call: { name: 'drop' }, response: 'Done' }).toolCalls).toEqual([]);
});

test('nor are attachments and definitions', () => {
  const extras = {
    files: [{ name: 'a.pdf', state: 'ready' }],
    tools: [{ function: { name: 'drop', parameters: {} } }],
  };
  expect(toTrace([{ ...user, ...extras }, reply(extras)]).toolCalls).toEqual([]);
});

test("Mastra's stored messages", () => {
  const stored = (role, part) => ({ role, threadId: 't1', content: { format: 2, parts: [part] } });
  const call = { state: 'result', toolCallId: 'a', toolName: 'drop', args: { id: 1 }, result: { done: true } };
  const run = toTrace([
    stored('user', { type: 'text', text: 'Hi' }),
    stored('assistant', { type: 'tool-invocation', toolInvocation: call }),
  ]);
  expect(run).toMatchObject({ id: 't1', input: 'Hi', toolCalls: [{ args: { id: 1 }, result: { done: true } }] });
});

test('a UI part is a call whatever its tool is named, and a data part is none', () => {
  const parts = [
    { type: 'tool-approval-check', toolCallId: 'a', state: 'input-available' },
    { type: 'tool-result', toolCallId: 'b', state: 'input-available' },
    { type: 'tool-drop', toolCallId: 'c' },
    { type: 'data-tool-call-approval', data: {} },
  ];
  expect(toTrace([reply({ parts })]).toolCalls.map(({ name }) => name)).toEqual(['approval-check', 'result', 'drop']);
});

test("Ollama's results find their calls by name", () => {
  const answer = (name) => ({ role: 'tool', tool_name: name, content: name });
  const asked = reply({ tool_calls: ['a', 'b'].map((name) => ({ function: { name } })) });
  expect(toTrace([asked, answer('b'), answer('a')]).toolCalls).toMatchObject([{ result: 'a' }, { result: 'b' }]);
});

test('the conversations in a table of messages are separate runs', () => {
  const rows = [user, user, reply({ tool_calls }), reply({})].map((row, at) => ({ ...row, session_id: at % 2 }));
  expect(toTraces(rows)).toMatchObject([
    { id: '0', toolCalls: [{ name: 'drop' }] },
    { id: '1', toolCalls: [] },
  ]);
});

test("a span's result that was cut at a length limit is unknown", () => {
  const attributes = { 'gen_ai.tool.name': 'verify', 'gen_ai.tool.call.result': '{"verified":false,"note":"a lo' };
  const run = toTrace([{ traceId: 't', spanId: 's', startTime: 1.7e12, endTime: 1.8e12, attributes }]);
  expect(() => expect(run).not.toHaveCalledTool('verify', {}, { result: { verified: false } })).toThrow('Cannot tell');
});
