import * as fc from 'fast-check';
import { attachToError } from '../errors/attach.ts';
import { CannotTellError } from '../errors/errors.ts';
import type { Harness } from '../harness/harness.ts';
import { testHooks } from '../harness/hooks.ts';
import type { Limits } from '../harness/limits.ts';
import { mustBeAwaited } from '../harness/must-be-awaited.ts';
import type { Trace } from '../trace/trace.ts';
import { count } from '../util/format.ts';
import { mapValues } from '../util/values.ts';
import { type Case, Runner } from './attempt.ts';
import { SearchBudget } from './budget.ts';
import { caseOf, Cases } from './cases.ts';
import { causeOf, CounterexampleError, counterexampleOf, describeFailure, errorFor } from './counterexample.ts';
import { Coverage, rulesExercised, type SearchReport } from './coverage.ts';
import { assertOrder } from './finish-order.ts';
import { Judge, type Judged } from './judge.ts';
import { assertSearch, type CaseOptions, type CheckOptions } from './options.ts';
import { blindSpot, idleness } from './shortfall.ts';
import { failsAlike, Shrinker } from './shrink.ts';
import { isArbitrary, randomsFrom, type Target } from './source.ts';

/** Tight, so that an endless loop is quick to find and to shrink. */
const TIGHT_LIMITS = { modelCalls: 30, toolCalls: 50, ms: 2000 };
/** A run that meets one of those is blamed only if it also meets limits this many times as wide. */
const WIDER = 5;
const MOST_SKIPS_A_RUN = 10;

/**
 * Searches for a run that breaks a rule, crashes, never stops or fails `check`, and rejects with the smallest one.
 * Otherwise resolves with what was exercised.
 */
export function checkAgent<Input, Tools, Output>(
  agent: Harness<Input, Tools, Output>,
  options: CheckOptions<NoInfer<Input>>,
  check?: (run: Trace<Tools, Output | undefined>) => unknown,
): Promise<SearchReport> {
  const search = async (testEnded: AbortSignal): Promise<SearchReport> => {
    assertSearch('checkAgent', agent, options, check);
    try {
      return await new Search(agent, options, check as Target['check'], testEnded).run();
    } catch (error) {
      // The runner then points at the test, and not at our insides.
      if (error instanceof CounterexampleError) Error.captureStackTrace(error, search);
      throw error;
    }
  };
  return mustBeAwaited('checkAgent', search, 'checkAgent(...)');
}

/** Runs one case and judges it as `checkAgent` does. Resolves with its trace, or rejects with an error that has it. */
export function checkCase<Input, Tools, Output>(
  agent: Harness<Input, Tools, Output>,
  options: CaseOptions<NoInfer<Input>>,
  check?: (run: Trace<Tools, Output | undefined>) => unknown,
): Promise<Trace<Tools, Output | undefined>> {
  const attempt = async (testEnded: AbortSignal): Promise<Trace<Tools, Output | undefined>> => {
    assertSearch('checkCase', agent, options, check);
    if (options.order !== undefined) assertOrder(options.order);
    const search = new Search(agent, options, check as Target['check'], testEnded);
    const judged = await search.attempt(caseOf(options, agent.options));
    const { trace, failure, obstacle, isSkipped } = judged;
    if (failure) {
      const text = describeFailure(judged);
      throw attachToError(failure.kind === 'doubt' ? new CannotTellError(text) : new Error(text, causeOf(failure)), {
        trace,
      });
    }
    if (obstacle || isSkipped)
      throw attachToError(obstacle ?? new CannotTellError('the check skipped this case.'), { trace });
    search.judge.answers.assertAnswered();
    return trace as Trace<Tools, Output | undefined>;
  };
  return mustBeAwaited('checkCase', attempt, 'checkCase(...)');
}

class Search {
  private readonly agent: Harness;
  private readonly options: CheckOptions;
  private readonly target: Target;
  private readonly seed: number;
  private readonly randoms: AsyncGenerator<fc.Random, never>;
  private readonly budget: SearchBudget;
  private readonly cases: Cases;
  readonly judge: Judge;
  private readonly coverage: Coverage;
  private readonly runner: Runner;
  private readonly isCalledOff: () => boolean;
  private width = 1;

  constructor(agent: Harness, options: CheckOptions, check: Target['check'], testEnded: AbortSignal) {
    this.isCalledOff = () => testEnded.aborted || options.signal?.aborted === true;
    this.agent = agent;
    this.options = options;
    this.seed = options.seed ?? fc.readConfigureGlobal().seed ?? Math.floor(Math.random() * 2 ** 31);
    this.randoms = randomsFrom(this.seed);
    this.budget = new SearchBudget(options.budget);
    const limitsCalls = (options.limits?.toolCalls ?? agent.options.limits?.toolCalls) !== undefined;
    const target = { rules: agent.options.rules ?? [], check, limitsCalls };
    this.coverage = new Coverage(target.rules, isArbitrary(options.script));
    this.target = target;
    this.runner = new Runner(agent, this.budget, options.beforeEach);
    this.cases = new Cases(options, agent.options, target);
    this.judge = new Judge(this.runner, this.budget, {
      ...target,
      mayThrow: options.mayThrow,
      prices: agent.options.prices,
      isScripted: options.script !== undefined,
    });
  }

  async run(): Promise<SearchReport> {
    const { runs = 200 } = this.options;
    const { coverage } = this;
    let doubt: [Judged, number] | undefined;
    while (coverage.attempts < runs) {
      if (this.isCalledOff()) throw this.undecided(new CannotTellError('the search was cut short by its signal.'));
      const attempt = coverage.attempts + coverage.skipped + 1;
      const judged = await this.attempt(this.cases.draw((await this.randoms.next()).value, attempt));
      const { trace, failure, obstacle, isSkipped } = judged;
      // A later attempt may put the matter beyond doubt.
      if (failure?.kind === 'doubt') doubt ??= [judged, attempt];
      else if (failure) throw await this.smallest(judged, attempt);
      if (obstacle && !isSkipped) throw this.undecided(obstacle, trace);
      this.cases.learn(trace);
      if (!isSkipped) coverage.add(judged);
      else if (++coverage.skipped > MOST_SKIPS_A_RUN * runs) {
        throw this.undecided(
          obstacle ?? new CannotTellError('the search was cut short, as the check skips too many runs.'),
        );
      }
    }

    if (doubt) throw await this.smallest(...doubt);
    const idle = idleness(coverage, this.options, this.target);
    const shortfall = idle
      ? `the search exercised nothing: ${idle}`
      : blindSpot(coverage, this.runner.late, this.target);
    if (shortfall) throw this.undecided(new CannotTellError(`${shortfall}.`));
    this.judge.answers.assertAnswered();
    return coverage.report(this.seed, this.budget);
  }

  /** The user's own limits are taken at their word. A real model may take any time. */
  private limits(width = this.width): Limits {
    const { ms, ...counts } = TIGHT_LIMITS;
    const ours = mapValues(this.options.budget ? counts : { ...counts, ms }, (limit) => (limit as number) * width);
    const given = [this.agent.options.limits, this.options.limits].flatMap((limits) => Object.entries(limits ?? {}));
    return { ...ours, ...Object.fromEntries(given.filter(([, limit]) => limit !== undefined)) };
  }

  async attempt(drawn: Case): Promise<Judged> {
    const judged = await this.judgeWithRoom(drawn);
    if (!judged.isSkipped) testHooks().observer?.onSearched(rulesExercised(judged.trace, this.target.rules));
    return judged;
  }

  private async judgeWithRoom(drawn: Case): Promise<Judged> {
    const judged = await this.judge.try(drawn, this.limits());
    if (judged.failure?.kind !== 'limit' || this.width === WIDER) return judged;
    const wider = await this.judge.try(drawn, this.limits(WIDER));
    if (wider.failure?.kind === 'limit') return judged;
    this.width = WIDER;
    return wider;
  }

  private async smallest(found: Judged, attempts: number): Promise<Error> {
    const { options, budget, judge, seed } = this;
    const limits = this.limits();
    const shrinker = new Shrinker(found, judge, limits, () => budget.isSpent || this.isCalledOff());
    await shrinker.descend();

    const { best: judged, wasCutShort } = shrinker;
    const counterexample = counterexampleOf(judged, options);
    const again = wasCutShort ? judged : await judge.try(caseOf(counterexample, this.agent.options), limits);
    const notes = notesOn(judged, again, wasCutShort && (budget.isSpent ? 'the budget was spent' : 'it took too long'));
    return errorFor({
      judged,
      counterexample,
      seed,
      attempts,
      options,
      hasCheck: this.target.check !== undefined,
      notes,
    });
  }

  /** Neither a pass nor the agent's fault. */
  private undecided(error: Error, trace?: Trace): Error {
    const { seed, coverage } = this;
    const { runs = 200 } = this.options;
    const progress = `${coverage.attempts} of ${count(runs, 'attempt')} ran to a verdict (seed ${seed}).`;
    const lines = coverage.attempts + coverage.skipped > 0 ? coverage.lines() : [];
    error.message = [error.message, '', progress, ...lines].join('\n');
    return attachToError(error, { seed, trace });
  }
}

function notesOn(judged: Judged, again: Judged, cutShortBy: string | false): string[] {
  const { trace } = judged;
  const offenders = trace.rules.flatMap(({ violations }) => violations.map(({ index }) => trace.toolCalls[index]!));
  return [
    cutShortBy && `Shrinking was stopped because ${cutShortBy}, so a smaller case may fail too.`,
    !failsAlike(again, judged) &&
      !again.obstacle &&
      'This case did not fail in the same way when it was run again. The agent or its tools keep state between ' +
        'runs, which `beforeEach` can reset, or they make up ids or depend on chance.',
    offenders.some(({ executed }) => executed === null) &&
      'The agent did not use wrapped tools, so a call that it refused counts too. Give the harness its `tools`, ' +
        'and have the agent call those in its context.',
  ].filter((note) => note !== false);
}
