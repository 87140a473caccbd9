import { UsageError } from '../errors/errors.ts';
import { count } from '../util/format.ts';
import { isList } from '../util/values.ts';

/** Refuses more than `most` arguments, since one that is ignored makes a test check less than it says. */
export function assertNoSurplus(given: ArrayLike<unknown>, most: number, owner: string): void {
  if (given.length <= most || (most === 1 && comesFromMap(given))) return;
  throw new UsageError(`${owner} takes ${count(most, 'argument')}, but received ${given.length}.`);
}

/** `names.map(rule.never)` passes each item with its index and its list. */
function comesFromMap(given: ArrayLike<unknown>): boolean {
  const [item, index, list] = Array.from(given);
  return given.length === 3 && typeof index === 'number' && isList(list) && list[index] === item;
}
