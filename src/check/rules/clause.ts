// A rule as data.
import type { ToolCall, Trace } from '../../trace/trace.ts';
import type { Pattern } from '../pattern.ts';
import type { KeyReader, Same } from './keys.ts';

export interface PairClause {
  kind: 'after' | 'followedBy' | 'notAfter';
  other: Pattern;
  /** As the user gave it. */
  same: Same | undefined;
  ownKey: KeyReader;
  otherKey: KeyReader;
  where?: ((call: ToolCall, other: ToolCall) => unknown) | undefined;
  once?: boolean | undefined;
  voidedBy?: Pattern | undefined;
}

/** What a rule demands of each call that triggers it. */
export type Clause =
  | { kind: 'never' }
  | PairClause
  | { kind: 'atMost'; limit: number; per: KeyReader }
  | { kind: 'sumAtMost'; amount: KeyReader; limit: number; per: KeyReader }
  | { kind: 'afterUserSaid'; said: RegExp | ((text: string) => boolean | void) }
  | { kind: 'approved' }
  | { kind: 'groundedIn'; argument: KeyReader; from?: { user: boolean; calls: readonly Pattern[] } | undefined }
  | { kind: 'takesNothingFrom'; sources: readonly Pattern[]; argument: KeyReader | undefined }
  | { kind: 'satisfies'; predicate: (call: ToolCall, trace: Trace) => unknown };

export type ClauseOf<Kind> = Extract<Clause, { kind: Kind }>;

export interface RuleData {
  readonly trigger: Pattern;
  readonly clause: Clause;
  readonly isReportOnly?: boolean;
  /** An enforced rule is about the calls that run, so one that was refused in any way does not trigger it. */
  readonly isEnforced?: boolean;
}

/** The calls that a clause asks for. */
export function wantedBy(clause: Clause): readonly Pattern[] {
  if (clause.kind === 'groundedIn') return clause.from?.calls ?? [];
  return clause.kind === 'after' || clause.kind === 'followedBy' ? [clause.other] : [];
}

/** The calls that can make a clause fail. A mistake in one of these patterns would make it hold. */
export function opposedBy(clause: Clause): readonly Pattern[] {
  if (clause.kind === 'takesNothingFrom') return clause.sources;
  if (clause.kind === 'notAfter') return [clause.other];
  return clause.kind === 'after' && clause.voidedBy !== undefined ? [clause.voidedBy] : [];
}
