// The AI SDK 6 reads the same list of integrations as 7, but only tells them of events, and gives an operation no id.
import type { AdapterApi, AdapterScope, FrameworkReply, ModelCallHandle } from '../api/index.ts';
import { bodyOf, expectCall, isWrapped } from '../execute-tools.ts';
import { reportRequests } from './approvals.ts';
import {
  deliverResults,
  type Part,
  type PromptMessage,
  replyOf,
  reportInvalid,
  usageOf,
  usesTools,
} from './protocol.ts';
import { enterBody, type Tools } from './tools.ts';

interface Event {
  /** Only the AI SDK 7 sets it. */
  callId?: string;
  functionId?: string;
  stepNumber?: number;
  model?: { provider: string; modelId: string };
}

interface StepResult extends Event {
  content: Part[];
  finishReason: string;
  usage: unknown;
}

interface Step {
  key: string;
  place: AdapterScope['call'];
  call: ModelCallHandle;
  request: Pick<FrameworkReply, 'usesTools'>;
}

interface State {
  /** The tools that operations have been given, by agent and name. */
  tools: Map<string, Tools[string]>;
  /** The steps under way, oldest first. */
  steps: Step[];
}

function stateOfRun(top: AdapterScope): State {
  const steps: Step[] = [];
  // No hook is told of a failed request.
  top.onRunEnd(() => {
    for (const { call } of steps) call.fail('the AI SDK got no reply from the model');
  });
  return { tools: new Map(), steps };
}

const keyOf = (...parts: unknown[]): string => JSON.stringify(parts);
const stepKeyOf = ({ functionId, stepNumber, model }: Event): string => keyOf(functionId, stepNumber, model);

export function noteTools(scope: AdapterScope, tools: Tools): void {
  for (const [name, tool] of Object.entries(tools)) scope.state(stateOfRun).tools.set(keyOf(scope.agent, name), tool);
}

/** The hooks that only this version needs. */
export function version6Hooks(api: AdapterApi): object {
  function on<Fields extends Event>(handle: (scope: AdapterScope, event: Fields, outer: AdapterScope) => void) {
    return (event: Fields): void => {
      const outer = event.callId === undefined ? api.current() : undefined;
      outer?.guard(() => handle(event.functionId ? outer.withAgent(event.functionId) : outer, event, outer));
    };
  }
  return {
    onStepStart: on(onStepStart),
    onStepFinish: on(onStepFinish),
    onToolCallStart: on(onToolCallStart),
    onToolCallFinish: on<Event & { toolCall: Part; success: boolean; output?: unknown; error?: unknown }>(
      (scope, { toolCall, success, output, error }) =>
        scope.findToolCall(toolCall.toolCallId)?.end(success ? { result: output } : { error, threw: true }),
    ),
  };
}

function onStepStart(
  scope: AdapterScope,
  event: Event & { messages: PromptMessage[]; tools?: Tools },
  outer: AdapterScope,
): void {
  deliverResults(scope, event.messages);
  // The request is sent at the outer place, whatever the agent's name.
  const call = outer.startModelCall({ agent: scope.agent });
  const request = { usesTools: usesTools(Object.keys(event.tools ?? {}), event.messages) };
  scope.state(stateOfRun).steps.push({ key: stepKeyOf(event), place: scope.call, call, request });
}

/** Comes after the step's tools have run. */
function onStepFinish(scope: AdapterScope, event: StepResult): void {
  const { steps } = scope.state(stateOfRun);
  const { content, finishReason, model } = event;
  const index = steps.findIndex(({ key, place }) => key === stepKeyOf(event) && place === scope.call);
  const [step] = index < 0 ? [] : steps.splice(index, 1);
  const said = content.filter((part) => part.providerExecuted || part.type === 'text' || part.type === 'tool-call');
  step?.call.finish(() => ({
    ...replyOf(said),
    ...step.request,
    provider: model?.provider,
    model: model?.modelId,
    finishReason,
    usage: usageOf(event.usage),
  }));
  reportInvalid(scope, content);
  reportRequests(scope, content);
}

function onToolCallStart(scope: AdapterScope, { toolCall }: Event & { toolCall: Part }, outer: AdapterScope): void {
  const { toolCallId: id, toolName: name, input: args } = toolCall;
  const call = scope.startToolCall({ id, name, args });
  const tool = scope.state(stateOfRun).tools.get(keyOf(scope.agent, name)) ?? {};
  if (isWrapped(tool)) expectCall(outer, id, (proceed, params, body) => enterBody(call, proceed, params, body));
  else call.allowBody(bodyOf(tool));
}
