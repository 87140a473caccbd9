// A pattern that can never match would pass every ban. Where it makes a test fail, the failure says more than this.
import { UsageError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import type { Trace } from '../trace/trace.ts';
import { clip } from '../util/format.ts';
import { resembles } from '../util/near-miss.ts';
import { isList, isRecord, isUnknown, readJson } from '../util/values.ts';
import { isAbsent } from './absent.ts';
import { compare, fieldsIn, isExact } from './compare.ts';
import { fieldsOf, isRegExp, literalName, ofTool, type Pattern } from './pattern.ts';
import {
  ANY_SHAPE,
  type JsonType,
  jsonTypeOf,
  propertiesOf,
  type SchemaShape,
  shapesOfArguments,
  shapesOfField,
  shapesOfItem,
  typesOf,
  valuesOf,
} from './schema-shapes.ts';

/** What the calls and the schemas show of one place in the arguments or results. */
interface Evidence {
  path: string;
  values: unknown[];
  shapes: SchemaShape[];
}

const MOST_DEPTH = 8;
const MOST_PATTERNS = 20;

/** Refuses a pattern that the schema or the calls show can never match. Call it where no match lets a test pass. */
export function assertCanMatch(pattern: Pattern, trace: Trace): void {
  const { args, result, status } = fieldsOf(pattern);
  if (args === undefined && result === undefined) return;
  // Whoever asks for invalid calls expects what the schema forbids.
  if ([status].flat().includes('invalid')) return;

  const calls = trace.toolCalls.filter(ofTool(pattern)).filter((call) => call.fault === undefined);
  const valid = calls.filter((call) => call.status !== 'invalid');
  const isOneTool = literalName(pattern) !== undefined;
  const results = valid.flatMap((call) => (call.result === undefined ? [] : [call.result]));
  // What the tool received is not what the schema describes, if something changed it on the way.
  const shapes = calls.some((call) => call.requestedArgs !== undefined) ? [ANY_SHAPE] : shapesFor(pattern, trace);
  const given = calls.flatMap((call) => (call.args === undefined ? [] : [call.args]));

  const problem =
    (isOneTool && whyPositional(args, given, valid.length)) ||
    whyNever(args, { path: 'args', values: given, shapes }, 0) ||
    whyNever(result, { path: 'result', values: results, shapes: [ANY_SHAPE] }, 0);
  if (problem)
    throw new UsageError(`The pattern for ${literalName(pattern) ?? 'the tool'} can never match: ${problem}`);
}

/** The same for the patterns that found no call. Each takes a pass over the calls, so only the first few are tried. */
export function assertAllCanMatch(patterns: readonly Pattern[], trace: Trace): void {
  for (const pattern of patterns.slice(0, MOST_PATTERNS)) assertCanMatch(pattern, trace);
}

function shapesFor(pattern: Pattern, { tools }: Trace): SchemaShape[] {
  const { name } = fieldsOf(pattern);
  const fitting = tools.filter((tool) => name === undefined || compare(name, tool.name) === true);
  // A pattern on several tools may be meant for one that this run was not offered.
  const areAll =
    typeof name === 'string' ||
    isAbsent(name) ||
    (isRegExp(name) && fitting.every((tool) => tool.origin === 'declared'));
  const shapes = fitting.flatMap((tool) => shapesOfArguments(tool.inputSchema));
  return areAll && shapes.length > 0 ? shapes : [...shapes, ANY_SHAPE];
}

function whyPositional(expected: unknown, given: unknown[], validCalls: number): string | undefined {
  if (typeWanted(expected) !== 'object' || validCalls === 0 || given.length === 0 || given.some(isRecord))
    return undefined;
  return 'it names fields, but the tool takes its arguments by position. Give a list of them, or the only one.';
}

/** The one type that a part of a pattern can match, if there is one. */
function typeWanted(expected: unknown): JsonType | undefined {
  if (isRegExp(expected)) return 'string';
  if (isRecord(expected) && isExact(expected)) return typeWanted(expected['~exact'].args);
  if (typeof expected === 'object') return fieldsIn(expected) && (jsonTypeOf(fieldsIn(expected)) as JsonType);
  return (['string', 'number', 'boolean'] as const).find((type) => type === typeof expected);
}

function whyNever(expected: unknown, evidence: Evidence, depth: number): string | undefined {
  const type = typeWanted(expected);
  if (type === undefined || depth > MOST_DEPTH || evidence.values.some(isUnknown)) return undefined;
  const values = evidence.values.filter((value) => jsonTypeOf(value) === type);
  const shapes = evidence.shapes.filter((shape) => typesOf(shape)?.includes(type) ?? true);

  if (values.length === 0 && !shapes.some(typesOf)) {
    // At the top, a schema describes the model's object even where the tool takes its arguments by position.
    const problem = shapes.length === 0 && depth > 0 ? bySchema(type, evidence) : byCalls(expected, type, evidence);
    if (problem) return problem;
  }
  const fitting = { path: evidence.path, values, shapes: orAnything(shapes) };
  if (typeof expected === 'string') return whyUnlisted(expected, fitting);
  for (const [key, inner] of Object.entries(fieldsIn(expected) ?? {})) {
    const within = evidenceAt(key, fitting, type);
    if (within.shapes.length === 0 && within.values.length === 0) return whyNoField(key, fitting);
    const problem = whyNever(inner, { ...within, shapes: orAnything(within.shapes) }, depth + 1);
    if (problem) return problem;
  }
  return undefined;
}

/** A schema says nothing of what is inside a value that breaks it. */
const orAnything = (shapes: SchemaShape[]): SchemaShape[] => (shapes.length > 0 ? shapes : [ANY_SHAPE]);

function evidenceAt(key: string, { path, values, shapes }: Evidence, type: JsonType): Evidence {
  return {
    path: type === 'array' ? `${path}[${key}]` : `${path}.${key}`,
    values: (values as Record<string, unknown>[]).flatMap((value) =>
      Object.hasOwn(value, key) && value[key] !== undefined ? [value[key]] : [],
    ),
    shapes: shapes.flatMap((shape) => (type === 'array' ? shapesOfItem(shape) : shapesOfField(shape, key))),
  };
}

function whyNoField(key: string, { path, shapes }: Evidence): string {
  const known = new Set(shapes.flatMap((shape) => Object.keys(propertiesOf(shape))));
  return `the schema allows no ${preview(key)} in ${path}. Its fields are: ${clip([...known].join(', '), 200) || 'none'}.`;
}

function bySchema(type: JsonType, { path, shapes }: Evidence): string {
  const allowed = [...new Set(shapes.flatMap((shape) => typesOf(shape)!))];
  return `it expects ${nounFor(type)} at ${path}, but the schema allows only: ${allowed.join(', ')}. ${adviceFor(allowed)}`;
}

/**
 * Without a schema, a field may take several types, and a run shows only some. So a value of another type counts only
 * if it is JSON text of the right one, or would have matched in the right one.
 */
function byCalls(expected: unknown, type: JsonType, { path, values }: Evidence): string | undefined {
  const isJsonText = (value: unknown): boolean => typeof value === 'string' && jsonTypeOf(readJson(value)) === type;
  if (fieldsIn(expected) && values.some(isJsonText)) {
    return `it looks inside ${path}, which is JSON text. Use a function that parses it, or a RegExp.`;
  }
  const other = values.find((value) => inOtherTypes(value).some((reading) => wouldMatch(expected, reading)));
  if (other === undefined) return undefined;
  const found = jsonTypeOf(other);
  return `it expects ${nounFor(type)} at ${path}, but a call has ${nounFor(found)} there. ${adviceFor([found])}`;
}

function inOtherTypes(value: unknown): readonly unknown[] {
  if (isList(value)) return value;
  if (typeof value === 'object') return [[value]];
  return [[value], typeof value === 'string' ? (readJson(value) ?? value) : `${value as number}`];
}

function wouldMatch(expected: unknown, value: unknown): boolean {
  try {
    return compare(expected, value) === true;
  } catch {
    // A predicate was shown a value that the verdict never showed it.
    return false;
  }
}

/** A ban may name a value that the schema forbids too, so only one that resembles a listed value is refused. */
function whyUnlisted(expected: string, { path, values, shapes }: Evidence): string | undefined {
  if (values.includes(expected) || !shapes.every(valuesOf)) return undefined;
  const listed = shapes.flatMap((shape) => valuesOf(shape)!).filter((value) => typeof value === 'string');
  const meant = resembles(expected, listed);
  return meant && `the schema allows no ${preview(expected)} at ${path}. Did you mean ${preview(meant)}?`;
}

const nounFor = (type: string): string => (type === 'array' ? 'a list' : type === 'object' ? 'an object' : `a ${type}`);

function adviceFor(types: readonly string[]): string {
  return types.includes('array')
    ? 'To look inside a list, use expect.arrayContaining or a function.'
    : 'Give a value of that type, or a function.';
}
