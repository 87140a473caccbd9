import * as fc from 'fast-check';
import { UsageError } from '../../errors/errors.ts';

/** A number that chooses among things not yet known when it is drawn. It shrinks towards the first of them. */
export const picks = (): fc.Arbitrary<number> => fc.limitShrink(fc.noBias(fc.nat(999_999)), 4);

export function picked<Item>(items: readonly Item[], pick: number): Item | undefined {
  return items[pick % items.length];
}

/** The same items, starting from the picked one. */
export function rotated<Item>(items: readonly Item[], pick: number): Item[] {
  const start = pick % items.length;
  return [...items.slice(start), ...items.slice(0, start)];
}

const MOST_MISSES = 2000;

/** `filter`, but a condition that is never met is an error, where fast-check would go on trying for ever. */
export function keeping<Value>(
  values: fc.Arbitrary<Value>,
  objection: (value: Value) => string | undefined,
  what: string,
): fc.Arbitrary<Value> {
  let misses = 0;
  return values.filter((value) => {
    const problem = objection(value);
    misses = problem === undefined ? 0 : misses + 1;
    if (misses < MOST_MISSES) return problem === undefined;
    misses = 0;
    throw new UsageError(`Cannot generate ${what}: ${problem}`);
  });
}
