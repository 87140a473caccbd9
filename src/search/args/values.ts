import * as fc from 'fast-check';
import { preview } from '../../redact/preview.ts';
import { canonical, isList } from '../../util/values.ts';
import { intersect, readSchema, resolveRef, type Schema, typesOf, unsupported } from './keywords.ts';
import { keeping } from './picks.ts';
import { numbers, strings } from './scalars.ts';

/** Nothing, where every value would nest deeper than is allowed. */
type Values = fc.Arbitrary<unknown> | undefined;

/** The user's values for an argument of this name. */
export type PoolOf = (name: string) => readonly unknown[];

interface Place {
  root: unknown;
  poolOf: PoolOf;
  /** How many references a path may follow. */
  depth: number;
  /** A JSON pointer, for messages. */
  at: string;
  /** The nearest key above it. */
  name: string;
  /** The references followed on the way here. */
  refs: readonly string[];
}

/** The first that gives any value is taken, since definitions that refer to each other multiply with each level. */
const DEPTHS = [4, 5, 6, 8, 12, 24];
/** How many times a path may come back to a reference that it has followed already. */
const MOST_RECURSIONS = 2;

/** Values built to fit a JSON Schema. Overlapping `oneOf` branches and the like still need validating. */
export function valuesFor(root: unknown, poolOf: PoolOf): fc.Arbitrary<unknown> {
  for (const depth of DEPTHS) {
    const values = build(root, { root, poolOf, depth, at: '#', name: '', refs: [] });
    if (values) return values;
  }
  throw unsupported('a schema that no finite value fits', '#');
}

const inside = (place: Place, step: string): Place => ({ ...place, at: `${place.at}/${step}` });

function build(given: unknown, place: Place): Values {
  const { nullable, ...schema } = readSchema(given, place.at);
  const values = buildSchema(schema, place);
  return nullable ? anyOf([values, fc.constant(null)]) : values;
}

function buildSchema(schema: Schema, place: Place): Values {
  const { $ref, allOf = [], ...own } = schema;
  if ($ref !== undefined) {
    const refs = [...place.refs, $ref];
    if (refs.length > place.depth || refs.length - new Set(refs).size > MOST_RECURSIONS) return undefined;
    const target = readSchema(resolveRef($ref, place.root, place.at), $ref);
    return build(intersect({ ...own, allOf }, target), { ...place, at: $ref, refs });
  }
  if (allOf.length > 0) {
    return build(intersect({ ...own, allOf: allOf.slice(1) }, readSchema(allOf[0], `${place.at}/allOf`)), place);
  }
  for (const keyword of ['anyOf', 'oneOf'] as const) {
    const { [keyword]: branches, ...rest } = own;
    if (!branches) continue;
    return anyOf(
      branches.map((branch, index) => build({ ...rest, allOf: [branch] }, inside(place, `${keyword}/${index}`))),
    );
  }
  const { if: condition, then = true, else: otherwise = true, ...plain } = own;
  if (condition !== undefined) {
    return anyOf([[condition, then], [otherwise]].map((parts) => build({ ...plain, allOf: parts }, place)));
  }
  if ('const' in own) return literals([own.const]);
  if (own.enum) return literals(own.enum);
  // A tool's arguments are an object, even where its schema does not say so.
  const types = typesOf(own, place.at === '#' ? ['object'] : ['string', 'integer', 'boolean', 'null']);
  return anyOf(types.map((type) => ofType(type, own, place)));
}

/** Copies, since a tool may change what it is given. */
function literals(values: readonly unknown[]): Values {
  if (values.length === 0) return undefined;
  return fc.constantFrom(...values.map((value) => JSON.stringify(value))).map((text): unknown => JSON.parse(text));
}

function anyOf(choices: readonly Values[]): Values {
  const possible = choices.filter((choice) => choice !== undefined);
  return possible.length > 1 ? fc.oneof({ withCrossShrink: true }, ...possible) : possible[0];
}

function ofType(type: string, schema: Schema, place: Place): Values {
  if (type === 'object') return objects(schema, place);
  if (type === 'array') return arrays(schema, place);
  // The user's values may be the only ones that a refinement accepts.
  const among = (values: readonly unknown[]): Values =>
    literals(values.filter((value) => typeof value === (type === 'integer' ? 'number' : type)));
  const pool = among(place.poolOf(place.name));
  if (type === 'string') {
    return anyOf([strings(schema, place.at, pool ?? among([schema.examples].flat())), pool]);
  }
  if (type === 'integer' || type === 'number') return anyOf([numbers(schema, type === 'integer', place.at), pool]);
  if (type === 'boolean') return fc.boolean();
  if (type === 'null') return fc.constant(null);
  throw unsupported(`the type ${preview(type)}`, place.at);
}

function objects(schema: Schema, place: Place): Values {
  const { properties = {}, minProperties = 0 } = schema;
  const [pattern, ofPattern] = Object.entries(schema.patternProperties ?? {})[0] ?? [];
  const { propertyNames = pattern && { pattern } } = schema;
  const additionalProperties = ofPattern ?? schema.additionalProperties;
  // Draft 3 has a flag of this name on each property.
  const required = isList(schema.required) ? schema.required : [];
  const names = [...new Set([...Object.keys(properties), ...required])];
  const fields = names.flatMap((name) => {
    const given = Object.hasOwn(properties, name) ? properties[name] : (additionalProperties ?? true);
    const values = build(given, { ...inside(place, `properties/${name}`), name });
    return values ? [[name, values] as const] : [];
  });
  if (required.some((name) => !fields.some(([field]) => field === name))) return undefined;
  const named = fc.record(Object.fromEntries(fields), { requiredKeys: required, noNullPrototype: true });

  // A model adds keys of its own only to an object that is meant as a dictionary.
  const minKeys = Math.max(0, minProperties - fields.length);
  if (minKeys === 0 && (names.length > 0 || (additionalProperties === undefined && !propertyNames))) return named;
  const keys = build({ type: 'string', allOf: [propertyNames ?? true] }, inside(place, 'propertyNames'));
  const values = build(additionalProperties ?? true, inside(place, 'additionalProperties'));
  if (!keys || !values) return named;
  const maxKeys = Math.max(minKeys, Math.min(schema.maxProperties ?? Infinity, minKeys + 3));
  const extra = fc.tuple(
    distinctItems(keys, { minLength: minKeys, maxLength: maxKeys }, place),
    fc.array(values, { minLength: maxKeys, maxLength: maxKeys }),
  );
  return fc.tuple(extra, named).map(([[free, held], fixed]) => ({
    ...Object.fromEntries(free.map((key, index) => [key as string, held[index]])),
    ...fixed,
  }));
}

function arrays(schema: Schema, place: Place): Values {
  const { items, contains, minItems = 0, maxItems = Infinity } = schema;
  const { prefixItems = contains === undefined ? [] : [{ allOf: [contains, items ?? true] }] } = schema;
  // Before draft 2020-12, a list under `items` was the prefix.
  const [prefix, rest] = isList(items) ? [items, schema.additionalItems] : [prefixItems, items];
  const head = prefix.slice(0, maxItems).map((item, index) => build(item, inside(place, `prefixItems/${index}`)));
  const minLength = Math.max(0, minItems - head.length);
  const isTuple = head.length > 0 && rest === undefined && minLength === 0;
  const item = isTuple ? undefined : build(rest ?? true, inside(place, 'items'));
  if (!head.every((values) => values !== undefined) || minItems > maxItems) return undefined;
  if (!item) return minLength === 0 ? fc.tuple(...head) : undefined;

  const lengths = { minLength, maxLength: Math.min(maxItems - head.length, minLength + 3) };
  const tail = schema.uniqueItems ? distinctItems(item, lengths, place) : fc.array(item, lengths);
  return fc.tuple(fc.tuple(...head), tail).map((parts) => parts.flat());
}

/** With a least length, `uniqueArray` tries for ever where the items are too few. */
function distinctItems(
  item: fc.Arbitrary<unknown>,
  { minLength, maxLength }: { minLength: number; maxLength: number },
  place: Place,
): fc.Arbitrary<unknown[]> {
  if (minLength <= 1) return fc.uniqueArray(item, { minLength, maxLength, selector: canonical });
  const lists = fc
    .array(item, { minLength, maxLength: maxLength * 4, size: 'max' })
    .map((items) => [...new Map(items.map((one) => [canonical(one), one])).values()].slice(0, maxLength));
  const problem = 'it asks for more distinct items than were found.';
  return keeping(lists, (items) => (items.length < minLength ? problem : undefined), `values at ${place.at}`);
}
