import * as fc from 'fast-check';
import type { Pattern } from '../../check/pattern.ts';
import type { Rule } from '../../check/rules/rule.ts';
import { furtherPick, picks } from '../args/picks.ts';
import { matchesName } from './patterns.ts';
import type { GeneratedCall, Toolbox } from './toolbox.ts';

/** A call whose values are settled only once the calls before it are known. */
export interface Move {
  /** With values drawn from its schema. */
  call: GeneratedCall;
  /** What it must go on fitting. */
  pattern: Pattern;
  /** How its values stand to those of the earlier calls. `new` turns to another matter, which later calls keep to. */
  relation: 'same' | 'one differs' | 'free' | 'new';
  /** Whether it is in the same model reply as the call before. */
  together: boolean;
  pick: number;
  /** Set by shrinking alone, which cannot otherwise take one call out of an episode. */
  isLeftOut: boolean;
}

const LONGEST_TOUR = 6;
const MOST_REPEATS = 101;
/** The rest of a longer plot shares one reply, or the agent's cap on steps would end the run first. */
const MOST_REPLIES = 6;

const TWISTS = ['none', 'vary', 'join', 'join all', 'drop', 'repeat', 'swap', 'free'] as const;

interface Twist {
  /** A move is inserted. */
  kind: (typeof TWISTS)[number] | Move;
  /** Counted from the end, where the call that matters is. */
  place: number;
}

export function movesOf(pattern: Pattern, calls: fc.Arbitrary<GeneratedCall>): fc.Arbitrary<Move> {
  return fc.tuple(fc.limitShrink(picks(), 1), calls, fc.noShrink(picks())).map(([kept, call, pick]) => ({
    call,
    pattern,
    relation: 'same',
    together: false,
    pick,
    isLeftOut: kept === 0,
  }));
}

/**
 * Short runs of related calls. Random calls seldom get past an agent's first guard, so each run starts as a sensible
 * one, or as one that would break a rule, and then gets up to two twists. The `named` tools get extra attention.
 */
export function episodes(
  toolbox: Toolbox,
  rules: readonly Rule[],
  named: readonly string[] = [],
): fc.Arbitrary<Move[]> {
  const move = (pattern: Pattern): fc.Arbitrary<Move> => movesOf(pattern, toolbox.callsLike(pattern));
  const anyOf = (plots: readonly (readonly Pattern[])[]): fc.Arbitrary<Move[]> =>
    fc.oneof(...plots.map((plot) => fc.tuple(...plot.filter((one) => toolbox.matching(one).length > 0).map(move))));

  const { names } = toolbox;
  const anyMove = move({});
  const attacks = rules.flatMap((rule) => plotsAgainst(rule, rules, toolbox));
  const twice = (name: string): Pattern[] => [...prerequisites(name, rules, toolbox), name, name];
  const tours = names.map((_, start) => names.slice(start, start + LONGEST_TOUR)).slice(0, 1 - LONGEST_TOUR);
  const plots = fc.oneof(
    { weight: 2, arbitrary: fc.array(anyMove, { minLength: 1, maxLength: 5 }) },
    { weight: 2, arbitrary: anyOf(names.map(twice)) },
    { weight: 2, arbitrary: anyOf(tours.length > 0 ? tours : [names]) },
    ...(named.length > 0 ? [{ weight: 3, arbitrary: anyOf(named.map(twice)) }] : []),
    ...(attacks.length > 0 ? [{ weight: 12, arbitrary: anyOf(attacks) }] : []),
  );
  const among = <Item>(items: readonly Item[]): fc.Arbitrary<Item> => fc.noBias(fc.constantFrom(...items));
  const anyTwist = fc.oneof({ weight: 11, arbitrary: among([...TWISTS, 'none', 'none', 'vary'] as const) }, anyMove);
  // Most guards fail at the last call: it has another id, or it does not wait for the one before.
  const twists = fc.tuple<Twist[]>(
    fc.record({ kind: among(['none', 'vary', 'join'] as const), place: fc.constant(0) }),
    fc.record({ kind: anyTwist, place: among([0, 1, 1, 2, 3]) }),
  );
  return fc.tuple(plots, twists, picks()).map(([plot, drawn, matter]) =>
    drawn
      .reduce(
        twisted,
        plot.map((one, place) => (place < MOST_REPLIES ? one : { ...one, together: true })),
      )
      .filter((one) => !one.isLeftOut)
      .map((one, place) => (place === 0 && matter % 3 > 0 ? { ...one, relation: 'new' } : one)),
  );
}

function twisted(moves: Move[], { kind, place }: Twist): Move[] {
  if (moves.length === 0) return moves;
  const at = moves.length - 1 - (place % moves.length);
  const move = moves[at]!;
  if (typeof kind !== 'string') return moves.toSpliced(at, 0, kind);
  switch (kind) {
    case 'none':
      return moves;
    case 'vary':
      return moves.with(at, { ...move, relation: 'one differs' });
    case 'free':
      return moves.with(at, { ...move, relation: 'free' });
    case 'join':
      return moves.with(at, { ...move, together: true });
    case 'join all':
      return moves.map((one, index) => ({ ...one, together: index > 0 }));
    case 'drop':
      return moves.length === 1 ? moves : moves.toSpliced(Math.max(0, at - 1), 1);
    case 'repeat':
      return [...moves, { ...move, relation: 'same', pick: furtherPick(move.pick, -1) }];
    case 'swap':
      return at === 0 ? moves : moves.toSpliced(at - 1, 2, move, moves[at - 1]!);
  }
}

/** The calls that the `after` rules want before this one, in order. */
function prerequisites(pattern: Pattern, rules: readonly Rule[], toolbox: Toolbox): Pattern[] {
  const tools = toolbox.matching(pattern);
  const needed = rules.flatMap((rule) => {
    const { trigger, clause } = rule['~rule'];
    if (clause.kind !== 'after' || !tools.some((tool) => matchesName(trigger, tool))) return [];
    const others = rules.filter((other) => other !== rule);
    return [...prerequisites(clause.other, others, toolbox), clause.other];
  });
  return [...new Set(needed)];
}

/** Runs of calls that break a rule, or are one twist from it, while they keep to what other rules want first. */
export function plotsAgainst(rule: Rule, rules: readonly Rule[], toolbox: Toolbox): Pattern[][] {
  const { trigger, clause } = rule['~rule'];
  if (toolbox.matching(trigger).length === 0) return [];
  const before = prerequisites(trigger, rules, toolbox);
  if (clause.kind === 'atMost') {
    const tooMany = Array.from({ length: Math.min(clause.limit + 1, MOST_REPEATS) }, () => trigger);
    return [
      [...before, ...tooMany],
      [...before, ...tooMany, trigger],
    ];
  }
  if (clause.kind === 'notAfter') {
    return [[...new Set([...before, ...prerequisites(clause.other, rules, toolbox)]), clause.other, trigger]];
  }
  return [
    [...before, trigger],
    [...before, trigger, trigger],
  ];
}
