/** Binary search: how many of the places from 0 up to `length` satisfy `isBelow`, which holds for a prefix. */
export function countBelow(length: number, isBelow: (place: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBelow(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}
