import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { isRecord } from '../util/values.ts';

/** Some libraries' schemas are functions. */
export function isStandardSchema(schema: unknown): schema is StandardSchemaV1 {
  return (isRecord(schema) || typeof schema === 'function') && '~standard' in schema;
}

/** A tool's schema as JSON Schema, or `undefined` where it has no such form. */
export function toJsonSchema(schema: unknown): unknown {
  // The AI SDK wraps a JSON Schema in an object of its own, which as a schema would allow anything.
  if (!isStandardSchema(schema)) return isRecord(schema) && isRecord(schema.jsonSchema) ? schema.jsonSchema : schema;
  try {
    return (schema as unknown as StandardJSONSchemaV1)['~standard'].jsonSchema.input({ target: 'draft-2020-12' });
  } catch {
    return undefined;
  }
}
