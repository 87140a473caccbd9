import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../../trace/errors.ts';
import type { ToolCall } from '../../trace/trace.ts';
import { maximumMatching, UNMATCHED } from '../matching.ts';
import { matchesCall, type Pattern } from '../pattern.ts';
import { countBelow } from '../search.ts';
import { pairUp } from './any-order.ts';
import { patternsIn, type StepNode } from './steps.ts';

/** `anyOrder` over steps of several calls is NP-hard, so the states that a walk may open are bounded. */
const MOST_STATES = 50_000;

/**
 * One state of the pattern's automaton: a step together with everything that follows it. Whatever can be reached
 * from a position has been passed on once it has entered, so no position enters twice. That rules out backtracking.
 */
interface State {
  entered?: Set<number>;
  inner?: Map<number | string, State>;
}

/** An `anyOrder` member that takes exactly one call, or at most one. */
interface Slot {
  patterns: Pattern[];
  isRequired: boolean;
}

/** Carries sets of positions in the list of calls through a pattern. */
export class Walk {
  /** The furthest position at which a call was wanted, and what would have done. */
  furthest = 0;
  wanted: Pattern[] = [];
  private statesLeft: number;
  private readonly calls: readonly ToolCall[];

  constructor(calls: readonly ToolCall[], patternCount: number) {
    this.calls = calls;
    this.statesLeft = MOST_STATES + 8 * (calls.length + patternCount);
  }

  /** Where a step can end, if it starts at any of `starts`. */
  ends(node: StepNode, starts: readonly number[], state: State): readonly number[] {
    if (node.kind === 'call')
      return starts.filter((start) => this.takes(node.pattern, start)).map((start) => start + 1);
    const fresh = enter(state, starts);
    if (fresh.length === 0) return fresh;
    if (node.kind === 'repeat') return this.repeatEnds(node, fresh, state);
    if (node.kind === 'anyOrder') return this.anyOrderEnds(node.steps, fresh, state);

    const through = (step: StepNode, from: readonly number[], place: number): readonly number[] =>
      this.ends(step, from, step.kind === 'call' ? state : this.inner(state, place));
    if (node.kind === 'anyOf') return [...new Set(node.steps.flatMap((step, place) => through(step, fresh, place)))];
    let reached: readonly number[] = fresh;
    for (let place = 0; place < node.steps.length && reached.length > 0; place++) {
      reached = through(node.steps[place]!, reached, place);
    }
    return reached;
  }

  private takes(pattern: Pattern, position: number): boolean {
    const call = this.calls[position];
    if (call && matchesCall(pattern, call)) return true;
    this.want([pattern], position);
    return false;
  }

  private want(patterns: Pattern[], position: number): void {
    if (position > this.furthest) [this.furthest, this.wanted] = [position, []];
    if (position === this.furthest) for (const pattern of patterns) this.wanted.push(pattern);
  }

  private inner(state: State, key: number | string): State {
    let inner = (state.inner ??= new Map<number | string, State>()).get(key);
    if (inner) return inner;
    if (--this.statesLeft < 0) {
      throw new UsageError(
        'The sequence is too ambiguous to check. Split an anyOrder whose steps can take the same calls, ' +
          'or nest fewer counted repeats.',
      );
    }
    state.inner.set(key, (inner = {}));
    return inner;
  }

  private repeatEnds(node: StepNode & { kind: 'repeat' }, starts: readonly number[], state: State): number[] {
    // Rounds beyond the number of calls can only be empty ones.
    const most = this.calls.length + 1;
    const min = Math.min(node.min, most);
    const max = node.max >= most ? Infinity : node.max;
    const ends = new Set(min === 0 ? starts : []);
    let frontier = starts;
    for (let round = 1; round <= max && frontier.length > 0; round++) {
      // Without an upper bound, what follows is the same after every round from `min` on.
      const key = max === Infinity ? Math.min(round, Math.max(min, 1)) : round;
      frontier = this.ends(node.step, frontier, node.step.kind === 'call' ? state : this.inner(state, key));
      if (round < min) continue;
      frontier = frontier.filter((end) => !ends.has(end));
      // A loop that another entry has been round already has nothing new to give.
      if (max === Infinity) frontier = enter(this.inner(state, 'loop'), frontier);
      for (const end of frontier) ends.add(end);
    }
    return [...ends];
  }

  private anyOrderEnds(steps: readonly StepNode[], starts: readonly number[], state: State): number[] {
    const slots = steps.map(slotOf);
    if (slots.every((slot) => slot !== undefined))
      return [...new Set(starts.flatMap((start) => this.slotEnds(slots, start)))];

    // Positions by the set of steps taken so far. Of several equal steps, the first is always taken first.
    const twinOf = steps.map((step, place) =>
      steps.findLastIndex((other, at) => at < place && isDeepStrictEqual(step, other)),
    );
    let reached = new Map([['0'.repeat(steps.length), new Set(starts)]]);
    for (let round = 0; round < steps.length; round++) {
      const next = new Map<string, Set<number>>();
      for (const [taken, positions] of reached) {
        steps.forEach((step, place) => {
          if (taken[place] === '1' || taken[twinOf[place]!] === '0') return;
          const ends = this.ends(step, [...positions], this.inner(state, `${taken}:${place}`));
          const after = `${taken.slice(0, place)}1${taken.slice(place + 1)}`;
          if (ends.length > 0) next.set(after, new Set([...(next.get(after) ?? []), ...ends]));
        });
      }
      reached = next;
    }
    return [...reached.values()].flatMap((positions) => [...positions]);
  }

  /**
   * The calls of a window fit if they can all be placed and the required slots can all be filled: one matching
   * then does both (Mendelsohn–Dulmage). The first holds up to some length, and the second from some length on.
   */
  private slotEnds(slots: Slot[], start: number): number[] {
    const required = slots.filter((slot) => slot.isRequired);
    const windowOf = (length: number): ToolCall[] => this.calls.slice(start, start + length);
    const fitsFirst = start < this.calls.length && slots.some(({ patterns }) => fitsAny(patterns, this.calls[start]!));
    const longest = fitsFirst ? Math.min(slots.length, this.calls.length - start) : 0;
    const allPlaced = (length: number): boolean => matched(fill(slots, windowOf(length))) === length;
    const placed = allPlaced(longest) ? longest : countBelow(longest, (place) => allPlaced(place + 1));

    if (placed < slots.length) {
      const filled = fill(slots, windowOf(placed));
      this.want(
        slots.flatMap(({ patterns }, place) => (filled[place] === UNMATCHED ? patterns : [])),
        start + placed,
      );
    }
    if (placed < required.length) return [];
    if (required.length === slots.length) return [start + placed];
    const shortest = countBelow(placed + 1, (length) => fill(required, windowOf(length)).includes(UNMATCHED));
    return Array.from({ length: placed + 1 - shortest }, (_, extra) => start + shortest + extra);
  }
}

function enter(state: State, positions: readonly number[]): number[] {
  const entered = (state.entered ??= new Set());
  return positions.filter((position) => !entered.has(position) && entered.add(position));
}

const takesOneCall = (node: StepNode): boolean =>
  node.kind === 'call' || (node.kind === 'anyOf' && node.steps.every(takesOneCall));

function slotOf(node: StepNode): Slot | undefined {
  if (takesOneCall(node)) return { patterns: patternsIn(node), isRequired: true };
  if (node.kind !== 'repeat' || node.max !== 1 || !takesOneCall(node.step)) return undefined;
  return { patterns: patternsIn(node), isRequired: node.min === 1 };
}

const fitsAny = (patterns: Pattern[], call: ToolCall): boolean =>
  patterns.some((pattern) => matchesCall(pattern, call));
const matched = (pairs: Int32Array): number => pairs.filter((item) => item !== UNMATCHED).length;

function fill(slots: Slot[], calls: ToolCall[]): Int32Array {
  if (slots.every(({ patterns }) => patterns.length === 1))
    return pairUp(
      slots.map(({ patterns }) => patterns[0]!),
      calls,
    );
  const all = [...calls.keys()];
  return maximumMatching(
    slots.map(() => all),
    calls.length,
    (slot, call) => fitsAny(slots[slot]!.patterns, calls[call]!),
  );
}
