import * as fc from 'fast-check';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { validatorFor } from '../../check/valid-calls.ts';
import { UsageError } from '../../errors/errors.ts';
import { assertOneOf, assertOptions } from '../../errors/options.ts';
import { preview } from '../../redact/preview.ts';
import { isStandardSchema, toJsonSchema } from '../../trace/schema.ts';
import { memoized } from '../../util/memoized.ts';
import { isList, isRecord } from '../../util/values.ts';
import { leavesOf, partsOf, withPart } from './leaves.ts';
import { keeping, picks, rotated } from './picks.ts';
import { type PoolOf, valuesFor } from './values.ts';

/** What one schema allows. */
export interface Arguments {
  readonly valid: fc.Arbitrary<unknown>;
  /** By argument, the values of its `enum`. */
  readonly choices: ReadonlyMap<string, readonly unknown[]>;
  accepts(args: unknown): boolean;
  /** Valid arguments with one change that the schema refuses. Nothing, if it refuses none. */
  spoil(args: unknown, pick: number): unknown;
}

type InputOf<Schema> = Schema extends StandardSchemaV1<infer Input, unknown> ? Input : Record<string, unknown>;

/** Arguments that fit a JSON Schema or a Standard Schema. With `nearlyValid`, one change makes each of them invalid. */
export function toolArgs<Schema>(schema: Schema, options?: { nearlyValid?: false }): fc.Arbitrary<InputOf<Schema>>;
export function toolArgs(schema: unknown, options: { nearlyValid: boolean }): fc.Arbitrary<unknown>;
export function toolArgs(schema: unknown, options?: { nearlyValid?: boolean }): fc.Arbitrary<unknown> {
  assertOptions(options, ['nearlyValid'], 'toolArgs');
  const { nearlyValid = false } = options ?? {};
  assertOneOf(nearlyValid, [true, false], 'nearlyValid');
  const allowed = argumentsFor(schema, 'the tool');
  if (!nearlyValid) return allowed.valid;
  return keeping(
    fc.tuple(allowed.valid, picks()).map(([args, pick]) => allowed.spoil(args, pick)),
    (args) => (args === undefined ? 'the schema accepts everything.' : undefined),
    'invalid arguments',
  );
}

export function argumentsFor(schema: unknown, tool: string, poolOf: PoolOf = () => []): Arguments {
  const jsonSchema = jsonSchemaOf(schema, tool);
  const values = valuesFor(jsonSchema, poolOf);
  const problemWith = validatorFor(schema, tool);
  const bounds = leavesOf(jsonSchema).filter(
    ({ name, value }) => /^(exclusive)?(min|max)/i.test(name) && Number.isFinite(value),
  );
  const justOutside = bounds.flatMap(({ value }) => [Number(value) - 1, Number(value), Number(value) + 1]);
  const enums = partsOf(jsonSchema).filter(({ path, value }) => path.at(-1) === 'enum' && isList(value));
  // The same few values recur all through a search.
  const acceptsJson = memoized((text) => problemWith(JSON.parse(text)) === undefined);

  return {
    valid: keeping(values, problemWith, `valid arguments for ${tool}`),
    choices: new Map(
      enums.map(({ path, value }) => [String(path[path.lastIndexOf('properties') + 1]), value as unknown[]]),
    ),
    accepts: (args) => acceptsJson(JSON.stringify(args)),
    spoil(args, pick) {
      const changes = partsOf(args).flatMap(({ path, value }) =>
        slipsFor(value, justOutside, path.length === 0).map((slip) => () => withPart(args, path, slip)),
      );
      const change = rotated(changes, pick).find((spoilt) => problemWith(spoilt()) !== undefined);
      return change?.();
    },
  };
}

function jsonSchemaOf(given: unknown, tool: string): unknown {
  const schema = toJsonSchema(given);
  if (isStandardSchema(given) && schema === undefined) {
    throw new UsageError(`The schema of ${tool} has no JSON Schema form, so no values can be made for it. Pass one.`);
  }
  // Unknown keywords are ignored, so a bare list of properties would give empty arguments.
  const isTyped = (value: unknown): boolean => isRecord(value) && typeof value.type === 'string';
  if (isRecord(schema) && (isTyped(schema) || 'properties' in schema || !Object.values(schema).some(isTyped)))
    return schema;
  throw new UsageError(`The schema of ${tool} must be JSON Schema or a Standard Schema, but is ${preview(schema)}.`);
}

/** What a model might write in place of a value. `undefined` leaves it out. */
function slipsFor(value: unknown, justOutside: readonly number[], isRoot: boolean): unknown[] {
  if (isRecord(value)) return [{ ...value, unexpected: 'a' }, isRoot ? [value] : undefined, null];
  const missing = isRoot ? [null] : [undefined, null];
  const sizes = justOutside.filter((size) => Number.isInteger(size) && size >= 0 && size <= 10_000);
  if (typeof value === 'string') return [...missing, 1, `${value} ?`, ...sizes.map((size) => 'a'.repeat(size))];
  if (typeof value === 'number') return [...missing, String(value), value + 0.5, ...justOutside];
  if (!isList(value)) return [...missing, String(value)];
  return [...missing, JSON.stringify(value), ...sizes.map((length) => Array.from({ length }, () => value[0] ?? null))];
}
