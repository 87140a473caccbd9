import * as fc from 'fast-check';
import { Run } from '../../capture/run.ts';
import { compare } from '../../check/compare.ts';
import { withLookupAsCondition } from '../../check/statistics/condition.ts';
import type { ScriptedCall } from '../../doubles/script-steps.ts';
import { execute } from '../../harness/execute.ts';
import type { Limits } from '../../harness/limits.ts';
import { ruleFailure, withRules } from '../../harness/outcome.ts';
import { CannotTellError, isCannotTell, toTraceError } from '../../trace/errors.ts';
import type { Trace } from '../../trace/trace.ts';
import { isRecord } from '../../trace/values.ts';
import { UNKNOWN_TOOL } from '../scripts/plan.ts';
import type { Attempt, Case, Runner } from './attempt.ts';
import { cameFromTool, endsInModelError, failedByItself, isAnswerToFault, isCrash, judgeRules } from './blame.ts';
import type { Wallet } from './budget.ts';
import { fixed, type Target } from './source.ts';

/** Errors that the agent may end with. `false` allows none, not even an injected fault. */
export type MayThrow = false | RegExp | ((error: Error, trace: Trace) => boolean);

export interface Standard extends Target {
  mayThrow: MayThrow | undefined;
  /** Whether the search, and not the harness, gives the script. */
  isScripted: boolean;
}

/** The agent is at fault. Shrinking keeps to one `signature`, so that it does not slide to another bug. */
export interface Failure {
  /** A `doubt` is a rule that is broken only if calls which failed had done their work. */
  kind: 'rule' | 'doubt' | 'limit' | 'error' | 'check';
  signature: string;
  error: unknown;
}

/** An attempt with its verdict. It passed if it has none of the three. */
export interface Judged extends Attempt {
  case: Case;
  failure?: Failure;
  /** "Cannot tell" or misuse. */
  obstacle?: Error;
  isSkipped?: true;
}

type Verdict = Pick<Judged, 'failure' | 'obstacle' | 'isSkipped'>;

const isObstacle = (error: unknown): boolean => isCannotTell(error) || (isRecord(error) && error.name === 'UsageError');

/** Runs cases and decides who is to blame. */
export class Judge {
  private readonly runner: Runner;
  private readonly wallet: Wallet;
  private readonly standard: Standard;
  /** The messages with which the agent is known to give up on a model that goes on too long. */
  private readonly surrenders = new Set<string>();

  constructor(runner: Runner, wallet: Wallet, standard: Standard) {
    this.runner = runner;
    this.wallet = wallet;
    this.standard = standard;
  }

  async try(given: Case, limits: Limits): Promise<Judged> {
    const attempt = await this.runner.run(given, limits);
    const { error, wasStopped } = attempt;
    // A script that ran out, a request that no recording has or a provider that refuses says nothing of the agent.
    const isUnanswered = wasStopped
      ? error?.name !== 'LimitError'
      : attempt.trace.source === 'live' && endsInModelError(attempt.trace);
    if (error && (isObstacle(error) || isUnanswered)) {
      return { ...attempt, case: given, obstacle: isObstacle(error) ? error : new CannotTellError(error.message) };
    }

    const ruled = this.applyRules(attempt, true);
    const { trace } = ruled;
    const judged = { ...attempt, case: given, trace };

    if (ruled.failure) return { ...judged, failure: ruled.failure };
    if (error && wasStopped) return { ...judged, failure: { kind: 'limit', signature: 'limit', error } };
    if (error && !(await this.isAllowed(error, judged, limits))) {
      return { ...judged, failure: { kind: 'error', signature: error.name, error } };
    }
    const verdict = await this.runCheck(trace);
    if (ruled.obstacle && !verdict.failure) verdict.obstacle ??= ruled.obstacle;
    if (Object.keys(verdict).length === 0 && trace.toolCalls.some(failedByItself)) {
      const strict = this.applyRules(attempt, false);
      if (strict.failure) return { ...judged, trace: strict.trace, failure: { ...strict.failure, kind: 'doubt' } };
    }
    // For some inputs an agent has nothing to do, which is no reason to give the search up.
    const wasIdle = trace.toolCalls.length + trace.modelCalls.length + trace.attempts.length === 0;
    return { ...judged, ...verdict, ...(wasIdle && isCannotTell(verdict.obstacle) && { isSkipped: true }) };
  }

  private applyRules({ trace: ran, error, wasStopped }: Attempt, trustsTools: boolean): Verdict & { trace: Trace } {
    const { rules, isScripted } = this.standard;
    const found = judgeRules(ran, rules, { wasStopped, isScripted, trustsTools });
    const broken = found.find(({ violations }) => violations.length > 0);
    const problem = found.length > 0 ? ruleFailure(ran, found) : undefined;
    const { trace } = withRules({ trace: ran, ...(error && { error }) }, found, broken && problem);
    if (broken) return { trace, failure: { kind: 'rule', signature: broken.rule, error: problem } };
    return { trace, ...(problem && { obstacle: problem }) };
  }

  private async isAllowed(error: Error, judged: Judged, limits: Limits): Promise<boolean> {
    const { mayThrow } = this.standard;
    if (mayThrow === false) return false;
    if (typeof mayThrow === 'function' ? mayThrow(error, judged.trace) : mayThrow && compare(mayThrow, error.message)) {
      return true;
    }
    return isAnswerToFault(error, judged.trace) || this.isSurrender(error, judged, limits);
  }

  /**
   * An agent's cap on steps is a guard, though it throws. No wording marks such an error, but this does: a model that
   * only repeats its last reply gets past the first step, and then meets the same error.
   */
  private async isSurrender(error: Error, { case: given, taken, trace }: Judged, limits: Limits): Promise<boolean> {
    if (!this.standard.isScripted || isCrash(error) || cameFromTool(error, trace)) return false;
    if (this.surrenders.has(error.message)) return true;
    const steps = trace.modelCalls.length;
    const toolCalls = trace.toolCalls
      .filter(({ step, parentId }) => step === steps && parentId === null)
      .map(({ name, args, requestedArgs = args, rawArgs }) =>
        rawArgs === undefined ? { name, args: requestedArgs } : { name, rawArgs },
      );
    if (steps < 2 || toolCalls.length === 0) return false;

    const stepsToSameError = async (repeated: readonly ScriptedCall[]): Promise<number> => {
      const script = fixed([{ toolCalls: repeated, repeat: Infinity }]);
      const room = { ...limits, toolCalls: limits.toolCalls! * repeated.length };
      const control = await this.runner.run({ ...given, script, input: fixed(taken.input.value) }, room);
      const { length } = control.trace.modelCalls;
      const isSame =
        control.error?.name === error.name && (control.error.message === error.message || length === steps);
      return isSame ? length : 0;
    };
    const needed = await stepsToSameError(toolCalls);
    // An agent that breaks when one tool is called twice looks the same, but a cap does not care which tool it is.
    if (needed < 2 || (needed === 2 && (await stepsToSameError([{ name: UNKNOWN_TOOL }])) !== 2)) return false;
    this.surrenders.add(error.message);
    return true;
  }

  /** The check gets a run of its own, so that a model that it asks is paid from the budget too. */
  private async runCheck(trace: Trace): Promise<Verdict> {
    const { check } = this.standard;
    if (!check) return {};
    const run = new Run({});
    this.wallet.guard(run);
    const ending = await execute(run, async () => (await withLookupAsCondition(check)(trace)) === false);
    this.wallet.close(run);
    run.closed = true;
    if ('output' in ending && !ending.output) return {};

    const error = 'error' in ending ? ending.error : new Error('It returned false.');
    if (fc.PreconditionFailure.isFailure(error)) return { isSkipped: true };
    if (isObstacle(error)) return { obstacle: error as Error };
    return { failure: { kind: 'check', signature: toTraceError(error).name, error } };
  }
}
