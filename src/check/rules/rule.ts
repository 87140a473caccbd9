import { UsageError } from '../../errors/errors.ts';
import { assertFunction, assertInteger, assertOptions } from '../../errors/options.ts';
import { preview, SHOW } from '../../redact/preview.ts';
import { redactText } from '../../redact/redactor.ts';
import type { ToolCall, Trace } from '../../trace/trace.ts';
import { clip, count } from '../../util/format.ts';
import { isList, isRecord } from '../../util/values.ts';
import { assertNoSurplus } from '../arity.ts';
import { assertPattern, describePattern, isRegExp, type Pattern } from '../pattern.ts';
import type { CallPattern } from '../typed.ts';
import { type Key, type KeyReader, keyReader, type LooseCall, pairReaders, type Same } from './keys.ts';

export interface PairClause {
  kind: 'after' | 'followedBy' | 'notAfter';
  other: Pattern;
  /** As the user gave it. */
  same: Same | undefined;
  ownKey: KeyReader;
  otherKey: KeyReader;
}

/** What a rule demands of each call that triggers it. */
export type Clause =
  | { kind: 'never' }
  | PairClause
  | { kind: 'atMost'; limit: number; per: KeyReader }
  | { kind: 'afterUserSaid'; said: RegExp | ((text: string) => boolean | void) }
  | { kind: 'groundedIn'; argument: KeyReader }
  | { kind: 'satisfies'; predicate: (call: ToolCall, trace: Trace) => unknown };

/** Something that must hold for every call, across turns and sub-agents. */
export interface Rule {
  /** Its name, or else the rule in plain words. */
  readonly description: string;
  /** The same rule under a name of your own, for messages and reports. */
  named(name: string): Rule;
  toString(): string;
  /** The rule as data. Not part of the public interface. */
  readonly '~rule': { readonly trigger: Pattern; readonly clause: Clause };
}

/** What `rule.every(pattern)` can go on to demand. */
export interface RuleBuilder {
  /** A call of `other` had ended ok before this one was requested. */
  after(other: CallPattern, options?: { same?: Same }): Rule;
  /** A call of `other` is requested after this one has finished, and ends ok. */
  followedBy(other: CallPattern, options?: { same?: Same }): Rule;
  /** No call of `other` that may have run was requested earlier, not even in the same reply. */
  notAfter(other: CallPattern, options?: { same?: Same }): Rule;
  /** There are at most `limit` such calls, in all or for each key. */
  atMost(limit: number, options?: { per?: Key }): Rule;
  /** The latest user message matches. */
  afterUserSaid(said: RegExp | ((text: string) => boolean | void)): Rule;
  /** That argument appeared whole in a user message, or in an earlier result that ended ok and did not just echo it. */
  groundedIn(argument: Key): Rule;
  /** The predicate returns true, or its assertions hold. */
  satisfies<Args = Record<string, never>>(predicate: (call: LooseCall<Args>, trace: Trace) => boolean | void): Rule;
}

/** Builds rules, for `toFollow`, `violations` and the harness. */
export const rule = {
  /** No call matches, whatever its status. */
  never(pattern: CallPattern): Rule {
    assertNoSurplus(arguments, 1, 'rule.never');
    assertPattern(pattern);
    return make(pattern, { kind: 'never' }, `never call ${describePattern(pattern)}`);
  },

  /** Starts a rule on each call that matches. It passes when none does. */
  every(pattern: CallPattern): RuleBuilder {
    assertNoSurplus(arguments, 1, 'rule.every');
    assertPattern(pattern);
    const demand = (clause: Clause, words: string): Rule =>
      make(pattern, clause, `every ${describePattern(pattern)} ${words}`);
    const pair =
      (kind: PairClause['kind'], verb: string): RuleBuilder['after'] =>
      (...given) => {
        assertNoSurplus(given, 2, kind);
        const [other, options] = given;
        assertPattern(other);
        const same = givenOption(options, 'same', kind) as Same | undefined;
        const [ownKey, otherKey] = pairReaders(same);
        const words = `${verb} ${describePattern(other)}${describePairing(ownKey, otherKey)}`;
        return demand({ kind, other, same, ownKey, otherKey }, words);
      };

    return {
      after: pair('after', 'comes after'),
      followedBy: pair('followedBy', 'is followed by'),
      notAfter: pair('notAfter', 'never comes after'),
      atMost(limit, options) {
        assertNoSurplus(arguments, 2, 'atMost');
        assertInteger(limit, "atMost's limit");
        const per = keyReader(givenOption(options, 'per', 'atMost'), 'per');
        const often = limit === 1 ? 'once' : count(limit, 'time');
        return demand({ kind: 'atMost', limit, per }, `happens at most ${often}${per.label && ` per ${per.label}`}`);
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
      groundedIn(key) {
        assertNoSurplus(arguments, 1, 'groundedIn');
        const argument = keyReader(key ?? null, "groundedIn's argument");
        return demand(
          { kind: 'groundedIn', argument },
          `takes its ${argument.label} from the user or an earlier result`,
        );
      },
      satisfies(predicate) {
        assertNoSurplus(arguments, 1, 'satisfies');
        assertFunction(predicate, "satisfies' predicate");
        const source = clip(redactText(String(predicate)).replace(/\s+/g, ' '), 80);
        return demand({ kind: 'satisfies', predicate: predicate as never }, `satisfies ${source}`);
      },
    };
  },
};

/** A key that is present but undefined is a slip, and ignoring it would weaken the rule. */
function givenOption(options: object | undefined, name: string, owner: string): unknown {
  assertOptions(options, [name], owner);
  return options && name in options ? ((options as Record<string, unknown>)[name] ?? null) : undefined;
}

function describePairing(own: KeyReader, other: KeyReader): string {
  if (own.label === '') return '';
  return own.label === other.label ? `, for the same ${own.label}` : `, whose ${other.label} is its ${own.label}`;
}

function make(trigger: Pattern, clause: Clause, description: string): Rule {
  const toString = (): string => description;
  function named(name: string): Rule {
    assertNoSurplus(arguments, 1, 'named');
    if (typeof name !== 'string' || name === '') throw new UsageError(`named takes a name, not ${preview(name)}.`);
    return make(trigger, clause, name);
  }
  return Object.freeze({ description, named, toString, '~rule': { trigger, clause }, [SHOW]: toString });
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
