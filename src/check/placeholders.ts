// A placeholder would compare as unequal to everything. Users' functions get copies in which reading one throws.
import { CannotTellError } from '../errors/errors.ts';
import { seal } from '../trace/stored.ts';
import type { ToolCall, Trace } from '../trace/trace.ts';
import { findUnknown, isList, isUnknown, mapValues, type Unknown } from '../util/values.ts';
import { lacking } from './pattern.ts';

/** The call as a user's function may see it. */
export function trapUnknownInCall(call: ToolCall): ToolCall {
  return findUnknown(call.args) || findUnknown(call.result) ? trap(call, (part) => lacking(call, part)) : call;
}

/** The same for each call of a trace. */
export function trapUnknownInCalls(trace: Trace): Trace {
  const toolCalls = trace.toolCalls.map(trapUnknownInCall);
  return toolCalls.every((call, index) => call === trace.toolCalls[index]) ? trace : seal({ ...trace, toolCalls });
}

/** The same for what a trial's check reads without a matcher: the input, output and metadata of a run from a log. */
export function trapUnknownInOutcome(trace: Trace): Trace {
  const { input, output, metadata } = trace;
  // A live run's output is the agent's own value, which may be circular.
  const outcome = { input, metadata, ...((trace.source === 'imported' || isUnknown(output)) && { output }) };
  if (!findUnknown(outcome)) return trace;
  const fields = Object.getOwnPropertyDescriptors(trap(outcome, unheld));
  return seal(Object.defineProperties({ ...trace }, fields));
}

export function unheld({ reason }: Unknown): CannotTellError {
  return new CannotTellError(`the check needs a value that the trace does not hold (${reason}).`);
}

function trap<Value>(value: Value, errorFor: (part: Unknown) => Error): Value {
  if (!findUnknown(value)) return value;
  const inner = (part: unknown): unknown => trap(part, errorFor);
  const copy = isList(value) ? value.map(inner) : mapValues(value as object, inner);
  for (const [key, part] of Object.entries(value as object)) {
    if (!isUnknown(part)) continue;
    Object.defineProperty(copy, key, {
      get() {
        throw errorFor(part);
      },
    });
  }
  return copy as Value;
}
