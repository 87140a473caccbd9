import type { Fault } from '../doubles/faults.ts';
import type { Script } from '../doubles/script.ts';
import type { Stubs } from '../doubles/stubs.ts';
import type { Harness } from '../harness/harness.ts';
import type { Limits } from '../harness/limits.ts';
import { CALLER, type Settings } from '../harness/options.ts';
import type { RunPlugin } from '../runtime/run.ts';
import type { ToolCall, Trace } from '../trace/trace.ts';
import { mapValues } from '../util/values.ts';
import type { SearchBudget } from './budget.ts';
import { type FinishOrder, holdTools } from './finish-order.ts';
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
  private readonly budget: SearchBudget;
  private readonly beforeEach: (() => unknown) | undefined;
  /** The tools whose wrappers the agent has been seen to go through. */
  private readonly onPath = new Set<string>();

  constructor(agent: Harness, budget: SearchBudget, beforeEach: (() => unknown) | undefined) {
    this.agent = agent;
    this.budget = budget;
    this.beforeEach = beforeEach;
  }

  async run(given: Case, limits: Limits): Promise<Attempt> {
    await this.beforeEach?.();
    const taken = mapValues(given, (choice) => (choice as Choice<unknown>)()) as Attempt['taken'];
    const { input, script, faults, stubs, order } = taken;
    let ended: Omit<Attempt, 'case' | 'taken' | 'error'> | undefined;

    const plugin: RunPlugin = (run) => {
      script.attach?.(run, input.value);
      this.budget.guard(run);
      run.emit({ type: 'tools-wrapped', names: this.onPath, isOnPath: true });
      if (order.value) holdTools(run, order.value);
      run.on('trace', (trace) => {
        for (const { name, reachedWrapper } of run.collector.calls) if (reachedWrapper) this.onPath.add(name);
        const unseen = trace.toolCalls.filter(({ executed, status }) => executed === null && status === 'ok');
        ended = { trace, wasStopped: run.stopped !== undefined, unseen };
      });
      run.on('lateCall', (_, tool) => ended?.trace.status === 'completed' && this.late.add(tool ?? 'The model'));
    };
    // The rules are judged afterwards, when it is known which calls are the agent's doing.
    const overrides: Settings = {
      script: script.value,
      faults: faults.value,
      stubs: stubs.value,
      rules: undefined,
      limits,
      metadata: { search: true },
      [CALLER]: { role: 'search', plugin },
    };
    const error = await this.agent.run(input.value, overrides).then(
      () => undefined,
      (thrown: unknown) => thrown as Error,
    );
    if (!ended) throw error;
    return { case: given, taken, error, ...ended };
  }
}
