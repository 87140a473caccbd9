import { type CannotTellError, isCannotTell } from '../../errors/errors.ts';
import type { ToolCall } from '../../trace/trace.ts';
import { fieldsOf, matchesCall, type Pattern } from '../pattern.ts';
import { Cursor, type History } from './history.ts';
import { looseIdentityOf, type KeyReader } from './keys.ts';

/** A call that matches a pattern or, with `doubt`, one that may. */
export interface Match {
  index: number;
  call: ToolCall;
  doubt: CannotTellError | undefined;
}

export function matchOf(pattern: Pattern, call: ToolCall, index: number): Match | undefined {
  try {
    return matchesCall(pattern, call) ? { index, call, doubt: undefined } : undefined;
  } catch (error) {
    if (!isCannotTell(error)) throw error;
    return { index, call, doubt: error };
  }
}

export const endOf = ({ call }: Match): number => call.finishedTick ?? Infinity;

const NONE: readonly Match[] = [];

/** Matches by key, each list in the order in which its calls finished. */
export class MatchesByKey {
  private readonly sure = new Map<unknown, Match[]>();
  private readonly unsure = new Map<unknown, Match[]>();

  add(key: unknown, match: Match): void {
    const lists = match.doubt ? this.unsure : this.sure;
    const list = lists.get(key);
    if (!list) lists.set(key, [match]);
    else list.splice(list.findLastIndex((other) => endOf(other) <= endOf(match)) + 1, 0, match);
  }

  remove(key: unknown, match: Match): void {
    const list = this.sure.get(key)!;
    list.splice(list.lastIndexOf(match), 1);
  }

  of(key: unknown, certainty: 'sure' | 'unsure'): readonly Match[] {
    return this[certainty].get(key) ?? NONE;
  }
}

/** For `notAfter` and `voidedBy`: the calls of a pattern that were requested before another, and may have run. */
export class EarlierCalls {
  private readonly history: History;
  private readonly pattern: Pattern;
  private readonly key: KeyReader;
  private readonly cursor: Cursor<number>;
  private readonly settled = new MatchesByKey();
  private readonly open = new Set<number>();

  constructor(pattern: Pattern, key: KeyReader, history: History) {
    this.history = history;
    this.pattern = pattern;
    this.key = key;
    this.cursor = new Cursor(history.requested.of(pattern));
  }

  /** Of those with this key, the one that finished first, or last. A call without the key cannot be ruled out. */
  find(key: unknown, index: number, which: 'first' | 'last', certainty: 'sure' | 'unsure'): Match | undefined {
    this.readUpTo(index);
    const isEarlier = (match: Match): boolean => match.index < index;
    const pick = (list: readonly Match[]): Match | undefined =>
      which === 'first' ? list.find(isEarlier) : list.findLast(isEarlier);
    const keyed = pick(this.settled.of(key, certainty));
    const keyless = pick(this.settled.of(undefined, certainty));
    const open = certainty === 'sure' ? this.findOpen(key, index) : undefined;
    if (which === 'first') return keyed ?? keyless ?? open;
    return open ?? (keyed && keyless && endOf(keyless) > endOf(keyed) ? keyless : (keyed ?? keyless));
  }

  private readUpTo(index: number): void {
    const { history, open } = this;
    for (const place of open) {
      if (history.isOpen(place)) continue;
      this.settle(place);
      open.delete(place);
    }
    this.cursor.read((place) => {
      if (place >= index) return false;
      if (history.isOpen(place)) open.add(place);
      else this.settle(place);
      return true;
    });
  }

  private settle(index: number): void {
    const call = this.history.at(index);
    const { status, executed } = fieldsOf(this.pattern);
    if (status === undefined && executed === undefined && !mayHaveRun(call)) return;
    const match = matchOf(this.pattern, call, index);
    if (match) this.settled.add(looseIdentityOf(this.key, call), match);
  }

  /** A call that has not ended may come to match whatever the pattern asks of its outcome. */
  private findOpen(key: unknown, index: number): Match | undefined {
    for (const place of this.open) {
      const { name, args, agent } = fieldsOf(this.pattern);
      const match = place < index ? matchOf({ name, args, agent }, this.history.at(place), place) : undefined;
      if (match && [key, undefined].includes(looseIdentityOf(this.key, match.call))) return match;
    }
    return undefined;
  }
}

/** A call that failed may have done its work first. A stub stands in for the body. */
function mayHaveRun({ status, executed, stubbed }: ToolCall): boolean {
  if (status === 'ok' || stubbed) return true;
  return executed ?? (status !== 'denied' && status !== 'invalid');
}
