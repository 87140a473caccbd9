import { isRecord } from '../../util/values.ts';
import type { AdapterApi, AdapterScope, ToolCallHandle } from '../api/index.ts';
import { argumentsFrom } from '../helpers.ts';
import { type AgentTool, attempt, type Attempt, isPlain, type Params } from './invoke.ts';
import { currentSpan } from './model.ts';

export interface CallItem {
  callId: string;
  name?: string;
  arguments?: string;
  action?: unknown;
  operation?: unknown;
}

interface Call {
  handle: ToolCallHandle;
  isRunning?: boolean;
  /** The error on the call's span: `null` while there is none, and `undefined` where there is no span. */
  flagged?: string | null;
}

/** A run's calls under way. */
const underWay = (): Map<ToolCallHandle, Call> => new Map();

/** The SDK calls `invoke` straight after this event, unless a guardrail has turned the call down. */
export function toolStarted(api: AdapterApi, scope: AdapterScope, tool: AgentTool, item: CallItem): void {
  const { callId: id } = item;
  const given = item.arguments ? argumentsFrom(item.arguments) : { args: item.action ?? item.operation };
  const call: Call = { handle: scope.startToolCall({ id, name: item.name ?? tool.name, ...given }) };
  scope.state(underWay).set(call.handle, call);
  watchSpan(api, scope, call);

  // The SDK knows a tool by its `invoke`, so the stand-in is there for this one call only.
  const { invoke } = tool;
  const restore = (): boolean => tool.invoke === standIn && Reflect.set(tool, 'invoke', invoke);
  function standIn(...params: Params): Promise<unknown> {
    restore();
    const isThisCall = params[2]?.toolCall?.callId === id;
    return isThisCall ? invokeTool(call, tool, params) : tool.invoke(...params);
  }
  if (tool.type === 'function' && Reflect.set(tool, 'invoke', standIn)) return void Promise.resolve().then(restore);
  call.handle.allowBody();
  if (call.flagged === undefined) reportBlindness(call);
}

/** Ends a call whose body was not routed, or that the SDK gave up waiting for. */
export function toolEnded(scope: AdapterScope, output: unknown, { callId }: CallItem): void {
  const handle = scope.findToolCall(callId);
  const call = handle && scope.state(underWay).get(handle);
  if (!call) return;
  scope.state(underWay).delete(handle);
  if (handle.state !== 'started') return;
  if (!handle.executed) handle.deny({ result: output });
  else if (call.isRunning) handle.end({ error: output });
  else handle.end({ result: output, error: call.flagged });
}

/** The SDK marks a failure on the call's span, without the details. */
function watchSpan(api: AdapterApi, outer: AdapterScope, call: Call): void {
  const span = currentSpan();
  if (span?.spanData?.type !== 'function' || api.isPatched(span, 'setError')) return;
  const isPatched = api.patch(span, 'setError', (scope, proceed, [error]: [{ message: string }]) => {
    // A sub-agent that makes no spans marks its own failures on this one.
    if (scope.call === call.handle || scope.call === outer.call) call.flagged = error.message;
    return proceed();
  });
  if (isPatched) call.flagged = null;
}

function reportBlindness({ handle: { scope, name } }: Call): void {
  const reason = `the OpenAI Agents SDK did not show whether ${name} failed. Leave the runner's tracingDisabled unset under test, where tracing is off anyway.`;
  scope.gap('calls', reason);
}

/** The agent gets the SDK's own output. The trace gets the body's error, where that output stands for one. */
async function invokeTool(call: Call, tool: AgentTool, params: Params): Promise<unknown> {
  const { handle } = call;
  const [context, input, details] = params;
  let failed: { error: unknown; real: Attempt } | undefined;
  let output: unknown;
  const body = async (): Promise<unknown> => {
    call.isRunning = true;
    const real = attempt(tool, params);
    await real.output.catch(() => {});
    call.isRunning = false;
    try {
      await real.outcome;
      output = await real.output;
      if (!real.outcome && call.flagged) throw new Error(call.flagged);
    } catch (error) {
      failed = { error, real };
      if (real.reachedBody === false && (real.outcome || isPlain(tool))) handle.invalid({ error });
      throw error;
    }
    if (!real.outcome && call.flagged === undefined && real.reachedBody !== false) reportBlindness(call);
    return output;
  };
  // An agent that is used as a tool returns nothing while one of its own calls waits for approval.
  const isPaused = (): boolean => output === '' && handle.scope.openToolCalls().some(({ executed }) => !executed);

  // The SDK blanks arguments that failed its validation, and no stub may answer those.
  const isInvalid = input !== '' && details.toolCall?.arguments === '';
  try {
    return await (isInvalid ? body() : handle.route({ params: [handle.args, context, details], run: body, isPaused }));
  } catch (error) {
    // An injected error takes the path of a real one, through the tool's `errorFunction`.
    return (failed && failed.error === error ? failed.real : attempt(tool, params, { error })).output;
  }
}

/** The SDK drops the `isError` of an MCP result, which its servers still have. */
export function hookMcpServer(api: AdapterApi, server: object): void {
  for (const method of ['callTool', 'callToolResult']) {
    api.patch(server, method, (scope, proceed) => {
      const { call } = scope;
      if (!call || !scope.state(underWay).get(call)?.isRunning) return proceed();
      return Promise.resolve(proceed()).then((result) => {
        if ((result as { isError?: unknown } | undefined)?.isError === true) {
          call.end({ status: 'error', result: isRecord(result) ? result : { content: result } });
        }
        return result;
      });
    });
  }
}
