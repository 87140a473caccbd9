// A stray call is one that belongs to no test's run while such a run is open. It may well be that run's own work.
import { CALLS_AND_USAGE } from '../trace/trace.ts';
import { shared } from '../util/shared.ts';
import { waitAtMost } from '../util/timers.ts';
import { currentTest, isRunning } from './host.ts';
import type { Run } from './run.ts';
import type { TestTry } from './runners/current-test.ts';

/** How long a run that a stray call has stopped stays open, so that the rest of that work is refused too. */
const STRAY_WORK_WAIT_MS = 500;

interface OpenRuns {
  runs: Map<Run, { test: TestTry | undefined; hasStray: boolean }>;
  /** Where stray work is followed. It is made anew whenever a run opens or ends. */
  strayRun?: Run | undefined;
}

let known: OpenRuns | undefined;
export const openRuns = (): OpenRuns => (known ??= shared('open-runs', () => ({ runs: new Map() })));

/** Makes a harness's run hear of stray calls until it ends. `work` is its agent's. */
export function watchForStrays(run: Run, work: () => Promise<unknown> | undefined): void {
  const open = openRuns();
  const entry = { test: currentTest().test, hasStray: false };
  open.runs.set(run, entry);
  open.strayRun = undefined;
  run.on('settle', () => (entry.hasStray ? waitAtMost(Promise.resolve(work()), STRAY_WORK_WAIT_MS) : undefined));
  run.on('settled', () => {
    open.runs.delete(run);
    open.strayRun = undefined;
  });
}

/** The open runs for which the current code may be working. Code that a test under way has started works for that test. */
export function possibleOwners(): Run[] {
  const { runs } = openRuns();
  if (runs.size === 0) return [];
  const { test } = currentTest();
  const task = test && isRunning(test) ? test.task : undefined;
  return [...runs].filter(([, entry]) => !task || !entry.test || entry.test.task === task).map(([run]) => run);
}

/**
 * Tells the open runs of a stray call. It leaves a gap in each, and fails those with a double that the call would get
 * past. Gives the error with which the call must be refused, if it must. `tool` is absent for a model call.
 */
export function reportStray(tool: string | undefined): Error | undefined {
  const what = tool === undefined ? 'a model call' : `a call of ${tool}`;
  let refusal: Error | undefined;
  for (const run of possibleOwners()) {
    const reason = `${what} came from outside the run while it was open. ${REMEDY}`;
    for (const missing of tool === undefined ? CALLS_AND_USAGE : (['calls'] as const)) {
      run.emit({ type: 'gap', missing, reason });
    }
    const isDoubled = run.modelDouble !== undefined || (tool !== undefined && run.gate.hasDoubles);
    if (isDoubled || run.role === 'search' || run.stopped) {
      refusal = new Error(
        `Stopped because ${what} came from outside the run, where no double can answer it. ${REMEDY}`,
      );
      openRuns().runs.get(run)!.hasStray = true;
      run.stop(refusal);
    }
  }
  return refusal;
}

const REMEDY =
  'A queue, timer or emitter that is older than the run does not pass the run on: wrap the job in `bind`, as in ' +
  "`enqueue(bind(job))`. If the call is not the agent's, make it before or after the run.";
