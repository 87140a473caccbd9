import { UsageError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import { isTrace, type ToolDefinition } from '../trace/trace.ts';
import { isList, isRecord } from '../util/values.ts';
import { asTrace } from './receiver.ts';
import { findGap } from './verdict.ts';

export interface ToolList {
  tools: readonly ToolDefinition[];
  /** Why there may be more tools than these. */
  gap: string | undefined;
}

/** The tools of a trace, or of an MCP server: the result of `listTools`, or its `tools`. */
export function asToolList(value: unknown): ToolList {
  if (isList(value) && !isTrace(value[0])) {
    if (value.length === 0) throw new UsageError('Expected a trace or at least one tool, but the list is empty.');
    return { tools: Array.from(value, asListedTool), gap: undefined };
  }
  if (isRecord(value) && isList(value.tools) && !('toolCalls' in value)) {
    const gap = 'the list has a `nextCursor`, so the server has more tools. Pass the tools of all pages as one array.';
    return { tools: Array.from(value.tools, asListedTool), gap: value.nextCursor == null ? undefined : gap };
  }
  const trace = asTrace(value);
  return { tools: trace.tools, gap: findGap(trace, 'calls') };
}

function asListedTool(tool: unknown): ToolDefinition {
  const { name, description, inputSchema } = isRecord(tool) ? tool : {};
  if (typeof name !== 'string' || !isRecord(inputSchema)) {
    throw new UsageError(`A listed tool must be { name, description?, inputSchema }, but one is ${preview(tool)}.`);
  }
  return { name, ...(typeof description === 'string' && { description }), inputSchema, origin: 'offered' };
}
