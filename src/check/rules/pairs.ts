import { isBefore, type ToolCall } from '../../trace/trace.ts';
import { addTo } from '../../util/values.ts';
import { howItDiffers } from '../closest.ts';
import { describeFailure } from '../every-call.ts';
import { assertKnownFields } from '../known-fields.ts';
import { describePattern, fieldsOf, matchesCall, type Pattern } from '../pattern.ts';
import { countBelow } from '../search.ts';
import { describeKey, identityOf } from './keys.ts';
import type { PairClause } from './rule.ts';
import { type Judge, type Subject, wasRejected } from './subject.ts';

/** How many calls on each side of an offender are searched for the nearest candidate. */
const NEARBY = 8;

/** Judges `after`, `followedBy` and `notAfter`, in one pass over the other calls. */
export function pairJudge(clause: PairClause, subject: Subject): Judge {
  const { kind, other, ownKey, otherKey } = clause;
  const { calls } = subject;
  const needsOk = fieldsOf(other).status === undefined;

  // For each key, the one call that is most likely to count.
  const best = new Map<unknown, number>();
  const others = subject.matching(other);
  for (const index of others) {
    const call = calls[index]!;
    if (needsOk && call.status !== 'ok') continue;
    const key = identityOf(otherKey, call);
    const held = best.get(key);
    if (held === undefined || beats(kind, call, calls[held]!)) best.set(key, index);
  }

  if (kind === 'notAfter') {
    if (others.length === 0) assertKnownFields(other, subject.trace);
    return (call, index) => {
      const key = identityOf(ownKey, call);
      if (key === undefined) return wasRejected(call) ? undefined : subject.missingKey(ownKey, call);
      // A call without the key cannot be ruled out.
      const earlier = [best.get(key), best.get(undefined)].find((place) => place !== undefined && place < index);
      if (earlier === undefined) return undefined;
      const found = calls[earlier]!;
      const when = isBefore(found, call) ? 'came before it' : 'was requested first, at the same time';
      return `call ${earlier + 1} (${found.name}${otherKey.label && `, ${describeKey(otherKey, found)}`}) ${when}`;
    };
  }

  let nearest: Judge | undefined;
  return (call, index) => {
    const key = identityOf(ownKey, call);
    if (key === undefined) return subject.missingKey(ownKey, call);
    const partner = best.get(key);
    if (partner !== undefined && inOrder(kind, call, calls[partner]!)) return undefined;
    return (nearest ??= nearestCandidate(clause, subject))(call, index);
  };
}

function beats(kind: PairClause['kind'], call: ToolCall, held: ToolCall): boolean {
  if (kind === 'after') return (call.finishedTick ?? Infinity) < (held.finishedTick ?? Infinity);
  return kind === 'followedBy' && call.requestedTick > held.requestedTick;
}

function inOrder(kind: PairClause['kind'], call: ToolCall, partner: ToolCall): boolean {
  return kind === 'after' ? isBefore(partner, call) : isBefore(call, partner);
}

/** Explains a missing partner by the call of that tool which came nearest to counting. */
function nearestCandidate(clause: PairClause, subject: Subject): Judge {
  const { calls } = subject;
  const { name } = fieldsOf(clause.other);
  const tool: Pattern = name === undefined ? {} : { name };
  const all = subject.matching(tool);
  const byKey = new Map<unknown, number[]>();
  for (const index of all) {
    const key = identityOf(clause.otherKey, calls[index]!);
    addTo(byKey, key, index);
  }

  return (call, index) => {
    const sameKey = byKey.get(identityOf(clause.ownKey, call)) ?? [];
    let nearest: { place: number; faults: string[] } | undefined;
    for (const place of [...around(sameKey, index), ...around(all, index)]) {
      const faults = faultsOf(clause, call, calls[place]!);
      if (!nearest || faults.length < nearest.faults.length) nearest = { place, faults };
      if (faults.length === 1) break;
    }
    if (!nearest) return all.length > 0 ? 'it is the only such call' : `${describePattern(tool)} was never called`;
    const candidate = calls[nearest.place]!;
    return `call ${nearest.place + 1} (${candidate.name}) does not count: ${nearest.faults.join('; ')}`;
  };
}

/** The entries of a sorted list that lie nearest to `index`, the nearest first. */
function around(sorted: readonly number[], index: number): number[] {
  const middle = countBelow(sorted.length, (place) => sorted[place]! < index);
  return sorted
    .slice(Math.max(0, middle - NEARBY), middle + NEARBY)
    .filter((place) => place !== index)
    .sort((a, b) => Math.abs(a - index) - Math.abs(b - index));
}

function faultsOf({ kind, other, ownKey, otherKey }: PairClause, call: ToolCall, candidate: ToolCall): string[] {
  const faults = [];
  if (identityOf(ownKey, call) !== identityOf(otherKey, candidate)) {
    faults.push(`it has ${describeKey(otherKey, candidate)}, and this call has ${describeKey(ownKey, call)}`);
  }
  if (fieldsOf(other).status === undefined && candidate.status !== 'ok')
    faults.push(`it ${describeFailure(candidate)}`);
  else if (!matchesCall(other, candidate)) faults.push(howItDiffers(other, candidate).join(', '));

  if (inOrder(kind, call, candidate)) return faults;
  if (candidate.requestedTick === call.requestedTick) faults.push('it was requested in the same model reply');
  else if (inOrder(kind, candidate, call)) faults.push(kind === 'after' ? 'it came later' : 'it came earlier');
  else if (candidate.status !== 'unfinished') faults.push('the two ran at the same time');
  return faults;
}
