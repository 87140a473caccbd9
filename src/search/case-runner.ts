import type { Fault } from '../doubles/faults.ts';
import type { Script } from '../doubles/script.ts';
import type { Stubs } from '../doubles/stubs.ts';
import { CannotTellError } from '../errors/errors.ts';
import type { Harness } from '../harness/harness.ts';
import type { Limits } from '../harness/limits.ts';
import { CALLER, type Settings } from '../harness/options.ts';
import { watchTest } from '../runtime/host.ts';
import type { Run, RunPlugin } from '../runtime/run.ts';
import type { ToolCall, Trace } from '../trace/trace.ts';
import { hasSentRequest } from '../transport/servers.ts';
import { setTimeout } from '../util/timers.ts';
import { mapValues } from '../util/values.ts';
import { SearchBudget } from './budget.ts';
import type { Dice } from './dice.ts';
import { type FinishOrder, holdTools } from './finish-order.ts';
import { Observations } from './observations.ts';
import type { CheckOptions } from './options.ts';
import type { PromiseTools } from './promise-tools.ts';
import { type Draw, type DrawFactory, isArbitrary } from './source.ts';

const DEFAULT_LIMITS = { modelCalls: 150, toolCalls: 250, ms: 10_000 };

/** How long a search waits at its end for calls that its last runs have left on a timer. */
const LATE_CALLS_WAIT_MS = 50;

/** All that differs from one attempt to the next. */
export interface Parts {
  input: unknown;
  /** The user's later messages, unless a generated model chooses them. */
  followUps: readonly unknown[];
  script: Script | undefined;
  faults: readonly Fault[] | undefined;
  stubs: Stubs | undefined;
  order: FinishOrder | Dice | undefined;
}

export type Case = { [Part in keyof Parts]: DrawFactory<Parts[Part]> };

/** One finished run of a case, not yet evaluated. */
export interface CaseRun {
  case: Case;
  drawn: { [Part in keyof Parts]: Draw<Parts[Part]> };
  /** Of each turn that began. */
  inputs: readonly unknown[];
  turns: readonly Trace[];
  /** All the turns as one. */
  trace: Trace;
  /** What the run was rejected with. */
  error: Error | undefined;
  /** Whether that came from outside the agent, as a limit does. */
  wasStopped: boolean;
  /** Whether it made any HTTP request, to a model or not. */
  hasSentRequest: boolean;
  /** The calls of wrapped tools that did not enter their wrapper, with no evidence that they were refused. */
  missed: readonly ToolCall[];
  /** The ids of the calls that the agent made without a model's asking. */
  unrequested: ReadonlySet<string>;
}

/** Runs the cases of one search, one after another. */
export class CaseRunner {
  readonly budget: SearchBudget;
  readonly observations: Observations;
  readonly promiseTools: PromiseTools;
  readonly limits: Limits & { ms: number };
  /** Set once a call has come after the end of its run. */
  lateCall: Error | undefined;
  private onLateCall: ((error: Error) => void) | undefined;
  private latestRun: Run | undefined;
  private readonly test = watchTest();
  private readonly agent: Harness;
  private readonly beforeEach: CheckOptions['beforeEach'];

  constructor(agent: Harness, { budget, script, limits, beforeEach }: CheckOptions, promiseTools: PromiseTools) {
    this.agent = agent;
    this.beforeEach = beforeEach;
    this.promiseTools = promiseTools;
    this.budget = new SearchBudget(budget);
    this.observations = new Observations(isArbitrary(script));
    const given = [agent.options.limits, limits].flatMap((some) => Object.entries(some ?? {}));
    // A real model may take any time.
    const defaults = budget ? { ...DEFAULT_LIMITS, ms: Infinity } : DEFAULT_LIMITS;
    this.limits = { ...defaults, ...Object.fromEntries(given.filter(([, limit]) => limit !== undefined)) };
  }

  async run(given: Case): Promise<CaseRun> {
    await this.beforeEach?.();
    const { observations } = this;
    const drawn = mapValues(given, (draw) => (draw as DrawFactory<unknown>)()) as CaseRun['drawn'];
    const { script, faults, stubs, order } = drawn;
    const inputs = [drawn.input.value];
    const turns: Trace[] = [];
    const wrapped = new Set<string>();
    const unrequested = new Set<string>();
    const ended = { wasStopped: false, hasSentRequest: false };
    let lacksFault = false;
    const inject = this.promiseTools.double(faults.value ?? [], () => (lacksFault = true));

    const plugin: RunPlugin = (run) => {
      this.latestRun = run;
      script.model?.attach(run, inputs.at(-1));
      this.budget.guard(run);
      run.emit({ type: 'wrappers-entered', entered: observations.entered });
      if (faults.value?.length || stubs.value) run.gate.use('fault', inject);
      if (order.value) holdTools(run, order.value, turns.flatMap(({ toolCalls }) => toolCalls).length);
      run.on('trace', (trace) => {
        observations.add(trace);
        turns.push(trace);
        for (const { name } of trace.tools) if (run.collector.factsOf(name).isWrapped) wrapped.add(name);
        for (const [place, { wasRequested }] of run.collector.calls.entries()) {
          if (!wasRequested) unrequested.add(trace.toolCalls[place]!.id);
        }
        ended.wasStopped = run.stopped !== undefined;
        ended.hasSentRequest ||= hasSentRequest(run);
      });
      run.on('lateCall', (_, tool) => this.noteLateCall(tool));
    };
    const chat = this.agent.conversation({
      script: script.value,
      faults: faults.value,
      stubs: stubs.value,
      limits: this.limits,
      metadata: { search: true },
      [CALLER]: { role: 'search', plugin },
    } as Settings);
    let error: Error | undefined;
    try {
      await chat.send(inputs[0]);
      for (const input of script.model?.followUps() ?? drawn.followUps.value) {
        inputs.push(input);
        await chat.send(input);
      }
    } catch (thrown) {
      if (turns.length < inputs.length) throw thrown;
      error = thrown as Error;
    }
    if (lacksFault) return this.run(given);

    const trace = turns.length > 1 ? chat.trace() : turns[0]!;
    const missed = trace.toolCalls.filter(
      ({ name, executed, executedBy }) => executed === null && executedBy === 'client' && wrapped.has(name),
    );
    return { case: given, drawn, inputs, turns, trace, error, missed, unrequested, ...ended };
  }

  /** For a search that is about to pass. A call that comes after this has returned fails the test instead. */
  async waitForLateCalls(): Promise<void> {
    await new Promise((resolve) => setTimeout(resolve, LATE_CALLS_WAIT_MS));
    this.onLateCall = (error) => this.test.fail(error);
  }

  private noteLateCall(tool = 'the model'): void {
    if (this.lateCall) return;
    this.lateCall = new CannotTellError(
      `${tool} was called after its run had ended, where no rule or check sees it. The call was refused. ` +
        'Await that work in the agent.',
    );
    this.onLateCall?.(this.lateCall);
    // The refused call is left hanging, and the attempt under way may be waiting for it.
    const advice = 'If a queue that an earlier attempt started made the call, wrap the job in `bind`.';
    const error = new CannotTellError(
      `${tool} was called from an attempt that had ended. The call was refused. ${advice}`,
    );
    setTimeout(() => this.latestRun?.stop(error), LATE_CALLS_WAIT_MS).unref();
  }
}
