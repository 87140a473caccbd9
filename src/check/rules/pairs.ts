import { isBefore } from '../../trace/trace.ts';
import { fieldsOf, type Pattern } from '../pattern.ts';
import type { PairClause } from './clause.ts';
import { EarlierCalls, type Match, matchOf } from './earlier-calls.ts';
import { Cursor, type History, type Machine, wasRejected } from './history.ts';
import { describeKey, identityOf, looseIdentityOf } from './keys.ts';
import { nearestCandidate } from './nearest.ts';

/** A call that a rule asks for must have ended ok, unless its pattern says otherwise. */
export const partnerPattern = ({ other }: PairClause): Pattern => ({ status: 'ok', ...fieldsOf(other) });

export function notAfterMachine({ other, ownKey, otherKey }: PairClause, history: History): Machine {
  const earlier = new EarlierCalls(other, otherKey, history);
  return {
    objection(call, index) {
      const key = looseIdentityOf(ownKey, call);
      if (key === undefined) return wasRejected(call) ? undefined : history.missingKey(ownKey, call);
      const found = earlier.find(key, index, 'first', 'sure') ?? earlier.find(key, index, 'first', 'unsure');
      if (!found) return undefined;
      if (found.doubt) throw found.doubt;
      const when = isBefore(found.call, call) ? 'came before it' : 'was requested first, at the same time';
      const which = `${found.call.name}${otherKey.label && `, ${describeKey(otherKey, found.call)}`}`;
      return `call ${found.index + 1} (${which}) ${when}`;
    },
  };
}

/** It looks ahead, so its answer is final only once the run is over. */
export function followedByMachine(clause: PairClause, history: History): Machine {
  const pattern = partnerPattern(clause);
  const cursor = new Cursor(history.requested.of(pattern));
  // For each key, the call that was requested last.
  const [sure, unsure] = [new Map<unknown, Match>(), new Map<unknown, Match>()];
  const take = (index: number): void => {
    const match = matchOf(pattern, history.at(index), index);
    if (!match) return;
    const [latest, key] = [match.doubt ? unsure : sure, identityOf(clause.otherKey, match.call)];
    if (match.call.requestedTick > (latest.get(key)?.call.requestedTick ?? -1)) latest.set(key, match);
  };
  const explain = nearestCandidate(clause, history);
  return {
    objection(call, index) {
      cursor.read(take);
      const key = identityOf(clause.ownKey, call);
      if (key === undefined) return history.missingKey(clause.ownKey, call);
      const follows = (match: Match | undefined): boolean => match !== undefined && isBefore(call, match.call);
      if (follows(sure.get(key))) return undefined;
      if (follows(unsure.get(key))) throw unsure.get(key)!.doubt;
      return explain(call, index);
    },
  };
}
