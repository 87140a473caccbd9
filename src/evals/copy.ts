import { isList, isLiteral, kindOf } from '../util/values.ts';

/**
 * A case's data for one agent, check or scorer, so that what it changes reaches no other trial. An instance of a class
 * stays shared, since a copy would lack its private state.
 */
export function copyOf<Value>(value: Value, copies = new Map<unknown, object>()): Value {
  if (typeof value !== 'object' || value === null) return value;
  if (copies.has(value)) return copies.get(value) as Value;
  const copy = emptyLike(value);
  if (!copy) return value;
  copies.set(value, copy);

  if (copy instanceof Map) {
    for (const [key, part] of value as unknown as typeof copy) copy.set(key, copyOf(part, copies));
  }
  // A column of a table can also be read by its heading, which is not enumerable.
  for (const key of Reflect.ownKeys(value)) {
    const part: unknown = copyOf(Reflect.get(value, key), copies);
    const enumerable = Object.prototype.propertyIsEnumerable.call(value, key);
    if (key === 'length' && Array.isArray(copy)) copy.length = part as number;
    else Object.defineProperty(copy, key, { value: part, enumerable, writable: true, configurable: true });
  }
  return copy as Value;
}

/** A set's members and a map's keys are found by identity, so they are not copied. */
function emptyLike(value: object): object | undefined {
  if (isList(value)) return [];
  if (isLiteral(value)) return {};
  const kind = kindOf(value);
  if (value.constructor?.name !== kind) return undefined;
  if (kind === 'Set') return new Set(value as Set<unknown>);
  if (kind === 'Date') return new Date(value as Date);
  return kind === 'Map' ? new Map() : undefined;
}
