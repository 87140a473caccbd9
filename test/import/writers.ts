import { toTrace } from 'tracespec';
import { EPOCH } from './runs.ts';
import { spanWriters } from './span-writers.ts';

const text = JSON.stringify;
const user = { role: 'user', content: 'Go' };
const closing = { role: 'assistant', content: 'Done' };
const chatMessages = (replies) => [
  user,
  ...replies.flatMap((calls) => [
    {
      role: 'assistant',
      content: null,
      tool_calls: calls.map(({ id, name, args }) => ({ id, function: { name, arguments: text(args) } })),
    },
    ...calls.toReversed().map(({ id, result }) => ({ role: 'tool', tool_call_id: id, content: text(result) })),
  ]),
  closing,
];
const useBlock = ({ id, name, args }) => ({ type: 'tool_use', id, name, input: args });
const resultBlock = ({ id, result }) => ({
  type: 'tool_result',
  tool_use_id: id,
  content: [{ type: 'text', text: text(result) }],
});

const uiParts = (replies, toPart) =>
  [...replies.map((calls) => calls.map(toPart)), [{ type: 'text', text: 'Done' }]].flatMap((parts) => [
    { type: 'step-start' },
    ...parts,
  ]);

/** One run in each format. `replies` holds the calls of each reply, as `{ id, name, args, result }`. */
export const writers: Record<string, (replies) => any> = {
  'OpenAI chat': chatMessages,
  'a request body': (replies) => ({ model: 'gpt-4o', messages: chatMessages(replies) }),
  'tau-bench': (replies) => [{ task_id: 1, trial: 0, reward: 1, traj: chatMessages(replies) }],
  'tau2-bench': (replies) => ({
    simulations: [
      {
        task_id: '1',
        messages: chatMessages(replies).map(({ tool_call_id, ...rest }) => ({ ...rest, id: tool_call_id })),
      },
    ],
  }),
  'OpenAI Responses': (replies) => [
    user,
    ...replies.flatMap((calls) => [
      { type: 'reasoning', summary: [] },
      ...calls.map(({ id, name, args }) => ({ type: 'function_call', call_id: id, name, arguments: text(args) })),
      ...calls.map(({ id, result }) => ({ type: 'function_call_output', call_id: id, output: text(result) })),
    ]),
    closing,
  ],
  Anthropic: (replies) => [
    user,
    ...replies.flatMap((calls) => [
      { role: 'assistant', content: calls.map(useBlock) },
      { role: 'user', content: calls.map(resultBlock) },
    ]),
    closing,
  ],
  Gemini: (replies) => [
    { role: 'user', parts: [{ text: 'Go' }] },
    ...replies.flatMap((calls) => [
      ...calls.map(({ name, args }) => ({ role: 'model', parts: [{ functionCall: { name, args } }] })),
      {
        role: 'user',
        parts: calls.map(({ name, result }) => ({ function_response: { name, response: { output: result } } })),
      },
    ]),
    { role: 'model', parts: [{ text: 'Done' }] },
  ],
  'AI SDK 4': (replies) => [
    user,
    ...replies.flatMap((calls) => [
      {
        role: 'assistant',
        content: calls.map(({ id, name, args }) => ({ type: 'tool-call', toolCallId: id, toolName: name, args })),
      },
      { role: 'tool', content: calls.map(({ id, result }) => ({ type: 'tool-result', toolCallId: id, result })) },
    ]),
    closing,
  ],
  'LangChain for Python': (replies) => [
    { type: 'human', content: 'Go' },
    ...replies.flatMap((calls) => [
      { type: 'ai', content: '', tool_calls: calls.map(({ id, name, args }) => ({ id, name, args })) },
      ...calls.map(({ id, result }) => ({ type: 'tool', tool_call_id: id, content: text(result) })),
    ]),
    { type: 'ai', content: 'Done' },
  ],
  // Each tool finishes before the next block of its reply has come.
  'Claude Agent SDK': (replies) =>
    [
      { type: 'user', message: user },
      ...replies.flatMap((calls, step) =>
        calls.flatMap((call) => [
          { type: 'assistant', message: { id: `m${step}`, content: [useBlock(call)] } },
          { type: 'user', message: { content: [resultBlock(call)] } },
        ]),
      ),
      { type: 'assistant', message: { id: 'last', content: [{ type: 'text', text: 'Done' }] } },
    ].map((line) => ({ ...line, session_id: 's' })),
  ATIF: (replies) => ({
    schema_version: 'ATIF-v1.6',
    steps: [
      { source: 'user', message: 'Go' },
      ...replies.map((calls) => ({
        source: 'agent',
        tool_calls: calls.map(({ id, name, args }) => ({ tool_call_id: id, function_name: name, arguments: args })),
        observation: { results: calls.map(({ id, result }) => ({ source_call_id: id, content: text(result) })) },
      })),
      { source: 'agent', message: 'Done' },
    ],
  }),
  'AI SDK model messages': (replies) => [
    user,
    ...replies.flatMap((calls) => [
      {
        role: 'assistant',
        content: calls.map(({ id, name, args }) => ({
          type: 'tool-call',
          toolCallId: id,
          toolName: name,
          input: args,
        })),
      },
      {
        role: 'tool',
        content: calls.map(({ id, result }) => ({
          type: 'tool-result',
          toolCallId: id,
          output: { type: 'json', value: result },
        })),
      },
    ]),
    closing,
  ],
  'AI SDK UI messages': (replies) => [
    { role: 'user', parts: [{ type: 'text', text: 'Go' }] },
    {
      role: 'assistant',
      parts: uiParts(replies, ({ id, name, args, result }) => ({
        type: `tool-${name}`,
        toolCallId: id,
        state: 'output-available',
        input: args,
        output: result,
      })),
    },
  ],
  Mastra: (replies) => [
    { role: 'user', content: { format: 2, parts: [{ type: 'text', text: 'Go' }] } },
    {
      role: 'assistant',
      content: {
        format: 2,
        parts: uiParts(replies, ({ id, name, args, result }) => ({
          type: 'tool-invocation',
          toolInvocation: { state: 'result', toolCallId: id, toolName: name, args, result },
        })),
      },
    },
  ],
  'LangChain for JavaScript': (replies) =>
    writers['LangChain for Python'](replies).map(({ type, ...kwargs }) => ({
      lc: 1,
      type: 'constructor',
      id: ['langchain_core', 'messages', { human: 'HumanMessage', ai: 'AIMessage', tool: 'ToolMessage' }[type]],
      kwargs,
    })),
  'OpenAI Agents history': (replies) => [
    user,
    ...replies.flatMap((calls) => [
      ...calls.map(({ id, name, args }) => ({ type: 'function_call', callId: id, name, arguments: text(args) })),
      ...calls.map(({ id, result }) => ({
        type: 'function_call_result',
        callId: id,
        output: { type: 'text', text: text(result) },
      })),
    ]),
    closing,
  ],
  'Claude Code': (replies) => [
    { type: 'file-history-snapshot', snapshot: {} },
    ...writers.Anthropic(replies).map(({ role, content }, at) => ({
      type: role,
      uuid: `u${at}`,
      sessionId: 's',
      timestamp: new Date(EPOCH + at).toISOString(),
      message: { id: `m${at}`, role, content: content === 'Done' ? [{ type: 'text', text: content }] : content },
    })),
  ],
  tracespec: (replies) => JSON.parse(text(toTrace(chatMessages(replies)))),
  ...spanWriters,
  Langfuse: (replies) => ({
    id: 't',
    observations: [...replies, []].map((calls, step) => ({
      id: `g${step}`,
      type: 'GENERATION',
      startTime: new Date(EPOCH + step * 100).toISOString(),
      endTime: new Date(EPOCH + step * 100 + 50).toISOString(),
      input: text(chatMessages(replies.slice(0, step)).slice(0, -1)),
      output: calls.length > 0 ? chatMessages([calls])[1] : closing,
    })),
  }),
};
