import { currentScope, type Scope } from '../runtime/run.ts';
import { isRecord } from '../util/values.ts';
import { isPatched, patch } from './hooks.ts';
import { type AgentTool, attempt, type Attempt, isPlain, type Params } from './openai-agents-invoke.ts';
import { currentSpan } from './openai-agents-model.ts';
import { argumentsFrom, type CallScope, endCall, permitBody, routeBody, startCall } from './tool-call.ts';

export interface CallItem {
  callId: string;
  name?: string;
  arguments?: string;
  action?: unknown;
  operation?: unknown;
}

interface Call {
  scope: CallScope;
  /** The error on the call's span: `null` while there is none, and `undefined` where there is no span. */
  flagged?: string | null;
}

/** Calls under way by id, within their parent call or run. */
const underWay = new WeakMap<object, Map<string, Call>>();

function callsIn({ parent, run }: Scope): Map<string, Call> {
  const calls = underWay.get(parent ?? run) ?? new Map<string, Call>();
  underWay.set(parent ?? run, calls);
  return calls;
}

/** The SDK calls `invoke` straight after this event, unless a guardrail has turned the call down. */
export function toolStarted(outer: Scope, tool: AgentTool, item: CallItem): void {
  const { callId: id } = item;
  const given = item.arguments ? argumentsFrom(item.arguments) : { args: item.action ?? item.operation };
  const call: Call = { scope: startCall(outer, { id, name: item.name ?? tool.name, ...given }) };
  callsIn(outer).set(id, call);
  watchSpan(call);

  // The SDK knows a tool by its `invoke`, so the stand-in is there for this one call only.
  const { invoke } = tool;
  const restore = (): boolean => tool.invoke === standIn && Reflect.set(tool, 'invoke', invoke);
  function standIn(...params: Params): Promise<unknown> {
    restore();
    const isThisCall = params[2]?.toolCall?.callId === id;
    return isThisCall ? invokeTool(call, tool, params) : tool.invoke(...params);
  }
  if (tool.type === 'function' && Reflect.set(tool, 'invoke', standIn)) return void Promise.resolve().then(restore);
  permitBody(call.scope);
  if (call.flagged === undefined) reportBlindness(call);
}

/** Ends a call whose body was not routed, or that the SDK gave up waiting for. */
export function toolEnded(outer: Scope, output: unknown, { callId }: CallItem): void {
  const { scope, flagged } = callsIn(outer).get(callId) ?? {};
  callsIn(outer).delete(callId);
  if (scope?.parent.finishedTick !== null || scope.parent.paused) return;
  if (!scope.parent.executed) endCall(scope, { status: 'denied', result: output });
  else if (scope.parent.routed) endCall(scope, { error: output });
  else endCall(scope, { result: output, error: flagged });
}

/** The SDK marks a failure on the call's span, without the details. */
function watchSpan(call: Call): void {
  const span = currentSpan();
  if (span?.spanData?.type !== 'function' || isPatched(span, 'setError')) return;
  const entry = call.scope.parent;
  patch(span, 'setError', (proceed, [error]: [{ message: string }]) => {
    // A sub-agent that makes no spans marks its own failures on this one.
    const place = currentScope()?.parent;
    if (place === entry || place === entry.parent) call.flagged = error.message;
    return proceed();
  });
  if (isPatched(span, 'setError')) call.flagged = null;
}

function reportBlindness({ scope: { run, parent } }: Call): void {
  const reason = `the OpenAI Agents SDK did not show whether ${parent.name} failed. Leave the runner's tracingDisabled unset under test, where tracing is off anyway.`;
  run.emit({ type: 'gap', missing: 'calls', reason });
}

/** The agent gets the SDK's own output. The trace gets the body's error, where that output stands for one. */
async function invokeTool(call: Call, tool: AgentTool, params: Params): Promise<unknown> {
  const { scope } = call;
  const [context, input, details] = params;
  let failed: { error: unknown; real: Attempt } | undefined;
  let output: unknown;
  const body = async (): Promise<unknown> => {
    const real = attempt(tool, params);
    await real.output.catch(() => {});
    try {
      await real.outcome;
      output = await real.output;
      if (!real.outcome && call.flagged) throw new Error(call.flagged);
    } catch (error) {
      failed = { error, real };
      if (real.reachedBody === false && (real.outcome || isPlain(tool))) {
        scope.parent.executed = false;
        endCall(scope, { status: 'invalid', error });
      }
      throw error;
    }
    if (!real.outcome && call.flagged === undefined && real.reachedBody !== false) reportBlindness(call);
    return output;
  };
  // An agent that is used as a tool returns nothing while one of its own calls waits for approval.
  const isPaused = (): boolean =>
    output === '' && scope.run.builder.tools.unfinishedAt(scope).some(({ executed }) => !executed);

  // The SDK blanks arguments that failed its validation, and no stub may answer those.
  const isInvalid = input !== '' && details.toolCall?.arguments === '';
  try {
    return await (isInvalid ? body() : routeBody(scope, [scope.parent.args, context, details], body, isPaused));
  } catch (error) {
    // An injected error takes the path of a real one, through the tool's `errorFunction`.
    return (failed && failed.error === error ? failed.real : attempt(tool, params, { error })).output;
  }
}

/** The SDK drops the `isError` of an MCP result, which its servers still have. */
export function hookMcpServer(server: object): void {
  for (const method of ['callTool', 'callToolResult']) {
    patch(server, method, (proceed) => {
      const scope = currentScope();
      if (!scope?.parent?.routed) return proceed();
      return Promise.resolve(proceed()).then((result) => {
        if ((result as { isError?: unknown } | undefined)?.isError === true) {
          endCall(scope as CallScope, { status: 'error', result: isRecord(result) ? result : { content: result } });
        }
        return result;
      });
    });
  }
}
