import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, sep } from 'node:path';
import { afterAll } from 'vitest';
import { isBefore } from '../../src/trace/trace.ts';

/** For each call, the calls that came before it. */
export const stagesOf = ({ toolCalls }) =>
  toolCalls.map((call) => toolCalls.flatMap((other, index) => (isBefore(other, call) ? [index] : [])));

export const jsonl = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');

/** A folder for one test file. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'tracespec-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  return {
    save: (name, content) => {
      writeFileSync(join(folder, name), content);
      return join(folder, name);
    },
    shorten: (message) => message.replaceAll(folder + sep, ''),
  };
}

const EPOCH = 1_800_000_000_000;

/** A span as an SDK dumps it. Times are milliseconds into the run. */
export function span(id, parent, [start, end], attributes, more = {}) {
  const time = (ms) => [Math.floor((EPOCH + ms) / 1000), Math.round((ms % 1000) * 1e6)];
  return {
    traceId: 't',
    spanId: id,
    parentSpanId: parent,
    name: id,
    startTime: time(start),
    endTime: time(end),
    attributes,
    ...more,
  };
}

export const agentSpan = (more = {}) => ({ 'gen_ai.operation.name': 'invoke_agent', ...more });
export const chatSpan = (more = {}) => ({ 'gen_ai.operation.name': 'chat', 'gen_ai.request.model': 'gpt-4o', ...more });
export const toolSpan = (name, more = {}) => ({
  'gen_ai.operation.name': 'execute_tool',
  'gen_ai.tool.name': name,
  ...more,
});
export const tokens = (amount) => ({ 'gen_ai.usage.input_tokens': amount, 'gen_ai.usage.output_tokens': 0 });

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

/** One run in each format. `replies` holds the calls of each reply, as `{ id, name, args, result }`. */
export const writers = {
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
  // The calls of a reply run one after the other, and their spans have no ids.
  'GenAI spans': (replies) => [
    ...[...replies, []].flatMap((calls, step) => {
      const parts = calls.map(({ id, name, args }) => ({ type: 'tool_call', id, name, arguments: args }));
      const content = {
        'gen_ai.input.messages': text([{ role: 'user', parts: [{ type: 'text', content: 'Go' }] }]),
        'gen_ai.output.messages': text([
          { role: 'assistant', parts: calls.length > 0 ? parts : [{ type: 'text', content: 'Done' }] },
        ]),
      };
      return [
        span(`m${step}`, 'run', [step * 100, step * 100 + 5], chatSpan(content)),
        ...calls.toReversed().map(({ name, args, result }, at) => {
          const values = { 'gen_ai.tool.call.arguments': text(args), 'gen_ai.tool.call.result': text(result) };
          return span(
            `t${step}.${at}`,
            'run',
            [step * 100 + 10 + at * 10, step * 100 + 15 + at * 10],
            toolSpan(name, values),
          );
        }),
      ];
    }),
    span('run', undefined, [0, 9000], agentSpan()),
  ],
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
