// What a JSON Schema allows at one place. A keyword that is not understood is left out, which only allows more.
import type { StandardJSONSchemaV1 } from '@standard-schema/spec';
import { isStandardSchema, toJsonSchema } from '../trace/schema.ts';
import { isList, isRecord } from '../util/values.ts';

export type JsonType = 'string' | 'number' | 'boolean' | 'array' | 'object';

/** One alternative of a schema, with the whole schema that its references point into. */
export interface SchemaShape {
  schema: Record<string, unknown>;
  root: unknown;
}

export const ANY_SHAPE: SchemaShape = { schema: {}, root: undefined };

/** Ends a circle of references. */
const MOST_DEPTH = 6;

const converted = new WeakMap<object, unknown>();

/** The shapes of what a tool receives. For a Standard Schema that is its output, which lacks the keys that it strips. */
export function shapesOfArguments(schema: unknown): SchemaShape[] {
  if (!isStandardSchema(schema)) {
    const root = toJsonSchema(schema);
    return shapesOf(root, root);
  }
  if (!converted.has(schema)) converted.set(schema, outputOf(schema as unknown as StandardJSONSchemaV1));
  return shapesOf(converted.get(schema), converted.get(schema));
}

function outputOf(schema: StandardJSONSchemaV1): unknown {
  try {
    return schema['~standard'].jsonSchema.output({ target: 'draft-2020-12' });
  } catch {
    return undefined;
  }
}

export function shapesOf(schema: unknown, root: unknown, depth = 0): SchemaShape[] {
  if (schema === false) return [];
  if (!isRecord(schema) || depth > MOST_DEPTH) return [ANY_SHAPE];
  if (typeof schema.$ref === 'string') return shapesOf(resolve(schema.$ref, root), root, depth + 1);
  const choices = schema.anyOf ?? schema.oneOf;
  if (!isList(choices) || 'properties' in schema) return [{ schema, root }];
  return choices.flatMap((choice) => shapesOf(choice, root, depth + 1));
}

function resolve(reference: string, root: unknown): unknown {
  const [start, ...keys] = reference.split('/');
  return start === '#' ? keys.reduce((part, key) => (isRecord(part) ? part[key] : undefined), root) : undefined;
}

export function jsonTypeOf(value: unknown): string {
  return value === null ? 'null' : isList(value) ? 'array' : typeof value;
}

/** The values that a shape lists, if it does. */
export function valuesOf({ schema }: SchemaShape): readonly unknown[] | undefined {
  return isList(schema.enum) ? schema.enum : 'const' in schema ? [schema.const] : undefined;
}

/** Nothing, if it does not say. Gemini writes types in capitals. */
export function typesOf(shape: SchemaShape): string[] | undefined {
  const { type } = shape.schema;
  if (type === undefined) return valuesOf(shape)?.map(jsonTypeOf);
  return (isList(type) ? type : [type]).map((name) => String(name).toLowerCase().replace('integer', 'number'));
}

export const propertiesOf = ({ schema }: SchemaShape): Record<string, unknown> =>
  isRecord(schema.properties) ? schema.properties : {};

/** None, if the shape is closed and lacks the key. */
export function shapesOfField(shape: SchemaShape, key: string): SchemaShape[] {
  const { schema, root } = shape;
  const properties = propertiesOf(shape);
  if (Object.hasOwn(properties, key)) return shapesOf(properties[key], root);
  return 'patternProperties' in schema ? [ANY_SHAPE] : shapesOf(schema.additionalProperties, root);
}

export function shapesOfItem({ schema, root }: SchemaShape): SchemaShape[] {
  return 'prefixItems' in schema ? [ANY_SHAPE] : shapesOf(schema.items, root);
}
