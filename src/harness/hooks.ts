import type { RunPlugin } from '../runtime/run.ts';
import type { Trace } from '../trace/trace.ts';
import { shared } from '../util/shared.ts';

/** Learns what is decided about runs after they have ended. */
export interface Observer {
  onVerdict(trace: Trace, passed: boolean): void;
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
