import { isBefore, type ToolCall } from '../../trace/trace.ts';
import { addTo } from '../../util/values.ts';
import { countBelow } from '../binary-search.ts';
import { howItDiffers } from '../closest.ts';
import { findMatches } from '../doubt.ts';
import { describeFailure } from '../every-call.ts';
import { describePattern, fieldsOf, ofTool } from '../pattern.ts';
import { Cursor, type History } from './history.ts';
import { describeKey, identityOf } from './keys.ts';
import type { PairClause } from './clause.ts';

/** How many calls on each side of an offender are searched for the nearest candidate. */
const NEARBY = 8;

function inOrder(kind: PairClause['kind'], call: ToolCall, partner: ToolCall): boolean {
  return kind === 'after' ? isBefore(partner, call) : isBefore(call, partner);
}

/**
 * Explains a missing partner by the call of that tool which came nearest to counting. `moreFaults` is asked about one
 * that has the right key, outcome and place.
 */
export function nearestCandidate(
  clause: PairClause,
  history: History,
): (call: ToolCall, index: number, moreFaults?: (place: number) => string[]) => string {
  const { name } = fieldsOf(clause.other);
  const isOfTool = ofTool(clause.other);
  const cursor = new Cursor(history.requested.of(clause.other));
  const all: number[] = [];
  const byKey = new Map<unknown, number[]>();

  return (call, index, moreFaults) => {
    cursor.read((place) => {
      const candidate = history.at(place);
      if (!isOfTool(candidate)) return;
      addTo(byKey, identityOf(clause.otherKey, candidate), place);
      all.push(place);
    });
    const sameKey = byKey.get(identityOf(clause.ownKey, call)) ?? [];
    let nearest: { place: number; faults: string[]; rank: number } | undefined;
    for (const place of [...around(sameKey, index), ...around(all, index)]) {
      const plain = faultsOf(clause, call, history.at(place));
      if (nearest && plain.length >= nearest.rank) continue;
      nearest = { place, faults: plain.length > 0 ? plain : (moreFaults?.(place) ?? []), rank: plain.length };
      if (plain.length <= (moreFaults ? 0 : 1)) break;
    }
    if (nearest) {
      return `call ${nearest.place + 1} (${history.at(nearest.place).name}) does not count: ${nearest.faults.join('; ')}`;
    }
    if (all.length > 0) return 'it is the only such call';
    return `${describePattern(name === undefined ? {} : { name })} was never called`;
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
  else if (findMatches(other, [candidate]).possible.length === 0)
    faults.push(howItDiffers(other, candidate).join(', '));

  if (inOrder(kind, call, candidate)) return faults;
  if (candidate.requestedTick === call.requestedTick) faults.push('it was requested in the same model reply');
  else if (inOrder(kind, candidate, call)) faults.push(kind === 'after' ? 'it came later' : 'it came earlier');
  else if (candidate.status !== 'unfinished') faults.push('the two ran at the same time');
  return faults;
}
