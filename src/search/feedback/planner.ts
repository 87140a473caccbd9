import type { Rule } from '../../check/rules/rule.ts';
import { leavesOf } from '../args/leaves.ts';
import { MOST_REPEATS } from '../calls/episodes.ts';
import type { ModelContext } from '../model/generated-model.ts';
import { type CallMove, isCall, makesCall, type Move, type OpenMove } from '../model/moves.ts';
import type { Means } from './mutate-moves.ts';

const ENDLESS_EVERY = 12;
const QUOTA_EVERY = 8;

/** Completes the moves that an attempt starts from, within the replies and calls that a run has room for. */
export function completed(
  start: readonly Move[],
  context: ModelContext,
  rules: readonly Rule[],
  means: Means,
  attempt: number,
): Move[] {
  const { dice } = means;
  const { settings, traits } = context;
  const { maxCalls = Infinity, mistakes } = settings;
  const moves = traits.isSequential ? inFewReplies(start) : [...start];
  const open = (together: boolean, like?: OpenMove['like']): OpenMove => ({
    kind: 'open',
    together: together && traits.takesSeveralCalls,
    ...(like && { like }),
  });

  const quota = dice.pick(
    rules.flatMap(({ '~rule': { trigger, clause } }) =>
      clause.kind === 'atMost' && clause.limit > 2 ? { trigger, ...clause } : [],
    ),
  );
  if (quota && attempt % QUOTA_EVERY === 2) {
    const like = dice.pick(['same', 'same', 'varied'] as const);
    moves.push(
      open(false, { pattern: quota.trigger }),
      ...Array.from({ length: Math.min(quota.limit, MOST_REPEATS) }, () => open(true, like)),
    );
  }
  if (mistakes.includes('never-stops') && attempt % ENDLESS_EVERY === 5) {
    const short = moves.slice(0, Math.min(maxCalls - 1, dice.between(0, moves.length)));
    return [...short, { ...open(false), isEndless: true }];
  }

  const repliesLeft = (): number => traits.roomForReplies - repliesInLastTurn(moves);
  const size = traits.isSequential ? 5 : dice.pick([1, 2, 2, 3]);
  for (let replies = dice.between(2, start.length > 0 ? 5 : 7); replies > 0; replies--) {
    for (let turn = means.nextTurn(moves); turn && dice.chance(1 / (replies + 0.5)); turn = means.nextTurn(moves))
      moves.push(turn);
    if (traits.asksAgain && dice.chance(0.3)) moves.push({ kind: 'reply' });
    const hasRoom = repliesLeft() > 0 || attempt % 10 === 0;
    for (let calls = dice.between(1, size + 1), nth = 0; nth < calls; nth++) moves.push(open(nth > 0 || !hasRoom));
    if (!dice.chance(0.08)) continue;
    const like = dice.pick(['same', 'varied'] as const);
    for (let times = dice.between(2, 6); times > 0; times--) moves.push(open(true, like));
  }
  let calls = 0;
  return moves.filter((move) => (makesCall(move) ? ++calls : calls) <= maxCalls);
}

function repliesInLastTurn(moves: readonly Move[]): number {
  const turn = moves.slice(moves.findLastIndex(({ kind }) => kind === 'turn') + 1);
  return turn.filter((move, place) => !makesCall(move) || !move.together || place === 0).length;
}

/** A call waits for the next reply only if it takes a value from the result of another in this one. */
function inFewReplies(moves: readonly Move[]): Move[] {
  let reply: CallMove[] = [];
  const valuesOf = (data: unknown): unknown[] => leavesOf(data).map(({ value }) => value);
  return moves.map((move) => {
    if (!makesCall(move)) reply = [];
    if (!isCall(move)) return move;
    const own = valuesOf(move.call.args).filter((value) => typeof value === 'string' || Number.isInteger(value));
    const gives = ({ outcome }: CallMove): boolean => {
      const [sent, got] = [valuesOf(outcome?.args), valuesOf(outcome?.result)];
      return own.some(
        (value) =>
          !sent.includes(value) &&
          got.some(
            (one) =>
              one === value ||
              (typeof one === 'string' && typeof value === 'string' && value.length > 3 && one.includes(value)),
          ),
      );
    };
    // An agent may change its tools from one request to the next.
    const together =
      reply.length > 0 && !reply.some((other) => gives(other) || other.outcome?.agent !== move.outcome?.agent);
    reply = together ? [...reply, move] : [move];
    return { ...move, together };
  });
}
