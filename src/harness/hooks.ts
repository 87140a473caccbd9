import type { RunPlugin } from '../runtime/run.ts';
import type { Trace } from '../trace/trace.ts';
import { shared } from '../util/shared.ts';

/** What a run of an evaluation was of, and how it scored. */
export interface CaseNote {
  readonly id: string;
  readonly variant: string;
  /** `null` for a score that is unknown. */
  readonly scores: Readonly<Record<string, number | null>>;
  /** One line on why it failed, or could not be decided. */
  readonly reason?: string;
  /** Set where a scorer asked a live model, so that its score may differ next time. */
  readonly hasLiveJudge?: true;
  /** Set where a sequential test drew the case, and may have left others out. */
  readonly isDrawn?: true;
}

/** Learns what is decided about runs after they have ended. */
export interface Observer {
  onVerdict(trace: Trace, passed: boolean): void;
  /** An evaluation of these variants starts. Gives the function to call for each of its runs. */
  onEvaluation(variants: readonly string[]): (trace: Trace, note: CaseNote) => void;
  /** A search applies its rules only once an attempt has ended. */
  onSearched(rules: readonly { rule: string; triggered: number }[]): void;
}

/** What a reporter's set-up adds to every run of a test file. */
export interface TestHooks {
  plugins: readonly RunPlugin[];
  observer?: Observer;
}

export const testHooks = (): TestHooks => shared('test-hooks', () => ({ plugins: [] }));

/** Tells the reporter how a trial fared. */
export function noteVerdict(trace: Trace, passed: boolean): void {
  testHooks().observer?.onVerdict(trace, passed);
}
