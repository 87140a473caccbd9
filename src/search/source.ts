import * as fc from 'fast-check';
import type { Rule } from '../check/rules/rule.ts';
import type { Run } from '../runtime/run.ts';
import type { Trace } from '../trace/trace.ts';
import { shared } from '../util/shared.ts';
import { isRecord } from '../util/values.ts';

/** Makes one part of a case, such as its script, anew for each run. */
export type DrawFactory<Value> = () => Draw<Value>;

/** That part in the course of one run. */
export interface Draw<Value> {
  value: Value;
  /** For a value that reacts to the run. */
  attach?(run: Run, input: unknown): void;
  /** Once the run is over: the plain value that would have done the same. */
  played?(): Value;
  /** Once the run has failed: simpler values, the simplest first. */
  simpler(): Iterable<DrawFactory<Value>>;
  /** Values that are no simpler, and so worth taking only if the run then fails with fewer calls. */
  shortcuts?(trace: Trace): Iterable<DrawFactory<Value>>;
}

/** Where the values for one part come from. */
export interface Source<Value> {
  draw(random: fc.Random, attempt: number): DrawFactory<Value>;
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

type GuidedSource<Value> = (target: Target) => Source<Value>;

const guidedSources = (): WeakMap<object, GuidedSource<unknown>> => shared('guided-sources', () => new WeakMap());

/** Lets `checkAgent` draw from a source that knows its target, where it is given this very arbitrary. */
export function withGuidedSource<Value>(
  arbitrary: fc.Arbitrary<Value>,
  source: GuidedSource<Value>,
): fc.Arbitrary<Value> {
  guidedSources().set(arbitrary, source);
  return arbitrary;
}

export const hasGuidedSource = (arbitrary: object): boolean => guidedSources().has(arbitrary);

export function isArbitrary(value: unknown): value is fc.Arbitrary<unknown> {
  return isRecord(value) && typeof value.generate === 'function' && typeof value.shrink === 'function';
}

export function fixed<Value>(value: Value): DrawFactory<Value> {
  return () => ({ value, simpler: () => [] });
}

export function sourceOf<Value>(given: Value | fc.Arbitrary<Value>, target: Target): Source<Value> {
  if (!isArbitrary(given)) return { draw: () => fixed(given) };
  const arbitrary = given;
  const guided = guidedSources().get(arbitrary) as GuidedSource<Value> | undefined;
  if (guided) return guided(target);

  const drawOf =
    (drawn: fc.Value<Value>): DrawFactory<Value> =>
    () => ({
      value: drawn.value,
      *simpler() {
        for (const smaller of arbitrary.shrink(drawn.value_, drawn.context)) yield drawOf(smaller);
      },
    });
  // This is the bias towards small and extreme values that fast-check's own runner applies.
  return { draw: (random, attempt) => drawOf(arbitrary.generate(random, 2 + Math.floor(Math.log10(attempt)))) };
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
