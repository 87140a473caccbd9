import { asTraces } from '../src/check/receiver.ts';
import { checkPassRate } from '../src/check/statistics/pass-rate.ts';
import { assertRate } from '../src/check/statistics/sequential.ts';
import { type Check, decideTrial, hasPassed } from '../src/check/statistics/trial.ts';
import { UsageError } from '../src/errors/errors.ts';
import { assertFunction } from '../src/errors/options.ts';
import { checkCasePassRate, isEvaluation } from '../src/evals/checks.ts';
import { noteVerdict } from '../src/harness/hooks.ts';
import type { Trace } from '../src/trace/trace.ts';
import { isList } from '../src/util/values.ts';
import { defineMatcher } from './bridge.ts';

type RunIn<List> = 0 extends 1 & List ? Trace : Awaited<List> extends readonly (infer Run)[] ? Run : Trace;

export interface ToPassAtRate<R, T> {
  /** At least this share of a list of traces passes `check`, and none broke a rule of its harness. */
  toPassAtRate(rate: number, check: Check<RunIn<T>>): R;
  /** At least this share of an evaluation's runs passed its `check`, and none broke a rule. */
  toPassAtRate(rate: Awaited<T> extends { readonly cases: unknown } ? number : never): R;
}

export const toPassAtRate = defineMatcher('toPassAtRate', (received, rate, check) => {
  if (isEvaluation(received)) return checkCasePassRate(received, rate, check);
  const traces = asTraces(received);
  if (!isList(received)) {
    throw new UsageError('Expected a list of traces, such as `agent.trials` gives, but received one.');
  }
  assertRate(rate, 'The rate');
  assertFunction(check, 'The check');
  const trials = traces.map((trace) => decideTrial(trace, check as Check));
  for (const trial of trials) if (trial.result !== 'undecided') noteVerdict(trial.trace, hasPassed(trial));
  return checkPassRate(trials, rate);
});
