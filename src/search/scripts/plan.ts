import * as fc from 'fast-check';
import type { Rule } from '../../check/rules/rule.ts';
import type { ScriptedCall } from '../../doubles/script-steps.ts';
import { picked, picks } from '../args/picks.ts';
import type { Clues } from '../calls/clues.ts';
import { Memory } from '../calls/memory.ts';
import { episodes, type Move } from '../calls/moves.ts';
import type { GeneratedCall, Toolbox } from '../calls/toolbox.ts';

const UNKNOWN_TOOL = 'no_such_tool';
export const MISTAKES = ['broken-json', 'invalid-args', 'unknown-tool', 'never-stops'] as const;

/** What a generated model may get wrong, besides the order and the values of its calls. */
export type Mistake = (typeof MISTAKES)[number];

interface PlannedMove extends Move {
  mistake?: Mistake | undefined;
}

/** What a model will do, as it is drawn before the run. */
export interface Plan {
  moves: readonly PlannedMove[];
  /** Whether it goes on making its last call. */
  isEndless: boolean;
}

/** One reply with calls in it. */
export interface Reply {
  toolCalls: readonly ScriptedCall[];
  repeat?: number;
}

/** Gives a model's next reply, or nothing once it has no more calls. It is told the results of its calls so far. */
export type Player = (results: readonly unknown[]) => Reply | undefined;

export const USUAL_CALLS = 12;

export function plans(
  toolbox: Toolbox,
  rules: readonly Rule[],
  mistakes: readonly Mistake[],
  {
    minEpisodes,
    maxCalls: given,
    named,
  }: { minEpisodes: number; maxCalls: number | undefined; named: readonly string[] },
): fc.Arbitrary<Plan> {
  const ofCalls = mistakes.filter((mistake) => mistake !== 'never-stops');
  const maxLength = Math.max(minEpisodes, Math.ceil((given ?? USUAL_CALLS) / 3));
  const runs = fc.array(episodes(toolbox, rules, named), { minLength: minEpisodes, maxLength, size: 'max' });
  const slips = fc.record({ amount: picks(), kind: picks(), places: fc.noShrink(fc.tuple(picks(), picks(), picks())) });

  return fc.tuple(runs, slips, picks()).map(([drawn, { amount, kind, places }, ending]) => {
    // One slip can end a run, so some plans have none.
    const slipped = places.slice(0, ofCalls.length > 0 ? picked([0, 1, 2, 3, 3], amount) : 0);
    const maxCalls = given ?? Math.max(USUAL_CALLS, (drawn[0]?.length ?? 0) + slipped.length);
    const moves: PlannedMove[] = drawn.flat().slice(0, Math.max(1, maxCalls - slipped.length));
    for (const [index, pick] of slipped.slice(0, moves.length && maxCalls - moves.length).entries()) {
      // A slip is a call of its own, so that it does not spoil what the others were building up to.
      const place = pick % moves.length;
      const move = moves[place]!;
      const together = moves[place + 1]?.together === true || pick % 5 === 4;
      const mistake = picked(ofCalls, kind + index);
      moves.splice(place + 1, 0, { ...move, mistake, together, pick: pick >> 4 });
    }
    return { moves, isEndless: mistakes.includes('never-stops') && ending % 5 === 4 };
  });
}

/** Plays a plan, with values taken from the results as they come. */
export function improvise({ moves, isEndless }: Plan, toolbox: Toolbox, clues: Clues): Player {
  const memory = new Memory(toolbox, clues);
  let next = 0;
  let noted = 0;
  let last: ScriptedCall | undefined;

  return (results) => {
    for (; noted < results.length; noted++) memory.noteResult(results[noted]);
    if (next === moves.length) return isEndless && last ? { toolCalls: [last], repeat: Infinity } : undefined;
    const toolCalls = [];
    do {
      const move = moves[next++]!;
      toolCalls.push((last = mistaken(memory.callFor(move), move, toolbox)));
    } while (moves[next]?.together);
    return { toolCalls };
  };
}

function mistaken(call: GeneratedCall, { mistake, pick }: PlannedMove, toolbox: Toolbox): ScriptedCall {
  const { name, args } = call;
  if (mistake === 'unknown-tool') return { name: UNKNOWN_TOOL, args };
  if (mistake === 'invalid-args') return { name, args: toolbox.argumentsOf(name).spoil(args, pick) ?? null };
  if (mistake !== 'broken-json') return call;
  const text = JSON.stringify(args);
  return { name, rawArgs: picked([text.slice(0, -1), `${text.slice(0, -1)},}`, `${text}${text}`, ''], pick) };
}
