// What `humanInTheLoopMiddleware` asks a person, and what the person answers.
import { canonical, isList, isRecord } from '../../util/values.ts';
import type { AdapterScope } from '../api/index.ts';
import type { Message } from './messages.ts';

type Call = NonNullable<Message['tool_calls']>[number];

/** The middleware asks about a reply's calls together, or about one at a time. */
interface Question {
  actionRequests?: Call[];
  type?: string;
  tool_call_id?: string;
}

export interface Decision {
  type: 'approve' | 'edit' | 'reject' | 'respond';
}

export const isApprovalNode = (name: string): boolean => name === 'HumanInTheLoopMiddleware.after_model';

/** The calls of the model's latest message in a graph's state. */
export function latestCalls(state: unknown): Call[] {
  const messages = isRecord(state) && isList(state.messages) ? (state.messages as Message[]) : [];
  return messages.findLast((message) => message?.type === 'ai')?.tool_calls ?? [];
}

/** Marks the calls that an interrupt asks about. An interrupt of the user's own may ask about anything. */
export function reportQuestions(scope: AdapterScope, { interrupts }: { interrupts?: { value?: Question }[] }): void {
  const open = scope.openToolCalls().filter(({ state }) => state === 'requested');
  for (const { value } of interrupts ?? []) {
    const asked = isList(value?.actionRequests) ? value.actionRequests.map(signatureOf) : [];
    for (const call of open) {
      const isNamed = value?.type === 'tool_approval' && value.tool_call_id === call.id;
      if (call.id && (isNamed || asked.includes(signatureOf(call)))) scope.reportApproval({ id: call.id }, 'pending');
    }
  }
}

const signatureOf = (call: Pick<Call, 'name' | 'args'>): string => canonical([call?.name, call?.args]);

/** The decisions in the `Command` that resumes a graph, which may hold them under the id of the one interrupt. */
export function decisionsIn(input: unknown): Decision[] | undefined {
  if (!isRecord(input) || input.lg_name !== 'Command' || !isRecord(input.resume)) return undefined;
  const [answer, ...others] = 'decisions' in input.resume ? [input.resume] : Object.values(input.resume);
  return others.length === 0 && isRecord(answer) && isList(answer.decisions)
    ? (answer.decisions as Decision[])
    : undefined;
}

/** The middleware puts the calls that were decided last in the model's message, in the order of the decisions. */
export function reportDecisions(scope: AdapterScope, decisions: Decision[], asked: Call[], messages: Message[]): void {
  for (const [index, { id, args }] of latestCalls({ messages }).slice(-decisions.length).entries()) {
    const original = asked.find((call) => call.id === id);
    if (!id || !original) continue;
    const { type } = decisions[index]!;
    const call = { id, name: original.name, args: original.args };
    const result = messages.find((message) => message.tool_call_id === id)?.content;
    if (type === 'approve') scope.reportApproval(call, 'approved');
    else if (type === 'edit') scope.reportApproval(call, 'edited', { args });
    else scope.reportApproval(call, 'rejected', { result });
  }
}

/** The middleware marks the message that it writes in place of a tool's result. */
export function reportRefusals(scope: AdapterScope, messages: readonly Message[]): void {
  for (const message of messages.slice(messages.findLastIndex((it) => it?.type === 'ai') + 1)) {
    const id = message?.tool_call_id;
    if (id && message.additional_kwargs?.lc_source === 'hitl_interrupt_decision' && scope.awaitsApproval(id)) {
      scope.reportApproval({ id }, 'rejected', { result: message.content });
    }
  }
}

/** Such a call starts only once the graph has been told to go on with it, perhaps with other arguments. */
export function reportResumed(
  scope: AdapterScope,
  { id, args }: { id?: string | undefined; args?: unknown } = {},
): void {
  if (id && scope.awaitsApproval(id)) scope.reportApproval({ id }, 'approved', { args });
}
