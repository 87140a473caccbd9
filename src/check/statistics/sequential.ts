import { UsageError } from '../../errors/errors.ts';
import { assertOptions } from '../../errors/options.ts';
import { preview } from '../../redact/preview.ts';
import { whole } from '../../util/format.ts';
import { assertNoSurplus } from '../arity.ts';
import { binomialAtMost } from './distributions.ts';
import { type Behaviour, behaviourOf, type StoppingRule } from './stopping.ts';

/** The two rates that a sequential test tells apart, and how often it may be wrong. */
export interface Reliability {
  /** An agent that passes this often should pass the test. Defaults to 0.9. */
  rate?: number | undefined;
  /** One that passes this often should fail it. Defaults to three times the failures, within 0.2 and half of `rate`. */
  unacceptable?: number | undefined;
  /** The highest chance of failing an agent at `rate`. Defaults to 0.05. */
  falseFail?: number | undefined;
  /** The highest chance of passing an agent at `unacceptable`. Defaults to 0.05. */
  falsePass?: number | undefined;
}

type Target = Readonly<Record<keyof Reliability, number>>;

/** The test that `toPassReliably` runs. */
export interface SequentialTest extends Target {
  /** The runs that a test of fixed size needs for the same errors. */
  readonly fixedRuns: number;
  /** It never takes more runs than this. */
  readonly maxRuns: number;
  /** `true` to pass, `false` to fail, or `undefined` to run again. */
  readonly decide: StoppingRule;
  /** The exact chance of passing, and the mean number of runs, for an agent with this true rate. */
  readonly at: (trueRate: number) => Behaviour;
}

export const RELIABILITY_OPTIONS = ['rate', 'unacceptable', 'falseFail', 'falsePass'];

const MOST_FIXED_RUNS = 2000;
/** The cap on runs, against the fixed size. A tighter one leaves too little error to spend on stopping early. */
const CAP = 1.5;
/** Thresholds are searched in steps of this much log-likelihood. */
const STEP = 1 / 128;

/** Designs the test that `toPassReliably` runs for these options, so that its cost can be known beforehand. */
export function sequentialTest(options?: Reliability): SequentialTest {
  assertNoSurplus(arguments, 1, 'sequentialTest');
  const target = targetOf(options);
  const fixed = fixedPlan(target, 1, MOST_FIXED_RUNS);
  if (!fixed) {
    throw new UsageError(
      `Telling a rate of ${target.rate} from ${target.unacceptable} takes over ${whole(MOST_FIXED_RUNS)} runs. ` +
        'Lower `unacceptable`.',
    );
  }
  const cap = fixedPlan(target, Math.ceil(fixed.runs * CAP), Infinity)!;
  const decide = quickestRule(target, cap);
  const at = (trueRate: number): Behaviour => {
    if (trueRate !== 0) assertRate(trueRate, 'The true rate');
    return behaviourOf(decide, trueRate);
  };
  return { ...target, fixedRuns: fixed.runs, maxRuns: cap.runs, decide, at };
}

export function assertRate(value: unknown, what: string): asserts value is number {
  if (typeof value === 'number' && value > 0 && value <= 1) return;
  throw new UsageError(`${what} must be above 0 and at most 1, such as 0.9 for 90%, but is ${preview(value)}.`);
}

function targetOf(options: Reliability | undefined): Target {
  assertOptions(options, RELIABILITY_OPTIONS, 'sequentialTest');
  const { rate = 0.9, falseFail = 0.05, falsePass = 0.05 } = options ?? {};
  assertRate(rate, 'rate');
  const { unacceptable = Number(Math.max(1 - 3 * (1 - rate), rate - 0.2, rate / 2).toPrecision(12)) } = options ?? {};
  assertRate(unacceptable, 'unacceptable');
  if (unacceptable >= rate) {
    throw new UsageError(
      `Give an \`unacceptable\` below the rate of ${rate}: no number of runs proves a rate exactly.`,
    );
  }
  for (const [name, error] of Object.entries({ falseFail, falsePass })) {
    if (typeof error === 'number' && error >= 1e-6 && error < 0.5) continue;
    throw new UsageError(`${name} must be at least 0.000001 and below 0.5, but is ${preview(error)}.`);
  }
  return { rate, unacceptable, falseFail, falsePass };
}

/** Passes if at least `needed` of `runs` do. */
interface FixedPlan {
  runs: number;
  needed: number;
}

/** The smallest plan in this range of sizes that keeps both errors, with the pass mark that shares them best. */
function fixedPlan(target: Target, fewest: number, most: number): FixedPlan | undefined {
  // jstat rounds to ten digits, which must not let a plan through that is just over.
  const margin = 1e-9;
  const failing = (runs: number, needed: number): number =>
    (binomialAtMost({ passed: needed - 1, runs }, target.rate) + margin) / target.falseFail;
  const passing = (runs: number, needed: number): number =>
    (1 - binomialAtMost({ passed: needed - 1, runs }, target.unacceptable) + margin) / target.falsePass;

  for (let runs = fewest, lowest = 1; runs <= most; runs++) {
    while (passing(runs, lowest) > 1) lowest++;
    if (failing(runs, lowest) > 1) continue;
    let needed = lowest;
    while (failing(runs, needed + 1) < passing(runs, needed)) needed++;
    return { runs, needed };
  }
  return undefined;
}

/**
 * Wald's probability ratio test, cut off by a fixed plan, with the lowest thresholds that keep both errors.
 * Raising one threshold lowers one error and raises the other, so raising each in turn only as far as it must go
 * finds the lowest pair. At worst that is the fixed plan itself.
 */
function quickestRule({ rate, unacceptable, falseFail, falsePass }: Target, { runs, needed }: FixedPlan): StoppingRule {
  const perPass = Math.log(rate / unacceptable) / STEP;
  const perFailure = Math.log((1 - unacceptable) / (1 - rate)) / STEP;
  const ruleFor =
    (toPass: number, toFail: number): StoppingRule =>
    (passed, failed) => {
      if (passed >= needed) return true;
      if (failed > runs - needed) return false;
      // At a rate of 1, a failure weighs infinitely.
      const evidence = passed * perPass - (failed && failed * perFailure);
      return evidence >= toPass ? true : evidence <= -toFail ? false : undefined;
    };

  let [toPass, toFail] = [1, 1];
  for (;;) {
    toPass = leastFrom(toPass, (tried) => behaviourOf(ruleFor(tried, toFail), unacceptable).passChance <= falsePass);
    const raised = leastFrom(toFail, (tried) => 1 - behaviourOf(ruleFor(toPass, tried), rate).passChance <= falseFail);
    if (raised === toFail) return ruleFor(toPass, toFail);
    toFail = raised;
  }
}

/** The least whole number from `start` up for which `holds` is true, as it is for all above. */
function leastFrom(start: number, holds: (tried: number) => boolean): number {
  let [low, high] = [start - 1, start];
  for (let stride = 8; !holds(high); stride *= 2) [low, high] = [high, high + stride];
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (holds(middle)) high = middle;
    else low = middle;
  }
  return high;
}
