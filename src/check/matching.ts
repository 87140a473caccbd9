export const UNMATCHED = -1;

/** A list of candidates, with cursors past the part that no search need look at again. */
interface Bucket {
  items: readonly number[];
  firstFree: number;
  firstUnvisited: number;
  phase: number;
}

/**
 * A maximum one-to-one matching, by the Pothen–Fan algorithm: for each seeker, its item or `UNMATCHED`.
 * `candidates[seeker]` holds every item that may fit. Seekers that share one list share its cursors,
 * which keeps many equal seekers linear.
 */
export function maximumMatching(
  candidates: readonly (readonly number[])[],
  itemCount: number,
  fits: (seeker: number, item: number) => boolean,
): Int32Array {
  const itemOf = new Int32Array(candidates.length).fill(UNMATCHED);
  const seekerOf = new Int32Array(itemCount).fill(UNMATCHED);
  const visitedIn = new Int32Array(itemCount);
  const hasNoFreeItem = new Uint8Array(candidates.length);
  const buckets = new Map<readonly number[], Bucket>();
  let phase = 0;

  function bucketOf(seeker: number): Bucket {
    const items = candidates[seeker]!;
    let bucket = items.length > 1 ? buckets.get(items) : undefined;
    if (!bucket) {
      bucket = { items, firstFree: 0, firstUnvisited: 0, phase };
      if (items.length > 1) buckets.set(items, bucket);
    }
    return bucket;
  }

  /** An item that is taken stays taken, so a seeker that finds none free never will. */
  function takeFreeItem(seeker: number): boolean {
    if (hasNoFreeItem[seeker]) return false;
    const bucket = bucketOf(seeker);
    const { items } = bucket;
    while (bucket.firstFree < items.length && seekerOf[items[bucket.firstFree]!] !== UNMATCHED) bucket.firstFree++;
    for (let place = bucket.firstFree; place < items.length; place++) {
      const item = items[place]!;
      if (seekerOf[item] !== UNMATCHED || !fits(seeker, item)) continue;
      seekerOf[(itemOf[seeker] = item)] = seeker;
      return true;
    }
    hasNoFreeItem[seeker] = 1;
    return false;
  }

  function nextTakenItem(frame: { seeker: number; place: number }): number {
    const bucket = bucketOf(frame.seeker);
    const { items } = bucket;
    if (bucket.phase !== phase) [bucket.phase, bucket.firstUnvisited] = [phase, 0];
    while (visitedIn[items[bucket.firstUnvisited]!] === phase) bucket.firstUnvisited++;
    for (frame.place = Math.max(frame.place, bucket.firstUnvisited); frame.place < items.length; frame.place++) {
      const item = items[frame.place]!;
      if (visitedIn[item] !== phase && fits(frame.seeker, item)) return item;
    }
    return UNMATCHED;
  }

  /** Looks for a chain of seekers that can each move on to make room. Iterative, since a chain can be long. */
  function augment(root: number): boolean {
    const chain = [{ seeker: root, place: 0, wants: UNMATCHED }];
    for (let frame = chain.at(-1); frame; frame = chain.at(-1)) {
      frame.wants = nextTakenItem(frame);
      if (frame.wants === UNMATCHED) {
        chain.pop();
        continue;
      }
      visitedIn[frame.wants] = phase;
      const holder = seekerOf[frame.wants]!;
      if (takeFreeItem(holder)) {
        for (const { seeker, wants } of chain) seekerOf[(itemOf[seeker] = wants)] = seeker;
        return true;
      }
      chain.push({ seeker: holder, place: 0, wants: UNMATCHED });
    }
    return false;
  }

  let waiting = [];
  for (let seeker = 0; seeker < candidates.length; seeker++) if (!takeFreeItem(seeker)) waiting.push(seeker);
  for (let before = Infinity; waiting.length > 0 && waiting.length < before;) {
    phase++;
    before = waiting.length;
    waiting = waiting.filter((seeker) => !augment(seeker));
  }
  return itemOf;
}
