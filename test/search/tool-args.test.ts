import { jsonSchema } from 'ai';
import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import * as fc from 'fast-check';
import { toolArgs, toolSequences } from 'tracespec/fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { describeCorpus, readCorpusJson } from '../support/corpus.ts';

const sample = (arbitrary, numRuns = 150) => fc.sample<any>(arbitrary, { numRuns, seed: 7 });
const validator = (schema, Kind: any = Ajv2020) => addFormats(new Kind({ strict: false })).compile(schema);
const object = (properties, more = {}) => ({ type: 'object', properties, required: Object.keys(properties), ...more });

describeCorpus('the tau2 retail schemas', () => {
  test('each get 1,000 valid values of 1,000', async () => {
    const tools = readCorpusJson('policy/tau2-retail-tool-schemas.json');
    expect(tools).toHaveLength(16);
    for (const { parameters } of tools) {
      const isValid = validator(parameters);
      expect((await sample(toolArgs(parameters), 1000)).filter((args) => isValid(args))).toHaveLength(1000);
    }
  });
});

const SCHEMAS = {
  strings: object({
    sized: { type: 'string', minLength: 3, maxLength: 5 },
    long: { type: 'string', minLength: 300 },
    shaped: { type: 'string', pattern: '^#W\\d{7}$' },
    prefixed: { type: 'string', pattern: '^ord_.*', minLength: 30, maxLength: 30 },
    ahead: { type: 'string', pattern: '^(?=.*\\d)[a-z\\d]{8,}\\b$' },
    optional: { anyOf: [{ not: {} }, { type: 'string', markdownDescription: 'As zod 3 writes it' }] },
    both: { type: 'string', pattern: '^[a-z]+$', minLength: 12, maxLength: 20 },
  }),
  formats: object(
    Object.fromEntries(
      'date date-time time duration email hostname ipv4 ipv6 uri uri-reference uuid byte json-pointer'
        .split(' ')
        .map((format) => [format, { type: 'string', format }]),
    ),
  ),
  numbers: object({
    open: { type: 'integer', exclusiveMinimum: 0, exclusiveMaximum: 3 },
    negative: { type: 'number', maximum: -5 },
    tiny: { type: 'number', exclusiveMinimum: 0.001, exclusiveMaximum: 0.002 },
    fives: { type: 'integer', multipleOf: 5, minimum: 11 },
    cents: { type: 'number', multipleOf: 0.01, minimum: 0, maximum: 10 },
    tenths: { type: 'number', multipleOf: 0.1 },
    wide: { type: 'integer', format: 'int32' },
  }),
  lists: object({
    unique: { type: 'array', items: { enum: [1, 2, 3] }, uniqueItems: true, minItems: 3 },
    tuple: { type: 'array', prefixItems: [{ type: 'string' }, { type: 'array', items: { const: 1 } }], items: false },
    empty: { type: 'array', maxItems: 0 },
  }),
  combinations: object({
    either: { anyOf: [{ type: 'string' }, { type: 'null' }] },
    overlapping: { oneOf: [{ type: 'integer' }, { type: 'number', minimum: 5 }] },
    joined: { allOf: [object({ a: { type: 'number', minimum: 1 } }), object({ a: { type: 'integer', maximum: 2 } })] },
    typed: { type: ['boolean', 'null'] },
    dictionary: { type: 'object', additionalProperties: { type: 'integer' }, minProperties: 2, maxProperties: 3 },
  }),
  conditions: {
    ...object({
      by: { enum: ['card', 'bank'] },
      user: { type: 'string', not: { enum: ['a', 'b'] }, unit: 'A keyword of the author' },
      scopes: { type: 'array', items: { enum: ['read', 'write', 'admin'] }, contains: { const: 'read' } },
      headers: { type: 'object', patternProperties: { '^x-': { type: 'integer' } }, additionalProperties: false },
      range: {
        properties: { from: { type: 'integer' }, to: { type: 'integer' } },
        dependentRequired: { to: ['from'] },
      },
      name: { type: 'string', pattern: '^(?!(?:con|prn)$)[a-z]+$' },
    }),
    if: { properties: { by: { const: 'bank' } } },
    // oxlint-disable-next-line no-thenable
    then: object({ iban: { type: 'string' } }),
    else: object({ digits: { type: 'integer' } }),
    unevaluatedProperties: false,
  },
  recursion: {
    $ref: '#/$defs/node',
    $defs: { node: object({ name: { type: 'string' }, children: { type: 'array', items: { $ref: '#/$defs/node' } } }) },
  },
};

describe.each(Object.entries(SCHEMAS))('%s', (_, schema) => {
  const isValid = validator(schema);

  test('are valid and varied, by an independent validator', async () => {
    const values = await sample(toolArgs(schema));
    expect(values.filter((args) => !isValid(args))).toEqual([]);
    expect(new Set(values.map((args) => JSON.stringify(args))).size).toBeGreaterThan(50);
  });

  test('are all invalid on request', async () => {
    expect((await sample(toolArgs(schema, { nearlyValid: true }), 60)).filter((args) => isValid(args))).toEqual([]);
  });
});

test('reads draft 7 tuples, the AI SDK wrapper and Gemini capitals', async () => {
  const tuple = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    type: 'array',
    items: [{ const: 'x' }, { type: 'null' }],
  };
  expect(validator(tuple, Ajv)((await sample(toolArgs(tuple), 1))[0])).toBe(true);
  expect(await sample(toolArgs(jsonSchema(object({ a: { const: 1 } }) as any)), 1)).toEqual([{ a: 1 }]);
  expect(await sample(toolArgs({}), 2)).toEqual([{}, {}]);
  const gemini = await sample(toolArgs(object({ a: { type: 'BOOLEAN', nullable: true } }, { type: 'OBJECT' })));
  expect(new Set(gemini.map(({ a }) => a))).toEqual(new Set([true, false, null]));
});

test('fits a zod schema, refinements included', async () => {
  const schema = z.object({
    email: z.email(),
    id: z.uuid(),
    at: z.iso.datetime(),
    site: z.url(),
    code: z.string().startsWith('ab').endsWith('z'),
    seats: z.int().min(1).max(9),
    even: z.int().refine((value) => value % 2 === 0),
    pay: z.discriminatedUnion('by', [
      z.object({ by: z.literal('card') }),
      z.object({ by: z.literal('gift'), n: z.number() }),
    ]),
    tags: z.record(z.string(), z.boolean()),
    flags: z.record(z.enum(['x', 'y']), z.boolean()),
    note: z.string().nullish(),
    limit: z.number().default(20),
  });
  expect((await sample(toolArgs(schema))).filter((args) => !schema.safeParse(args).success)).toEqual([]);
});

test('keeps values small where many definitions refer to each other, and follows a long chain', async () => {
  const names = Array.from({ length: 12 }, (_, place) => `d${place}`);
  const ref = (name) => ({ $ref: `#/$defs/${name}` });
  const linked = { type: 'object', properties: Object.fromEntries(names.slice(6).map((name) => [name, ref(name)])) };
  const web = { ...ref('d0'), $defs: Object.fromEntries(names.map((name) => [name, linked])) };
  const depthOf = (value) => 1 + Math.max(0, ...Object.values(value).map(depthOf));
  expect(Math.max(...(await sample(toolArgs(web), 5)).map(depthOf))).toBe(4);

  const links = names.map((name, place) => [name, object(place < 11 ? { next: ref(names[place + 1]) } : {})]);
  expect((await sample(toolArgs({ ...ref('d0'), $defs: Object.fromEntries(links) }), 1)).map(depthOf)).toEqual([12]);
});

test('takes examples or pools where it can make no value of its own', async () => {
  const iban = { type: 'string', format: 'iban' };
  expect(await sample(toolArgs(object({ to: { ...iban, examples: ['XX00'] } })), 1)).toEqual([{ to: 'XX00' }]);
  const tools = { pay: object({ to: iban }), mail: z.object({ cc: z.array(z.email().endsWith('@acme.example')) }) };
  const calls = await sample(toolSequences(tools, { values: { to: ['XX11'], cc: ['al@acme.example'] } }), 20);
  expect(new Set(calls.flat().flatMap(({ args }) => args.to ?? args.cc))).toEqual(new Set(['XX11', 'al@acme.example']));
});

test('goes just past the bounds when nearly valid', async () => {
  const values = await sample(
    toolArgs(object({ n: { type: 'integer', minimum: 1, maximum: 9 } }), { nearlyValid: true }),
  );
  expect(values).toEqual(expect.arrayContaining([{ n: 0 }, { n: 10 }, { n: null }, {}]));
});

test('shrinks to the smallest arguments that fail', async () => {
  const schema = z.object({ amount: z.int().min(0), note: z.string().optional() });
  const property = fc.asyncProperty(toolArgs(schema), async ({ amount }) => amount < 100);
  await expect(fc.assert(property, { seed: 1 })).rejects.toThrow('Counterexample: [{"amount":100}]');
});

test.each([
  [object({ a: { type: 'string', not: { type: 'string' } } }), 'Cannot generate valid arguments for the tool: at a'],
  [object({ a: { $dynamicRef: '#a' } }), 'the keyword "$dynamicRef", at #/properties/a'],
  [{ orderId: { type: 'string' } }, 'must be JSON Schema or a Standard Schema'],
  [object({ a: { type: 'string', format: 'iban' } }), 'the format "iban", at #/properties/a'],
  [object({ a: { type: 'integer', minimum: 2, maximum: 1 } }), 'a range that holds no value'],
  [object({ a: { type: 'array', items: { type: 'boolean' }, uniqueItems: true, minItems: 3 } }), 'more distinct items'],
  [object({ a: { type: 'string', pattern: '^(a)\\1$' } }), 'the pattern'],
  [object({ a: { $ref: 'other.json' } }), 'the reference "other.json"'],
  [object({ a: { $ref: '#' } }), 'a schema that no finite value fits'],
  [z.object({ at: z.date() }), 'has no JSON Schema form'],
  [undefined, 'must be JSON Schema or a Standard Schema, but is undefined'],
])('refuses what it cannot honour: %#', async (schema, message) => {
  await expect((async () => sample(toolArgs(schema), 1))()).rejects.toThrow(message);
});

test('says so where nothing it draws is accepted', async () => {
  const schema = z.object({ word: z.string().refine((word) => word === 'open sesame', 'Wrong word') });
  await expect((async () => sample(toolArgs(schema), 1))()).rejects.toThrowErrorMatchingInlineSnapshot(
    `[UsageError: Cannot generate valid arguments for the tool: at word: Wrong word]`,
  );
});

test('a pattern that excludes all of ASCII gets other characters', async () => {
  const pattern = '^[^\\x00-\\x7f]+$';
  const schema = { type: 'object', properties: { name: { type: 'string', pattern } }, required: ['name'] };
  for (const { name } of await fc.sample(toolArgs<{ name: string }>(schema), { numRuns: 20, seed: 1 })) {
    expect(name).toMatch(new RegExp(pattern));
  }
});
