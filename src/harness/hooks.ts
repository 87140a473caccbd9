import type { RunHook } from '../runtime/run.ts';
import type { Trace } from '../trace/trace.ts';
import { shared } from '../util/shared.ts';

/** Hooks for every run of every harness. The reporters' set-up adds one. */
export const everyRun = (): Set<RunHook> => shared('hooks', () => new Set<RunHook>());

/** The same for runs beside the agent's: a simulated user's, or a judge's. */
export const everySideRun = (): Set<RunHook> => shared('side-hooks', () => new Set<RunHook>());

/** Learns what is decided about runs after they have ended. */
export interface Observer {
  onVerdict(trace: Trace, passed: boolean): void;
  /** A search applies its rules only once an attempt has ended. */
  onSearched(rules: readonly { rule: string; triggered: number }[]): void;
}

export const observers = (): Set<Observer> => shared('observers', () => new Set<Observer>());

/** Tells the reporters how a trial fared. */
export function noteVerdict(trace: Trace, passed: boolean): void {
  for (const observer of observers()) observer.onVerdict(trace, passed);
}
