import { UsageError } from '../../errors/errors.ts';
import { assertFunction, assertInteger, assertOneOf, assertOptions } from '../../errors/options.ts';
import { preview, SHOW } from '../../redact/preview.ts';
import { redactText } from '../../redact/redactor.ts';
import { clip, count } from '../../util/format.ts';
import { isList, isRecord, mapValues } from '../../util/values.ts';
import { assertNoSurplus } from '../arity.ts';
import { assertPattern, assertPatterns, describePattern, isRegExp, type Pattern } from '../pattern.ts';
import type { RuleBuilder, Rules } from './builder.ts';
import type { Clause, ClauseOf, PairClause, RuleData } from './clause.ts';
import { type KeyReader, keyReader, pairReaders, type Same } from './keys.ts';

/** Something that must hold for every call, across turns and sub-agents. */
export interface Rule {
  /** Its name, or else the rule in plain words. */
  readonly description: string;
  /** The same rule under a name of your own, for messages and reports. */
  named(name: string): Rule;
  /** The same rule, which `enforce` only reports. */
  reportOnly(): Rule;
  toString(): string;
  /** The rule as data. Not part of the public interface. */
  readonly '~rule': RuleData;
}

/** Builds rules, for `toFollow`, `violations`, the harness and `instrument`. */
export const rule: Rules = {
  never(pattern) {
    assertNoSurplus(arguments, 1, 'rule.never');
    assertPattern(pattern);
    return makeRule({ trigger: pattern, clause: { kind: 'never' } }, `never call ${describePattern(pattern)}`);
  },

  every(pattern) {
    assertNoSurplus(arguments, 1, 'rule.every');
    assertPattern(pattern);
    return builderFor(pattern) as never;
  },

  for(tools) {
    assertNoSurplus(arguments, 1, 'rule.for');
    if (tools !== undefined && !isRecord(tools)) {
      throw new UsageError(`rule.for takes a set of tools, not ${preview(tools)}.`);
    }
    return rule as never;
  },
};

function builderFor(trigger: Pattern): RuleBuilder {
  const demand = (clause: Clause, words: string): Rule =>
    makeRule({ trigger, clause }, `every ${describePattern(trigger)} ${words}`);
  const pair =
    (kind: PairClause['kind'], verb: string) =>
    (...given: unknown[]): Rule => {
      assertNoSurplus(given, 2, kind);
      const clause = pairClause(kind, given[0], given[1]);
      const pairing = describePairing(clause.ownKey, clause.otherKey);
      return demand(clause, `${verb} ${describePattern(clause.other)}${pairing}${describeConditions(clause)}`);
    };

  return {
    after: pair('after', 'comes after'),
    followedBy: pair('followedBy', 'is followed by'),
    notAfter: pair('notAfter', 'never comes after'),
    atMost(limit, options) {
      assertNoSurplus(arguments, 2, 'atMost');
      assertInteger(limit, "atMost's limit");
      const per = keyReader(givenOptions(options, ['per'], 'atMost').per, 'per');
      const often = limit === 1 ? 'once' : count(limit, 'time');
      return demand({ kind: 'atMost', limit, per }, `happens at most ${often}${per.label && ` per ${per.label}`}`);
    },
    sumAtMost(key, limit, options) {
      assertNoSurplus(arguments, 3, 'sumAtMost');
      if (isList(key)) throw new UsageError(`sumAtMost adds up one argument, not ${preview(key)}.`);
      const amount = keyReader(key ?? null, "sumAtMost's amount");
      if (!Number.isFinite(limit) || limit < 0) {
        throw new UsageError(`sumAtMost's limit must be a number of 0 or more, but is ${preview(limit)}.`);
      }
      const per = keyReader(givenOptions(options, ['per'], 'sumAtMost').per, 'per');
      const named = typeof key === 'string' ? amount : { ...amount, label: 'amount' };
      const words = `keeps the sum of ${named.label} at most ${limit}${per.label && ` per ${per.label}`}`;
      return demand({ kind: 'sumAtMost', amount: named, limit, per }, words);
    },
    afterUserSaid(said) {
      assertNoSurplus(arguments, 1, 'afterUserSaid');
      if (!isRegExp(said) && typeof said !== 'function') {
        throw new UsageError(
          `afterUserSaid takes a RegExp, such as /\\byes\\b/i, or a function, not ${preview(said)}.`,
        );
      }
      return demand({ kind: 'afterUserSaid', said }, `comes after the user said ${preview(said)}`);
    },
    approved() {
      assertNoSurplus(arguments, 0, 'approved');
      return demand({ kind: 'approved' }, 'is approved before it runs');
    },
    groundedIn(key, options) {
      assertNoSurplus(arguments, 2, 'groundedIn');
      const argument = keyReader(key ?? null, "groundedIn's argument");
      const from = sourcesOf(givenOptions(options, ['from'], 'groundedIn').from);
      const sources = from && [...(from.user ? ['the user'] : []), ...from.calls.map(describePattern)].join(' or ');
      const words = `takes its ${argument.label} from ${sources ?? 'the user or an earlier result'}`;
      return demand({ kind: 'groundedIn', argument, from }, words);
    },
    takesNothingFrom(source, options) {
      assertNoSurplus(arguments, 2, 'takesNothingFrom');
      const sources: unknown = isList(source) ? source : [source];
      assertPatterns(sources, 1);
      const key = givenOptions(options, ['in'], 'takesNothingFrom').in;
      const argument = key === undefined ? undefined : eachOf(key);
      const words = `takes nothing${argument ? ` in its ${argument.label}` : ''} from`;
      return demand(
        { kind: 'takesNothingFrom', sources, argument },
        `${words} ${sources.map(describePattern).join(' or ')}`,
      );
    },
    satisfies(predicate) {
      assertNoSurplus(arguments, 1, 'satisfies');
      assertFunction(predicate, "satisfies' predicate");
      return demand({ kind: 'satisfies', predicate: predicate as never }, `satisfies ${sourceOf(predicate)}`);
    },
  };
}

/** A key that is present but undefined is a slip, and ignoring it would weaken the rule. So it becomes `null`. */
function givenOptions(options: unknown, names: readonly string[], owner: string): Record<string, unknown> {
  assertOptions(options, names, owner);
  return mapValues(options ?? {}, (value) => value ?? null);
}

function pairClause(kind: PairClause['kind'], other: unknown, options: unknown): PairClause {
  assertPattern(other);
  const names = kind === 'after' ? ['same', 'where', 'once', 'voidedBy'] : ['same'];
  const { same, where, once, voidedBy } = givenOptions(options, names, kind);
  const [ownKey, otherKey] = pairReaders(same);
  if (where !== undefined) assertFunction(where, 'where');
  if (once !== undefined) assertOneOf(once, [true, false], 'once');
  if (voidedBy !== undefined) assertPattern(voidedBy);
  const conditions = { where, once, voidedBy } as Pick<PairClause, 'where' | 'once' | 'voidedBy'>;
  return { kind, other, same: same as Same | undefined, ownKey, otherKey, ...conditions };
}

function sourcesOf(from: unknown): ClauseOf<'groundedIn'>['from'] {
  if (from === undefined) return undefined;
  if (!isList(from) || from.length === 0) {
    throw new UsageError(
      `from must list at least one source, as in ['user', 'get_contacts'], but is ${preview(from)}.`,
    );
  }
  const calls = from.filter((source) => source !== 'user');
  assertPatterns(calls, 0);
  return { user: from.includes('user'), calls };
}

/** Of several arguments, those that a call has are read even where it lacks another. */
function eachOf(key: unknown): KeyReader {
  const all = keyReader(key, 'in');
  if (!isList(key)) return all;
  const readers = key.map((name) => keyReader(name, 'in'));
  return {
    ...all,
    read(call) {
      const values = readers.map((reader) => reader.read(call)).filter((value) => value !== undefined);
      return values.length > 0 ? values : undefined;
    },
  };
}

const sourceOf = (predicate: unknown): string => clip(redactText(String(predicate)).replace(/\s+/g, ' '), 80);

function describeConditions({ where, once, voidedBy }: PairClause): string {
  return [
    where ? `, where ${sourceOf(where)}` : '',
    once ? ', which serves one call' : '',
    voidedBy === undefined ? '' : `, with no ${describePattern(voidedBy)} between`,
  ].join('');
}

function describePairing(own: KeyReader, other: KeyReader): string {
  if (own.label === '') return '';
  return own.label === other.label ? `, for the same ${own.label}` : `, whose ${other.label} is its ${own.label}`;
}

export function makeRule(data: RuleData, description: string): Rule {
  const toString = (): string => description;
  function named(name: string): Rule {
    assertNoSurplus(arguments, 1, 'named');
    if (typeof name !== 'string' || name === '') throw new UsageError(`named takes a name, not ${preview(name)}.`);
    return makeRule(data, name);
  }
  function reportOnly(): Rule {
    assertNoSurplus(arguments, 0, 'reportOnly');
    return makeRule({ ...data, isReportOnly: true }, description);
  }
  return Object.freeze({ description, named, reportOnly, toString, '~rule': data, [SHOW]: toString });
}

export function assertRules(rules: unknown): asserts rules is readonly Rule[] {
  if (!isList(rules)) throw new UsageError(`Expected a list of rules, but received ${preview(rules)}.`);
  for (const one of rules) {
    if (isRecord(one) && '~rule' in one) continue;
    if (isRecord(one) && 'followedBy' in one) {
      throw new UsageError(
        'rule.every(...) demands nothing yet. Go on with .after(...), .atMost(...) or another clause.',
      );
    }
    throw new UsageError(`Expected a rule, made with rule.never or rule.every, but received ${preview(one)}.`);
  }
}
