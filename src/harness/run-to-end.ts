import { failOnLateCall } from '../runtime/late-calls.ts';
import type { Run } from '../runtime/run.ts';
import { finishOutput } from '../runtime/streams/output.ts';
import { type Outcome, type RunOptions, withRun } from '../runtime/with-run.ts';
import { isRecord } from '../util/values.ts';
import { testHooks } from './hooks.ts';

/** A test's run: it lasts until the agent is done, a stream that it returns included, or until it is stopped. */
export function runToEnd(options: RunOptions, agent: (run: Run) => unknown): Promise<Outcome> {
  const plugins = [...options.plugins, ...testHooks().plugins, failOnLateCall];
  return withRun({ ...options, plugins }, ({ run, end, outcome }) => {
    const work = async (): Promise<unknown> => {
      const output = await agent(run);
      return isRecord(output) ? finishOutput(output, run) : output;
    };
    if (!run.stopped) {
      work().then(
        (output) => end({ output }),
        (error: unknown) => end({ error }),
      );
    }
    return outcome;
  });
}
