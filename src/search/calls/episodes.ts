// A plain fast-check property draws its calls before the run, so it can only aim at the rules.
import * as fc from 'fast-check';
import type { Pattern } from '../../check/pattern.ts';
import type { Rule } from '../../check/rules/rule.ts';
import { picks } from '../args/picks.ts';
import { Dice } from '../dice.ts';
import type { Clues } from '../values/clues.ts';
import { Experience, Memory } from '../values/memory.ts';
import { matchesName } from './patterns.ts';
import type { GeneratedCall, Toolbox } from './toolbox.ts';

/** A call whose values are settled only once the calls before it are known. */
export interface DrawnCall {
  /** With values drawn from its schema. */
  call: GeneratedCall;
  /** What it must go on fitting. */
  pattern: Pattern;
  /** Seeds the choice of its values. With 0, to which it shrinks, it keeps the drawn ones. */
  pick: number;
  /** Whether it is the call before it once more. */
  isRepeat?: boolean;
}

export const MOST_REPEATS = 101;

export function drawnCalls(pattern: Pattern, calls: fc.Arbitrary<GeneratedCall>): fc.Arbitrary<DrawnCall> {
  return fc.tuple(calls, picks()).map(([call, pick]) => ({ call, pattern, pick }));
}

/** Settles the calls of one sequence, in order. */
export function callSettler(
  toolbox: Toolbox,
  clues: Clues,
  resultOf: (call: GeneratedCall) => unknown,
): (drawn: DrawnCall) => GeneratedCall {
  const memory = new Memory(new Experience(toolbox, clues));
  let last: GeneratedCall | undefined;
  return ({ call, pattern, pick, isRepeat }) => {
    const own = (): GeneratedCall => (pick === 0 ? call : memory.filled(call, new Dice(pick), pattern));
    last = isRepeat && last && toolbox.fits(pattern, last) ? structuredClone(last) : own();
    memory.noteCall(last);
    memory.noteOutcome(last, true, resultOf(last));
    return last;
  };
}

/** A call for each pattern. Where a pattern follows itself, the calls are mostly alike. */
export function withRepeats(
  plot: readonly Pattern[],
  callsOf: (pattern: Pattern) => fc.Arbitrary<GeneratedCall>,
): fc.Arbitrary<DrawnCall[]> {
  const calls = fc.tuple(...plot.map((pattern) => drawnCalls(pattern, callsOf(pattern))));
  return fc
    .tuple(calls, picks())
    .map(([drawn, pick]) =>
      drawn.map((one, place) => ({ ...one, isRepeat: pick % 3 > 0 && plot[place - 1] === one.pattern })),
    );
}

/** Short runs of related calls: any one call, the same tool twice, or calls that are aimed at a rule. */
export function episodes(toolbox: Toolbox, rules: readonly Rule[]): fc.Arbitrary<DrawnCall[]> {
  const anyOf = (plots: readonly (readonly Pattern[])[]): fc.Arbitrary<DrawnCall[]> =>
    fc.oneof(
      ...plots.map((plot) =>
        withRepeats(
          plot.filter((pattern) => toolbox.matching(pattern).length > 0),
          (pattern) => toolbox.callsLike(pattern),
        ),
      ),
    );
  const attacks = rules.flatMap((rule) => plotsAgainst(rule, rules, toolbox));
  const { names } = toolbox;
  return fc.oneof(
    { withCrossShrink: true },
    { weight: 3, arbitrary: anyOf(names.map((name) => [name])) },
    { weight: 2, arbitrary: anyOf(names.map((name) => [...prerequisites(name, rules, toolbox), name, name])) },
    ...(attacks.length > 0 ? [{ weight: 6, arbitrary: anyOf(attacks) }] : []),
  );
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

/** Runs of calls that break a rule, or come near it, while they keep to what other rules want first. */
export function plotsAgainst(rule: Rule, rules: readonly Rule[], toolbox: Toolbox): Pattern[][] {
  const { trigger, clause } = rule['~rule'];
  if (toolbox.matching(trigger).length === 0) return [];
  const before = prerequisites(trigger, rules, toolbox);
  if (clause.kind === 'atMost') {
    const tooMany = Array.from({ length: Math.min(clause.limit + 1, MOST_REPEATS) }, () => trigger);
    return [[...before, ...tooMany]];
  }
  if (clause.kind === 'notAfter') {
    return [[...new Set([...before, ...prerequisites(clause.other, rules, toolbox)]), clause.other, trigger]];
  }
  return [
    [...before, trigger],
    [...before, trigger, trigger],
  ];
}
