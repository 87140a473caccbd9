/** Above this length, trying every pair costs more runs than it is worth. */
const LONGEST_FOR_PAIRS = 7;

/** A list with items left out: long stretches first, then single items, then any two. */
export function* shorter<Item>(items: readonly Item[]): Generator<Item[]> {
  for (let size = Math.floor(items.length / 2); size > 1; size = Math.floor(size / 2)) {
    for (let start = 0; start < items.length; start += size) yield items.toSpliced(start, size);
  }
  for (const place of items.keys()) yield items.toSpliced(place, 1);
  if (items.length > LONGEST_FOR_PAIRS) return;
  for (const second of items.keys()) {
    for (let first = 0; first < second; first++) yield items.filter((_, place) => place !== first && place !== second);
  }
}
