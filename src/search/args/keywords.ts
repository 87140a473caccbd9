import { UsageError } from '../../errors/errors.ts';
import { preview } from '../../redact/preview.ts';
import { canonical, isList, isRecord } from '../../util/values.ts';

/** The keywords that values are built from. The others, such as `not`, only narrow them, which validation sees to. */
export interface Schema {
  $ref?: string;
  type?: string | string[];
  nullable?: boolean;
  const?: unknown;
  enum?: unknown[];
  allOf?: unknown[];
  anyOf?: unknown[];
  oneOf?: unknown[];
  if?: unknown;
  then?: unknown;
  else?: unknown;
  examples?: unknown;
  properties?: Record<string, unknown>;
  required?: string[];
  additionalProperties?: unknown;
  patternProperties?: Record<string, unknown>;
  propertyNames?: unknown;
  minProperties?: number;
  maxProperties?: number;
  items?: unknown;
  prefixItems?: unknown[];
  additionalItems?: unknown;
  contains?: unknown;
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

export function unsupported(what: string, at: string, advice = 'Pass a schema without it.'): UsageError {
  return new UsageError(`Cannot generate values for ${what}, at ${at}. ${advice}`);
}

export function readSchema(given: unknown, at: string): Schema {
  if (given === true) return {};
  // The second is how zod writes `never`, and zod 3 the absence of an optional value.
  if (given === false || (isRecord(given) && canonical(given.not) === canonical({}))) return { enum: [] };
  if (!isRecord(given)) throw unsupported(`the schema ${preview(given)}`, at);
  // Validation does not know this one, so it could not refuse what breaks it.
  if ('$dynamicRef' in given) throw unsupported('the keyword "$dynamicRef"', at);
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}

/** The types that a schema names, or else those that its keywords are about. */
export function typesOf(schema: Schema, otherwise: string[]): string[] {
  if (schema.type !== undefined) return [schema.type].flat().map((type) => type.toLowerCase());
  const implied = Object.entries(KEYWORDS_OF_TYPE).filter(([, keywords]) => keywords.some((key) => key in schema));
  return implied.length > 0 ? implied.map(([type]) => type) : otherwise;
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
