import type { ToolCall } from '../../trace/trace.ts';
import { findUnknown, kindOf } from '../../util/values.ts';
import { lacking } from '../pattern.ts';
import { assertNoGap } from '../verdict.ts';
import { type KeyReader, previewKey } from './keys.ts';
import { SeenTexts } from './seen-texts.ts';
import type { Judge, Subject } from './subject.ts';

function leavesOf(value: unknown, withKeys: boolean, leaves: string[] = []): string[] {
  if (typeof value !== 'object') leaves.push(`${value as string | undefined}`);
  else if (value === null || ArrayBuffer.isView(value)) return leaves;
  else if (kindOf(value) === 'Date') leaves.push((value as Date).toJSON());
  else if (Symbol.iterator in value) for (const item of value as Iterable<unknown>) leavesOf(item, withKeys, leaves);
  else leavesOf(withKeys ? Object.entries(value) : Object.values(value), withKeys, leaves);
  return leaves;
}

/** Judges `groundedIn`. A failed call's result does not count, since errors echo what was asked. */
export function groundingJudge(argument: KeyReader, subject: Subject): Judge {
  const { trace } = subject;
  const seen = new SeenTexts();
  for (const { role, text, tick } of trace.messages) if (role === 'user') seen.add(text, tick);
  for (const leaf of trace.input == null ? [] : inputTexts(trace.input)) seen.add(leaf, 0);
  const results = trace.toolCalls.filter((call) => call.status === 'ok' && call.result !== undefined);
  for (const call of results) for (const leaf of leavesOf(call.result, true)) seen.add(leaf, call.finishedTick!);

  let firstUnheld: ToolCall | null | undefined;
  return (call) => {
    const value = argument.read(call);
    if (value === undefined) return subject.missingKey(argument, call);
    const unheld = findUnknown(value);
    if (unheld) throw lacking(call, unheld);
    const invented = leavesOf(value, false).find((leaf) => !seen.hadAppeared(leaf, call.requestedTick));
    if (invented === undefined) return undefined;

    assertNoGap(trace, 'content');
    if (firstUnheld === undefined) {
      const unheldResults = results.filter(({ result }) => findUnknown(result));
      firstUnheld = unheldResults.sort((a, b) => a.finishedTick! - b.finishedTick!)[0] ?? null;
    }
    if (firstUnheld && firstUnheld.finishedTick! < call.requestedTick) {
      throw lacking(firstUnheld, findUnknown(firstUnheld.result)!);
    }
    const shown = previewKey(argument, typeof value === 'object' ? invented : value);
    return `${argument.label} ${shown} is in no user message and no earlier result`;
  };

  /** An input that is not text, such as `{ orderId }`, is still what the user said. A list may hold later turns. */
  function inputTexts(input: unknown): string[] {
    const hasUserText = trace.messages.some(({ role }) => role === 'user');
    return hasUserText || Array.isArray(input) ? [] : leavesOf(input, false);
  }
}
