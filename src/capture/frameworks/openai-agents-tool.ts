import type { Scope } from '../run.ts';
import { argumentsFrom, type CallScope, endCall, permitBody, routeBody, startCall } from './tool-call.ts';

type Details = Record<symbol, unknown> & { toolCall?: CallItem };
type Params = [context: unknown, input: string, details: Details];

export interface AgentTool {
  type: string;
  name: string;
  invoke: (...params: Params) => Promise<unknown>;
}

export interface CallItem {
  callId: string;
  name?: string;
  arguments?: string;
  action?: unknown;
  operation?: unknown;
}

/** What the SDK tells the model in place of a tool's error, by default. */
const HIDDEN_ERROR = 'An error occurred while running the tool. Please try again.';

/** Calls under way by id, within their parent call or run. */
const underWay = new WeakMap<object, Map<string, CallScope>>();

function callsIn({ parent, run }: Scope): Map<string, CallScope> {
  const calls = underWay.get(parent ?? run) ?? new Map<string, CallScope>();
  underWay.set(parent ?? run, calls);
  return calls;
}

/** The SDK calls `invoke` straight after this event, unless a guardrail has turned the call down. */
export function toolStarted(outer: Scope, tool: AgentTool, call: CallItem): void {
  const { callId: id } = call;
  const name = call.name ?? tool.name;
  const given = call.arguments ? argumentsFrom(call.arguments) : { args: call.action ?? call.operation };
  const scope = startCall(outer, { id, name, ...given });
  callsIn(outer).set(id, scope);

  // The SDK knows a tool by its `invoke`, so the stand-in is there for this one call only.
  const { invoke } = tool;
  const restore = (): boolean => tool.invoke === standIn && Reflect.set(tool, 'invoke', invoke);
  function standIn(...params: Params): Promise<unknown> {
    restore();
    const isThisCall = params[2]?.toolCall?.callId === id;
    return isThisCall ? invokeTool(scope, tool, params) : tool.invoke(...params);
  }
  if (tool.type === 'function' && Reflect.set(tool, 'invoke', standIn)) void Promise.resolve().then(restore);
  else permitBody(scope);
}

/** Ends a call that never reached its body, or that the SDK gave up waiting for. */
export function toolEnded(outer: Scope, output: unknown, { callId }: CallItem): void {
  const scope = callsIn(outer).get(callId);
  callsIn(outer).delete(callId);
  if (scope?.parent.finishedTick !== null) return;
  if (!scope.parent.executed) endCall(scope, { status: 'denied', result: output });
  else endCall(scope, scope.parent.routed ? { error: output } : { result: output });
}

async function invokeTool(scope: CallScope, tool: AgentTool, params: Params): Promise<unknown> {
  const [context, input, details] = params;
  const given = [scope.parent.args, context, details];
  // An `invoke` that `tool()` did not make, or that is wrapped, can only be watched from outside.
  if (!String(tool.invoke).includes('invokeWithoutTimeout')) {
    return routeBody(scope, given, async () => {
      const output = await tool.invoke(...params);
      if (output === HIDDEN_ERROR) endCall(scope, { error: output });
      return output;
    });
  }

  let real: Attempt | undefined;
  const body = async (): Promise<unknown> => {
    real = attempt(tool, params);
    if (real.reachedBody) return real.outcome;
    scope.parent.executed = false;
    return real.outcome.catch((error: unknown) => {
      endCall(scope, { status: 'invalid', error });
      throw error;
    });
  };
  // The SDK blanks arguments that failed its validation, and no stub may answer those.
  const isInvalid = input !== '' && details.toolCall?.arguments === '';
  try {
    return await (isInvalid ? body() : routeBody(scope, given, body));
  } catch (error) {
    const isOwn = await real?.outcome.then(
      () => false,
      (own: unknown) => own === error,
    );
    // An injected error takes the path of a real one, through the tool's `errorFunction`.
    return (isOwn ? real! : attempt(tool, params, { error })).output;
  }
}

interface Attempt {
  reachedBody: boolean;
  /** What the body returned or threw. */
  outcome: Promise<unknown>;
  /** What the SDK makes of it. */
  output: Promise<unknown>;
}

/**
 * Invokes a tool that the SDK's `tool()` made, or makes it throw just short of its body. That `invoke` ends in
 * `outcome.catch(errorFunction)` and shows the error to nobody else, so `catch` is observed for this synchronous call.
 */
function attempt(tool: AgentTool, params: Params, instead?: { error: unknown }): Attempt {
  const details = params[2];
  const key = Object.getOwnPropertySymbols(details).find(({ description }) =>
    description?.endsWith('ParsedInputCallback'),
  );
  if (!key && instead) throw instead.error;
  let reachedBody = !key;
  if (key) {
    const onParsed = details[key] as (input: unknown) => void;
    details[key] = (input: unknown) => {
      details[key] = onParsed;
      if (instead) throw instead.error;
      reachedBody = true;
      onParsed(input);
    };
  }

  const promise = Promise.prototype as { catch: (this: Promise<unknown>, handler: unknown) => Promise<unknown> };
  const original = promise.catch;
  const caught: Promise<unknown>[] = [];
  promise.catch = function (handler) {
    caught.push(this);
    return original.call(this, handler);
  };
  let output;
  try {
    output = tool.invoke(...params);
  } finally {
    promise.catch = original;
  }
  // Where a double replaces the outcome, nobody waits for this one.
  output.catch(() => {});
  return { reachedBody, outcome: caught.at(-1) ?? output, output };
}
