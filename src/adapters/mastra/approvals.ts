// Mastra asks for approval before a tool's `execute`, and takes the answer through `resumeGenerate` or `resumeStream`.
import { isRecord } from '../../util/values.ts';
import { partsOf, type PromptMessage, type ToolOutput } from '../ai-sdk/protocol.ts';
import type { AdapterApi, AdapterScope } from '../api/index.ts';

export type BeforeApproval = (input: unknown, context: { toolCallId: string }, ...rest: unknown[]) => unknown;

/** Mastra calls this hook just before it stops for a person. The tool's own hook may turn the call down first. */
export function reportingPending(scope: AdapterScope, own: BeforeApproval = () => {}): BeforeApproval {
  // A proxy keeps the marks that Mastra sets on the function.
  return new Proxy(own, {
    async apply(_own, _self, params: Parameters<BeforeApproval>) {
      const verdict = await own(...params);
      const id = params[1].toolCallId;
      const call = scope.findToolCall(id);
      if (isRecord(verdict) && verdict.proceed === false) call?.deny({ result: verdict.output });
      else if (call) scope.reportApproval({ id }, 'pending');
      return verdict;
    },
  });
}

/** The answers that this run has resumed with, and that Mastra has yet to act on, by the id of their call. */
const answers = (): Map<string, boolean> => new Map();

export function hookResume(api: AdapterApi, target: object): void {
  for (const method of ['resumeGenerate', 'resumeStream']) {
    api.patch(target, method, (scope, proceed, [answer, options]: [unknown, { toolCallId?: string }?]) => {
      if (isRecord(answer) && typeof answer.approved === 'boolean' && options?.toolCallId) {
        scope.state(answers).set(options.toolCallId, answer.approved);
      }
      return proceed();
    });
  }
}

/** Mastra runs a call that it has stopped for only once that is approved. */
export function reportApproved(scope: AdapterScope, id: string | undefined, name: string, args: unknown): void {
  if (id === undefined) return;
  const isApproved = scope.state(answers).get(id) ?? scope.awaitsApproval(id);
  scope.state(answers).delete(id);
  if (isApproved) scope.reportApproval({ id, name, args }, 'approved');
}

/** Mastra tells the model of a declined call in an ordinary result. */
export function reportDeclined(scope: AdapterScope, prompt: readonly PromptMessage[]): void {
  const latest = partsOf(
    prompt.slice(
      Math.max(
        prompt.findLastIndex(({ role }) => role === 'assistant'),
        0,
      ),
    ),
  );
  for (const { type, toolCallId: id, toolName: name, output } of latest) {
    if (type !== 'tool-result' || !(scope.state(answers).get(id) === false || scope.awaitsApproval(id))) continue;
    scope.state(answers).delete(id);
    const args = latest.find((part) => part.type === 'tool-call' && part.toolCallId === id)?.input;
    const { value, reason } = output as ToolOutput;
    scope.reportApproval({ id, name, args }, 'rejected', { result: value ?? reason });
  }
}
