import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../../errors/errors.ts';
import type { ToolCall } from '../../trace/trace.ts';
import { matchesCall, type Pattern } from '../pattern.ts';
import { fillSlots, slotOf } from './slots.ts';
import type { StepNode } from './steps.ts';

/** `anyOrder` over steps of several calls is NP-hard, so the states that a walk may open, and the places in them, are bounded. */
const MOST_STATES = 50_000;
const MOST_POSITIONS = 1_000_000;

/**
 * One state of the pattern's automaton: a step together with everything that follows it. Whatever can be reached
 * from a position has been passed on once it has entered, so no position enters twice. That rules out backtracking.
 */
interface State {
  entered?: Set<number>;
  inner?: Map<number | string, State>;
}

/** Carries sets of positions in the list of calls through a pattern. */
export class Walk {
  /** The furthest position at which a call was wanted, and what would have done. */
  furthest = 0;
  wanted: Pattern[] = [];
  private statesLeft: number;
  private positionsLeft: number;
  private readonly calls: readonly ToolCall[];

  constructor(calls: readonly ToolCall[], patternCount: number) {
    this.calls = calls;
    this.statesLeft = MOST_STATES + 8 * (calls.length + patternCount);
    this.positionsLeft = MOST_POSITIONS + 8 * calls.length * patternCount;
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
    if (--this.statesLeft < 0) throw tooAmbiguous();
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
    if (!slots.every((slot) => slot !== undefined)) return this.permutedEnds(steps, starts, state);
    const reached = starts.flatMap((start) => {
      const { ends, unfilled, stop } = fillSlots(slots, this.calls, start);
      if (unfilled.length > 0) this.want(unfilled, stop);
      return ends;
    });
    return [...new Set(reached)];
  }

  /** Tries the orders, keeping positions by the set of steps taken so far. */
  private permutedEnds(steps: readonly StepNode[], starts: readonly number[], state: State): number[] {
    // Of several equal steps, the first is always taken first.
    const twinOf = steps.map((step, place) =>
      steps.findLastIndex((other, at) => at < place && isDeepStrictEqual(step, other)),
    );
    // A step that can be empty is tried only where it can take a call, or every set of such steps would be a state.
    const openers = steps.map((step) => (canBeEmpty(step) ? firstPatterns(step) : undefined));
    const opens = (place: number, position: number): boolean =>
      openers[place]?.some((pattern) => this.takes(pattern, position)) ?? true;

    const found = new Set<number>();
    let reached = new Map([['0'.repeat(steps.length), new Set(starts)]]);
    while (reached.size > 0) {
      const next = new Map<string, Set<number>>();
      for (const [taken, positions] of reached) {
        if (openers.every((first, place) => first || taken[place] === '1')) for (const end of positions) found.add(end);
        steps.forEach((step, place) => {
          if (taken[place] === '1' || taken[twinOf[place]!] === '0') return;
          const from = [...positions].filter((position) => opens(place, position));
          if ((this.positionsLeft -= from.length) < 0) throw tooAmbiguous();
          const ends = from.length > 0 ? this.ends(step, from, this.inner(state, `${taken}:${place}`)) : [];
          const after = `${taken.slice(0, place)}1${taken.slice(place + 1)}`;
          if (ends.length > 0) next.set(after, new Set([...(next.get(after) ?? []), ...ends]));
        });
      }
      reached = next;
    }
    return [...found];
  }
}

const tooAmbiguous = (): UsageError =>
  new UsageError(
    'The sequence is too ambiguous to check. Split an anyOrder whose steps can take the same calls, ' +
      'or nest fewer counted repeats.',
  );

function enter(state: State, positions: readonly number[]): number[] {
  const entered = (state.entered ??= new Set());
  return positions.filter((position) => !entered.has(position) && entered.add(position));
}

function canBeEmpty(node: StepNode): boolean {
  if (node.kind === 'call') return false;
  if (node.kind === 'repeat') return node.min === 0 || canBeEmpty(node.step);
  return node.kind === 'anyOf' ? node.steps.some(canBeEmpty) : node.steps.every(canBeEmpty);
}

/** The patterns that can take a step's first call. */
function firstPatterns(node: StepNode): Pattern[] {
  if (node.kind === 'call') return [node.pattern];
  if (node.kind === 'repeat') return node.max === 0 ? [] : firstPatterns(node.step);
  const needed = node.kind === 'list' ? node.steps.findIndex((step) => !canBeEmpty(step)) : -1;
  return (needed === -1 ? node.steps : node.steps.slice(0, needed + 1)).flatMap(firstPatterns);
}
