import { assertNoSurplus } from '../check/arity.ts';
import { UsageError } from '../errors/errors.ts';
import { assertInteger } from '../errors/options.ts';
import type { InputOf, RunOf } from '../harness/harness.ts';
import { mustBeAwaited } from '../harness/must-be-awaited.ts';
import { assertAgent, assertTrialOptions, type Runnable, type TrialOptions } from '../harness/trials/series.ts';
import { preview } from '../redact/preview.ts';
import type { ToolSet, ToolsByName } from '../runtime/tool-set.ts';
import type { Trace } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { type Case, casesOf, type FileCase } from './cases.ts';
import { type Evaluation, evaluationOf } from './result.ts';
import { Sampler } from './sampler.ts';
import { assertScorers, type Scorer } from './scorers.ts';

/** Returns `true` or `false`, or asserts with `expect`. It sees only runs that completed. */
export type CaseCheck<Given, Run> = (run: Run, given: Given) => boolean | void | PromiseLike<boolean | void>;

/** Options of `evaluate` and `compare`. They take those of `agent.trials` too. */
export interface EvaluationOptions<
  Given extends Case = Case,
  Name extends string = string,
  Run = Trace,
  Tools = ToolSet,
> extends TrialOptions<Tools> {
  /** A list, or the path of a JSONL, JSON or CSV file. */
  cases: string | readonly Given[];
  /** Decides whether a run passed. Without it, one passes if it completes. */
  check?: CaseCheck<Given, Run> | undefined;
  scorers?: Readonly<Record<Name, Scorer<NoInfer<Given>, Run>>> | undefined;
  /** Runs of each case. Defaults to 1. */
  trials?: number | undefined;
}

/** An agent of any type. */
type Agent = { run(input: never): Promise<Trace> };

/** Runs an agent on each case, and checks and scores every run. Assert on the result: a failed case rejects nothing. */
export function evaluate<
  Tested extends Agent,
  Tools extends ToolsByName<Tools>,
  Given extends Case<InputOf<Tested>> = FileCase<InputOf<Tested>>,
  Name extends string = never,
>(
  agent: Tested,
  options: EvaluationOptions<Given, Name, RunOf<Tested>, Tools>,
): Promise<Evaluation<Given, Name, RunOf<Tested>>>;
export function evaluate(agent: unknown, options: EvaluationOptions): Promise<Evaluation> {
  const start = async (ended: AbortSignal): Promise<Evaluation> => {
    assertNoSurplus(arguments, 2, 'evaluate');
    assertAgent(agent);
    return (await evaluateAll('evaluate', { agent }, options, ended)).agent!;
  };
  return mustBeAwaited('evaluate', start, 'evaluate(...)');
}

/** Evaluates several variants of an agent on the same cases, within one budget, and gives a result for each. */
export function compare<
  Variants extends Record<string, Agent>,
  Tools extends ToolsByName<Tools>,
  Given extends Case<InputOf<Variants[keyof Variants]>> = FileCase<InputOf<Variants[keyof Variants]>>,
  Name extends string = never,
>(
  variants: Variants,
  options: EvaluationOptions<Given, Name, RunOf<Variants[keyof Variants]>, Tools>,
): Promise<{ [Variant in keyof Variants]: Evaluation<Given, Name, RunOf<Variants[Variant]>> }>;
export function compare(variants: unknown, options: EvaluationOptions): Promise<Record<string, Evaluation>> {
  const start = async (ended: AbortSignal): Promise<Record<string, Evaluation>> => {
    assertNoSurplus(arguments, 2, 'compare');
    if (!isRecord(variants) || 'tryRun' in variants || Object.keys(variants).length === 0) {
      const given = isRecord(variants) && 'tryRun' in variants ? 'one agent' : preview(variants, 60);
      throw new UsageError(`compare takes agents by name, such as { current, cheaper }, but received ${given}.`);
    }
    for (const [name, agent] of Object.entries(variants)) assertAgent(agent, `the variant ${preview(name)}`);
    return evaluateAll('compare', variants as Record<string, Runnable>, options, ended);
  };
  return mustBeAwaited('compare', start, 'compare(...)');
}

async function evaluateAll(
  owner: string,
  agents: Record<string, Runnable>,
  options: EvaluationOptions | undefined,
  ended: AbortSignal,
): Promise<Record<string, Evaluation>> {
  assertTrialOptions(options, ['cases', 'check', 'scorers', 'trials'], owner);
  const { cases: given, check, scorers = {}, trials = 1, ...trialOptions } = options ?? {};
  const cases = casesOf(given);
  assertInteger(trials, 'trials', 1);
  assertScorers(scorers);
  const names = Object.keys(scorers);
  if (check === undefined && names.length === 0)
    throw new UsageError(`${owner} needs a \`check\`, \`scorers\` or both.`);

  const variants = Object.keys(agents);
  const total = cases.length * trials * variants.length;
  const sampler = new Sampler({ agents, check, scorers, total }, trialOptions, ended);
  // The variants take turns, so that a provider's slow hour, or the end of the budget, hits them alike.
  const samples = await sampler.series.map(
    total,
    (place) => {
      const turn = Math.floor(place / variants.length);
      return sampler.take(variants[place % variants.length]!, cases[Math.floor(turn / trials)]!, turn % trials);
    },
    ({ trace }) => trace,
  );
  return Object.fromEntries(
    variants.map((variant, column) => {
      const own = samples.filter((_, place) => place % variants.length === column);
      return [variant, evaluationOf(cases, names, { samples: own, hasCheck: check !== undefined })];
    }),
  );
}
