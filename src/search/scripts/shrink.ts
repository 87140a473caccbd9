import type { ScriptedCall } from '../../doubles/script-steps.ts';
import { isSecretName } from '../../redact/credentials.ts';
import { canonical } from '../../util/values.ts';
import { leavesOf, mapLeaves, partsOf, withPart } from '../args/leaves.ts';
import { type Clues, plainName } from '../calls/clues.ts';
import type { Toolbox } from '../calls/toolbox.ts';
import { shorter } from '../subsets.ts';
import type { Player } from './plan.ts';

/** A call that a generated model made. */
export interface PlayedCall {
  call: ScriptedCall;
  /** Calls with the same number share a reply. */
  reply: number;
  isEndless: boolean;
  result: unknown;
}

/** Makes the same calls again. An id that a tool makes up anew, such as a handle, is followed to its new value. */
export function replay(played: readonly PlayedCall[]): Player {
  let next = 0;
  return (results) => {
    const first = played[next];
    if (!first) return undefined;
    const renamed = renamings(played.slice(0, next), results);
    const calls = played.slice(next).filter(({ reply }) => reply === first.reply);
    next += calls.length;
    const toolCalls = calls.map(({ call }) => withLeaves(call, (leaf) => renamed.get(leaf) ?? leaf));
    return first.isEndless ? { toolCalls, repeat: Infinity } : { toolCalls };
  };
}

function renamings(earlier: readonly PlayedCall[], results: readonly unknown[]): Map<unknown, unknown> {
  const renamed = new Map<unknown, unknown>();
  const known = new Set<unknown>();
  for (const [index, { call, result }] of earlier.entries()) {
    for (const { value } of leavesOf(call.args)) known.add(value);
    const now = new Map(leavesOf(results[index]).map(({ path, value }) => [path.join(), value]));
    for (const { path, name, value } of leavesOf(result)) {
      const isId = typeof value === 'string' || (typeof value === 'number' && /^$|id$|handle|^fd$/i.test(name));
      const fresh = now.get(path.join());
      if (isId && !known.has(value) && typeof fresh === typeof value) renamed.set(value, fresh);
      known.add(value);
    }
  }
  return renamed;
}

function withLeaves(call: ScriptedCall, change: (leaf: unknown) => unknown): ScriptedCall {
  return call.args === undefined ? call : { ...call, args: mapLeaves(call.args, change) };
}

/** Simpler scripts: an end, fewer calls, one call a reply, fewer arguments, then plainer values. */
export function* simplerCalls(played: readonly PlayedCall[], toolbox: Toolbox, clues: Clues): Generator<PlayedCall[]> {
  if (played.at(-1)?.isEndless) yield played.map((one) => ({ ...one, isEndless: false }));
  yield* shorter(played);
  for (const [place, { reply }] of played.entries()) {
    if (played[place - 1]?.reply !== reply) continue;
    yield played.map((one, index) => (index < place ? one : { ...one, reply: one.reply + 1 }));
  }

  for (const changed of withSimplerArguments(played, toolbox, clues)) {
    if (staysValid(played, changed, toolbox)) yield changed;
  }
}

function staysValid(before: readonly PlayedCall[], after: readonly PlayedCall[], toolbox: Toolbox): boolean {
  const isValid = ({ name, args }: ScriptedCall): boolean =>
    toolbox.names.includes(name) && args !== undefined && toolbox.fits({}, { name, args });
  return after.every(({ call }, place) => isValid(call) || !isValid(before[place]!.call));
}

function* withSimplerArguments(played: readonly PlayedCall[], toolbox: Toolbox, clues: Clues): Generator<PlayedCall[]> {
  for (const [place, one] of played.entries()) {
    const { name, args, rawArgs = '' } = one.call;
    if (args === undefined) yield played.with(place, { ...one, call: { name, args: {} } });
    if (rawArgs.length > 1) yield played.with(place, { ...one, call: { name, rawArgs: '{' } });
    // Any longer value would be redacted in the case to paste.
    for (const { path, name: key, value } of leavesOf(args)) {
      if (!isSecretName(key) || typeof value !== 'string' || value.length <= 1) continue;
      yield played.with(place, { ...one, call: { name, args: withPart(args, path, 'a') } });
    }
    for (const { path } of partsOf(args).slice(1)) {
      const call = { name, args: withPart(args, path, undefined) };
      // Taking more from arguments that are already invalid would turn one mistake into another.
      if (!toolbox.names.includes(name) || toolbox.fits({}, call)) yield played.with(place, { ...one, call });
    }
  }

  // A value changes everywhere at once, since that two calls share it is often the point.
  const leaves = played.flatMap(({ call }) => leavesOf(call.args));
  const tried = new Set<unknown>(clues.hints.filter((hint) => typeof hint === 'string'));
  for (const { name, value } of leaves) {
    if (tried.has(value)) continue;
    tried.add(value);
    const pool = clues.pools.get(plainName(name));
    const place = pool?.findIndex((other) => canonical(other) === canonical(value));
    for (const plainer of pool ? pool.slice(0, Math.max(0, place!)).slice(0, 3) : plainerThan(value)) {
      yield played.map((one) => ({ ...one, call: withLeaves(one.call, (leaf) => (leaf === value ? plainer : leaf)) }));
    }
  }
}

function* plainerThan(value: unknown): Generator {
  if (typeof value === 'string') {
    yield* ['a', 'b', 'c'].filter((letter) => value.length > 1 || letter < value);
  } else if (typeof value === 'number' && value !== 1 && value !== 0) {
    yield 1;
    if (!Number.isInteger(value)) yield Math.trunc(value);
    else for (let by = Math.trunc(value / 2); by !== 0; by = Math.trunc(by / 2)) yield value - by;
  }
}
