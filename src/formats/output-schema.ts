import { fieldsOf, textOf } from './fields.ts';

/** A request's `outputSchema`, from an object such as `{ type: 'json_schema', schema }`, as most APIs have one. */
export function outputSchemaIn(format: unknown): unknown {
  const { type, mime_type, mimeType, schema, json_schema: inner } = fieldsOf(format);
  const asksForJson = [type, mime_type, mimeType].some((kind) => /json/i.test(textOf(kind) ?? ''));
  // OpenAI's chat API has the schema one level further in.
  return asksForJson ? (schema ?? fieldsOf(inner).schema ?? inner ?? {}) : undefined;
}
