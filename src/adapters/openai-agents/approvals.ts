// The SDK sends no event for an approval. Its runner asks the run's context for a decision, and then the tool's policy.
import type { AdapterApi, AdapterScope } from '../api/index.ts';
import { argumentsFrom, firstOwnerOf } from '../helpers.ts';
import type { CallItem } from './calls.ts';

export interface RunContext {
  isToolApproved(call: { toolName: string; callId: string }): boolean | undefined;
}

interface Owner {
  tools?: object[];
}

interface Approvals {
  /** The call that has no decision, and whose policy the runner reads next. */
  undecided?: string | undefined;
  /** The calls of a resumed run, which an earlier run may have seen alone. */
  resumed: Map<string, CallItem>;
  approved: Set<string>;
}

const approvals = (): Approvals => ({ resumed: new Map(), approved: new Set() });

export function hookApprovals(api: AdapterApi, context: RunContext): void {
  const target = firstOwnerOf(context, 'isToolApproved');
  api.patch(target, 'isToolApproved', (scope, proceed, [{ callId, agent }]: [{ callId: string; agent?: Owner }]) => {
    const decision = proceed();
    // Only the runner names the agent.
    if (agent) scope.guard(() => onDecision(api, scope, agent, callId, decision));
    return decision;
  });
  api.patch(target, '_resolveToolInvocationApproval', (scope, proceed, [agent, , item]: [Owner, string, CallItem]) => {
    const decision = proceed();
    scope.guard(() => {
      if (item.type === 'function_call') scope.state(approvals).resumed.set(item.callId, item);
      else if (item.type !== 'hosted_tool_call') onDecision(api, scope, agent, item.callId, decision);
    });
    return decision;
  });
}

function onDecision(api: AdapterApi, scope: AdapterScope, agent: Owner, id: string, decision: unknown): void {
  const state = scope.state(approvals);
  if (decision === true) {
    state.approved.add(id);
  } else if (decision === false) {
    if (scope.findToolCall(id)?.state === 'ended') return;
    const item = state.resumed.get(id);
    const call = item?.name && { name: item.name, ...argumentsFrom(item.arguments) };
    if (call || scope.findToolCall(id) || scope.awaitsApproval(id)) scope.reportApproval({ id, ...call }, 'rejected');
  } else {
    for (const tool of agent.tools ?? []) watchPolicy(api, tool);
    state.undecided = id;
    queueMicrotask(() => (state.undecided = undefined));
  }
}

/** The SDK knows a policy by its identity, so only the read that calls it gets a stand-in. */
function watchPolicy(api: AdapterApi, tool: object): void {
  if (typeof Object.getOwnPropertyDescriptor(tool, 'needsApproval')?.value !== 'function') return;
  api.intercept(tool, 'needsApproval', {
    get(policy) {
      const scope = api.current();
      const id = scope?.state(approvals).undecided;
      if (!scope || id === undefined) return policy;
      scope.state(approvals).undecided = undefined;
      return async (...params: unknown[]) => {
        const isNeeded: unknown = await Reflect.apply(policy as () => unknown, tool, params);
        if (isNeeded && scope.findToolCall(id)) scope.reportApproval({ id }, 'pending');
        return isNeeded;
      };
    },
  });
}

/** Whether a call that is starting had been approved. A resumed run may have asked before the adapter saw any context. */
export function wasApproved(scope: AdapterScope, context: RunContext, toolName: string, callId: string): boolean {
  return scope.state(approvals).approved.delete(callId) || context.isToolApproved({ toolName, callId }) === true;
}
