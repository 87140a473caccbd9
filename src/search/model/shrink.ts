import type { ScriptedCall } from '../../doubles/script-steps.ts';
import { isSecretName } from '../../redact/credentials.ts';
import { canonical } from '../../util/values.ts';
import { leavesOf, partAt, partsOf, withPart } from '../args/leaves.ts';
import { shorter } from '../subsets.ts';
import { mentionsIn } from '../values/in-text.ts';
import type { Experience } from '../values/memory.ts';
import { type CallMove, isCall, keptMoves, type PlayedMove, wasAccepted, withValues } from './moves.ts';

/** A path or a list in a text is shortened piece by piece, but prose is not. */
const MOST_PIECES = 8;

type Moves = readonly PlayedMove[];

/** Simpler moves: an end, fewer calls and turns, one call a reply, fewer arguments, then plainer values. */
export function* simplerMoves(moves: Moves, experience: Experience, input: unknown): Generator<Moves> {
  const last = moves.at(-1);
  if (last && isCall(last) && last.isEndless) {
    const once = moves.with(-1, { ...last, isEndless: false });
    const reply = once.slice(once.findLastIndex((move) => !isCall(move) || !move.together));
    for (const more of [0, 1, 2, 5, 10])
      yield [...once, ...Array.from({ length: more }, () => reply.map((move) => ({ ...move }))).flat()];
  }
  const accepted = keptMoves(moves, (move) => !isCall(move) || wasAccepted(move.outcome) || !!move.outcome?.fault);
  if (accepted.length < moves.length - 1) yield accepted;
  for (const kept of shorter(moves)) yield keptMoves(moves, (move) => kept.includes(move));

  for (const [place, move] of moves.entries()) {
    if (isCall(move) && move.together) yield moves.with(place, { ...move, together: false });
  }
  for (const simpler of withSimplerArguments(moves, experience, input)) {
    if (staysValid(moves, simpler, experience)) yield simpler;
  }
}

/** Moves that are no simpler in themselves, but may fail with fewer calls. */
export function* shortcuts(moves: Moves, experience: Experience): Generator<Moves> {
  const calls = moves.filter(isCall);
  const without = (gone: readonly CallMove[], kept: CallMove, args: unknown): Moves =>
    keptMoves(
      moves.map((move) => (move === kept ? { ...kept, call: { name: kept.call.name, args } } : move)),
      (move) => !gone.includes(move as CallMove),
    );
  for (const kept of calls.toReversed()) {
    const { name, args } = kept.call;
    const others = calls.filter((other) => other !== kept);
    const alike = others.filter(({ call }) => call.name === name);
    for (const gone of [...(alike.length > 1 ? [alike] : []), ...others.map((other) => [other])]) {
      for (const { path, value } of leavesOf(args)) {
        const theirs = gone.map(({ call }) => partAt(call.args, path)).filter((one) => typeof one === typeof value);
        // One call may do what several did together, or with a value that it has been seen to get through with.
        const sum =
          typeof value === 'number' && theirs.length > 0 ? [theirs.reduce<number>((a, b) => a + Number(b), value)] : [];
        const { accepted } = experience.historyOf(
          name,
          String(path.findLast((step) => typeof step === 'string')),
          args,
        );
        const largest =
          typeof value === 'number' ? [Math.max(value, ...accepted.filter((one) => typeof one === 'number'))] : [];
        const used = typeof value === 'string' ? leavesOf(gone[0]!.call.args).map((leaf) => leaf.value) : [];
        for (const other of new Set([...sum, ...largest, ...used])) {
          const changed = withPart(args, path, other);
          if (other !== value && isValid({ name, args: changed }, experience)) yield without(gone, kept, changed);
        }
      }
    }
  }
}

const isValid = ({ name, args }: ScriptedCall, { toolbox }: Experience): boolean =>
  toolbox.has(name) && args !== undefined && toolbox.fits({}, { name, args });

function staysValid(before: Moves, after: Moves, experience: Experience): boolean {
  const isSound = (move: PlayedMove): boolean => !isCall(move) || isValid(move.call, experience);
  return after.every((move, place) => isSound(move) || !isSound(before[place]!));
}

function* withSimplerArguments(moves: Moves, { toolbox, clues }: Experience, input: unknown): Generator<Moves> {
  for (const [place, move] of moves.entries()) {
    if (!isCall(move)) continue;
    const { name, args, rawArgs = '' } = move.call;
    const withCall = (call: ScriptedCall): Moves => moves.with(place, { ...move, call });
    if (args === undefined) yield withCall({ name, args: {} });
    if (rawArgs.length > 1) yield withCall({ name, rawArgs: '{' });
    // Any longer value would be redacted in the case to paste.
    for (const { path, name: key, value } of leavesOf(args)) {
      if (isSecretName(key) && typeof value === 'string' && value.length > 1)
        yield withCall({ name, args: withPart(args, path, 'a') });
    }
    for (const { path } of partsOf(args).slice(1)) {
      const call = { name, args: withPart(args, path, undefined) };
      // Taking more from arguments that are already invalid would turn one mistake into another.
      if (!toolbox.has(name) || toolbox.fits({}, call)) yield withCall(call);
    }
  }

  // A value changes everywhere at once, since that two calls share it is often the point. Ids read better as they are.
  const mentions = leavesOf(input).flatMap(({ value }) => (typeof value === 'string' ? mentionsIn(value) : []));
  const tried = new Set<unknown>(
    mentions.flatMap(({ value, isPlainWord }) => (isPlainWord || typeof value === 'number' ? [] : value)),
  );
  for (const { name, value } of moves.filter(isCall).flatMap(({ call }) => leavesOf(call.args))) {
    if (tried.has(value)) continue;
    tried.add(value);
    const pool = clues.poolOf(name);
    const place = pool?.findIndex((other) => canonical(other) === canonical(value));
    for (const plainer of pool ? pool.slice(0, Math.max(0, place!)).slice(0, 3) : plainerThan(value)) {
      const replace = (leaf: unknown): unknown => (leaf === value ? plainer : leaf);
      yield moves.map((move) => (isCall(move) ? { ...move, call: withValues(move.call, replace) } : move));
    }
  }
}

function* plainerThan(value: unknown): Generator {
  if (typeof value === 'string') {
    yield* ['a', 'b', 'c'].filter((letter) => value.length > 1 || letter < value);
    const pieces = value.split(/(?<=[/,; ])/);
    if (pieces.length < 2 || pieces.length > MOST_PIECES) return;
    for (const place of pieces.keys()) yield pieces.toSpliced(place, 1).join('');
    if (pieces.at(-1)!.length > 1) yield pieces.with(-1, 'a').join('');
  } else if (typeof value === 'number' && value !== 1 && value !== 0) {
    yield 1;
    if (!Number.isInteger(value)) yield* [Math.floor(value), Math.ceil(value)];
    else for (let by = Math.trunc(value / 2); by !== 0; by = Math.trunc(by / 2)) yield value - by;
  }
}
