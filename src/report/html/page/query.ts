import type { Row } from '../../../render/rows.ts';
import { isBroken, type ToolCall, type Trace } from '../../../trace/trace.ts';

/** What the reader is looking for. Either part may be empty; `text` is in lower case. */
export interface Query {
  readonly text: string;
  readonly tool: string | undefined;
}

export function runHolds(trace: Trace, text: string): boolean {
  const { input, output, metadata, error, messages, toolCalls, modelCalls, rules } = trace;
  const content = [
    [input, output, metadata, error],
    messages.map((message) => message.text),
    toolCalls.map(contentOf),
    modelCalls.map((call) => call.model),
    rules.filter(isBroken).map(({ rule }) => rule),
  ];
  return holds(content, text);
}

export function rowMatches(row: Row, { text, tool }: Query): boolean {
  if (row.kind === 'call' && row.call.name === tool) return true;
  return (
    text !== '' && holds(row.kind === 'call' ? contentOf(row.call) : row.kind === 'message' && row.message.text, text)
  );
}

const contentOf = (call: ToolCall): unknown => [
  call.name,
  call.args,
  call.rawArgs,
  call.result,
  call.error,
  call.agent,
];

function holds(value: unknown, text: string): boolean {
  if (typeof value === 'string' || typeof value === 'number') return String(value).toLowerCase().includes(text);
  return typeof value === 'object' && value !== null && Object.values(value).some((part) => holds(part, text));
}
