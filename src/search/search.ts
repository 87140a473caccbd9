import * as fc from 'fast-check';
import { attachToError } from '../errors/attach.ts';
import { CannotTellError } from '../errors/errors.ts';
import type { Harness } from '../harness/harness.ts';
import { testHooks } from '../harness/hooks.ts';
import { mustBeAwaited } from '../harness/must-be-awaited.ts';
import type { Trace } from '../trace/trace.ts';
import { count } from '../util/format.ts';
import { type Case, CaseRunner } from './case-runner.ts';
import { caseOf } from './cases.ts';
import {
  causeOf,
  CounterexampleError,
  counterexampleOf,
  describeFailure,
  errorFor,
  withOthers,
} from './counterexample.ts';
import { Coverage, rulesExercised, type SearchReport } from './coverage.ts';
import { type CaseResult, Evaluator } from './evaluator.ts';
import { Failures, type Found } from './failures.ts';
import { Explorer } from './feedback/explorer.ts';
import { whyInconclusive, whyUnseen } from './inconclusive.ts';
import { assertSearch, type CaseOptions, type CheckOptions } from './options.ts';
import { PromiseTools } from './promise-tools.ts';
import { failsAlike, Shrinker } from './shrink.ts';
import { isArbitrary, randomsFrom, type Target } from './source.ts';

const MOST_SKIPS_A_RUN = 10;

/**
 * Searches for a run that breaks a rule, crashes, never stops or fails `check`, and rejects with the smallest of each kind.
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

/** Runs one case as `checkAgent` does. Resolves with its trace, or rejects with an error that has it. */
export function checkCase<Input, Tools, Output>(
  agent: Harness<Input, Tools, Output>,
  options: CaseOptions<NoInfer<Input>>,
  check?: (run: Trace<Tools, Output | undefined>) => unknown,
): Promise<Trace<Tools, Output | undefined>> {
  const attempt = async (): Promise<Trace<Tools, Output | undefined>> => {
    assertSearch('checkCase', agent, options, check);
    const runner = new CaseRunner(agent, options, new PromiseTools(options.async ?? [], false));
    const evaluator = new Evaluator(runner, agent.options, options, check as Target['check']);
    const result = await evaluateAndReport(evaluator, caseOf(options, agent.options));
    const { trace, failure, obstacle, isSkipped } = result;
    if (failure) {
      const text = describeFailure(result);
      const error = failure.kind === 'doubt' ? new CannotTellError(text) : new Error(text, causeOf(failure));
      throw attachToError(error, { trace });
    }
    if (obstacle || isSkipped) {
      throw attachToError(obstacle ?? new CannotTellError('the check skipped this case.'), { trace });
    }
    evaluator.answers.assertAnswered();
    await runner.waitForLateCalls();
    if (runner.lateCall) throw attachToError(runner.lateCall, { trace });
    return trace as Trace<Tools, Output | undefined>;
  };
  return mustBeAwaited('checkCase', attempt, 'checkCase(...)');
}

async function evaluateAndReport(evaluator: Evaluator, given: Case): Promise<CaseResult> {
  const result = await evaluator.evaluate(given);
  if (!result.isSkipped) testHooks().observer?.onSearched(rulesExercised(result.trace, evaluator.rules));
  return result;
}

class Search {
  private readonly agent: Harness;
  private readonly options: CheckOptions;
  private readonly target: Target;
  private readonly seed: number;
  private readonly runner: CaseRunner;
  private readonly evaluator: Evaluator;
  private readonly explorer: Explorer;
  private readonly coverage: Coverage;
  private readonly failures: Failures;
  private readonly isAborted: () => boolean;
  /** The results that a later attempt may change, each with the number of its attempt. */
  private readonly provisional = new Map<CaseResult, number>();

  constructor(agent: Harness, options: CheckOptions, check: Target['check'], testEnded: AbortSignal) {
    this.isAborted = () => testEnded.aborted || options.signal?.aborted === true;
    this.agent = agent;
    this.options = options;
    this.seed = options.seed ?? fc.readConfigureGlobal().seed ?? Math.floor(Math.random() * 2 ** 31);
    this.runner = new CaseRunner(agent, options, new PromiseTools([], true));
    this.evaluator = new Evaluator(this.runner, agent.options, options, check);
    const limitsCalls = (options.limits?.toolCalls ?? agent.options.limits?.toolCalls) !== undefined;
    this.target = { rules: this.evaluator.rules, check, limitsCalls };
    this.coverage = new Coverage(this.target.rules, isArbitrary(options.script));
    this.explorer = new Explorer(options, agent.options, this.target);
    this.failures = new Failures(options, this.target);
  }

  async run(): Promise<SearchReport> {
    const { coverage, runner, options, failures } = this;
    try {
      await this.explore();
    } catch (error) {
      // A certain failure stands, whatever has ended the search for others.
      if (failures.all.length === 0) throw error;
    }
    if (failures.all.length > 0) throw withOthers(failures.all.map(({ error }) => error));

    const doubt = [...this.provisional].find(([{ failure }]) => failure);
    if (doubt && !runner.lateCall) throw (await this.smallest(...doubt)).error;
    const shortfall = whyInconclusive(coverage, options, this.target);
    if (shortfall) throw this.undecided(runner.lateCall ?? new CannotTellError(shortfall));
    this.evaluator.answers.assertAnswered();
    await runner.waitForLateCalls();
    if (runner.lateCall) throw this.undecided(runner.lateCall);
    return coverage.report(this.seed, runner.budget);
  }

  private async explore(): Promise<void> {
    const { coverage, runner, options, explorer, failures } = this;
    const { runs = 200 } = options;
    const randoms = randomsFrom(this.seed);
    while (coverage.attempts < runs && !runner.lateCall) {
      if (this.isAborted()) throw this.undecided(new CannotTellError('the search was cut short by its signal.'));
      const attempt = coverage.attempts + coverage.skipped + 1;
      const { version } = runner.observations;
      const result = await evaluateAndReport(this.evaluator, explorer.draw((await randoms.next()).value, attempt));
      await this.accept(result, attempt);
      if (failures.areEnoughAfter(attempt)) return;
      const showedNew = explorer.learn(result);
      if (!result.isSkipped) coverage.add(result, showedNew);
      else if (++coverage.skipped > MOST_SKIPS_A_RUN * runs) {
        const reason = 'the search was cut short, as the check skips too many runs.';
        throw this.undecided(result.obstacle ?? new CannotTellError(reason));
      }
      await this.revise(version);
      if (failures.areEnoughAfter(attempt)) return;
      const unseen = whyUnseen(result, coverage, options);
      if (unseen) throw this.undecided(runner.lateCall ?? new CannotTellError(unseen), result.trace);
    }
  }

  /** Throws if the search cannot go on after this result. */
  private async accept(result: CaseResult, attempt: number): Promise<void> {
    const { trace, failure, obstacle, isSkipped, isOutdated } = result;
    if (failure && failure.kind !== 'doubt') return this.noteFailure(result, attempt);
    if (obstacle && !isSkipped) throw this.undecided(obstacle, trace);
    if (failure || isOutdated) this.provisional.set(result, attempt);
    if (failure?.mostAttempts === undefined) return;
    const alike = [...this.provisional].filter(([other]) => failsAlike(other, result));
    if (alike.length >= failure.mostAttempts) throw (await this.smallest(result, attempt)).error;
  }

  private async noteFailure(result: CaseResult, attempt: number): Promise<void> {
    if (!this.failures.isNew(result, this.runner.limits.ms)) return;
    const found = await this.smallest(result, attempt);
    this.failures.add(found);
    const { kind, signature } = result.failure!;
    if (kind === 'rule') this.evaluator.reported.add(signature);
    else this.explorer.avoidMistakesIn(found.result);
  }

  /** Repeats the cases whose results rested on something that has turned out otherwise since `version`. */
  private async revise(version: number): Promise<void> {
    const { observations } = this.runner;
    for (let known = version; known !== observations.version;) {
      known = observations.version;
      for (const [result, attempt] of [...this.provisional].filter(([one]) => one.isOutdated?.())) {
        this.provisional.delete(result);
        await this.accept(await this.evaluator.evaluate(result.case), attempt);
      }
    }
  }

  private async smallest(found: CaseResult, attempt: number): Promise<Found> {
    const { options, evaluator, seed } = this;
    const { budget, promiseTools } = this.runner;
    const shrinker = new Shrinker(found, evaluator, () => budget.isSpent || this.isAborted());
    await shrinker.shrink();

    const { best: result, wasCutShort } = shrinker;
    const counterexample = counterexampleOf(result, options, promiseTools.names);
    const again = wasCutShort ? result : await evaluator.evaluate(caseOf(counterexample, this.agent.options));
    const notes = notesOn(result, again, wasCutShort && (budget.isSpent ? 'the budget was spent' : 'it took too long'));
    const hasCheck = this.target.check !== undefined;
    const error = errorFor({ result, counterexample, seed, attempts: attempt, options, hasCheck, notes });
    return { result, attempt, error };
  }

  /** Adds the search's progress to an error that is neither a pass nor the agent's fault. */
  private undecided(error: Error, trace?: Trace): Error {
    const { seed, coverage } = this;
    const { runs = 200 } = this.options;
    const progress = `${coverage.attempts} of ${count(runs, 'attempt')} ran to a verdict (seed ${seed}).`;
    const lines = coverage.attempts + coverage.skipped > 0 ? coverage.lines() : [];
    error.message = [error.message, '', progress, ...lines].join('\n');
    return attachToError(error, { seed, trace });
  }
}

function notesOn(result: CaseResult, again: CaseResult, cutShortBy: string | false): string[] {
  const { trace } = result;
  const offenders = trace.rules.flatMap(({ violations }) => violations.map(({ index }) => trace.toolCalls[index]!));
  return [
    cutShortBy && `Shrinking was stopped because ${cutShortBy}, so a smaller case may fail too.`,
    !failsAlike(again, result) &&
      !again.obstacle &&
      'This case did not fail in the same way when it was run again. The agent or its tools keep state between ' +
        'runs, which `beforeEach` can reset, or they make up ids or depend on chance.',
    offenders.some(({ executed }) => executed === null) &&
      'The agent did not use wrapped tools, so a call that it refused counts too. Give the harness its `tools`, ' +
        'and have the agent call those in its context.',
  ].filter((note) => note !== false);
}
