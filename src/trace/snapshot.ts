import { isPlain, kindOf, unknown } from '../util/values.ts';

const MAX_DEPTH = 200;
const MAX_OBJECTS = 1_000_000;
/** One for all, since millions of items may need it. */
const TOO_LARGE = unknown('too large to copy');

/** Objects that hold a resource or future values, or data that their fields do not show. */
const OPAQUE =
  /^(Promise|Weak(Map|Set|Ref)|(Async)?Generator|(Readable|Writable)Stream|Response|Request|AbortSignal|URLSearchParams|Headers|FormData|Blob|File)$/;

interface Walk {
  ancestors: object[];
  /** Bounds the work on a graph that reaches the same objects by many paths. */
  objectsLeft: number;
}

/** A deep copy as plain data. It never throws: what cannot be copied becomes an `Unknown`. */
export function snapshot(value: unknown): unknown {
  return copy(value, { ancestors: [], objectsLeft: MAX_OBJECTS });
}

function copy(value: unknown, walk: Walk): unknown {
  if (typeof value === 'function') return '[Function]';
  if (typeof value === 'symbol') return value.toString();
  if (typeof value !== 'object' || value === null) return value;

  const { ancestors } = walk;
  if (ancestors.includes(value)) return unknown('circular');
  if (ancestors.length === MAX_DEPTH) return unknown(`nested over ${MAX_DEPTH} deep`);
  if (walk.objectsLeft-- <= 0) return TOO_LARGE;

  ancestors.push(value);
  let copied;
  try {
    copied = copyObject(value, walk);
  } catch {
    copied = unknown('unreadable');
  }
  ancestors.pop();
  return copied;
}

function copyObject(value: object, walk: Walk): unknown {
  if (Array.isArray(value)) {
    const items = [...(value as unknown[])];
    for (let index = 0; index < items.length; index++)
      if (!isScalar(items[index])) items[index] = copy(items[index], walk);
    return items;
  }
  const { toJSON } = value as { toJSON?: unknown };
  if (toJSON === undefined && isPlain(value)) return copyFields(value, walk);

  const kind = kindOf(value);
  if (kind === 'Date') return new Date((value as Date).getTime());
  if (kind === 'RegExp') return new RegExp(value as RegExp);
  if (kind === 'Set') return new Set(copy([...(value as Set<unknown>)], walk) as unknown[]);
  if (kind === 'Map') return new Map(copy([...(value as Map<unknown, unknown>)], walk) as [unknown, unknown][]);
  if (kind === 'Uint8Array' || kind === 'ArrayBuffer') return new Uint8Array(value as Uint8Array).slice();
  if (kind === 'Error' || kind === 'DOMException') {
    return { ...copyFields(value, walk), name: errorName(value as Error), message: (value as Error).message };
  }
  if (typeof toJSON === 'function') return copy(toJSON.call(value), walk);
  if (ArrayBuffer.isView(value)) return Array.from(value as Float64Array);
  return OPAQUE.test(kind) ? unknown(`a ${kind}`) : copyFields(value, walk);
}

function copyFields(value: object, walk: Walk): Record<string, unknown> {
  const fields = shallowCopy(value);
  for (const key in fields) if (!isScalar(fields[key])) fields[key] = copy(fields[key], walk);
  return fields;
}

const isScalar = (value: unknown): boolean =>
  typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';

function shallowCopy(value: object): Record<string, unknown> {
  try {
    return { ...value };
  } catch {
    return Object.fromEntries(Object.keys(value).map((key) => [key, readField(value, key)]));
  }
}

function readField(value: object, key: string): unknown {
  try {
    return Reflect.get(value, key);
  } catch {
    return unknown('its getter threw');
  }
}

/** Subclasses often leave `name` as "Error". */
function errorName(error: Error): string {
  return error.name === 'Error' ? error.constructor.name : error.name;
}
