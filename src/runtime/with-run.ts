// The life of a run, whoever holds it: a harness, a judge, a simulated user, a search's check or `instrument`.
import type { CollectorOptions } from '../collector/collector.ts';
import { toTraceError } from '../errors/errors.ts';
import type { EndpointOptions } from '../formats/endpoint-options.ts';
import type { Trace } from '../trace/trace.ts';
import { now } from '../util/clock.ts';
import { nextTurn, waitAtMost } from '../util/timers.ts';
import { type Role, Run, type RunPlugin } from './run.ts';
import { currentScope, inScope } from './scope.ts';

/** How long a run waits, once its agent has returned, for the calls that are still under way. */
export const OPEN_CALLS_WAIT_MS = 500;

/** How an agent ended. Told apart by key, since `undefined` can be thrown. A caller may also walk away from a stream. */
export type AgentEnding = { output: unknown } | { error: unknown } | { status: 'aborted' };

/** A finished run, with its error if it failed. */
export type Outcome = { trace: Trace; error?: unknown };

export interface RunOptions extends CollectorOptions {
  role: Role;
  input?: unknown;
  endpointOptions?: EndpointOptions | undefined;
  plugins: readonly (RunPlugin | undefined)[];
  /** Has the last word on the outcome, before the listeners get the trace. */
  review?: ((outcome: Outcome) => Outcome) | undefined;
}

export interface OpenRun {
  readonly run: Run;
  /** Says how the agent ended. Only the first report counts. With nothing to wait for, the run is over on return. */
  end(this: void, ending: AgentEnding): void;
  /** Rejects only if `review` or a listener of the trace throws. */
  readonly outcome: Promise<Outcome>;
}

/** Opens a run, and calls `work` inside it. The run ends when `work` says so or throws, or when it is stopped. */
export function withRun<Result>(options: RunOptions, work: (open: OpenRun) => Result): Result {
  const { role, input, plugins, review } = options;
  const outer = currentScope();
  const run = new Run(role, options, options.endpointOptions);
  for (const listener of outer?.run.listeners('innerRun') ?? []) listener(run);
  for (const plugin of plugins) plugin?.(run, outer?.run);
  run.emit({ type: 'run-start', input });
  if (typeof input === 'string') run.emit({ type: 'message', role: 'user', text: input });

  let resolve: ((outcome: Promise<Outcome>) => void) | undefined;
  const outcome = new Promise<Outcome>((given) => (resolve = given));
  const end = (ending: AgentEnding): void => {
    const settle = resolve;
    resolve = undefined;
    settle?.(inScope(outer, () => finish(run, ending, review)));
  };
  // Later, so that the event which stopped the run is handled whole.
  const endStopped = (error: Error): void => void Promise.resolve().then(() => end({ error }));
  if (run.stopped) endStopped(run.stopped.error);
  run.on('stop', endStopped);

  try {
    return inScope(run.scope, () => work({ run, end, outcome }));
  } catch (error) {
    end({ error });
    throw error;
  }
}

async function finish(run: Run, ending: AgentEnding, review: RunOptions['review']): Promise<Outcome> {
  const returnedAt = now();
  for (const listener of run.listeners('return')) listener();
  if (!('status' in ending) && isBusy(run)) await waitForOpenCalls(run, returnedAt + OPEN_CALLS_WAIT_MS);

  for (const listener of [...run.listeners('settle'), ...run.listeners('settled')]) {
    try {
      const pending = listener('error' in ending || run.stopped !== undefined);
      if (pending) await pending;
    } catch (error) {
      run.stop(error as Error);
    }
  }

  let outcome = close(run, ending, returnedAt);
  try {
    if (review) outcome = review(outcome);
  } finally {
    const pending = run.listeners('trace').flatMap((listener) => listener(outcome.trace) ?? []);
    run.release();
    if (pending.length > 0) await Promise.all(pending);
  }
  return outcome;
}

const isBusy = (run: Run): boolean => !run.stopped && (run.gate.hasOpenCalls || run.collector.hasRequestInFlight);

async function waitForOpenCalls(run: Run, deadline: number): Promise<void> {
  let wake = (): void => {};
  run.on('event', () => wake());
  run.on('stop', () => wake());
  while (isBusy(run) && now() < deadline) {
    await waitAtMost(new Promise<void>((resolve) => (wake = resolve)), deadline - now());
    // The code that awaited a call may go on to make another.
    await nextTurn();
  }
}

function close(run: Run, ending: AgentEnding, at: number): Outcome {
  const { stopped } = run;
  const failure = stopped ?? ('error' in ending ? ending : undefined);
  const error = failure && toTraceError(failure.error);
  run.emit({
    type: 'run-end',
    at,
    output: 'output' in ending ? ending.output : undefined,
    // A script or recording that gives out says nothing of the agent, and trials must be able to see that.
    error: stopped && error?.name === 'Error' ? { ...error, name: 'StoppedError' } : error,
    status: stopped?.status ?? ('status' in ending ? ending.status : undefined),
  });
  run.close();
  const trace = run.collector.trace();
  return failure ? { trace, error: failure.error } : { trace };
}
