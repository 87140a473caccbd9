import { addTo } from '../util/values.ts';

/** An item's key. It may change only to one that is never asked for. Each such function gets an index, so reuse it. */
type KeyOf<Item> = (item: Item) => unknown;

/** Items in order, each of which can be taken once. Taking one costs no more as they grow in number. */
export class Pool<Item extends object> {
  private readonly items: (Item | undefined)[];
  /** All before this place are taken. */
  private head = 0;
  /** The places of the items by key, last first. */
  private indexes: Map<KeyOf<Item>, Map<unknown, number[]>> | undefined;

  constructor(items: readonly Item[] = []) {
    this.items = [...items];
  }

  /** The first item that is left with this key. */
  take(keyOf: KeyOf<Item>, key: unknown): Item | undefined {
    const { items } = this;
    while (this.head < items.length && !items[this.head]) this.head++;
    if (this.head === items.length) return undefined;
    // Most are taken in order, and need no index.
    const places = keyOf(items[this.head]!) === key ? [this.head] : this.indexBy(keyOf).get(key);
    while (places?.length) {
      const place = places.pop()!;
      const item = items[place];
      if (!item || keyOf(item) !== key) continue;
      items[place] = undefined;
      return item;
    }
    return undefined;
  }

  private indexBy(keyOf: KeyOf<Item>): Map<unknown, number[]> {
    let index = this.indexes?.get(keyOf);
    if (index) return index;
    (this.indexes ??= new Map()).set(keyOf, (index = new Map()));
    for (let place = this.items.length; place-- > this.head;) {
      const item = this.items[place];
      if (item) addTo(index, keyOf(item), place);
    }
    return index;
  }
}
