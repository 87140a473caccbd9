import * as fc from 'fast-check';
import type { Rule } from '../check/rules/rule.ts';
import type { Trace } from '../trace/trace.ts';
import { shared } from '../util/shared.ts';
import { isRecord } from '../util/values.ts';
import type { Scope } from './faults/bursts.ts';
import type { GeneratedModel } from './model/generated-model.ts';
import type { ModelSettings } from './model/model-scripts.ts';

/** Makes one part of a case, such as its script, anew for each run. */
export type DrawFactory<Value> = () => Draw<Value>;

/** That part in the course of one run. */
export interface Draw<Value> {
  value: Value;
  /** Answers in place of the value, for a script that reacts to the run. */
  model?: GeneratedModel;
  /** Once the run has failed: simpler values, the simplest first. */
  simpler(): Iterable<DrawFactory<Value>>;
  /** Values to try along with a simpler script, since this one names calls by their number or order. */
  forOtherCalls?(): Iterable<DrawFactory<Value>>;
  /** Values that are no simpler, and so worth taking only if the run then fails with fewer calls. */
  shortcuts?(trace: Trace): Iterable<DrawFactory<Value>>;
}

/** Draws the values for one part. */
export type Source<Value> = (random: fc.Random, attempt: number) => DrawFactory<Value>;

/** What a search holds the agent to. */
export interface Target {
  rules: readonly Rule[];
  check: ((trace: Trace) => unknown) | undefined;
  /** Whether the user has limited the tool calls of a run. */
  limitsCalls: boolean;
}

/** What `modelScripts` or `faultPlans` was asked for. */
interface Guidance {
  model?: ModelSettings;
  faults?: Scope;
}

const guidances = (): WeakMap<object, Guidance> => shared('search-guidance', () => new WeakMap());

/** Lets `checkAgent` build on its earlier runs, where it is given this very arbitrary. */
export function withGuidance<Value>(arbitrary: fc.Arbitrary<Value>, guidance: Guidance): fc.Arbitrary<Value> {
  guidances().set(arbitrary, guidance);
  return arbitrary;
}

export const guidanceOf = (given: unknown): Guidance => (isArbitrary(given) && guidances().get(given)) || {};

export function isArbitrary(value: unknown): value is fc.Arbitrary<unknown> {
  return isRecord(value) && typeof value.generate === 'function' && typeof value.shrink === 'function';
}

export function fixed<Value>(value: Value): DrawFactory<Value> {
  return () => ({ value, simpler: () => [] });
}

export function sourceOf<Value>(given: Value | fc.Arbitrary<Value>): Source<Value> {
  if (!isArbitrary(given)) return () => fixed(given);
  const arbitrary = given;
  const drawOf =
    (drawn: fc.Value<Value>): DrawFactory<Value> =>
    () => ({
      value: drawn.value,
      *simpler() {
        for (const smaller of arbitrary.shrink(drawn.value_, drawn.context)) yield drawOf(smaller);
      },
    });
  // This is the bias towards small and extreme values that fast-check's own runner applies.
  return (random, attempt) => drawOf(arbitrary.generate(random, 2 + Math.floor(Math.log10(attempt))));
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
