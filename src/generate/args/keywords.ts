import { UsageError } from '../../trace/errors.ts';
import { preview } from '../../trace/preview.ts';
import { canonical, isList, isRecord } from '../../trace/values.ts';

/** The part of JSON Schema that values can be generated for. */
export interface Schema {
  $ref?: string;
  type?: string | string[];
  nullable?: boolean;
  const?: unknown;
  enum?: unknown[];
  allOf?: unknown[];
  anyOf?: unknown[];
  oneOf?: unknown[];
  properties?: Record<string, unknown>;
  required?: string[];
  additionalProperties?: unknown;
  propertyNames?: unknown;
  minProperties?: number;
  maxProperties?: number;
  items?: unknown;
  prefixItems?: unknown[];
  additionalItems?: unknown;
  minItems?: number;
  maxItems?: number;
  uniqueItems?: boolean;
  minLength?: number;
  maxLength?: number;
  pattern?: string;
  format?: string;
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number | boolean;
  exclusiveMaximum?: number | boolean;
  multipleOf?: number;
}

const KEYWORDS_OF_TYPE = {
  object: ['properties', 'required', 'additionalProperties', 'propertyNames', 'minProperties', 'maxProperties'],
  array: ['items', 'prefixItems', 'additionalItems', 'minItems', 'maxItems', 'uniqueItems'],
  string: ['minLength', 'maxLength', 'pattern', 'format'],
  number: ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'],
};
const SUPPORTED = new Set([
  ...Object.values(KEYWORDS_OF_TYPE).flat(),
  ...'$ref type nullable const enum allOf anyOf oneOf'.split(' '),
]);
/** These say nothing about which values are valid. */
const ANNOTATION =
  /^(x-.*|\$(schema|id|defs|comment)|id|definitions|title|(markdownD|d)escription|enumNames|errorMessage|default|examples?|deprecated|readOnly|writeOnly|discriminator|propertyOrdering|content(Encoding|MediaType))$/;

export function unsupported(what: string, at: string): UsageError {
  return new UsageError(`Cannot generate values for ${what}, at ${at}. Pass a schema without it.`);
}

/** A schema without its annotations. A keyword that cannot be honoured is refused. */
export function readSchema(given: unknown, at: string): Schema {
  if (given === true) return {};
  if (!isRecord(given)) throw unsupported(`the schema ${preview(given)}`, at);
  // This is how zod writes `never`, and zod 3 the absence of an optional value.
  if (canonical(given.not) === canonical({})) return { enum: [] };
  const entries = Object.entries(given).filter(([key, value]) => value !== undefined && !ANNOTATION.test(key));
  const foreign = entries.find(([key]) => !SUPPORTED.has(key));
  if (foreign) throw unsupported(`the keyword "${foreign[0]}"`, at);
  return Object.fromEntries(entries);
}

/** The types that a schema names, or else those that its keywords are about. */
export function typesOf(schema: Schema): string[] {
  if (schema.type !== undefined) return [schema.type].flat().map((type) => type.toLowerCase());
  const implied = Object.entries(KEYWORDS_OF_TYPE).filter(([, keywords]) => keywords.some((key) => key in schema));
  return implied.length > 0 ? implied.map(([type]) => type) : ['string', 'integer', 'boolean', 'null'];
}

export function resolveRef(ref: string, root: unknown, at: string): unknown {
  const steps = ref.split('/').slice(1);
  const target = steps.reduce<unknown>(
    (node, step) =>
      (node as Record<string, unknown> | undefined)?.[
        decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~')
      ],
    root,
  );
  if (!/^#(\/|$)/.test(ref) || target === undefined) throw unsupported(`the reference ${preview(ref)}`, at);
  return target;
}

/** A schema for values that fit both. Where two keywords cannot be joined the first stands, and validation decides. */
export function intersect(first: Schema, second: Schema): Schema {
  const joined: Record<string, unknown> = { ...second, ...first };
  for (const [key, b] of Object.entries(second) as [string, unknown][]) {
    const a = (first as Record<string, unknown>)[key];
    if (a !== undefined) joined[key] = intersectKeyword(key, a, b);
  }
  return joined;
}

function intersectKeyword(key: string, a: unknown, b: unknown): unknown {
  if (typeof a === 'number' && typeof b === 'number') {
    return key === 'multipleOf' ? a * b : /min/i.test(key) ? Math.max(a, b) : Math.min(a, b);
  }
  if (key === 'pattern') {
    // Such as a prefix and a suffix: one after the other fits both.
    const [start, end] = String(b).startsWith('^') || String(a).endsWith('$') ? [b, a] : [a, b];
    return String(start).endsWith('$') || String(end).startsWith('^') ? a : `(?:${String(start)})(?:${String(end)})`;
  }
  if (key === 'type') {
    const both = [a, b].map((types) =>
      [types].flat().flatMap((type) => (type === 'number' ? [type, 'integer'] : type)),
    );
    return both[0]!.filter((type) => both[1]!.includes(type));
  }
  if (isList(a) && isList(b)) {
    if (key === 'enum') return a.filter((value) => b.some((other) => canonical(other) === canonical(value)));
    return key === 'required' || key === 'allOf' ? [...new Set([...a, ...b])] : a;
  }
  if (key !== 'properties' || !isRecord(a) || !isRecord(b)) return key === 'items' ? { allOf: [a, b] } : a;
  const shared = Object.keys(a).filter((name) => Object.hasOwn(b, name));
  return { ...a, ...b, ...Object.fromEntries(shared.map((name) => [name, { allOf: [a[name], b[name]] }])) };
}
