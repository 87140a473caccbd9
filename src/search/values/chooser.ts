import type { Dice } from '../dice.ts';
import type { ArgumentHistory } from './argument-history.ts';
import { bisected, combined, joined, nearMoment, nearNumber, nearText, positionOf } from './derive.ts';
import type { KnownValue, KnownValues, Scalar } from './known-values.ts';

/** One argument that needs a value. */
export interface Slot {
  /** What it has now. */
  value: string | number;
  /** Whether that was only drawn from the schema. Otherwise the task is to find another. */
  isDrawn: boolean;
  history: ArgumentHistory;
}

/** A way of choosing a value: its name, its weight for a new call and for a changed one, and the choice. */
type Way = readonly [name: string, forNew: number, forChange: number, choose: () => unknown];

/** A way that is never accepted keeps this share of the best one's chance, since a guard may be what refuses it. */
const LEAST_SHARE = { number: 0.25, string: 0.12 };

/** The key under which an argument's history counts the tries of a value that had not come up in their run. */
export const absentKey = (value: unknown): string => `absent ${String(value)}`;

/** Chooses a value for one argument, from what has come up in this run and in the `earlier` ones. */
export class Chooser {
  private readonly slot: Slot;
  private readonly dice: Dice;
  private readonly current: KnownValues;
  private readonly earlier: KnownValues;

  constructor(slot: Slot, dice: Dice, current: KnownValues, earlier: KnownValues) {
    this.slot = slot;
    this.dice = dice;
    this.current = current;
    this.earlier = earlier;
  }

  /** `drawn` gives a value from the argument's schema. */
  choose(drawn: () => unknown): { value: unknown; way: string } {
    const { history, isDrawn, value } = this.slot;
    const own = typeof value === 'number' ? this.waysForNumber(value) : this.waysForText(value);
    const ways: Way[] = [...own, ['drawn', 1.2, 1.2, drawn]];
    const rates = ways.map(([name]) => history.rateOf(`by ${name}`));
    const least = Math.max(...rates) * LEAST_SHARE[typeof value === 'number' ? 'number' : 'string'];
    const options = ways.map(([name, forNew, forChange, choose], place) => {
      const make = (): { value: unknown; way: string } | undefined => {
        const chosen = choose();
        return chosen === undefined ? undefined : { value: chosen, way: `by ${name}` };
      };
      return [(isDrawn ? forNew : forChange) * Math.max(least, rates[place]!), make] as const;
    });
    return this.dice.first(options) ?? { value, way: 'by drawn' };
  }

  private waysForText(value: string): Way[] {
    const { dice } = this;
    const { history, isDrawn } = this.slot;
    if ([value, history.accepted.at(-1)].some((one) => positionOf(one) !== undefined)) {
      const moment = (): string | undefined => this.known((known) => typeof known === 'string' && !!positionOf(known));
      const base = (): string => (!isDrawn && dice.chance(0.5) ? value : moment()) ?? value;
      return [
        ['suiting', 4, 3, moment],
        ['nearness', 5, 6, () => nearMoment(base(), this.amount(), dice)],
        ['bisection', 2, 2, () => bisected(history.accepted, history.refused, dice)],
      ];
    }
    const any = (): string | undefined => this.known((known) => typeof known === 'string');
    const suiting = (): string | undefined => this.known((known, fit) => typeof known === 'string' && fit > 0);
    // One step from a value that has really come up, or the values would drift into noise.
    const real = (): string | undefined =>
      this.known((known) => typeof known === 'string' && this.current.all.get(known)?.isMadeUp === false);
    const isReal = !isDrawn && this.current.all.get(value)?.isMadeUp === false;
    const base = (): string =>
      isReal && dice.chance(0.7) ? value : ((dice.chance(0.8) ? real() : suiting()) ?? any() ?? value);
    // Paths and addresses have the most spellings.
    const hasParts = history.accepted.some((one) => typeof one === 'string' && /[/@]/.test(one));
    const join = (): string | undefined => {
      const accepted = dice.pick(history.accepted.filter((one) => this.current.all.has(one as string)));
      const other = this.known<string>((known) => typeof known === 'string' && !history.accepted.includes(known));
      return typeof accepted === 'string' && other !== undefined ? joined(accepted, other, dice) : undefined;
    };
    return [
      ['suiting', history.takesAnyText ? 4 : 14, history.takesAnyText ? 2 : 6, suiting],
      ['mention', history.takesAnyText ? 10 : 3, history.takesAnyText ? 7 : 3, any],
      ['nearness', hasParts ? 4 : 1.5, hasParts ? 8 : 4, () => nearText(base(), dice)],
      ['joining', 0.5, 1, join],
    ];
  }

  private waysForNumber(value: number): Way[] {
    const { dice } = this;
    const { history, isDrawn } = this.slot;
    const accepted = history.accepted.filter((one) => typeof one === 'number');
    return [
      ['suiting', 2, 1, () => this.known((known, fit) => typeof known === 'number' && fit > 0)],
      ['mention', 3, 2, () => this.amount()],
      ['nearness', 2.5, 4, () => nearNumber(isDrawn || dice.chance(0.3) ? this.amount() : value, dice)],
      ['combining', 2, 2, () => combined(this.amount(), this.amount(), dice)],
      ['bisection', 1.5, 1.5, () => bisected(accepted, history.refused, dice)],
      [
        'accepted',
        1.5,
        1,
        () => (accepted.length > 0 && dice.chance(0.4) ? Math.max(...accepted) : dice.pick(accepted)),
      ],
      ['small', 1, 1, () => dice.pick([1, 1, 2, 3, 0])],
    ];
  }

  private amount(): number {
    const { value } = this.slot;
    return this.known((known) => typeof known === 'number', false) ?? (typeof value === 'number' ? value : 1);
  }

  /** A value that has come up. Those that suit the argument, came up lately and get accepted are the likeliest. */
  private known<Value>(test: (value: Scalar, fit: number) => boolean, isForSlot = true): Value | undefined {
    const { current, earlier, dice } = this;
    const { history, isDrawn, value: own } = this.slot;
    const options: { known: KnownValue; weight: number }[] = [];
    for (const store of [current, earlier]) {
      for (const known of store.all.values()) {
        const fit = isForSlot ? history.fitOf(known) : 0;
        if (!test(known.value, fit) || (isForSlot && !isDrawn && known.value === own)) continue;
        if (store === earlier && current.all.has(known.value)) continue;
        const rate = !isForSlot ? 1 : history.rateOf(store === current ? known.value : absentKey(known.value));
        // One that suits and is refused may be just what a guard is there for.
        const chance =
          store === current
            ? Math.max(rate, fit > 0 ? 0.3 : 0) * (1 + 0.7 ** (current.time - known.time))
            : 0.3 * rate ** 2;
        options.push({ known, weight: (10 * fit + known.weight) * chance });
      }
    }
    // Most calls are about the same thing as the one before.
    const present = options.filter(({ known }) => current.all.get(known.value) === known && history.fitOf(known) > 0.5);
    const latest = Math.max(...present.map(({ known }) => known.time));
    const atHand = isForSlot && dice.chance(0.5) ? present.filter(({ known }) => known.time === latest) : [];
    return dice.weighted(atHand.length > 0 ? atHand : options, ({ weight }) => weight)?.known.value as
      | Value
      | undefined;
  }
}
