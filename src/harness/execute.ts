import { withFrameworks } from '../capture/frameworks/index.ts';
import { tapHttp } from '../capture/http/tap.ts';
import { inScope, type Run } from '../capture/run.ts';
import { finishOutput } from './output.ts';

/** How an agent ended. Told apart by key, since `undefined` can be thrown. */
export type Ending = { output: unknown } | { error: unknown };

/** Runs `work` as the run's agent, with capture in place. */
export function enter<Result>(run: Run, work: () => Result): Result {
  tapHttp();
  return inScope(run.scope, () => withFrameworks(run, work));
}

/** Runs an agent until it is done, a stream that it returns included, or until the run is stopped. Never rejects. */
export async function execute(run: Run, agent: () => unknown): Promise<Ending> {
  const ending = await new Promise<Ending>((resolve) => {
    if (run.stopped) return resolve({ error: run.stopped.error });
    run.onStop = resolve;
    const work = async (): Promise<unknown> => finishOutput(await agent(), () => run.signal);
    enter(run, work).then(
      (output) => resolve({ output }),
      (error: unknown) => resolve({ error }),
    );
  });
  await settle(run, 'error' in ending);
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
