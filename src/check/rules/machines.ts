import { CannotTellError } from '../../errors/errors.ts';
import { preview } from '../../redact/preview.ts';
import type { Message, ToolCall } from '../../trace/trace.ts';
import { findUnknown } from '../../util/values.ts';
import { countBelow } from '../binary-search.ts';
import { compare } from '../compare.ts';
import { lacking } from '../pattern.ts';
import { AfterMachine } from './after.ts';
import type { Clause, ClauseOf } from './clause.ts';
import { copyingMachine } from './copying.ts';
import { groundingMachine } from './grounding.ts';
import { type History, type Machine, wasRefused, wasRejected } from './history.ts';
import { describeKey, looseIdentityOf, type KeyReader } from './keys.ts';
import { followedByMachine, notAfterMachine } from './pairs.ts';
import { satisfiesMachine } from './predicate.ts';

export function machineFor(clause: Clause, history: History): Machine {
  switch (clause.kind) {
    case 'never':
      return { objection: () => 'it is forbidden' };
    case 'after':
      return new AfterMachine(clause, history);
    case 'notAfter':
      return notAfterMachine(clause, history);
    case 'followedBy':
      return followedByMachine(clause, history);
    case 'atMost':
      return countMachine(clause, history);
    case 'sumAtMost':
      return sumMachine(clause, history);
    case 'afterUserSaid':
      return consentMachine(clause, history);
    case 'approved':
      return { objection: approvalObjection };
    case 'groundedIn':
      return groundingMachine(clause, history);
    case 'takesNothingFrom':
      return copyingMachine(clause, history);
    case 'satisfies':
      return satisfiesMachine(clause, history);
  }
}

/** Running totals by key. */
class Totals {
  private readonly totals = new Map<unknown, number>();

  /** Rounded to the digits that a number holds for sure, so that 0.1 and 0.2 make 0.3. */
  plus(key: unknown, amount: number): number {
    const sum = (this.totals.get(key) ?? 0) + amount;
    return Number.isInteger(sum) ? sum : Number(sum.toPrecision(15));
  }

  add(key: unknown, amount: number): () => void {
    this.totals.set(key, this.plus(key, amount));
    return () => void this.add(key, -amount);
  }
}

const withKey = (per: KeyReader, call: ToolCall): string => per.label && ` with ${describeKey(per, call)}`;

function countMachine({ limit, per }: ClauseOf<'atMost'>, history: History): Machine {
  const totals = new Totals();
  return {
    objection(call) {
      const key = looseIdentityOf(per, call);
      if (key === undefined) return wasRejected(call) ? undefined : history.missingKey(per, call);
      const nth = totals.plus(key, 1);
      return nth > limit ? `it is number ${nth}${withKey(per, call)}` : undefined;
    },
    count: (call) => totals.add(looseIdentityOf(per, call), 1),
  };
}

function sumMachine({ amount, limit, per }: ClauseOf<'sumAtMost'>, history: History): Machine {
  const totals = new Totals();
  return {
    objection(call) {
      const [key, value] = [looseIdentityOf(per, call), amountOf(amount, call)];
      if (key === undefined || value === undefined) {
        if (wasRejected(call)) return undefined;
        if (key === undefined) return history.missingKey(per, call);
        if (amount.read(call) === undefined) return history.missingKey(amount, call);
        return `${describeKey(amount, call)} is not a number of 0 or more`;
      }
      const sum = totals.plus(key, value);
      if (sum <= limit) return undefined;
      return `${describeKey(amount, call)} brings the sum${withKey(per, call)} to ${sum}, which is more than ${limit}`;
    },
    count: (call) =>
      wasRefused(call) ? undefined : totals.add(looseIdentityOf(per, call), amountOf(amount, call) ?? 0),
  };
}

/** A negative amount is none, since it would make room for more. Many APIs write money as decimal text. */
function amountOf(reader: KeyReader, call: ToolCall): number | undefined {
  const value = reader.read(call);
  const unheld = findUnknown(value);
  if (unheld) throw lacking(call, unheld);
  const isNumeric = typeof value === 'string' ? /^\d+(\.\d+)?$/.test(value) : /^(number|bigint)$/.test(typeof value);
  const amount = isNumeric ? Number(value) : NaN;
  return amount >= 0 && amount < Infinity ? amount : undefined;
}

function consentMachine({ said }: ClauseOf<'afterUserSaid'>, history: History): Machine {
  const messages = history.userMessages;
  const reasons = new Map<Message, string | undefined>();
  return {
    objection(call) {
      history.assertNoGap('content');
      if (messages.length === 0) {
        throw new CannotTellError(
          'the trace has no user message. Pass the input as text, or record a "message" event.',
        );
      }
      const latest = messages[countBelow(messages.length, (place) => messages[place]!.tick < call.requestedTick) - 1];
      if (!latest) return 'the user had said nothing yet';
      if (!reasons.has(latest)) {
        const { text } = latest;
        reasons.set(latest, compare(said, text) ? undefined : `the latest user message was ${preview(text, 100)}`);
      }
      return reasons.get(latest);
    },
  };
}

/** To ask is no offence, so a call that waits, or was turned down, holds. */
function approvalObjection(call: ToolCall): string | undefined {
  const { approval } = call;
  if (approval === 'approved' || approval === 'edited' || wasRefused(call)) return undefined;
  return approval === undefined ? 'no approval was asked for' : `its approval is ${approval}`;
}
