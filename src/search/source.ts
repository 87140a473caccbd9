import * as fc from 'fast-check';
import type { Rule } from '../check/rules/rule.ts';
import type { Run } from '../runtime/run.ts';
import type { Trace } from '../trace/trace.ts';
import { shared } from '../util/shared.ts';
import { isRecord } from '../util/values.ts';

/** One part of a case, such as its script. It can be used for any number of runs. */
export type Choice<Value> = () => Taken<Value>;

/** A choice in the course of one run. */
export interface Taken<Value> {
  value: Value;
  /** For a choice that reacts to the run. */
  attach?(run: Run, input: unknown): void;
  /** Once the run is over: the plain value that would have done the same. */
  played?(): Value;
  /** Once the run has failed: simpler choices, the boldest first. */
  simpler(): Iterable<Choice<Value>>;
  /** Choices that are no simpler, and so worth taking only if the run then fails with fewer calls. */
  shortcuts?(trace: Trace): Iterable<Choice<Value>>;
}

/** Where the choices for one part come from. */
export interface Source<Value> {
  draw(random: fc.Random, attempt: number): Choice<Value>;
  /** Is shown each run that passed. */
  learn?(trace: Trace): void;
}

/** What a search holds the agent to. */
export interface Target {
  rules: readonly Rule[];
  check: ((trace: Trace) => unknown) | undefined;
  /** Whether the user has limited the tool calls of a run. */
  limitsCalls: boolean;
}

type Aim<Value> = (target: Target) => Source<Value>;

const aims = (): WeakMap<object, Aim<unknown>> => shared('aims', () => new WeakMap());

/** Lets `checkAgent` draw from a source that knows its target, where it is given this very arbitrary. */
export function aimable<Value>(arbitrary: fc.Arbitrary<Value>, aim: Aim<Value>): fc.Arbitrary<Value> {
  aims().set(arbitrary, aim);
  return arbitrary;
}

export const isAimable = (arbitrary: object): boolean => aims().has(arbitrary);

export function isArbitrary(value: unknown): value is fc.Arbitrary<unknown> {
  return isRecord(value) && typeof value.generate === 'function' && typeof value.shrink === 'function';
}

export function fixed<Value>(value: Value): Choice<Value> {
  return () => ({ value, simpler: () => [] });
}

export function sourceOf<Value>(given: Value | fc.Arbitrary<Value>, target: Target): Source<Value> {
  if (!isArbitrary(given)) return { draw: () => fixed(given) };
  const arbitrary = given;
  const aim = aims().get(arbitrary) as Aim<Value> | undefined;
  if (aim) return aim(target);

  const choiceOf =
    (drawn: fc.Value<Value>): Choice<Value> =>
    () => ({
      value: drawn.value,
      *simpler() {
        for (const smaller of arbitrary.shrink(drawn.value_, drawn.context)) yield choiceOf(smaller);
      },
    });
  // This is the bias towards small and extreme values that fast-check's own runner applies.
  return { draw: (random, attempt) => choiceOf(arbitrary.generate(random, 2 + Math.floor(Math.log10(attempt)))) };
}

/** fast-check hands its seeded generators to arbitraries only, so this one passes them on. */
class Randoms extends fc.Arbitrary<fc.Random> {
  generate(random: fc.Random): fc.Value<fc.Random> {
    return new fc.Value(random.clone(), undefined);
  }
  canShrinkWithoutContext(_value: unknown): _value is fc.Random {
    return false;
  }
  shrink(): never {
    throw new Error('A random generator does not shrink.');
  }
}

/** An independent generator for each attempt. */
export async function* randomsFrom(seed: number): AsyncGenerator<fc.Random, never> {
  for (let next = seed; ;) {
    const [first, ...rest] = await fc.sample(new Randoms(), { seed: next, numRuns: 64, examples: [], path: '' });
    next = first!.nextInt(0, 2 ** 31 - 1);
    yield* rest;
  }
}
