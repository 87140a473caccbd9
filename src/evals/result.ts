import { boundedMeanInterval, type Interval } from '../check/statistics/distributions.ts';
import { hasPassed } from '../check/statistics/trial.ts';
import { sumOfAll, tokensOf } from '../collector/metrics.ts';
import { roundCost } from '../collector/usage.ts';
import type { Trace } from '../trace/trace.ts';
import { meanOfKnown } from '../util/mean.ts';
import { isRecord } from '../util/values.ts';
import type { Case, NamedCase } from './cases.ts';
import { reasonOf, type Sample } from './sampler.ts';

/** The figures of some runs. A total is `null` if one of them lacks it. */
interface Figures<Name extends string, Run> {
  /** The share of the decided runs that passed, or `null` if none was decided. */
  readonly passRate: number | null;
  /** How many runs could not be decided, as in an outage. */
  readonly undecided: number;
  /** The mean of each scorer's known scores, or `null` if none is known. */
  readonly scores: Readonly<Record<Name, number | null>>;
  /** The agent's, without its judges'. */
  readonly costUsd: number | null;
  /** Of the model calls that the scorers made. */
  readonly judgeCostUsd: number | null;
  /** Input and output together. */
  readonly tokens: number | null;
  /** The sum over the runs, however many were under way at once. */
  readonly durationMs: number | null;
  readonly runs: readonly Run[];
}

/** How one case fared over its trials. */
export interface CaseResult<Given = Case, Name extends string = string, Run = Trace> extends Figures<Name, Run> {
  readonly id: string;
  readonly case: Given;
  /** Why the first of its runs that did not pass failed, or could not be decided. */
  readonly reason: string | null;
}

/** How one agent fared over all the cases. */
export interface Evaluation<Given = Case, Name extends string = string, Run = Trace> extends Figures<Name, Run> {
  /** A 95% interval for the pass rate on cases like these. Each case counts once, however many trials it has. */
  readonly interval: Interval | null;
  /** The same for each score. */
  readonly scoreIntervals: Readonly<Record<Name, Interval | null>>;
  /** How many runs each scorer gave no score for. */
  readonly unknownScores: Readonly<Record<Name, number>>;
  /** In the order given. */
  readonly cases: readonly CaseResult<Given, Name, Run>[];
}

/** What the matchers need beyond the figures. */
interface Evidence {
  readonly samples: readonly Sample[];
  readonly hasCheck: boolean;
}

/** Registered, since the matchers may come from another copy of the package. */
const EVIDENCE = Symbol.for('tracespec.evaluation');

export function evidenceOf(value: unknown): Evidence | undefined {
  return isRecord(value) ? (Reflect.get(value, EVIDENCE) as Evidence | undefined) : undefined;
}

/** `samples` has the trials of the first case, then those of the second, and so on. */
export function evaluationOf(given: readonly NamedCase[], names: readonly string[], evidence: Evidence): Evaluation {
  const { samples } = evidence;
  const trials = samples.length / given.length;
  const cases = given.map(({ id, value }, place): CaseResult => {
    const own = samples.slice(place * trials, (place + 1) * trials);
    const bad = own.find((sample) => !hasPassed(sample));
    return { id, case: value, ...figuresOf(own, names), reason: bad ? reasonOf(bad) : null };
  });
  const intervalOf = (read: (one: CaseResult) => number | null): Interval | null =>
    boundedMeanInterval(cases.flatMap((one) => read(one) ?? []));
  const evaluation: Evaluation = {
    ...figuresOf(samples, names),
    interval: intervalOf(({ passRate }) => passRate),
    scoreIntervals: byName(names, (name) => intervalOf(({ scores }) => scores[name]!)),
    unknownScores: byName(names, (name) => samples.filter(({ scoring }) => scoring.scores[name] === null).length),
    cases,
  };
  return Object.defineProperty(evaluation, EVIDENCE, { value: evidence });
}

function byName<Value>(names: readonly string[], valueOf: (name: string) => Value): Record<string, Value> {
  return Object.fromEntries(names.map((name) => [name, valueOf(name)]));
}

export function figuresOf(samples: readonly Sample[], names: readonly string[]): Figures<string, Trace> {
  const runs = samples.map(({ trace }) => trace);
  const decided = samples.filter(({ result }) => result !== 'undecided').length;
  const cost = (usd: number | null): number | null => usd && roundCost(usd);
  return {
    passRate: decided === 0 ? null : samples.filter(hasPassed).length / decided,
    undecided: samples.length - decided,
    scores: byName(names, (name) => meanOfKnown(samples.map(({ scoring }) => scoring.scores[name]))),
    costUsd: cost(sumOfAll(runs.map(({ metrics }) => metrics.costUsd))),
    judgeCostUsd: cost(sumOfAll(samples.map(({ scoring }) => scoring.judgeCostUsd))),
    tokens: sumOfAll(runs.map(tokensOf)),
    durationMs: sumOfAll(runs.map(({ metrics }) => metrics.durationMs)),
    runs,
  };
}
