import * as fc from 'fast-check';
import { preview } from '../../trace/preview.ts';
import { canonical, isList } from '../../trace/values.ts';
import { intersect, readSchema, resolveRef, type Schema, typesOf, unsupported } from './keywords.ts';
import { keeping } from './picks.ts';
import { numbers, strings } from './scalars.ts';

/** Nothing, where every value would nest deeper than is allowed. */
type Values = fc.Arbitrary<unknown> | undefined;

interface Place {
  root: unknown;
  /** A JSON pointer, for messages. */
  at: string;
  /** The references followed on the way here. */
  refs: readonly string[];
}

/** How many times a path may come back to a reference that it has followed already. */
const MOST_RECURSIONS = 2;

/** Values built to fit a JSON Schema. Overlapping `oneOf` branches and the like still need validating. */
export function valuesFor(schema: unknown): fc.Arbitrary<unknown> {
  // A tool's arguments are an object, even where its schema does not say so.
  const isEmpty = Object.keys(readSchema(schema, '#')).length === 0;
  const values = build(isEmpty ? { type: 'object' } : schema, { root: schema, at: '#', refs: [] });
  if (!values) throw unsupported('a schema that no finite value fits', '#');
  return values;
}

const inside = (place: Place, step: string): Place => ({ ...place, at: `${place.at}/${step}` });

function build(given: unknown, place: Place): Values {
  if (given === false) return undefined;
  const { nullable, ...schema } = readSchema(given, place.at);
  const values = buildSchema(schema, place);
  return nullable ? anyOf([values, fc.constant(null)]) : values;
}

function buildSchema(schema: Schema, place: Place): Values {
  const { $ref, allOf = [], ...own } = schema;
  if ($ref !== undefined) {
    const refs = [...place.refs, $ref];
    if (refs.length - new Set(refs).size > MOST_RECURSIONS) return undefined;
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
  if ('const' in own) return literals([own.const]);
  if (own.enum) return literals(own.enum);
  return anyOf(typesOf(own).map((type) => ofType(type, own, place)));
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
  if (type === 'string') return strings(schema, place.at);
  if (type === 'integer' || type === 'number') return numbers(schema, type === 'integer', place.at);
  if (type === 'boolean') return fc.boolean();
  if (type === 'null') return fc.constant(null);
  throw unsupported(`the type ${preview(type)}`, place.at);
}

function objects(schema: Schema, place: Place): Values {
  const { properties = {}, required = [], additionalProperties, propertyNames, minProperties = 0 } = schema;
  const names = [...new Set([...Object.keys(properties), ...required])];
  const fields = names.flatMap((name) => {
    const given = Object.hasOwn(properties, name) ? properties[name] : (additionalProperties ?? true);
    const values = build(given, inside(place, `properties/${name}`));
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
  const { items, prefixItems = [], minItems = 0, maxItems = Infinity } = schema;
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
