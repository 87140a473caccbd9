// The SDK turns a tool's error into text for the model, and shows the error itself to no hook.
import type * as V8 from 'node:v8';
import { lazyLibrary } from '../../util/library.ts';
import { firstOwnerOf } from '../helpers.ts';

type Details = Record<symbol, unknown> & { toolCall?: { callId: string; arguments?: string } };
export type InvokeParams = [context: unknown, input: string, details?: Details];
export type Invoke = (...params: InvokeParams) => Promise<unknown>;

export interface AgentTool {
  type: string;
  name: string;
  timeoutMs?: number;
  outputSchema?: unknown;
  invoke: Invoke;
}

/** A function tool, with the `invoke` that it had before the adapter saw it. */
export interface FunctionTool {
  tool: AgentTool;
  invoke: Invoke;
}

export interface Invocation {
  /** Whether the SDK's `tool()` has entered the body; `undefined` where it does not say. */
  reachedBody: boolean | undefined;
  /** What the body returned or threw, if that could be seen. */
  outcome: Promise<unknown> | undefined;
  /** What the SDK makes of it. */
  output: Promise<unknown>;
}

const v8 = lazyLibrary<Partial<typeof V8>>('node:v8');

export interface ToolOwner {
  asTool(options: { toolName: string; toolDescription: string }): AgentTool;
}

/** One `invoke` from each copy of the SDK, by the prototype of its `Agent`. */
const samples = new Map<object, Invoke>();

/** `asTool` of the SDK's own class, not of a subclass, calls `tool()`. */
export function sampleSdk(agent: ToolOwner): void {
  const base = firstOwnerOf(agent, 'asTool') as ToolOwner;
  if (samples.has(base)) return;
  samples.set(base, base.asTool.call(agent, { toolName: 'sample', toolDescription: '' }).invoke);
}

/**
 * Whether `invoke` is one that the SDK's `tool()` made, with nothing of the user's before the body. All of those are
 * closures of one function, so they equal the sample however the SDK was compiled. Nothing in the code is interpreted.
 */
export function isFromSdk({ invoke }: FunctionTool): boolean {
  const codeOf = (fn: Invoke): string => Function.prototype.toString.call(fn);
  return [...samples.values()].some((sample) => codeOf(sample) === codeOf(invoke));
}

/** Has `listener` called when the SDK has parsed the input, just before the body. False if the SDK offers no way. */
function beforeBody(details: Details | undefined, listener: () => void): boolean {
  const key = Object.getOwnPropertySymbols(details ?? {}).find(({ description }) =>
    description?.endsWith('ParsedInputCallback'),
  );
  if (!details || !key) return false;
  const onParsed = details[key] as (input: unknown) => void;
  details[key] = (input: unknown) => {
    details[key] = onParsed;
    listener();
    onParsed(input);
  };
  return true;
}

/**
 * Runs the real tool. Inside `invoke`, one async function parses the input, reports that and awaits the body, and the
 * SDK then catches its error. Node's promise hooks show that function's promise, for this one synchronous call.
 */
export function invokeReal(target: FunctionTool, params: InvokeParams): Invocation {
  const { tool, invoke } = target;
  let created: Promise<unknown> | undefined;
  let chained: Promise<unknown> | undefined;
  let reporter: Promise<unknown> | undefined;
  const invocation = {} as Invocation;
  const canTell = beforeBody(params[2], () => {
    invocation.reachedBody = true;
    reporter = created;
  });
  invocation.reachedBody = canTell ? false : undefined;

  const stop = v8().promiseHooks?.onInit((promise, parent?: Promise<unknown>) => {
    if (parent === undefined) created = promise;
    else chained = parent;
  });
  try {
    invocation.output = invoke.apply(tool, params);
  } finally {
    stop?.();
  }
  // Without a report, it is the promise that the SDK chained its handler to, which it does last unless it sets a timer.
  const setsTimer = !canTell && tool.timeoutMs !== undefined;
  invocation.outcome = reporter ?? (isFromSdk(target) && !setsTimer ? chained : undefined);
  return invocation;
}

/** Fails a call without running its body. Where it can, the error takes a real one's path through `errorFunction`. */
export function invokeFailing(target: FunctionTool, params: InvokeParams, error: unknown): unknown {
  const fail = (): never => {
    throw error;
  };
  return isFromSdk(target) && beforeBody(params[2], fail) ? target.invoke.apply(target.tool, params) : fail();
}
