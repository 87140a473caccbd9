import * as fc from 'fast-check';
import { type Answer, isMistake, SearchCheck } from '../check/answer.ts';
import { rulesInForce } from '../check/rules/enforcer.ts';
import { assertKnownTools, evaluateRun, patternsOf } from '../check/rules/evaluate.ts';
import type { Rule } from '../check/rules/rule.ts';
import { CannotTellError, isCannotTell, toTraceError } from '../errors/errors.ts';
import type { HarnessOptions } from '../harness/options.ts';
import { ruleFailure, withRules } from '../harness/outcome.ts';
import { sideRun } from '../harness/side-run.ts';
import { isBroken, type RuleOutcome, type ToolCall, type Trace } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { CAP_ERRORS, isAllowedError, lastModelFailure, type MayThrow } from './allowed-errors.ts';
import { matchesName } from './calls/patterns.ts';
import type { Case, CaseRun, CaseRunner } from './case-runner.ts';
import {
  assumingRan,
  bansTool,
  evaluateOnExecutedCalls,
  extremesFor,
  failedByItself,
  isBan,
} from './executed-calls.ts';
import type { CheckOptions } from './options.ts';
import type { Target } from './source.ts';

/** Why a case did not pass. Shrinking keeps to one `signature`, so that it does not slide to another bug. */
export interface Failure {
  /** With a `doubt`, the verdict depends on whether calls did work that the trace cannot show. */
  kind: 'rule' | 'doubt' | 'limit' | 'error' | 'check';
  signature: string;
  error: unknown;
  /** For a doubt about a forbidden call: after this many such attempts, the search stops waiting for it to clear. */
  mostAttempts?: number;
}

/** A case passed if it has none of these. */
interface Findings {
  failure?: Failure;
  /** "Cannot tell" or misuse. */
  obstacle?: Error;
  isSkipped?: true;
}

export interface CaseResult extends CaseRun, Findings {
  /** Set where the result rests on what the search has observed so far. Says whether that has changed since. */
  isOutdated?: () => boolean;
}

const FAILED_CALLS =
  'A rule is broken only if calls that ended in an error count. The tool may have refused them, or have ' +
  "failed after doing its work. Say which calls the rule is about: `{ name, status: 'ok' }` where the guard is " +
  'inside the tool, or `{ name, executed: true }` where it must not run at all.';

/** A ban on some calls of a tool gets this many attempts for an allowed call to enter the wrapper. */
const ATTEMPTS_TO_ENTER_WRAPPER = 10;

const isObstacle = (error: unknown): boolean => isCannotTell(error) || (isRecord(error) && error.name === 'UsageError');

/** Runs cases and decides whether they pass. */
export class Evaluator {
  readonly answers = new SearchCheck();
  readonly rules: readonly Rule[];
  /** The rules that a failure has been found for. Of several that a run breaks, another counts first. */
  readonly reported = new Set<string>();
  private readonly runner: CaseRunner;
  private readonly harness: Readonly<HarnessOptions>;
  private readonly check: Target['check'];
  private readonly mayThrow: MayThrow | undefined;
  /** Whether the search, and not the harness, gives the script. */
  private readonly isScripted: boolean;

  constructor(runner: CaseRunner, harness: Readonly<HarnessOptions>, options: CheckOptions, check: Target['check']) {
    this.runner = runner;
    this.harness = harness;
    this.rules = rulesInForce(harness);
    this.check = check;
    this.mayThrow = options.mayThrow;
    this.isScripted = options.script !== undefined;
  }

  async evaluate(given: Case): Promise<CaseResult> {
    const run = await this.runner.run(given);
    const { observations } = this.runner;
    const unknown = observations.mayHaveRun(run);
    const endsAtCap = (): boolean =>
      this.isScripted && run.error !== undefined && observations.isAtCap(run.turns.at(-1)!);
    const isAtCap = endsAtCap();
    const isOutdated = (): boolean => endsAtCap() !== isAtCap || observations.mayHaveRun(run).length !== unknown.length;
    const findings = await this.examine(run, unknown, isAtCap);
    return { ...run, ...findings, ...((isAtCap || run.missed.length > 0) && { isOutdated }) };
  }

  private async examine(run: CaseRun, unknown: ToolCall[], isAtCap: boolean): Promise<Findings & { trace?: Trace }> {
    const { error, wasStopped } = run;
    // A script that ran out, a request that no recording has or a provider that refuses says nothing of the agent.
    const isUnanswered = wasStopped
      ? error?.name !== 'LimitError'
      : run.trace.source === 'live' && lastModelFailure(run.trace) !== undefined;
    if (error && (isObstacle(error) || isUnanswered)) {
      return { obstacle: isObstacle(error) ? error : new CannotTellError(error.message) };
    }

    const { trace, failure, obstacle } = this.applyRules(run, unknown, true);
    if (failure?.kind === 'rule') return { trace, failure };
    if (error && wasStopped) return { trace, failure: { kind: 'limit', signature: 'limit', error } };
    if (
      error &&
      !isAllowedError(
        error,
        run.turns.length > 1 ? run.turns.at(-1)! : trace,
        this.mayThrow,
        isAtCap || CAP_ERRORS.has(error.name),
      )
    ) {
      return { trace, failure: { kind: 'error', signature: error.name, error } };
    }
    if (failure) return { trace, failure };
    if (this.check && unknown[0]) return { trace, failure: doubtAbout(unknown[0]) };

    const findings = await this.runCheck(trace);
    if (obstacle && !findings.failure) findings.obstacle ??= obstacle;
    if (Object.keys(findings).length === 0 && this.isScripted && trace.toolCalls.some(failedByItself)) {
      const strict = this.applyRules(run, unknown, false);
      if (strict.failure?.kind !== 'rule') return strict.failure ? strict : { trace };
      const why = new Error(`${FAILED_CALLS}\n\n${(strict.failure.error as Error).message}`);
      return {
        trace: strict.trace,
        failure: { kind: 'doubt', signature: `failed ${strict.failure.signature}`, error: why },
      };
    }
    // For some inputs an agent has nothing to do, which is no reason to give the search up.
    const wasIdle = trace.toolCalls.length + trace.modelCalls.length + trace.attempts.length === 0;
    return { trace, ...findings, ...(wasIdle && isCannotTell(findings.obstacle) && { isSkipped: true }) };
  }

  /** A rule is in doubt if its outcome depends on which of the `unknown` calls ran. */
  private applyRules(run: CaseRun, unknown: ToolCall[], trustsTools: boolean): Findings & { trace: Trace } {
    assertKnownTools(this.rules, [run.trace]);
    const doubts: Failure[] = [];
    const outcomes = this.rules.map((rule) => {
      const outcome = this.applyRule(rule, run, [], trustsTools);
      const others = extremesFor(rule, unknown).map((ran) => this.applyRule(rule, run, ran, trustsTools));
      if (others.every((other) => stateOf(other) === stateOf(outcome))) return outcome;
      const named = unknown.filter(({ name }) => patternsOf(rule).some((pattern) => matchesName(pattern, name)));
      doubts.push(doubtAbout(named[0] ?? unknown[0]!, rule));
      return { rule: outcome.rule, triggered: outcome.triggered, violations: [] };
    });
    const broken = outcomes.find((one) => isBroken(one) && !this.reported.has(one.rule)) ?? outcomes.find(isBroken);
    const problem = outcomes.length > 0 ? ruleFailure(run.trace, outcomes) : undefined;
    const refused = run.missed.filter((call) => !unknown.includes(call));
    const settled = { trace: assumingRan(run.trace, refused, []), ...(run.error && { error: run.error }) };
    const { trace } = withRules(settled, outcomes, broken && problem);
    if (broken) return { trace, failure: { kind: 'rule', signature: broken.rule, error: problem } };
    const doubt = doubts.find(({ mostAttempts }) => mostAttempts) ?? doubts[0];
    return { trace, ...(doubt && { failure: doubt }), ...(problem && { obstacle: problem }) };
  }

  private applyRule(rule: Rule, run: CaseRun, ran: readonly ToolCall[], trustsTools: boolean): RuleOutcome {
    const trace = assumingRan(run.trace, run.missed, ran);
    const outcome = this.isScripted
      ? evaluateOnExecutedCalls(trace, rule, trustsTools)
      : evaluateRun(trace, [rule])[0]!;
    // A run that was stopped had no chance to follow a call up.
    return run.wasStopped && rule['~rule'].clause.kind === 'followedBy' ? { ...outcome, violations: [] } : outcome;
  }

  /** The check gets a run of its own, so that a model that it asks is paid from the budget too. */
  private async runCheck(trace: Trace): Promise<Findings> {
    const { check } = this;
    if (!check) return {};
    const { prices, formats, endpoints, ignore } = this.harness;
    const ask = async (): Promise<{ answer: Answer }> => ({ answer: await this.answers.ask(() => check(trace)) });
    const answer = await sideRun(ask, {
      prices,
      formats,
      endpoints,
      ignore,
      plugin: (run) => this.runner.budget.guard(run),
    }).then(
      ({ output }) => (output as { answer: Answer }).answer,
      (error: unknown): Answer => ({ pass: false, how: 'threw', error }),
    );
    if (answer.pass) return {};

    const error = answer.how === 'threw' ? answer.error : new Error('It returned false.');
    if (fc.PreconditionFailure.isFailure(error)) return { isSkipped: true };
    if (isCannotTell(error) || isMistake(error)) return { obstacle: error as Error };
    return { failure: { kind: 'check', signature: toTraceError(error).name, error } };
  }
}

const stateOf = (outcome: RuleOutcome): string =>
  isBroken(outcome) ? 'broken' : outcome.undecided === undefined ? 'holds' : 'undecided';

/** For a call that may have run past its wrapper, where that matters to a rule, or else to the check. */
function doubtAbout({ name, status }: ToolCall, rule?: Rule): Failure {
  const wasAnswered = status !== 'unfinished';
  const error = new Error(
    `A call of ${name} did not enter its wrapper, and ${wasAnswered ? 'its answer was no error' : 'got no answer'}. ` +
      `The agent may have refused it, or have run the tool some other way, and ${rule ? 'a rule' : 'the check'} ` +
      'depends on which. Wrap the tools with `traceTools` where they are defined, which leaves no other way. ' +
      'Or, if the agent refused, have it answer with `{ error }`, or tell `isToolError` what a refusal looks like.' +
      (rule ? `\n\nRule: ${rule.description}` : ''),
  );
  const doubt: Failure = { kind: 'doubt', signature: `missed ${rule?.description ?? name}`, error };
  if (!rule || !isBan(rule)) return doubt;
  // Only a call that enters the wrapper could clear the doubt, and under such a ban that call fails the search.
  return { ...doubt, mostAttempts: status === 'ok' && bansTool(rule, name) ? 1 : ATTEMPTS_TO_ENTER_WRAPPER };
}
