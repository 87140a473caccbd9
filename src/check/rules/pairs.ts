import { isBefore, type ToolCall } from '../../trace/trace.ts';
import { addTo } from '../../util/values.ts';
import { howItDiffers } from '../closest.ts';
import { findMatches } from '../doubt.ts';
import { describeFailure } from '../every-call.ts';
import { describePattern, fieldsOf, type Pattern } from '../pattern.ts';
import { countBelow } from '../binary-search.ts';
import { describeKey, identityOf } from './keys.ts';
import type { PairClause } from './rule.ts';
import { type Objection, type IndexedTrace, wasRejected } from './indexed-trace.ts';

/** How many calls on each side of an offender are searched for the nearest candidate. */
const NEARBY = 8;

/** For `after`, `followedBy` and `notAfter`, in one pass over the other calls. */
export function pairObjection(clause: PairClause, indexed: IndexedTrace): Objection {
  const { kind, ownKey, otherKey } = clause;
  const { calls } = indexed;
  const pattern = partnerPattern(clause);
  const others = indexed.matching(pattern);
  if (kind === 'notAfter' && others.possible.length === 0) indexed.assertMeant(pattern);
  const sure = partnerFinder(clause, others.sure, calls);
  const possible = others.doubt && partnerFinder(clause, others.possible, calls);

  let nearest: Objection | undefined;
  return (call, index) => {
    const key = identityOf(ownKey, call);
    if (key === undefined)
      return kind === 'notAfter' && wasRejected(call) ? undefined : indexed.missingKey(ownKey, call);
    const partner = sure(key, index);
    const unsure = partner === undefined ? possible?.(key, index) : undefined;
    if (unsure !== undefined) throw findMatches(pattern, calls, [unsure]).doubt;

    if (kind !== 'notAfter') {
      return partner === undefined ? (nearest ??= nearestCandidate(clause, indexed))(call, index) : undefined;
    }
    if (partner === undefined) return undefined;
    const found = calls[partner]!;
    const when = isBefore(found, call) ? 'came before it' : 'was requested first, at the same time';
    return `call ${partner + 1} (${found.name}${otherKey.label && `, ${describeKey(otherKey, found)}`}) ${when}`;
  };
}

/** A call that a rule asks for must have ended ok, unless its pattern says otherwise. */
function partnerPattern({ kind, other }: PairClause): Pattern {
  return kind === 'notAfter' ? other : { status: 'ok', ...fieldsOf(other) };
}

/** A call that failed may have done its work first. A stub stands in for the body. */
function mayHaveRun({ status, executed, stubbed }: ToolCall): boolean {
  if (status === 'ok' || stubbed) return true;
  return executed ?? (status !== 'denied' && status !== 'invalid');
}

/** Finds, among `others`, one that has the key of the call at an index and is placed as the clause asks. */
function partnerFinder(
  { kind, other, otherKey }: PairClause,
  others: readonly number[],
  calls: readonly ToolCall[],
): (key: unknown, index: number) => number | undefined {
  const { status, executed } = fieldsOf(other);
  const mustHaveRun = kind === 'notAfter' && status === undefined && executed === undefined;
  // For each key, the one call that is most likely to count.
  const best = new Map<unknown, number>();
  for (const index of others) {
    const call = calls[index]!;
    if (mustHaveRun && !mayHaveRun(call)) continue;
    const key = identityOf(otherKey, call);
    const held = best.get(key);
    if (held === undefined || beats(kind, call, calls[held]!)) best.set(key, index);
  }

  return (key, index) => {
    const partner = best.get(key);
    // A call without the key cannot be ruled out.
    if (kind === 'notAfter')
      return [partner, best.get(undefined)].find((place) => place !== undefined && place < index);
    return partner !== undefined && inOrder(kind, calls[index]!, calls[partner]!) ? partner : undefined;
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
function nearestCandidate(clause: PairClause, indexed: IndexedTrace): Objection {
  const { calls } = indexed;
  const { name } = fieldsOf(clause.other);
  const tool: Pattern = name === undefined ? {} : { name };
  const all = indexed.matching(tool).sure;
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
  else if (findMatches(other, [candidate]).possible.length === 0)
    faults.push(howItDiffers(other, candidate).join(', '));

  if (inOrder(kind, call, candidate)) return faults;
  if (candidate.requestedTick === call.requestedTick) faults.push('it was requested in the same model reply');
  else if (inOrder(kind, candidate, call)) faults.push(kind === 'after' ? 'it came later' : 'it came earlier');
  else if (candidate.status !== 'unfinished') faults.push('the two ran at the same time');
  return faults;
}
