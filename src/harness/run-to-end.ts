import { failOnLateCall } from '../runtime/late-calls.ts';
import { watchForStrays } from '../runtime/open-runs.ts';
import type { Run } from '../runtime/run.ts';
import { drainResult } from '../runtime/streams/drain.ts';
import { type Outcome, type RunOptions, withRun } from '../runtime/with-run.ts';
import { holdPatches } from '../util/patches.ts';
import { testHooks } from './hooks.ts';

/** A test's run: it lasts until the agent is done, a stream that it returns included, or until it is stopped. */
export function runToEnd(options: RunOptions, agent: (run: Run) => unknown): Promise<Outcome> {
  const plugins = [...options.plugins, ...testHooks().plugins, failOnLateCall];
  return withRun({ ...options, plugins }, ({ run, end, outcome }) => {
    const release = holdPatches();
    run.on('settled', release);
    const isStopped = (): boolean => {
      // Chunks that are ready at once never let the timer of `limits.ms` fire.
      run.emit({ type: 'progress' });
      return run.stopped !== undefined;
    };
    const work = async (): Promise<unknown> =>
      drainResult(await agent(run), { isStopped, gap: (reason) => run.emitUnseen(reason) });
    let working: Promise<void> | undefined;
    if (run.role !== 'side') watchForStrays(run, () => working);
    if (!run.stopped) {
      working = work().then(
        (output) => end({ output }),
        (error: unknown) => end({ error }),
      );
    }
    return outcome;
  });
}
