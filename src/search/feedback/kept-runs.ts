import type { Fault } from '../../doubles/faults.ts';
import type { ToolCall } from '../../trace/trace.ts';
import { seemsToRead } from '../calls/patterns.ts';
import type { Case, CaseRun } from '../case-runner.ts';
import { reachedWrapper, targetsIn } from '../faults/mutate.ts';
import { isCall, keptMoves, type Plan, type PlayedMove, wasAccepted } from '../model/moves.ts';
import { behavioursIn, type IsNotable, type RunEvent } from './behaviours.ts';
import type { Corpus } from './corpus.ts';

/** A run, or the start of one, that later attempts build on. */
export interface Kept extends Plan<PlayedMove> {
  parts?: Pick<Case, 'input' | 'stubs' | 'followUps'>;
  /** Those that fired. */
  faults: readonly Fault[];
  /** The calls that no move asked for. */
  agentCalls: readonly ToolCall[];
}

export const NOTHING: Kept = { moves: [], answers: new Map(), faults: [], agentCalls: [] };

export function keptFrom({ case: { input, stubs, followUps }, drawn, trace }: CaseRun): Kept {
  const { played = [], answers } = drawn.script.model ?? {};
  const asked = new Set(played.map((move) => isCall(move) && move.outcome?.id));
  const fired = targetsIn(trace.toolCalls).filter(({ outcome }) => outcome!.fault !== undefined);
  // A fault at every call is kept as those that fired, so that a later attempt can change each by itself.
  const firedOf = (fault: Fault): Fault[] =>
    fired.flatMap(({ tool, call, outcome }) =>
      tool === fault.tool && outcome!.fault === fault.kind && (fault.call === 'every' || fault.call === call)
        ? { ...fault, call }
        : [],
    );
  return {
    parts: { input, stubs, followUps },
    moves: played,
    answers: answers?.given ?? NOTHING.answers,
    faults: (drawn.faults.value ?? []).flatMap(firedOf),
    agentCalls: trace.toolCalls.filter(({ id }) => !asked.has(id)),
  };
}

/** The calls of a run in the order in which they ended, each with the place of the move that led to it. */
export function eventsIn({ moves, agentCalls }: Kept): RunEvent[] {
  if (moves.length === 0) return agentCalls.map((call) => ({ call, place: 0, isAgents: true }));
  const events: RunEvent[] = [];
  const left = agentCalls.toSorted((a, b) => (a.finishedTick ?? Infinity) - (b.finishedTick ?? Infinity));
  const takeAgentCalls = (before: number, next: number): void => {
    while (left.length > 0 && (left[0]!.finishedTick ?? Infinity) <= before) {
      // After a fault the agent is still dealing with that call. Otherwise it is preparing the next.
      const last = events.findLast((event) => !event.isAgents);
      events.push({ call: left.shift()!, place: last?.call?.fault === undefined ? next : last.place, isAgents: true });
    }
  };
  for (const [place, move] of moves.entries()) {
    if (move.kind === 'turn') events.push({ said: move.input, place });
    if (!isCall(move) || move.mistake || !move.outcome) continue;
    takeAgentCalls(move.outcome.finishedTick ?? 0, place);
    events.push({ call: move.outcome, place });
  }
  takeAgentCalls(Infinity, moves.length - 1);
  return events;
}

/** Of two ways to one behaviour, that with fewer changes and fewer made-up values is likelier to lead further. */
const sizeOf = (move: PlayedMove): number =>
  isCall(move) ? (seemsToRead(move.call.name) ? 0.5 : 1) + 0.3 * (move.madeUp ?? 0) : 1;

/** Adds each start of a run that shows a behaviour, and says whether any of those is new. */
export function keepStarts(corpus: Corpus<Kept>, run: Kept, isNotable: IsNotable): boolean {
  const { moves, faults } = run;
  const events = eventsIn(run);
  const hit = new Set(events.filter(({ call }) => call?.fault !== undefined).map(({ place }) => place));
  const isNumbered = ({ name }: ToolCall): boolean => faults.some(({ tool }) => tool === name);
  const counted = new Set(
    events.filter(({ call }) => call && reachedWrapper(call) && isNumbered(call)).map(({ place }) => place),
  );
  // A refused call is taken to have changed nothing, unless a fault hit it or is numbered by it.
  const matters = (move: PlayedMove, place: number): boolean =>
    !isCall(move) || hit.has(place) || counted.has(place) || (!move.mistake && wasAccepted(move.outcome));

  let size = faults.length;
  const sizes = moves.map((move, place) => {
    if (matters(move, place)) size += sizeOf(move);
    return size;
  });
  const upTo = (end: number): Kept => {
    const isKept = (place: number): boolean => place === end || (place < end && matters(moves[place]!, place));
    return {
      ...run,
      moves: keptMoves(moves, (_, place) => isKept(place)).map((move) =>
        isCall(move) ? { ...move, isEndless: false } : move,
      ),
      agentCalls: events.flatMap(({ call, place, isAgents }) => (isAgents && isKept(place) ? call! : [])),
    };
  };
  return corpus.add(behavioursIn(events, isNotable), (place) => sizes[place] ?? size, upTo);
}
