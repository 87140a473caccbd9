import { canonical, isList } from '../../util/values.ts';
import { isScalar, leavesOf, type Part, partsOf, withPart } from '../args/leaves.ts';
import { furtherPick, picked, rotated } from '../args/picks.ts';
import { type Clues, inOtherCase, plainName } from './clues.ts';
import type { Move } from './moves.ts';
import type { GeneratedCall, Toolbox } from './toolbox.ts';

interface Seen {
  name: string;
  value: unknown;
}

/** Enough of a large result to take ids from. */
const MOST_LEAVES = 200;

/** Paths and addresses that start like a known one but lead elsewhere, which a guard on prefixes lets through. */
function lookalikes(known: readonly unknown[], pick: number): string[] {
  const places = known.map(String).filter((text) => /[/@]/.test(text));
  return places.map((place) => {
    const whole = place.replace(/\/$/, '');
    return (pick >> 3) % 2 === 0 ? `${whole}/../a` : whole.replace(/^\w+:\/\/[^/:]+|$/, '$&.example');
  });
}

/** Gives the calls of one sequence values that recur, as a conversation about one order has them. */
export class Memory {
  private readonly toolbox: Toolbox;
  private readonly clues: Clues;
  /** The value that each argument has in the matter at hand. */
  private readonly current = new Map<string, unknown>();
  private readonly used: Seen[] = [];
  private readonly returned: Seen[] = [];

  constructor(toolbox: Toolbox, clues: Clues) {
    this.toolbox = toolbox;
    this.clues = clues;
  }

  /** An echo of an argument tells nothing new, so it is left out. */
  noteResult(result: unknown): void {
    for (const { name, value } of leavesOf(result).slice(0, MOST_LEAVES)) {
      const isEcho = this.used.some((seen) => seen.value === value);
      if (!isEcho && (typeof value === 'string' || Number.isFinite(value))) {
        this.returned.unshift({ name: this.nameOf(name || 'result'), value });
      }
    }
  }

  /** The move's call, with its drawn values replaced by known ones wherever the schema allows. */
  callFor({ call, pattern, relation, pick: first }: Move): GeneratedCall {
    if (relation === 'new') this.current.clear();
    const slots = this.slotsOf(call.args);
    const keys = slots.filter(({ name }) => this.clues.keys.has(name));
    const odd = picked(keys.length > 0 && first % 4 > 0 ? keys : slots, first >> 2);
    const occurrences = new Map<string, number>();
    let { args } = call;

    for (const [index, slot] of slots.entries()) {
      const pick = furtherPick(first, index);
      const nth = occurrences.get(slot.name) ?? 0;
      occurrences.set(slot.name, nth + 1);
      const place = `${slot.name} ${nth}`;
      const held = this.current.get(place);

      const fits = (value: unknown): boolean =>
        value === slot.value || this.toolbox.fits(pattern, { ...call, args: withPart(args, slot.path, value) });
      const differs = relation === 'one differs' && slot === odd;
      const stays = !differs && held !== undefined && relation !== 'free' && this.keeps(slot, pick) && fits(held);
      const value = stays
        ? held
        : ((differs ? this.othersFor(slot, pick, held) : this.candidatesFor(slot, pick)).find(fits) ?? slot.value);
      args = withPart(args, slot.path, value);
      if (held === undefined) this.current.set(place, value);
      this.used.unshift({ name: slot.name, value });
    }
    return { name: call.name, args };
  }

  private nameOf(name: string): string {
    const plain = plainName(name);
    return this.clues.aliases.get(plain) ?? plain;
  }

  private poolOf(name: string): readonly unknown[] | undefined {
    for (const [key, pool] of this.clues.pools) if (this.nameOf(key) === name) return pool;
    return undefined;
  }

  /** The scalars, and the lists and objects that a pool has whole values for. */
  private slotsOf(args: unknown): Part[] {
    const isSlot = ({ name, value }: Part): boolean =>
      isScalar(value) ||
      (this.poolOf(this.nameOf(name)) ?? []).some((whole) => !isScalar(whole) && isList(whole) === isList(value));
    return partsOf(args, isSlot)
      .filter(isSlot)
      .map((part) => ({ ...part, name: this.nameOf(part.name) }));
  }

  /** Ids stay as they are. Amounts and flags change more often than that. */
  private keeps({ name, value }: Part, pick: number): boolean {
    return this.clues.keys.has(name) || (pick >> 12) % 10 < (typeof value === 'string' ? 9 : 6);
  }

  private othersFor(slot: Part, pick: number, held: unknown): unknown[] {
    if (this.clues.grounded.has(slot.name)) return [slot.value];
    if (this.clues.mindsSpelling && typeof held === 'string' && pick % 3 === 0) {
      return [picked([inOtherCase(held), `${held} `], pick >> 2)];
    }
    const candidates = this.candidatesFor(slot, pick);
    const others = candidates.filter((value) => canonical(value) !== canonical(held));
    return others.length > 0 ? others : candidates;
  }

  /** Values for one argument, the likeliest first. */
  private candidatesFor({ name, value: drawn }: Part, pick: number): unknown[] {
    const values = (seen: readonly Seen[], test: (one: Seen) => boolean): unknown[] => [
      ...new Set(seen.filter(test).map(({ value }) => value)),
    ];
    const isAlike = (value: unknown): boolean => typeof value === typeof drawn;
    const [roll, which] = [pick % 10, Math.floor(pick / 10)];
    const some = (list: readonly unknown[]): unknown[] => rotated(list, which).slice(0, 4);

    // `id` in a result is the `orderId` of the next call.
    const answers = values(this.returned, (seen) => name.endsWith(seen.name) && isAlike(seen.value));
    const pool = this.poolOf(name);
    if (pool) return roll < 6 ? [...some(pool), ...answers] : [...some(answers), ...some(pool)];

    const hints = some(this.clues.hints.filter(isAlike));
    const before = some(values(this.used, (seen) => seen.name === name));
    const results = some(values(this.returned, (seen) => isAlike(seen.value)));
    const elsewhere = some(values(this.used, (seen) => seen.name !== name && isAlike(seen.value)));
    const learned = some(this.clues.learned.get(name) ?? []).filter(isAlike);
    const latest = [...answers.slice(0, 1), ...learned];
    const orders =
      typeof drawn === 'string'
        ? [
            [latest, hints],
            [latest, hints, elsewhere],
            [latest, before, hints],
            [latest, results, hints],
            [some(answers), elsewhere, hints],
            [before, some(answers), results, hints],
            [some(answers), learned, hints, results],
            [elsewhere, before],
            [lookalikes([...hints, ...results], which)],
          ]
        : [[latest, hints], [latest, hints], [some(answers), hints], [latest, before], [before, results], [elsewhere]];
    return [...(orders[roll] ?? []).flat(), drawn];
  }
}
