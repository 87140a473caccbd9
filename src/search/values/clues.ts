import type { Rule } from '../../check/rules/rule.ts';
import { UsageError } from '../../errors/errors.ts';
import { preview } from '../../redact/preview.ts';
import { memoized } from '../../util/memoized.ts';
import { isList, isRecord } from '../../util/values.ts';
import { leavesOf } from '../args/leaves.ts';
import { literalsIn } from './in-text.ts';

/** Values to use, by argument name: `{ orderId: ['1042', '2077'] }`. */
export type Pools = Readonly<Record<string, readonly unknown[]>>;

export function assertPools(pools: unknown): asserts pools is Pools {
  if (isRecord(pools) && Object.values(pools).every((pool) => isList(pool) && pool.length > 0)) return;
  throw new UsageError(`values must be { argument: [value, ...] }, but is ${preview(pools)}.`);
}

/** `order_ids`, `orderId` and `order.orderId` are one name. */
export const plainName = memoized((name) => name.toLowerCase().replace(/^.*\.|[_-]|s$/g, ''));

/** What the test itself says of the values that matter. */
export class Clues {
  /** The limits of rules, and the constants in their predicates and in the check. */
  readonly constants: (string | number)[];
  /** For names that a rule pairs, the one that stands for both. */
  private readonly aliases = new Map<string, string>();
  /** The arguments whose values a rule wants to have a source. */
  private readonly grounded = new Set<string>();
  private readonly pools: ReadonlyMap<string, readonly unknown[]>;

  constructor(rules: readonly Rule[], pools: Pools, check?: (...args: never[]) => unknown) {
    this.constants = check ? literalsIn(String(check)) : [];
    for (const { trigger, clause } of rules.map((rule) => rule['~rule'])) {
      for (const { name, value } of leavesOf([trigger, clause])) {
        if (name === 'limit' && typeof value === 'number') this.constants.push(value);
        if (typeof value !== 'function' || name === 'read' || name === 'asymmetricMatch') continue;
        this.constants.push(...literalsIn(String(value)));
      }
      if (clause.kind === 'groundedIn') for (const name of clause.argument.names) this.grounded.add(plainName(name));
      if (!('other' in clause)) continue;
      const { ownKey, otherKey } = clause;
      const others = otherKey.names.length > 0 ? otherKey.names : [otherKey.label];
      ownKey.names.forEach((name, place) => this.aliases.set(plainName(others[place] ?? name), plainName(name)));
    }
    this.pools = new Map(Object.entries(pools).map(([name, pool]) => [this.nameOf(name), pool]));
  }

  /** The name under which an argument or a field of a result is known. */
  nameOf(key: string): string {
    const plain = plainName(key);
    return this.aliases.get(plain) ?? plain;
  }

  mustBeGrounded(key: string): boolean {
    return this.grounded.has(plainName(key));
  }

  poolOf(key: string): readonly unknown[] | undefined {
    return this.pools.get(this.nameOf(key));
  }
}
