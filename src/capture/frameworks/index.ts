import type { Run } from '../run.ts';

/** Runs the agent with the frameworks' hooks in place. Called inside the run's scope. */
export function withFrameworks<Result>(_run: Run, agent: () => Result): Result {
  return agent();
}
