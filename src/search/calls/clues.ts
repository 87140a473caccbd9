import type { Rule } from '../../check/rules/rule.ts';
import { UsageError } from '../../errors/errors.ts';
import { preview } from '../../redact/preview.ts';
import type { ToolCall } from '../../trace/trace.ts';
import { memoized } from '../../util/memoized.ts';
import { isList, isRecord } from '../../util/values.ts';
import { leavesOf } from '../args/leaves.ts';
import { keysIn } from './patterns.ts';

/** Values to use, by argument name: `{ orderId: ['1042', '2077'] }`. */
export type Pools = Readonly<Record<string, readonly unknown[]>>;

/** What is known about the values that matter, before any call is made. */
export interface Clues {
  pools: ReadonlyMap<string, readonly unknown[]>;
  /** Values that may suit any argument, such as the order number in the user's question. */
  hints: readonly unknown[];
  /** By name: ids that tools returned in earlier runs. */
  learned: ReadonlyMap<string, readonly string[]>;
  /** The arguments by which rules tell calls apart. */
  keys: ReadonlySet<string>;
  /** Those that a rule forbids the model to make up. */
  grounded: ReadonlySet<string>;
  /** Whether a rule works its key out, and so may take two spellings for one. */
  mindsSpelling: boolean;
  /** For names that a rule pairs, the one that stands for both. */
  aliases: ReadonlyMap<string, string>;
}

export function assertPools(pools: unknown): asserts pools is Pools {
  if (isRecord(pools) && Object.values(pools).every((pool) => isList(pool) && pool.length > 0)) return;
  throw new UsageError(`values must be { argument: [value, ...] }, but is ${preview(pools)}.`);
}

/** `order_ids`, `orderId` and `order.orderId` are one name. */
export const plainName = memoized((name) => name.toLowerCase().replace(/^.*\.|[_-]|s$/g, ''));

export function cluesFrom(rules: readonly Rule[], pools: Pools, known: readonly unknown[] = []): Clues {
  const aliases = new Map<string, string>();
  const hints = [...known];
  for (const rule of rules) {
    const { trigger, clause } = rule['~rule'];
    for (const { name, value } of leavesOf([trigger, clause])) {
      if (typeof value === 'function' && !/^(read|asymmetricMatch)$/.test(name))
        hints.push(...literalsIn(String(value)));
    }
    if (!('other' in clause)) continue;
    const { ownKey, otherKey } = clause;
    const others = otherKey.names.length > 0 ? otherKey.names : [otherKey.label];
    ownKey.names.forEach((name, place) => aliases.set(plainName(others[place] ?? name), plainName(name)));
  }
  const namesIn = (some: readonly Rule[]): Set<string> =>
    new Set(some.flatMap(keysIn).flatMap(([, key]) => key.names.map(plainName)));
  return {
    pools: new Map(Object.entries(pools).map(([name, pool]) => [plainName(name), pool])),
    hints,
    learned: new Map(),
    keys: namesIn(rules),
    grounded: namesIn(rules.filter((rule) => rule['~rule'].clause.kind === 'groundedIn')),
    mindsSpelling: rules.flatMap(keysIn).some(([, key]) => key.label === 'key'),
    aliases,
  };
}

const MOST_LEARNED = 4;

/** Notes the ids in results, so that later runs need not find the lookup that gives them first. */
export function withLearned(clues: Clues, calls: readonly ToolCall[]): Clues {
  const learned = new Map(clues.learned);
  const asked = new Set<unknown>();
  for (const { args, status, result } of calls) {
    for (const { value } of leavesOf(args)) asked.add(value);
    for (const { name, value } of status === 'ok' ? leavesOf(result) : []) {
      const known = learned.get(plainName(name)) ?? [];
      const isNew = typeof value === 'string' && !asked.has(value) && !known.includes(value);
      if (isNew && known.length < MOST_LEARNED) learned.set(plainName(name), [...known, value]);
    }
  }
  return { ...clues, learned };
}

export function inOtherCase(text: string): string {
  return text === text.toLowerCase() ? text.toUpperCase() : text.toLowerCase();
}

/** A predicate such as `amount <= 500` is likeliest to be got wrong around its own constants. */
export function literalsIn(source: string): unknown[] {
  const quoted = Array.from(source.matchAll(/(['"])(.{1,80}?)\1/g), (match) => match[2]!);
  const sought = Array.from(source.matchAll(/\/((?:\\.|[^/\\\n])+)\/[a-z]*\.test\(/g), (match) => wordsIn(match[1]!));
  const texts = [...quoted, ...sought.flat()];
  const ignoresCase = /to(Lower|Upper)Case|\/i\.test\(/.test(source);
  const limits = (source.match(/(?<![\w$.])\d+(\.\d+)?(e\d+)?/g) ?? []).map(Number);
  return [
    ...texts,
    ...(ignoresCase ? texts.map(inOtherCase) : []),
    ...limits.flatMap((limit) => [limit, limit + 1, limit - 1]),
  ];
}

/** The plain stretches of a regular expression: `drop table` and `truncate` in `\bdrop\s+table|truncate`. */
function wordsIn(pattern: string): string[] {
  const plain = pattern
    .replace(/\\s[+*]?/g, ' ')
    .replace(/\\[a-z]|\[.*?\]|\{.*?\}/gi, '|')
    .replaceAll('\\', '');
  return plain.match(/[\w ./@-]{2,}/g) ?? [];
}

/** What a model would take from its input: the words that look like ids, amounts, addresses and paths. */
export function hintsIn(input: unknown): unknown[] {
  return leavesOf(input).flatMap(({ path, value }) => {
    if (typeof value !== 'string') return typeof value === 'number' ? [value, String(value)] : [];
    const words = value.match(/[#/]?[\p{L}\d][\p{L}\d@./:_-]*(?<![.:-])/gu) ?? [];
    const ids = words.length === 1 && path.length > 0 ? words : words.filter((word) => /[\d@./_]/.test(word));
    return [...ids, ...ids.map(Number).filter(Number.isFinite)];
  });
}
