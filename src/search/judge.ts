import * as fc from 'fast-check';
import { type Answer, isMistake, SearchCheck } from '../check/answer.ts';
import { assertKnownTools, evaluateRun } from '../check/rules/evaluate.ts';
import type { Prices } from '../collector/prices.ts';
import { CannotTellError, isCannotTell, toTraceError } from '../errors/errors.ts';
import type { Limits } from '../harness/limits.ts';
import { ruleFailure, withRules } from '../harness/outcome.ts';
import { sideRun } from '../harness/side-run.ts';
import { isBroken, type Trace } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import type { Attempt, Case, Runner } from './attempt.ts';
import type { SearchBudget } from './budget.ts';
import { asksFor } from './calls/patterns.ts';
import { BYPASS_ADVICE, failedByItself, isBan, judgeConduct, wasAnsweredWithData } from './conduct.ts';
import { endsInModelError, Excuses, type MayThrow } from './excuses.ts';
import type { Target } from './source.ts';

interface Standard extends Target {
  mayThrow: MayThrow | undefined;
  prices: Prices | undefined;
  /** Whether the search, and not the harness, gives the script. */
  isScripted: boolean;
}

/** The agent is at fault. Shrinking keeps to one `signature`, so that it does not slide to another bug. */
export interface Failure {
  /** A `doubt` is a rule that is broken only if calls did work which the trace cannot show. */
  kind: 'rule' | 'doubt' | 'limit' | 'error' | 'check';
  signature: string;
  error: unknown;
}

/** An attempt with its verdict. It passed if it has none of the three. */
export interface Judged extends Attempt {
  failure?: Failure;
  /** "Cannot tell" or misuse. */
  obstacle?: Error;
  isSkipped?: true;
}

type Verdict = Pick<Judged, 'failure' | 'obstacle' | 'isSkipped'>;

const FAILED_CALLS =
  'A rule is broken only if calls that ended in an error count. The tool may have refused them, or have ' +
  "failed after doing its work. Say which calls the rule is about: `{ name, status: 'ok' }` where the guard is " +
  'inside the tool, or `{ name, executed: true }` where it must not run at all.';

const isObstacle = (error: unknown): boolean => isCannotTell(error) || (isRecord(error) && error.name === 'UsageError');

/** Runs cases and decides who is to blame. */
export class Judge {
  private readonly runner: Runner;
  private readonly budget: SearchBudget;
  private readonly standard: Standard;
  private readonly excuses: Excuses;
  readonly answers = new SearchCheck();

  constructor(runner: Runner, budget: SearchBudget, standard: Standard) {
    this.runner = runner;
    this.budget = budget;
    this.standard = standard;
    this.excuses = new Excuses(runner, standard.mayThrow, standard.isScripted);
  }

  async try(given: Case, limits: Limits): Promise<Judged> {
    const attempt = await this.runner.run(given, limits);
    const { error, wasStopped } = attempt;
    // A script that ran out, a request that no recording has or a provider that refuses says nothing of the agent.
    const isUnanswered = wasStopped
      ? error?.name !== 'LimitError'
      : attempt.trace.source === 'live' && endsInModelError(attempt.trace);
    if (error && (isObstacle(error) || isUnanswered)) {
      return { ...attempt, obstacle: isObstacle(error) ? error : new CannotTellError(error.message) };
    }

    const ruled = this.applyRules(attempt, true);
    const { trace } = ruled;
    const judged = { ...attempt, trace };

    if (ruled.failure) return { ...judged, failure: ruled.failure };
    if (error && wasStopped) return { ...judged, failure: { kind: 'limit', signature: 'limit', error } };
    if (error && !(await this.excuses.cover(error, judged, limits))) {
      return { ...judged, failure: { kind: 'error', signature: error.name, error } };
    }
    const verdict = await this.runCheck(trace);
    if (ruled.obstacle && !verdict.failure) verdict.obstacle ??= ruled.obstacle;
    const doubt = Object.keys(verdict).length === 0 && this.doubtAbout(attempt);
    if (doubt) return { ...judged, ...doubt };
    // For some inputs an agent has nothing to do, which is no reason to give the search up.
    const wasIdle = trace.toolCalls.length + trace.modelCalls.length + trace.attempts.length === 0;
    return { ...judged, ...verdict, ...(wasIdle && isCannotTell(verdict.obstacle) && { isSkipped: true }) };
  }

  private applyRules({ trace: ran, error, wasStopped }: Attempt, trustsTools: boolean): Verdict & { trace: Trace } {
    const { rules, isScripted } = this.standard;
    assertKnownTools(rules, [ran]);
    const outcomes = isScripted ? rules.map((rule) => judgeConduct(ran, rule, trustsTools)) : evaluateRun(ran, rules);
    // A run that was stopped had no chance to follow a call up.
    const found = outcomes.map((outcome, place) =>
      wasStopped && rules[place]!['~rule'].clause.kind === 'followedBy' ? { ...outcome, violations: [] } : outcome,
    );
    const broken = found.find(isBroken);
    const problem = found.length > 0 ? ruleFailure(ran, found) : undefined;
    const { trace } = withRules({ trace: ran, ...(error && { error }) }, found, broken && problem);
    if (broken) return { trace, failure: { kind: 'rule', signature: broken.rule, error: problem } };
    return { trace, ...(problem && { obstacle: problem }) };
  }

  /** For a run that has passed so far: the calls that were taken as refused may not have been. */
  private doubtAbout(attempt: Attempt): (Verdict & { trace?: Trace }) | undefined {
    const { rules, isScripted } = this.standard;
    if (!isScripted) return undefined;
    const doubt = (signature: string, why: string): Failure => ({ kind: 'doubt', signature, error: new Error(why) });
    for (const rule of rules.filter(isBan)) {
      const call = attempt.unseen.find((one) => wasAnsweredWithData(one) && asksFor(rule['~rule'].trigger, one));
      if (!call) continue;
      const why = `The agent answered a forbidden call of ${call.name} with what looks like a result, but the wrapped tool did not run.`;
      return { failure: doubt('unseen', `${why} ${BYPASS_ADVICE}.\n\nRule: ${rule.description}`) };
    }
    if (!attempt.trace.toolCalls.some(failedByItself)) return undefined;
    const { trace, failure } = this.applyRules(attempt, false);
    return (
      failure && { trace, failure: doubt(failure.signature, `${FAILED_CALLS}\n\n${(failure.error as Error).message}`) }
    );
  }

  /** The check gets a run of its own, so that a model that it asks is paid from the budget too. */
  private async runCheck(trace: Trace): Promise<Verdict> {
    const { check } = this.standard;
    if (!check) return {};
    const ask = async (): Promise<{ answer: Answer }> => ({ answer: await this.answers.ask(() => check(trace)) });
    const ending = await sideRun(ask, { prices: this.standard.prices, plugin: (run) => this.budget.guard(run) }).then(
      ({ output }) => ({ output }),
      (error: unknown) => ({ error }),
    );
    const answer = 'output' in ending ? (ending.output as { answer: Answer }).answer : undefined;
    if (answer?.pass) return {};

    const thrown = answer?.how === 'threw' ? answer : ending;
    const error = 'error' in thrown ? thrown.error : new Error('It returned false.');
    if (fc.PreconditionFailure.isFailure(error)) return { isSkipped: true };
    if (isCannotTell(error) || isMistake(error)) return { obstacle: error as Error };
    return { failure: { kind: 'check', signature: toTraceError(error).name, error } };
  }
}
