import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Pool } from '../../src/formats/pool.ts';

test('a pool agrees with searching a list', async () => {
  const keys = [(item) => item.a, (item) => item.b];
  const items = fc.array(fc.record({ a: fc.nat(3), b: fc.nat(3) }), { maxLength: 12 });
  const property = fc.property(items, fc.array(fc.tuple(fc.nat(1), fc.nat(3)), { size: 'medium' }), (given, takes) => {
    const [pool, left] = [new Pool(given), [...given]];
    for (const [by, key] of takes) {
      const at = left.findIndex((item) => keys[by](item) === key);
      expect(pool.take(keys[by], key)).toBe(at < 0 ? undefined : left.splice(at, 1)[0]);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
