import { type Entry, resultEvent } from '../formats/index.ts';
import type { Scope } from '../runtime/scope.ts';

/** A reply that had text and no calls. */
export interface TextReply {
  text: string;
  step: number;
}

/**
 * Reports the calls that the agent parsed out of a reply's text. The next request shows them, as the latest calls of
 * its history, with their results.
 */
export function reportParsedCalls(conversation: readonly Entry[], { text, step }: TextReply, scope: Scope): void {
  const { run } = scope;
  const at = conversation.findLastIndex(({ role }) => role === 'assistant');
  const said = conversation[at];
  if (said?.role !== 'assistant') return;
  const results = conversation.slice(at + 1).filter((entry) => entry.role === 'tool');
  // A wrapper or a framework may have seen them run.
  const seen = run.collector.calls.filter((call) => call.step !== null && call.step >= step).map(({ name }) => name);
  for (const call of said.toolCalls) {
    const result = results.find(({ id, name }) => (call.id ? id === call.id : name === call.name));
    // An older call of the history has ended already.
    const old = call.id ? run.collector.findCall(call.id) : undefined;
    if (!result || !text.includes(call.name) || (old?.wasRequested && old.name === call.name)) continue;
    results.splice(results.indexOf(result), 1);
    if (seen.includes(call.name)) {
      seen.splice(seen.indexOf(call.name), 1);
      continue;
    }
    const id = call.id ?? `parsed_${run.collector.calls.length + 1}`;
    run.emit({ ...call, id, type: 'tool-start', witness: 'wire' }, scope);
    run.emit(resultEvent({ ...result, id }), scope);
  }
}
