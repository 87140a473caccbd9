import { type Entry, resultEvent } from '../formats/index.ts';
import type { Scope } from '../runtime/scope.ts';
import type { RequestedCall } from '../trace/events.ts';
import { canonical } from '../util/values.ts';

/** A reply that had text and no calls. */
export interface TextReply {
  text: string;
  step: number;
  /** The latest calls in the history that it answered. */
  older: ReadonlySet<unknown>;
}

export function textReply(text: string, step: number, history: readonly Entry[]): TextReply {
  const said = history.findLast((entry) => entry.role === 'assistant');
  return { text, step, older: new Set(said?.toolCalls.map(keyOf)) };
}

const keyOf = ({ id, name, args }: RequestedCall): string => canonical([id, name, args]);

/**
 * Reports the calls that the agent parsed out of a reply's text. The next request shows them, as the latest calls of
 * its history, with their results.
 */
export function reportParsedCalls(
  conversation: readonly Entry[],
  { text, step, older }: TextReply,
  scope: Scope,
): void {
  const { run } = scope;
  const at = conversation.findLastIndex(({ role }) => role === 'assistant');
  const said = conversation[at];
  if (said?.role !== 'assistant') return;
  const results = conversation.slice(at + 1).filter((entry) => entry.role === 'tool');
  // A wrapper or a framework may have seen them run.
  const seen = run.collector.calls.filter((call) => call.step !== null && call.step >= step).map(({ name }) => name);
  for (const call of said.toolCalls) {
    const result = results.find(({ id, name }) => (call.id ? id === call.id : name === call.name));
    if (!result || !text.includes(call.name) || older.has(keyOf(call))) continue;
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
