/** An option with its weight. One that has nothing to offer gives `undefined`. */
export type Option<Value> = readonly [weight: number, make: () => Value | undefined];

/** Seeded random choices. */
export class Dice {
  private state: number;

  constructor(seed: number) {
    this.state = seed;
  }

  /** From 0 up to 1, by the Mulberry32 generator. */
  fraction(): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  /** Both ends are included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<Item>(items: readonly [Item, ...Item[]]): Item;
  pick<Item>(items: readonly Item[]): Item | undefined;
  pick<Item>(items: readonly Item[]): Item | undefined {
    return items[this.between(0, items.length - 1)];
  }

  /** An item of weight 0 is never chosen. */
  weighted<Item>(items: readonly Item[], weightOf: (item: Item, place: number) => number): Item | undefined {
    const weights = items.map(weightOf);
    let left = this.fraction() * weights.reduce((sum, weight) => sum + weight, 0);
    return items[weights.findIndex((weight) => (left -= weight) < 0)];
  }

  /** Tries options, chosen by weight, until one gives a value. */
  first<Value>(options: readonly Option<Value>[]): Value | undefined {
    const option = this.weighted(options, ([weight]) => weight);
    return option && (option[1]() ?? this.first(options.filter((other) => other !== option)));
  }
}
