import { isRecord } from '../../util/values.ts';
import type { AdapterApi, AdapterScope, ToolCallHandle } from '../api/index.ts';
import { argumentsFrom, assertOwnName } from '../helpers.ts';
import { type RunContext, wasApproved } from './approvals.ts';
import { currentContext } from './context.ts';
import { shownTools, type WatchedTool, watchTool } from './function-tools.ts';
import {
  type AgentTool,
  type FunctionTool,
  invokeFailing,
  type InvokeParams,
  invokeReal,
  isFromSdk,
} from './invoke.ts';

export interface CallItem {
  type?: string;
  callId: string;
  name?: string;
  arguments?: string;
  action?: unknown;
  operation?: unknown;
}

/** What is known of a call under way. */
interface Progress {
  /** Absent for a direct call. */
  call?: ToolCallHandle;
  isInBody?: boolean;
  /** The error on the call's span: `null` while there is none, and `undefined` where there is no span. */
  spanError?: string | null;
}

const callsUnderWay = (): Map<ToolCallHandle, Progress> => new Map();

/** From here on, the user's own calls of the tool are traced too. Gives nothing if it cannot be watched. */
function watchListedTool(api: AdapterApi, tool: AgentTool): WatchedTool | undefined {
  const watched = watchTool(api, tool, callDirectly);
  if (watched) watched.isListed = true;
  return watched;
}

export function watchAgentTools(api: AdapterApi, scope: AdapterScope, tools: readonly AgentTool[]): void {
  const shown = scope.state(shownTools);
  for (const tool of tools.filter((one) => !shown.has(one))) {
    shown.add(tool);
    const watched = watchListedTool(api, tool);
    if (watched) scope.controlTools([{ name: tool.name, body: watched.invoke }]);
  }
}

/** One of the SDK's tools among a harness's `tools` is traced before any runner has it. */
export function onDeclaredTool(api: AdapterApi, scope: AdapterScope, name: string, tool: Partial<AgentTool>): void {
  if (tool.type !== 'function' || typeof tool.name !== 'string' || !('invoke' in tool)) return;
  assertOwnName(name, tool.name);
  if (watchListedTool(api, tool as AgentTool)) scope.expectTools([name]);
}

function callDirectly(scope: AdapterScope, target: FunctionTool, params: InvokeParams): Promise<unknown> {
  const [context, input, details] = params;
  const { tool, invoke: body } = target;
  const { args = input } = argumentsFrom(input);
  return invokeTool(scope, target, params, {}, (run) =>
    scope.callTool({ name: tool.name, params: [args, context, details], body, run, isAsync: true }),
  );
}

/** The SDK calls `invoke` straight after this event, unless a guardrail has turned the call down. */
export function onToolStart(
  api: AdapterApi,
  scope: AdapterScope,
  context: RunContext,
  tool: AgentTool,
  item: CallItem,
): void {
  const { callId: id } = item;
  const given = item.arguments ? argumentsFrom(item.arguments) : { args: item.action ?? item.operation };
  const request = { id, name: item.name ?? tool.name, ...given };
  if (wasApproved(scope, context, request.name, id)) scope.reportApproval(request, 'approved');
  const call = scope.startToolCall(request);
  const progress: Progress = { call };
  scope.state(callsUnderWay).set(call, progress);
  watchSpan(api, scope, progress);

  const watched = watchTool(api, tool, callDirectly);
  if (watched) {
    const next = { id, run: (...params: InvokeParams) => routeCall(call, progress, watched, params) };
    watched.next = next;
    queueMicrotask(() => {
      if (watched.next === next) watched.next = undefined;
    });
  } else {
    call.allowBody(tool.invoke);
    if (progress.spanError === undefined) reportUnknownOutcome(scope, call.name, progress);
  }
}

/** Ends a call whose body was not routed, or that the SDK gave up waiting for. */
export function onToolEnd(scope: AdapterScope, output: unknown, { callId }: CallItem): void {
  const call = scope.findToolCall(callId);
  const progress = call && scope.state(callsUnderWay).get(call);
  if (!progress) return;
  scope.state(callsUnderWay).delete(call);
  if (call.state !== 'started') return;
  if (progress.isInBody) call.end({ error: output });
  else if (call.executed) call.end({ result: output, error: progress.spanError });
  else call.deny({ result: output });
}

/** The SDK marks a failure on the call's span, without the details. */
function watchSpan(api: AdapterApi, outer: AdapterScope, progress: Progress): void {
  const span = currentContext()?.span;
  if (span?.spanData?.type !== 'function' || api.isPatched(span, 'setError')) return;
  const isPatched = api.patch(span, 'setError', (scope, proceed, [error]: [{ message: string }]) => {
    // A sub-agent that makes no spans marks its own failures on this one.
    if (scope.call === progress.call || scope.call === outer.call) progress.spanError = error.message;
    return proceed();
  });
  if (isPatched) progress.spanError = null;
}

function reportUnknownOutcome(scope: AdapterScope, name: string, { call }: Progress): void {
  const remedy = call
    ? "Leave the runner's tracingDisabled unset under test, where tracing is off anyway."
    : 'Let a runner call it, or call the function behind it through `traceTools`.';
  scope.gap('calls', `the OpenAI Agents SDK did not show whether ${name} failed. ${remedy}`);
}

function routeCall(
  call: ToolCallHandle,
  progress: Progress,
  target: FunctionTool,
  params: InvokeParams,
): Promise<unknown> {
  const [context, input, details] = params;
  // The SDK blanks arguments that failed its validation, and no stub may answer those.
  const isInvalid = input !== '' && details?.toolCall?.arguments === '';
  return invokeTool(call.scope, target, params, progress, (runBody) => {
    if (isInvalid) return runBody();
    let output: unknown;
    const run = async (): Promise<unknown> => (output = await runBody());
    // An agent that is used as a tool returns nothing while one of its own calls waits for approval.
    const isPaused = (): boolean => output === '' && call.scope.openToolCalls().some(({ executed }) => !executed);
    return call.route({ params: [call.args, context, details], body: target.invoke, run, isPaused });
  });
}

const isDenial = (error: unknown): error is Error => isRecord(error) && error.name === 'DeniedError';

/** The caller gets the SDK's own output. The trace gets the body's error, where that output stands for one. */
async function invokeTool(
  scope: AdapterScope,
  target: FunctionTool,
  params: InvokeParams,
  progress: Progress,
  throughDoubles: (runBody: () => Promise<unknown>) => unknown,
): Promise<unknown> {
  let failure: { error: unknown; output: Promise<unknown> } | undefined;
  async function runBody(): Promise<unknown> {
    progress.isInBody = true;
    const real = invokeReal(target, params);
    await Promise.allSettled([real.output]);
    progress.isInBody = false;
    try {
      await real.outcome;
      const output = await real.output;
      if (real.outcome) return output;
      if (progress.spanError) throw new Error(progress.spanError);
      // What the SDK gives for an error is text, unless the tool has a schema for its output.
      const mayBeError = real.reachedBody ?? (typeof output === 'string' || target.tool.outputSchema !== undefined);
      if (progress.spanError === undefined && mayBeError) reportUnknownOutcome(scope, target.tool.name, progress);
      return output;
    } catch (error) {
      failure = { error, output: real.output };
      if (real.reachedBody === false && isFromSdk(target)) progress.call?.invalid({ error });
      throw error;
    }
  }
  try {
    return await throughDoubles(runBody);
  } catch (error) {
    // The SDK's default text for an error gives no reason. A denial is answered as its own guardrails answer.
    if (progress.call && isDenial(error) && target.tool.outputSchema === undefined) return error.message;
    return failure && failure.error === error ? failure.output : invokeFailing(target, params, error);
  }
}

/** The SDK drops the `isError` of an MCP result, which its servers still have. */
export function hookMcpServer(api: AdapterApi, server: object): void {
  for (const method of ['callTool', 'callToolResult']) {
    api.patch(server, method, (scope, proceed) => {
      const { call } = scope;
      if (!call || !scope.state(callsUnderWay).get(call)?.isInBody) return proceed();
      return Promise.resolve(proceed()).then((result) => {
        if ((result as { isError?: unknown } | undefined)?.isError === true) {
          call.end({ status: 'error', result: isRecord(result) ? result : { content: result } });
        }
        return result;
      });
    });
  }
}
