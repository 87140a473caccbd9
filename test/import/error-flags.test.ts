import { harness, toTrace } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { post, user } from '../http/sdk-agents.ts';

const text = 'Wrong PIN';
const verdictOn = (run) => {
  try {
    expect(run).toHaveNoToolErrors();
    return 'ok';
  } catch (error) {
    return error.name === 'CannotTellError' ? 'unknown' : 'failed';
  }
};

const chat = [
  { role: 'assistant', tool_calls: [{ id: 'a', function: { name: 'verify', arguments: '{}' } }] },
  { role: 'tool', tool_call_id: 'a', content: text },
];
const responses = [
  { type: 'function_call', call_id: 'a', name: 'verify', arguments: '{}' },
  { type: 'function_call_output', call_id: 'a', output: text, status: 'completed' },
];
const anthropic = (flag) => [
  { role: 'assistant', content: [{ type: 'tool_use', id: 'a', name: 'verify', input: {} }] },
  user([{ type: 'tool_result', tool_use_id: 'a', content: text, ...flag }]),
];
const gemini = [
  { role: 'model', parts: [{ functionCall: { id: 'a', name: 'verify' } }] },
  { role: 'user', parts: [{ functionResponse: { id: 'a', name: 'verify', response: { output: text } } }] },
];

describe.each([
  ['/v1/chat/completions', 'messages', chat, 'unknown'],
  ['/v1/responses', 'input', responses, 'unknown'],
  ['/v1/models/m:generateContent', 'contents', gemini, 'unknown'],
  ['/v1/messages', 'messages', anthropic({}), 'ok'],
  ['/v1/messages', 'messages', anthropic({ is_error: true }), 'failed'],
])('a text result sent to %s', (path, field, history, expected) => {
  const verdicts = async (options?) => {
    const send = (list) => post(`http://127.0.0.1:9${path}`, { model: 'm', [field]: list });
    const script = [{ toolCalls: [{ id: 'a', name: 'verify' }] }, { text: 'Done' }];
    const live = await harness(() => send([]).then(() => send(history)), options).run('Go', { script });
    return [verdictOn(live), verdictOn(toTrace(history, options))];
  };

  test(`is ${expected}, live and in a file`, async () => expect(await verdicts()).toEqual([expected, expected]));

  test('is settled by isToolError', async () => {
    expect(await verdicts({ isToolError: (result) => result === text })).toEqual(['failed', 'failed']);
  });
});

const call = { toolCallId: 'a', toolName: 'verify' };

test.each([
  [
    'AI SDK messages',
    'ok',
    [
      { role: 'assistant', content: [{ type: 'tool-call', ...call, input: {} }] },
      { role: 'tool', content: [{ type: 'tool-result', ...call, output: { type: 'text', value: text } }] },
    ],
  ],
  [
    'UI messages',
    'ok',
    [
      {
        role: 'assistant',
        parts: [{ type: 'tool-verify', toolCallId: 'a', state: 'output-available', input: {}, output: text }],
      },
    ],
  ],
  [
    'LangChain messages',
    'ok',
    [
      { type: 'ai', content: '', tool_calls: [{ id: 'a', name: 'verify', args: {} }] },
      { type: 'tool', content: text, tool_call_id: 'a', status: 'success' },
    ],
  ],
  [
    'GenAI messages',
    'unknown',
    [
      { role: 'assistant', parts: [{ type: 'tool_call', id: 'a', name: 'verify', arguments: {} }] },
      { role: 'tool', parts: [{ type: 'tool_call_response', id: 'a', response: text }] },
    ],
  ],
])('a text result in %s is %s', (_, expected, messages) => expect(verdictOn(toTrace(messages))).toBe(expected));
