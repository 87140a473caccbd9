import { CannotTellError } from '../errors/errors.ts';
import type { Gap, Trace } from '../trace/trace.ts';
import { whole } from '../util/format.ts';

/** What a check found. A check that cannot tell throws `CannotTellError` instead. */
export interface Verdict {
  pass: boolean;
  /** Why it failed or, for a negated assertion, why it passed. Built only when it is shown. */
  explain(): Explanation;
  /** Called only if the assertion is about to pass, plain or negated. It throws if that pass would mean nothing. */
  beforePassing?(): void;
}

/** The parts of a failure's message. */
export interface Explanation {
  /** What was expected and what was found, in one sentence. */
  summary: string;
  /** One line each. */
  details?: string[];
  views?: View[];
}

/** A run's timeline, with the places that matter marked. */
export interface View {
  trace: Trace;
  label?: string;
  marks?: Mark[];
  /** Times differ from run to run, so they are shown only where they are the point. */
  showTime?: boolean;
}

/** A note on a tool call, by its place in `toolCalls`, or on a model call, by its step. */
export type Mark = { call: number; note: string } | { step: number; note: string };

/** Throws "cannot tell" if the trace lacks this. Call it before any verdict that the missing part could overturn. */
export function assertNoGap(trace: Trace, missing: Gap['missing']): void {
  const reason = findGap(trace, missing);
  if (reason !== undefined) throw new CannotTellError(reason);
}

/** Why the trace lacks this, if it does. */
export function findGap(trace: Trace, missing: Gap['missing']): string | undefined {
  return trace.gaps.find((gap) => gap.missing === missing)?.reason;
}

/** The first few lines, and a count of the rest. */
export function firstFew<Item>(items: readonly Item[], line: (item: Item) => string, most = 5): string[] {
  const lines = items.slice(0, most).map((item) => line(item));
  return items.length > most ? [...lines, `… and ${whole(items.length - most)} more`] : lines;
}
