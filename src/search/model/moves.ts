import type { Pattern } from '../../check/pattern.ts';
import { type ScriptedCall, scriptedCallOf } from '../../doubles/script-steps.ts';
import type { ToolCall, Trace } from '../../trace/trace.ts';
import { leavesOf, mapLeaves } from '../args/leaves.ts';

/** A call that a generated model has made, or is to make again. */
export interface CallMove {
  kind: 'call';
  call: ScriptedCall;
  /** Whether it is in the same reply as the call before. */
  together: boolean;
  /** What became of it when it was last made. */
  outcome?: ToolCall | undefined;
  /** How many of its texts the model made up. */
  madeUp?: number;
  /** It is to be made with some other value. */
  varies?: boolean;
  /** It is malformed, or of a tool that was not offered. */
  mistake?: Mistake | undefined;
  /** Its reply is sent again for ever. */
  isEndless?: boolean;
}

/** A call that is chosen when its time comes, in view of the run so far. */
export interface OpenMove {
  kind: 'open';
  together: boolean;
  /** A pattern to fit, the call before it as it was or with another value, or a call that a guard has refused. */
  like?: { pattern: Pattern } | 'same' | 'varied' | 'guarded';
  isEndless?: boolean;
}

/** An answer without calls after which the agent asks again, as when the answer is a sub-agent's. */
interface ReplyMove {
  kind: 'reply';
}

/** An answer that ends the turn, and the user's next message. */
export interface TurnMove {
  kind: 'turn';
  input: unknown;
}

export type PlayedMove = CallMove | ReplyMove | TurnMove;
export type Move = PlayedMove | OpenMove;

/** What a generated model is to do in one run. */
export interface Plan<Kind = Move> {
  moves: readonly Kind[];
  /** The structured answers that it gave before, by schema and number. Others are drawn. */
  answers: ReadonlyMap<string, unknown>;
}

export const MISTAKES = ['broken-json', 'invalid-args', 'unknown-tool', 'never-stops'] as const;

/** What a generated model may get wrong, besides the order and the values of its calls. */
export type Mistake = (typeof MISTAKES)[number];

export const isCall = (move: Move): move is CallMove => move.kind === 'call';
export const makesCall = (move: Move | undefined): move is CallMove | OpenMove =>
  move?.kind === 'call' || move?.kind === 'open';

export const wasAccepted = (call: ToolCall | undefined): boolean => call?.status === 'ok';

/** The moves that `keeps` picks. Two calls still share a reply only if they did before. */
export function keptMoves<Kind extends Move>(
  moves: readonly Kind[],
  keeps: (move: Kind, place: number) => boolean,
): Kind[] {
  let isReplyOpen = false;
  return moves.flatMap((move, place) => {
    const together = isReplyOpen && makesCall(move) && move.together;
    const isKept = keeps(move, place);
    isReplyOpen = makesCall(move) && (isKept || together);
    return !isKept ? [] : makesCall(move) ? [{ ...move, together }] : [move];
  });
}

export function withValues(call: ScriptedCall, change: (value: unknown) => unknown): ScriptedCall {
  return call.args === undefined ? call : { ...call, args: mapLeaves(call.args, change) };
}

/** The ids that a tool has made up anew, such as handles, by what they were in its earlier result. */
export function newIds(before: ToolCall, now: ToolCall): [before: unknown, now: unknown][] {
  const leaves = leavesOf(now.result);
  const present = new Set([...leaves, ...leavesOf(before.args)].map(({ value }) => value));
  const byPath = new Map(leaves.map(({ path, value }) => [path.join(), value]));
  return leavesOf(before.result).flatMap(({ path, name, value }): [unknown, unknown][] => {
    const fresh = byPath.get(path.join());
    if (present.has(value) || typeof fresh !== typeof value) return [];
    if (typeof value !== 'string') return /^$|id$|handle|^fd$/i.test(name) ? [[value, fresh]] : [];
    // The id may stand in a sentence.
    const [words, freshWords] = [value, fresh as string].map((text) => text.match(/[\w-]+/g) ?? []);
    const inText = /\s/.test(value) && words!.length === freshWords!.length ? words! : [];
    return [[value, fresh], ...inText.map((word, place): [unknown, unknown] => [word, freshWords![place]])];
  });
}

/** What the model did in a recorded run. Its later turns have the recorded messages. */
export function movesIn({ toolCalls, messages }: Trace): PlayedMove[] {
  const calls = toolCalls.filter(({ executedBy }) => executedBy === 'client');
  return calls.flatMap((outcome, place): PlayedMove[] => {
    const { turn = 1, step } = calls[place - 1] ?? {};
    const said = messages.filter((one) => one.role === 'user' && one.turn > turn && one.turn <= outcome.turn);
    const together = step !== null && step === outcome.step;
    return [
      ...said.map(({ text }) => ({ kind: 'turn' as const, input: text })),
      { kind: 'call', call: scriptedCallOf(outcome), together, outcome },
    ];
  });
}
