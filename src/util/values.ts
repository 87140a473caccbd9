// Structural tests only: `instanceof` is false across Jest's realms.

/** The key that marks a value which tracespec wrote in place of the real one. */
export const TAG = '$tracespec';

/** Stands for a value that the trace does not hold. A check that needs it cannot tell. */
export interface Unknown {
  readonly [TAG]: 'unknown';
  readonly reason: string;
}

export function unknown(reason: string): Unknown {
  return { [TAG]: 'unknown', reason };
}

export function isUnknown(value: unknown): value is Unknown {
  return isRecord(value) && value[TAG] === 'unknown';
}

/** Any object but an array. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isList(value: unknown): value is readonly unknown[] {
  return Array.isArray(value);
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === 'function';
}

/** Not a subclass, such as an SDK's, which has methods of its own and may start its work in `then`. */
export function isPromise(value: unknown): value is Promise<unknown> {
  return isThenable(value) && value.constructor?.name === 'Promise';
}

export function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return typeof (value as AsyncIterable<unknown> | null | undefined)?.[Symbol.asyncIterator] === 'function';
}

/** An object of any realm that is no instance of a class. */
export function isLiteral(value: object): boolean {
  return Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value) === null;
}

/** Whether this is an asymmetric matcher. Those of bun:test have no method, and are known by their tag alone. */
export function isAsymmetric(value: object): boolean {
  return (
    'asymmetricMatch' in value || (Symbol.toStringTag in value && /^Expect./.test(String(value[Symbol.toStringTag])))
  );
}

/** A quick test that is true for most object literals. Those of other realms need `kindOf`. */
export function isPlain(value: object): boolean {
  return value.constructor === Object;
}

/** `Object`, `Array`, `Date`, `Map` and so on. */
export function kindOf(value: object): string {
  if (isPlain(value)) return 'Object';
  return Object.prototype.toString.call(value).slice(8, -1);
}

/** An Error of any realm. */
export function isError(value: unknown): value is Error {
  return isRecord(value) && /^(Error|DOMException)$/.test(kindOf(value));
}

/** Assigns an own property, even one named `__proto__`. */
export function setOwn(target: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== '__proto__') target[key] = value;
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

export function mapValues(record: object, change: (value: unknown, key: string) => unknown): Record<string, unknown> {
  const changed: Record<string, unknown> = {};
  for (const key of Object.keys(record)) setOwn(changed, key, change(Reflect.get(record, key), key));
  return changed;
}

/** Text that is the same for equal snapshots, whatever their key order, and differs otherwise. */
export function canonical(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value !== 'object' || value === null) return String(value);
  if (isList(value)) return `[${value.map(canonical).join()}]`;

  const kind = kindOf(value);
  if (kind === 'Date') return `Date(${(value as Date).getTime()})`;
  if (kind === 'RegExp') return `RegExp(${(value as RegExp).toString()})`;
  if (kind === 'Set' || kind === 'Map')
    return `${kind}(${Array.from(value as Set<unknown>, canonical)
      .sort()
      .join()})`;
  if (kind === 'Uint8Array') return `Bytes(${(value as Uint8Array).join()})`;

  let text = '{';
  for (const key of Object.keys(value).sort()) {
    const field = (value as Record<string, unknown>)[key];
    if (field !== undefined) text += `${JSON.stringify(key)}:${canonical(field)},`;
  }
  return `${text}}`;
}

/** The first part of a snapshot that the trace does not hold. */
export function findUnknown(value: unknown): Unknown | undefined {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return undefined;
  if (isUnknown(value)) return value;
  for (const part of Symbol.iterator in value ? (value as Iterable<unknown>) : Object.values(value)) {
    const found = findUnknown(part);
    if (found) return found;
  }
  return undefined;
}

/** A view of an object with some members replaced. Its other methods still run on the object itself. */
export function overriding<Target extends object>(target: Target, members: Record<PropertyKey, unknown>): Target {
  return new Proxy(target, {
    get(_, key) {
      if (Object.hasOwn(members, key)) return members[key];
      const member: unknown = Reflect.get(target, key);
      return typeof member === 'function' && key !== 'constructor' ? (member.bind(target) as unknown) : member;
    },
  });
}

/** Adds an item to the list under its key. */
export function addTo<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

/** The value that JSON text holds, or `undefined` if it is not JSON. */
export function readJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
