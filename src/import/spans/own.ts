// What `otelSink` adds to the GenAI conventions, so that its spans load as the run that they came from.
import { type Fields, listOf, textOf } from '../../formats/fields.ts';
import type { GapEvent, RunEndEvent } from '../../trace/events.ts';
import { TOOL_STATUSES, type ToolStatus } from '../../trace/trace.ts';

export const isOwn = (attributes: Fields): boolean => runStatus(attributes) !== undefined;

/** A span must have a length, even where nothing measured one. */
export const isUntimed = (attributes: Fields): boolean => attributes['tracespec.untimed'] === true;

export function runStatus(attributes: Fields): RunEndEvent['status'] {
  return (['completed', 'failed', 'aborted'] as const).find((status) => status === attributes['tracespec.status']);
}

export function toolStatus(attributes: Fields): ToolStatus | undefined {
  return TOOL_STATUSES.find((status) => status === attributes['tracespec.tool.status']);
}

/** Any other tracer's span means that the tool ran. */
export function wasExecuted(attributes: Fields): boolean | null {
  const stated = attributes['tracespec.tool.executed'];
  return typeof stated === 'boolean' ? stated : toolStatus(attributes) ? null : true;
}

/** The calls that a reply asked for. */
export const requestedIds = (attributes: Fields): readonly unknown[] => listOf(attributes['tracespec.tool_call_ids']);

export function statedGaps(attributes: Fields): GapEvent[] {
  return listOf(attributes['tracespec.gaps']).map((given) => {
    const text = textOf(given) ?? '';
    const missing = (['usage', 'content'] as const).find((kind) => text.startsWith(`${kind}: `)) ?? 'calls';
    return { type: 'gap', missing, reason: text.replace(/^\w+: /, '') };
  });
}
