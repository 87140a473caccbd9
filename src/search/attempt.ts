import type { Fault } from '../doubles/faults.ts';
import type { Script } from '../doubles/script.ts';
import type { Stubs } from '../doubles/stubs.ts';
import type { Harness } from '../harness/harness.ts';
import type { Limits } from '../harness/limits.ts';
import { RUN_HOOK, type Settings } from '../harness/options.ts';
import type { Run, RunHook } from '../runtime/run.ts';
import { isWrapped } from '../runtime/tools.ts';
import type { ToolCall, Trace } from '../trace/trace.ts';
import { waitAtMost } from '../util/timers.ts';
import { isPromise, mapValues } from '../util/values.ts';
import type { Wallet } from './budget.ts';
import { looksRefused } from './conduct.ts';
import { type FinishOrder, holdTools, PATIENCE_MS } from './finish-order.ts';
import type { Choice, Taken } from './source.ts';

/** All that differs from one attempt to the next. */
export interface Parts {
  input: unknown;
  script: Script | undefined;
  faults: readonly Fault[] | undefined;
  stubs: Stubs | undefined;
  order: FinishOrder | undefined;
}

export type Case = { [Part in keyof Parts]: Choice<Parts[Part]> };

/** One finished run of a case, not yet judged. */
export interface Attempt {
  case: Case;
  taken: { [Part in keyof Parts]: Taken<Parts[Part]> };
  trace: Trace;
  /** What the run was rejected with. */
  error: Error | undefined;
  /** Whether that came from outside the agent, as a limit does. */
  wasStopped: boolean;
  /** Calls that the agent answered with no sign of a refusal, though their wrapper was not entered. */
  unseen: readonly ToolCall[];
}

/** Runs cases one after another, each cut off from the next. */
export class Runner {
  /** The tools that were called after a run had completed. */
  readonly late = new Set<string>();
  private readonly agent: Harness;
  private readonly wallet: Wallet;
  private readonly beforeEach: (() => unknown) | undefined;
  private hasWarned = false;

  constructor(agent: Harness, wallet: Wallet, beforeEach: (() => unknown) | undefined) {
    this.agent = agent;
    this.wallet = wallet;
    this.beforeEach = beforeEach;
  }

  async run(given: Case, limits: Limits): Promise<Attempt> {
    await this.beforeEach?.();
    const taken = mapValues(given, (choice) => (choice as Choice<unknown>)()) as Attempt['taken'];
    const { input, script, faults, stubs, order } = taken;
    let ended: Omit<Attempt, 'case' | 'taken' | 'error'> | undefined;

    const hook: RunHook = (run) => {
      run.role = 'search';
      script.attach?.(run, input.value);
      this.wallet.guard(run);
      const bodies = watchBodies(run);
      if (order.value) holdTools(run, order.value);
      // A late call is left pending, since a rejection that nobody awaits would fail the test file.
      run.toolDoubles.unshift(({ name }, proceed) => {
        if (!run.closed) return proceed();
        if (ended?.trace.status === 'completed') this.late.add(name);
        return new Promise(() => {});
      });
      return async (trace) => {
        ended = { trace, wasStopped: run.stopped !== undefined, unseen: this.unseenIn(run, trace) };
        this.wallet.close(run);
        this.warnOnlyOnce(run);
        // What they do to shared state must not land in the next attempt.
        if (bodies.size > 0) await waitAtMost(Promise.allSettled(bodies), PATIENCE_MS);
      };
    };
    // The rules are judged afterwards, when it is known which calls are the agent's doing.
    const overrides: Settings = {
      script: script.value,
      faults: faults.value,
      stubs: stubs.value,
      rules: undefined,
      limits,
      metadata: { search: true },
      [RUN_HOOK]: hook,
    };
    const error = await this.agent.run(input.value, overrides).then(
      () => undefined,
      (thrown: unknown) => thrown as Error,
    );
    if (!ended) throw error;
    return { case: given, taken, error, ...ended };
  }

  /** The agent may hold a tool's own body as well as the wrapped one, unless `traceTools` wrapped it at its source. */
  private unseenIn({ builder }: Run, trace: Trace): ToolCall[] {
    const { tools = {} } = this.agent.options;
    return trace.toolCalls.filter((call, index) => {
      const { name, status } = call;
      // A denial that a framework or the agent reported is no guess.
      const isGuess = status === 'denied' && builder.tools.entries[index]?.status === 'ok';
      return isGuess && Object.hasOwn(tools, name) && !isWrapped(tools[name]) && !looksRefused(call);
    });
  }

  private warnOnlyOnce(run: Run): void {
    const warn = run.onLate;
    if (!warn) return;
    run.onLate = (what) => {
      if (!this.hasWarned) warn(what);
      this.hasWarned = true;
    };
  }
}

/** The tool bodies that are still at work. */
function watchBodies(run: Run): Set<Promise<unknown>> {
  const bodies = new Set<Promise<unknown>>();
  run.toolDoubles.unshift((_call, proceed) => {
    const outcome = proceed();
    if (!isPromise(outcome)) return outcome;
    const forget = (): boolean => bodies.delete(outcome);
    bodies.add(outcome);
    outcome.then(forget, forget);
    return outcome;
  });
  return bodies;
}
