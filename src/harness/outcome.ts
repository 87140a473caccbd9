import { rulesVerdict } from '../check/rules/verdict.ts';
import { attachToError } from '../errors/attach.ts';
import { isCannotTell, toTraceError } from '../errors/errors.ts';
import { renderExplanation } from '../render/explanation.ts';
import type { Outcome } from '../runtime/with-run.ts';
import { seal } from '../trace/stored.ts';
import { isBroken, type RuleOutcome, type Trace } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';

/** A run broke one of the harness's rules. */
export class RuleError extends Error {
  override name = 'RuleError';
}

/** What `agent.run` rejects with: the agent's own error where it can carry the trace, or else one caused by it. */
export type RunError = Error & { readonly trace: Trace };

/** Why rules that were evaluated on `trace` do not let it pass, if they do not. */
export function ruleFailure(trace: Trace, rules: readonly RuleOutcome[]): Error | undefined {
  try {
    const verdict = rulesVerdict([trace], [rules]);
    return verdict.pass ? undefined : new RuleError(renderExplanation(() => verdict.explain()));
  } catch (error) {
    if (isCannotTell(error)) return error;
    throw error;
  }
}

/** Notes what the rules found. Their failure fails a run that had not failed already. */
export function withRules(outcome: Outcome, rules: readonly RuleOutcome[], failure: Error | undefined): Outcome {
  if (!failure || 'error' in outcome) return { ...outcome, trace: seal({ ...outcome.trace, rules }) };
  // The full message holds values, which a stored trace may be meant to leave out.
  const broken = rules.filter(isBroken).map(({ rule }) => rule);
  const message = broken.length > 0 ? `Broken: ${broken.join('; ')}` : failure.message;
  return {
    trace: seal({ ...outcome.trace, rules, status: 'failed', error: { name: failure.name, message } }),
    error: failure,
  };
}

/** Fails a run that has passed so far, but left a part of its test's set-up unused. */
export function withUnusedSetup(outcome: Outcome, message: string | undefined): Outcome {
  if (message === undefined || 'error' in outcome) return outcome;
  const name = 'UnusedSetupError';
  const trace = seal({ ...outcome.trace, status: 'failed' as const, error: { name, message } });
  return { trace, error: Object.assign(new Error(message), { name }) };
}

/** The trace of a run that passed. Otherwise throws its error, with `.trace`. */
export function unwrap(outcome: Outcome): Trace {
  const { trace, error } = outcome;
  if (!('error' in outcome)) return trace;
  // One error object can be thrown by many runs, and each must keep its own trace.
  const canCarry = isRecord(error) && 'stack' in error && Object.isExtensible(error) && !('trace' in error);
  const { name, message } = toTraceError(error);
  const carrier = canCarry ? error : Object.assign(new Error(message, { cause: error }), { name });
  throw attachToError(carrier as Error, { trace });
}
