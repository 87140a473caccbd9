import { parsedIfJson, resultValue } from '../../formats/content.ts';
import { fieldsOf, textOf } from '../../formats/fields.ts';
import { decode } from '../../trace/stored.ts';
import type { ToolStatus } from '../../trace/trace.ts';
import { isList, isRecord } from '../../util/values.ts';
import { first, text, toolNameOf } from './attributes.ts';
import { toolStatus } from './own.ts';
import type { Span } from './span.ts';

/** What a tool's span says. `undefined` values were not recorded. */
export interface ToolFacts {
  name: string;
  callId: string | null;
  args: unknown;
  result: unknown;
  status: ToolStatus | undefined;
  isProviders: boolean;
}

export function toolOf(span: Span): ToolFacts {
  const { attributes } = span;
  const status = toolStatus(attributes);
  // With content off, ADK writes an empty object for both values.
  const adk = attributes['gcp.vertex.agent.tool_response'] === '{}' ? {} : attributes;
  const args = first(
    attributes,
    'gen_ai.tool.call.arguments',
    'ai.toolCall.args',
    'ai.toolCall.input',
    'input.value',
    'traceloop.entity.input',
  );
  const result = first(
    attributes,
    'gen_ai.tool.call.result',
    'ai.toolCall.result',
    'ai.toolCall.output',
    'output.value',
    'traceloop.entity.output',
  );
  return {
    name: toolNameOf(span),
    callId: text(attributes, 'gen_ai.tool.call.id', 'tool.id', 'tool_call.id', 'ai.toolCall.id'),
    args: status ? decode(parsedIfJson(args)) : readToolArgs(args ?? adk['gcp.vertex.agent.tool_call_args']),
    result: status ? decode(parsedIfJson(result)) : readToolResult(result ?? adk['gcp.vertex.agent.tool_response']),
    status,
    isProviders: attributes['gen_ai.tool.type'] === 'extension',
  };
}

function readToolArgs(given: unknown): unknown {
  const args = parsedIfJson(given);
  // Text that only starts like JSON was cut at a length limit, or is Python's spelling.
  if (typeof args === 'string') return /^\s*[[{]/.test(args) ? undefined : args;
  const { args: positional, kwargs } = fieldsOf(args);
  return isList(positional) && positional.length === 0 && isRecord(kwargs) ? kwargs : args;
}

function readToolResult(given: unknown): unknown {
  const result = parsedIfJson(given);
  // JSON that was cut at a length limit.
  if (result === given && /^\s*(\[\s*)?\{\s*"/.test(textOf(given) ?? '')) return undefined;
  // LangChain's instrumentations record the message around a result.
  const message = fieldsOf(fieldsOf(result).kwargs ?? fieldsOf(result).data ?? result);
  if (!('tool_call_id' in message && 'content' in message)) return result;
  return message.status === 'error' ? { error: message.content } : resultValue(message.content);
}
