import type { ToolCall } from '../../trace/trace.ts';
import { addTo, isUnknown } from '../../util/values.ts';
import { fieldsIn } from '../compare.ts';
import { type CallFields, fieldsOf, fitsAny, matchesCall, type Pattern } from '../pattern.ts';

/** The places at which patterns of one shape hold literal values, as a tree. `true` is a leaf. */
type Shape = true | [key: string, shape: Shape][];

interface Index {
  shape: Shape;
  /** Calls by a hash of their values at the shape's places. */
  buckets: Map<number, number[]>;
  /** Calls whose value there is not held. Any pattern may have to answer "cannot tell" for them. */
  unheld: number[];
}

const NONE: readonly number[] = [];
const FEW_PATTERNS = 32;
const FEW_CALLS = 4;

/**
 * For each pattern, calls among which are all that agree with its literal values. Patterns of one shape share an index,
 * so n literal patterns cost n, and equal ones get the very same list.
 */
export function candidatesFor(patterns: readonly Pattern[], calls: readonly ToolCall[]): (readonly number[])[] {
  const indexes = new Map<string, Index>();
  const byArgument = new ArgumentIndex(calls);
  const varying = varyingShape(patterns);
  const byVarying = varying && buildIndex(varying, calls);
  let latest: Index | undefined;

  const lookUp = (pattern: Pattern, { shape, buckets, unheld }: Index): readonly number[] => {
    for (const index of unheld) matchesCall(pattern, calls[index]!);
    return buckets.get(hashOf(fieldsOf(pattern), shape)) ?? NONE;
  };

  return patterns.map((pattern) => {
    const fields = fieldsOf(pattern);
    // Most of a long pattern is the same in all of them, and reading that narrows nothing.
    const few = byVarying && hasLiteralsAt(fields, byVarying.shape) && lookUp(pattern, byVarying);
    if (few && few.length <= FEW_CALLS) return few;
    // Neighbouring patterns mostly have one shape, and checking that is cheaper than working it out again.
    if (!latest || !hasShape(fields, latest.shape, true)) {
      const shape = shapeOf(fields, true) ?? [];
      const name = JSON.stringify(shape);
      latest = indexes.get(name) ?? buildIndex(shape, calls, indexes.size < 4 ? undefined : byArgument.having(shape));
      indexes.set(name, latest);
    }
    return lookUp(pattern, latest);
  });
}

/** Says whether the call at an index matches any of the patterns, without trying each of a long list. */
export function matchingAny(patterns: readonly Pattern[], calls: readonly ToolCall[]): (index: number) => boolean {
  const names = new Set(patterns.filter((pattern) => typeof pattern === 'string'));
  const others = patterns.filter((pattern) => typeof pattern !== 'string');
  if (others.length <= FEW_PATTERNS) return (index) => names.has(calls[index]!.name) || fitsAny(others, calls[index]!);

  const sharing = new Map<readonly number[], Pattern[]>();
  candidatesFor(others, calls).forEach((list, place) => {
    addTo(sharing, list, others[place]!);
  });
  const groupsOf = calls.map((): Pattern[][] => []);
  for (const [list, group] of sharing) for (const index of list) groupsOf[index]!.push(group);
  return (index) => names.has(calls[index]!.name) || groupsOf[index]!.some((group) => fitsAny(group, calls[index]!));
}

const isPrimitive = (value: unknown): boolean =>
  typeof value === 'string' ||
  typeof value === 'number' ||
  typeof value === 'boolean' ||
  typeof value === 'bigint' ||
  value === null;

/** Fields of a pattern that a call has under the same name and that compare by equality. */
const isIndexed = (key: string, value: unknown): boolean =>
  key === 'args' || key === 'result' || ((key === 'name' || key === 'agent') && typeof value === 'string');

/** Deeper values are left to the comparison itself, which also ends the walk of a circular pattern. */
const MOST_DEPTH = 8;

function shapeOf(value: unknown, isTop: boolean, depth = 0): Shape | undefined {
  if (isPrimitive(value)) return true;
  const fields = depth < MOST_DEPTH ? fieldsIn(value) : undefined;
  const shape: [string, Shape][] = [];
  for (const key in fields) {
    const inner = isTop && !isIndexed(key, fields[key]) ? undefined : shapeOf(fields[key], false, depth + 1);
    if (inner) shape.push([key, inner]);
  }
  return shape.length > 0 ? shape : undefined;
}

/** The places at which the first, the middle and the last pattern all hold literal values, and not all the same. */
function varyingShape(patterns: readonly Pattern[]): Shape | undefined {
  const narrowed = (shape: Shape, values: unknown[]): Shape | undefined => {
    if (shape === true) return values.every(isPrimitive) && new Set(values).size > 1 ? true : undefined;
    const parts = shape.flatMap(([key, inner]): [string, Shape][] => {
      const kept = narrowed(
        inner,
        values.map((value) => fieldsIn(value)?.[key]),
      );
      return kept ? [[key, kept]] : [];
    });
    return parts.length > 0 ? parts : undefined;
  };
  if (patterns.length <= FEW_PATTERNS) return undefined;
  const sample = [0, patterns.length >> 1, -1].map((place) => fieldsOf(patterns.at(place)!));
  return narrowed(shapeOf(sample[0], true) ?? [], sample);
}

function hasLiteralsAt(value: unknown, shape: Shape): boolean {
  if (shape === true) return isPrimitive(value);
  const fields = fieldsIn(value);
  return fields !== undefined && shape.every(([key, inner]) => hasLiteralsAt(fields[key], inner));
}

/** True only where the value has literals at the shape's places, and matchers or the like at all others. */
function hasShape(value: unknown, shape: Shape, isTop: boolean): boolean {
  if (shape === true) return isPrimitive(value);
  const fields = fieldsIn(value);
  let place = 0;
  for (const key in fields) {
    const field = fields[key];
    const part = shape[place];
    if (part?.[0] === key) {
      if ((isTop && !isIndexed(key, field)) || !hasShape(field, part[1], false)) return false;
      place++;
    } else if (isPrimitive(field) || fieldsIn(field)) return false;
  }
  return fields !== undefined && place === shape.length;
}

const ABSENT = -1;
const UNHELD = -2;

/** A small integer, which a Map looks up fastest. Unequal values may share one, since each candidate is compared later. */
function hashOf(value: unknown, shape: Shape, seed = 0): number {
  if (typeof value !== 'object' || value === null)
    return shape === true && value !== undefined ? hashLiteral(value, seed) : ABSENT;
  if (isUnknown(value)) return UNHELD;
  if (shape === true) return ABSENT;
  const fields = ('~exact' in value ? (fieldsIn(value) ?? value) : value) as Record<string, unknown>;
  let hash = seed;
  for (let place = 0; place < shape.length && hash >= 0; place++) {
    const part = shape[place]!;
    hash = hashOf(fields[part[0]], part[1], hash);
  }
  return hash;
}

/** FNV-1a. */
function hashLiteral(value: unknown, seed: number): number {
  const text = typeof value === 'string' ? value : String(value);
  let hash = seed ^ 0x811c9dc5;
  for (let place = 0; place < text.length; place++) hash = Math.imul(hash ^ text.charCodeAt(place), 0x01000193);
  return hash >>> 2;
}

function buildIndex(shape: Shape, calls: readonly ToolCall[], among: Iterable<number> = calls.keys()): Index {
  const index: Index = { shape, buckets: new Map(), unheld: [] };
  for (const place of among) {
    const key = hashOf(calls[place], shape);
    if (key === UNHELD) index.unheld.push(place);
    else if (key !== ABSENT) addTo(index.buckets, key, place);
  }
  return index;
}

/** Calls by the names of their arguments, so that many shapes do not each scan every call. */
class ArgumentIndex {
  private readonly calls: readonly ToolCall[];
  private byName: Map<string, number[]> | undefined;
  private readonly unheld: number[] = [];

  constructor(calls: readonly ToolCall[]) {
    this.calls = calls;
  }

  /** The calls that have the rarest argument of a shape, or `undefined` for all calls. */
  having(shape: Shape): number[] | undefined {
    const args =
      shape === true ? undefined : shape.find(([field]) => field === ('args' satisfies keyof CallFields))?.[1];
    if (args === undefined || args === true) return undefined;
    const byName = (this.byName ??= this.build());
    const [rarest] = args.map(([name]) => byName.get(name) ?? []).sort((a, b) => a.length - b.length);
    return [...rarest!, ...this.unheld];
  }

  private build(): Map<string, number[]> {
    const byName = new Map<string, number[]>();
    this.calls.forEach(({ args }, place) => {
      if (isUnknown(args)) this.unheld.push(place);
      else if (typeof args === 'object') for (const name in args) addTo(byName, name, place);
    });
    return byName;
  }
}
