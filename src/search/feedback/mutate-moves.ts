import type { Dice } from '../dice.ts';
import { isCall, keptMoves, makesCall, type Move } from '../model/moves.ts';

/** What a mutation may use. */
export interface Means {
  dice: Dice;
  /** The moves of another kept run. */
  other(): readonly Move[];
  /** A later message of the user's, unless the moves have all the turns that they may have. */
  nextTurn(moves: readonly Move[]): Move | undefined;
  /** Whether two calls of one reply may run at the same time. */
  mayRace: boolean;
}

/** The moves with one change. Most changes fall near the end, where the call that made the run worth keeping is. */
export function mutated(moves: readonly Move[], means: Means): readonly Move[] {
  const { dice } = means;
  const at = dice.weighted([...moves.keys()], (place) => 0.7 ** (moves.length - place));
  if (at === undefined) return moves;
  const move = moves[at]!;
  const before = (added: Move | undefined): Move[] | undefined =>
    added && moves.toSpliced(at, 1, added, makesCall(move) ? { ...move, together: false } : move);
  const ofCall = (weight: number): number => (isCall(move) ? weight : 0);
  const call = isCall(move) ? { ...move, together: false } : undefined;

  return dice.first<readonly Move[]>([
    [4, () => before({ kind: 'open', together: false })],
    [ofCall(4), () => moves.with(at, { ...call!, varies: true })],
    [1.5, () => keptMoves(moves, (_, place) => place !== at)],
    [ofCall(1.5), () => moves.toSpliced(dice.between(at + 1, moves.length), 0, call!)],
    [ofCall(1), () => moves.toSpliced(at, 1).toSpliced(dice.between(0, moves.length - 1), 0, call!)],
    [ofCall(means.mayRace && at > 0 ? 3 : 0), () => moves.with(at, { ...call!, together: true })],
    [
      ofCall(means.mayRace ? 2 : 0),
      () => moves.toSpliced(at + 1, 0, { ...call!, together: true, varies: dice.chance(0.3) }),
    ],
    [4, () => before(means.nextTurn(moves))],
    [move.kind === 'turn' ? 4 : 0, () => moves.with(at, means.nextTurn([]) ?? move)],
    [
      2,
      () =>
        moves.toSpliced(
          dice.pick([0, at, moves.length]),
          0,
          ...means.other().filter(isCall).slice(-dice.between(1, 4)),
        ),
    ],
  ])!;
}
