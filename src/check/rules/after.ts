import { isBefore, type ToolCall } from '../../trace/trace.ts';
import { isRecord } from '../../util/values.ts';
import type { Pattern } from '../pattern.ts';
import { trapUnknownInCall } from '../placeholders.ts';
import type { PairClause } from './clause.ts';
import { EarlierCalls, endOf, type Match, MatchesByKey, matchOf } from './earlier-calls.ts';
import { Cursor, type History, type Machine, wasRefused } from './history.ts';
import { identityOf, type KeyReader, looseIdentityOf, NO_KEY } from './keys.ts';
import { nearestCandidate } from './nearest.ts';
import { partnerPattern } from './pairs.ts';
import { holds, whyNot } from './predicate.ts';

/** A call that needs a partner. */
interface Claim {
  call: ToolCall;
  index: number;
  key: unknown;
  /** The last call that voids the partners before it. */
  voider: Match | undefined;
  /** Under `once`, the partner that serves it. */
  partner?: Match;
}

const WHERE = 'The predicate of where';

/** For `after`, with its `where`, `once` and `voidedBy`. */
export class AfterMachine implements Machine {
  private readonly clause: PairClause;
  private readonly history: History;
  private readonly pattern: Pattern;
  private readonly cursor: Cursor<number>;
  /** The partners that serve no call yet, which without `once` is all of them. */
  private readonly free = new MatchesByKey();
  private readonly used = new MatchesByKey();
  /** By the place of a partner, the call that it serves. */
  private readonly served = new Map<number, Claim>();
  private readonly voiders: EarlierCalls | undefined;
  private readonly voidKey: KeyReader;
  private readonly explain: ReturnType<typeof nearestCandidate>;

  constructor(clause: PairClause, history: History) {
    this.clause = clause;
    this.history = history;
    this.pattern = partnerPattern(clause);
    this.cursor = new Cursor(history.ended(this.pattern));
    // Where the two calls each have a key of their own, nothing says which of them a third call has.
    this.voidKey = isRecord(clause.same) ? NO_KEY : clause.ownKey;
    this.voiders = clause.voidedBy === undefined ? undefined : new EarlierCalls(clause.voidedBy, this.voidKey, history);
    this.explain = nearestCandidate(clause, history);
  }

  objection(call: ToolCall, index: number): string | undefined {
    const claim = this.claimOf(call, index);
    if (claim.key === undefined) return this.history.missingKey(this.clause.ownKey, call);
    if (this.latestFor(claim, 'sure') ?? this.freeOneFor(claim, new Set())) {
      const voider = this.voiderOf(call, index, 'unsure');
      if (voider && !this.latestFor({ ...claim, voider: later(voider, claim.voider) }, 'sure')) throw voider.doubt;
      return undefined;
    }
    const unsure = this.latestFor(claim, 'unsure');
    if (unsure) throw unsure.doubt;
    const { where, once, voidedBy } = this.clause;
    return this.explain(call, index, (where ?? voidedBy ?? once) ? (place) => this.faultsOf(claim, place) : undefined);
  }

  count(call: ToolCall, index: number): (() => void) | undefined {
    if (!this.clause.once || wasRefused(call)) return undefined;
    const claim = this.claimOf(call, index);
    if (claim.key === undefined) return undefined;
    const partner = this.latestFor(claim, 'sure') ?? this.freeOneFor(claim, new Set());
    if (!partner) return undefined;
    this.assign(claim, partner);
    return () => this.release(claim);
  }

  private claimOf(call: ToolCall, index: number): Claim {
    this.cursor.read((place) => {
      const other = this.history.at(place);
      if (!isBefore(other, call)) return false;
      const match = matchOf(this.pattern, other, place);
      if (match) this.free.add(identityOf(this.clause.otherKey, other), match);
      return true;
    });
    return { call, index, key: identityOf(this.clause.ownKey, call), voider: this.voiderOf(call, index, 'sure') };
  }

  private voiderOf(call: ToolCall, index: number, certainty: 'sure' | 'unsure'): Match | undefined {
    return this.voiders?.find(looseIdentityOf(this.voidKey, call), index, 'last', certainty);
  }

  /** Taking the latest leaves the others to calls that were requested sooner. */
  private latestFor(claim: Claim, certainty: 'sure' | 'unsure'): Match | undefined {
    const partners = this.free.of(claim.key, certainty);
    for (let place = partners.length - 1; place >= 0; place--) {
      const partner = partners[place]!;
      if (claim.voider && endOf(partner) < endOf(claim.voider)) break;
      if (this.serves(partner.call, claim)) return partner;
    }
    return undefined;
  }

  private serves(partner: ToolCall, { call, voider }: Claim): boolean {
    if (!isBefore(partner, call) || (voider && !isBefore(voider.call, partner))) return false;
    return !this.clause.where || holds(WHERE, this.clause.where, [call, partner].map(trapUnknownInCall));
  }

  /** Under `where` partners differ, so one may come free if the call that it serves takes another. */
  private freeOneFor(claim: Claim, tried: Set<Match>): Match | undefined {
    if (!this.clause.where) return undefined;
    for (const partner of this.used.of(claim.key, 'sure').slice()) {
      if (tried.has(partner) || !this.serves(partner.call, claim)) continue;
      tried.add(partner);
      const holder = this.served.get(partner.index)!;
      const other = this.latestFor(holder, 'sure') ?? this.freeOneFor(holder, tried);
      if (!other) continue;
      this.release(holder);
      this.assign(holder, other);
      return partner;
    }
    return undefined;
  }

  private assign(claim: Claim, partner: Match): void {
    this.free.remove(claim.key, partner);
    this.used.add(claim.key, partner);
    this.served.set(partner.index, claim);
    claim.partner = partner;
  }

  private release({ key, partner }: Claim): void {
    this.used.remove(key, partner!);
    this.free.add(key, partner!);
    this.served.delete(partner!.index);
  }

  private faultsOf({ call, voider }: Claim, place: number): string[] {
    const partner = this.history.at(place);
    const holder = this.served.get(place);
    const { where } = this.clause;
    if (voider && !isBefore(voider.call, partner)) return [`call ${voider.index + 1} (${voider.call.name}) voided it`];
    const reason =
      where && whyNot(WHERE, where, [call, partner].map(trapUnknownInCall), ['this call', `call ${place + 1}`]);
    return [reason ?? (holder ? `call ${holder.index + 1} has used it` : 'it is not known how it ended')];
  }
}

const later = (one: Match, other: Match | undefined): Match => (other && endOf(other) > endOf(one) ? other : one);
