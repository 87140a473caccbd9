// The approvals of the AI SDK 6 and 7. Those of a provider's own tools are read from the model's traffic.
import type { AdapterScope } from '../api/index.ts';
import { type Part, partsOf, type PromptMessage } from './protocol.ts';

/** Marks the calls for which a step asks a person. A policy that decides by itself is no approval. */
export function reportRequests(scope: AdapterScope, content: readonly Part[] = []): void {
  for (const { type, toolCall, isAutomatic } of content) {
    if (type !== 'tool-approval-request' || !toolCall || isAutomatic || toolCall.providerExecuted) continue;
    const { toolCallId: id, toolName: name, input: args } = toolCall;
    scope.reportApproval({ id, name, args }, 'pending', { args });
  }
}

/** Reads the answers that the SDK is about to act on: those in the last message, for calls that have no result yet. */
export function reportAnswers(scope: AdapterScope, messages: readonly PromptMessage[]): void {
  const last = messages.at(-1);
  const answers = last?.role === 'tool' ? partsOf([last]) : [];
  if (!answers.some(({ type }) => type === 'tool-approval-response')) return;
  const history = partsOf(messages);
  for (const { type, approvalId, approved, reason } of answers) {
    if (type !== 'tool-approval-response') continue;
    const request = history.findLast((it) => it.type === 'tool-approval-request' && it.approvalId === approvalId);
    const call = history.findLast((it) => it.type === 'tool-call' && it.toolCallId === request?.toolCallId);
    if (!call || call.providerExecuted || request?.isAutomatic) continue;
    const { toolCallId: id, toolName: name, input: args } = call;
    if (answers.some((it) => it.type === 'tool-result' && it.toolCallId === id)) continue;
    if (approved) scope.reportApproval({ id, name, args }, 'approved', { args });
    else scope.reportApproval({ id, name, args }, 'rejected', { result: reason });
  }
}
