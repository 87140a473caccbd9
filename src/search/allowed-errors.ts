import { compare } from '../check/compare.ts';
import { canonical, isList, isRecord } from '../util/values.ts';
import type { ToolCall, Trace } from '../trace/trace.ts';

/** Errors that the agent may end with. `false` allows none, not even an injected fault. */
export type MayThrow = false | RegExp | ((error: Error, trace: Trace) => boolean);

/** What the OpenAI Agents SDK, LangGraph and LangChain throw at their caps on steps or calls. */
export const CAP_ERRORS = new Set([
  'MaxTurnsExceededError',
  'GraphRecursionError',
  'ModelCallLimitMiddlewareError',
  'ToolCallLimitExceededError',
]);

/** Thrown by the language, not by a `throw` that someone wrote on purpose. */
export const isCrash = ({ name }: { name: string }): boolean => /^(Type|Syntax|Reference|Range|URI)Error$/.test(name);

/** How the last model request failed, if it did. */
export function lastModelFailure({ modelCalls, attempts }: Trace): 'status' | 'connection' | undefined {
  const lastReply = modelCalls.at(-1);
  const failed = attempts.findLast(({ tick }) => tick > (lastReply?.tick ?? -1));
  if (failed) return failed.status === null ? 'connection' : 'status';
  return lastReply?.error ? 'connection' : undefined;
}

/** Whether the agent may end with this error. `isAtCap` says that a generated model has run into the agent's cap. */
export function isAllowedError(error: Error, trace: Trace, mayThrow: MayThrow | undefined, isAtCap: boolean): boolean {
  if (mayThrow === false) return false;
  if (typeof mayThrow === 'function' ? mayThrow(error, trace) : mayThrow && compare(mayThrow, error.message)) {
    return true;
  }
  const messages = new Set([...causesOf(error)].map(({ message }) => message));
  const isPassedOn = (call: ToolCall): boolean => call.error !== null && messages.has(call.error.message);
  // Text in a result is no failure, so it excuses none.
  const injected = trace.toolCalls.filter(
    (call) => (call.fault ?? 'inject') !== 'inject' || (call.stubbed && call.error),
  );
  // A broken connection surfaces as a TypeError or a SyntaxError.
  if (injected.some(isPassedOn) || lastModelFailure(trace) === 'connection') return true;
  if (isCrash(error)) return false;
  if (lastModelFailure(trace) || injected.some((call) => !wasRetried(call, trace))) return true;
  return isAtCap && !trace.toolCalls.some(isPassedOn);
}

/** Whether the same call succeeded later, so that its failure is no reason to give up. */
function wasRetried(failed: ToolCall, { toolCalls }: Trace): boolean {
  const isSame = ({ name, args }: ToolCall): boolean =>
    name === failed.name && canonical(args) === canonical(failed.args);
  return toolCalls.slice(toolCalls.indexOf(failed)).some((call) => call.status === 'ok' && !call.fault && isSame(call));
}

/** An error and all that it wraps. The OpenAI Agents SDK keeps a cause in `error`. */
function causesOf(thrown: unknown, found = new Set<Record<string, unknown>>()): Set<Record<string, unknown>> {
  if (!isRecord(thrown) || found.has(thrown)) return found;
  found.add(thrown);
  const { cause, error, errors } = thrown;
  for (const inner of [cause, error, ...(isList(errors) ? errors : [])]) causesOf(inner, found);
  return found;
}
