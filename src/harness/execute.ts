// The life of a run, whoever holds it: a harness, a judge, a simulated user or `instrument`.
import { useAdapters } from '../adapters/api/define.ts';
import { TEST_ADAPTERS } from '../adapters/index.ts';
import { inheritModel } from '../doubles/inherit.ts';
import { toTraceError } from '../errors/errors.ts';
import { inScope, type Run } from '../runtime/run.ts';
import { finishOutput } from '../runtime/streams/output.ts';
import { tapHttp } from '../transport/tap.ts';
import { isRecord } from '../util/values.ts';

/** How an agent ended. Told apart by key, since `undefined` can be thrown. */
export type Ending = { output: unknown } | { error: unknown };

/** A live agent's caller may also walk away from its stream. */
export type LiveEnding = Ending | { status: 'aborted' };

export function begin(run: Run, input: unknown): void {
  run.emit({ type: 'run-start', input });
  if (typeof input === 'string') run.emit({ type: 'message', role: 'user', text: input });
}

/** Runs `work` as the run's agent, with capture in place. */
export function enter<Result>(run: Run, work: () => Result): Result {
  tapHttp();
  inheritModel(run);
  useAdapters(run, TEST_ADAPTERS);
  return inScope(run.scope, work);
}

/** Runs an agent until it is done, a stream that it returns included, or until the run is stopped. Never rejects. */
export async function execute(run: Run, agent: () => unknown): Promise<Ending> {
  const ending = await new Promise<Ending>((resolve) => {
    if (run.stopped) return resolve({ error: run.stopped.error });
    run.onStop = resolve;
    void enter(run, async () => {
      try {
        const output = await agent();
        resolve({ output: isRecord(output) ? await finishOutput(output, run) : output });
      } catch (error) {
        resolve({ error });
      }
    });
  });
  if (run.beforeClose.length > 0) await settle(run, 'error' in ending);
  return ending;
}

/** Lets capture hand in what it still holds. */
export async function settle(run: Run, agentFailed = false): Promise<void> {
  for (const step of run.beforeClose) {
    try {
      const pending = step(agentFailed);
      if (pending) await pending;
    } catch (error) {
      run.stop(error as Error);
    }
  }
}

/** Writes the end of a settled run. Gives its error if it failed, which it has if it was stopped. */
export function close(run: Run, ending: LiveEnding, onLate?: Run['onLate']): { error: unknown } | undefined {
  const { stopped } = run;
  const failure = stopped ?? ('error' in ending ? ending : undefined);
  const error = failure && toTraceError(failure.error);
  run.builder.add({
    type: 'run-end',
    output: 'output' in ending ? ending.output : undefined,
    // A script or recording that gives out says nothing of the agent, and trials must be able to see that.
    error: stopped && error?.name === 'Error' ? { ...error, name: 'StoppedError' } : error,
    status: stopped?.status ?? ('status' in ending ? ending.status : undefined),
  });
  run.closed = true;
  if (!failure && 'output' in ending) run.onLate = onLate;
  return failure;
}
