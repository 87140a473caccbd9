import { exact, harness } from 'tracespec';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { failureOf, passes, runOf, traceFrom } from '../support/traces.ts';
import { throwsBothWays } from './both-ways.ts';

const reply = (text) => ({ type: 'model-call', model: 'gpt-4o', text });
const saying = (text) => traceFrom([reply(text)]);
const JSON_TEXT = '{"status":"refunded","items":[{"id":1}]}';

test.each([
  ['Done.\n', 'Done.', 'Failed.'],
  ['It is refunded.', /refunded/g, /denied/],
  ['Short', (text) => text.length < 9, (text) => text.length > 9],
  [JSON_TEXT, { status: /^ref/, items: [{ id: expect.any(Number) }] }, { items: [] }],
  [JSON_TEXT, exact({ status: 'refunded', items: [{ id: 1 }] }), exact({ status: 'refunded' })],
  [JSON_TEXT, z.object({ status: z.string() }), z.object({ status: z.number() })],
  ['42', 42, 4],
  ['false', false, true],
  ['42', z.string(), z.boolean()],
  ['null', z.null(), z.object({})],
  ['yes', z.enum(['yes', 'no']), z.object({})],
])('%j fits one and not the other (%#)', (text, fitting, other) => {
  const run = saying(text);
  expect(run).toHaveAnswered(fitting);
  expect(run).not.toHaveAnswered(other);
  expect(passes(() => expect(run).not.toHaveAnswered(fitting))).toBe(false);
  expect(passes(() => expect(run).toHaveAnswered(other))).toBe(false);
});

test('a failure shows the answer and how it differs', () => {
  const head = (text, expected) =>
    failureOf(() => expect(saying(text)).toHaveAnswered(expected))
      .split('\n')
      .slice(0, 4)
      .join('\n');
  expect(head('{"items":[{"id":1}]}', { items: [{ id: 2 }] })).toMatchInlineSnapshot(`
    "Expected the answer to match { items: [{ id: 2 }] }.

    The answer: "{\\"items\\":[{\\"id\\":1}]}"
    answer.items[0].id: expected 2, received 1"
  `);
  expect(head('{"n":"1"}', z.object({ n: z.number() }))).toMatchInlineSnapshot(`
    "Expected the answer to fit the schema.

    The answer: "{\\"n\\":\\"1\\"}"
    As JSON: at n: Invalid input: expected number, received string"
  `);
  expect(head('It is refunded.', 'refunded')).toMatchInlineSnapshot(`
    "Expected the answer to be "refunded".

    The answer: "It is refunded."
    A string stands for the whole answer. To look for a part of it, use a RegExp."
  `);
  expect(head('Sure!', { ok: true })).toMatch(/It is not JSON/);
});

test('a mismatch of form alone does not pass .not', () => {
  expect(() => expect(saying('It is refunded.')).not.toHaveAnswered('refunded')).toThrow(/but contains it/);
  const fenced = saying(`\`\`\`json\n${JSON_TEXT}\n\`\`\``);
  expect(() => expect(fenced).not.toHaveAnswered({ status: 'refunded' })).toThrow(/Cannot tell.*not JSON/);
  const schema = { type: 'object', required: ['status'] };
  expect(() => expect(saying(JSON_TEXT)).not.toHaveAnswered(schema)).toThrow(/looks like a JSON Schema/);
});

test('it cannot tell without a final answer', async () => {
  const call = ['toHaveAnswered', /Wait/];
  throwsBothWays(runOf('refund'), call, 'CannotTellError', /no answer was captured/);
  throwsBothWays({ ...saying('Wait'), status: 'failed' }, call, 'CannotTellError', /did not complete/);
  for (const missing of ['calls', 'content']) {
    const partial = traceFrom([reply('Wait'), { type: 'gap', missing, reason: 'a reply was unreadable.' }]);
    throwsBothWays(partial, call, 'CannotTellError', /unreadable/);
  }
  const apology = harness((_input, { record }) => {
    record({ type: 'model-error', status: 401, message: 'Bad key' });
    return 'Sorry';
  });
  throwsBothWays(await apology.run('hi'), call, 'CannotTellError', /401/);
});

test('text that the agent returned needs no captured call', async () => {
  expect(await harness(() => 'Hello').run('hi')).toHaveAnswered('Hello');
});

test.each([
  [undefined, /takes text/],
  [null, /takes text/],
  [NaN, /takes text/],
  [new Date(), /takes text/],
  [Promise.resolve('a'), /await/],
  [{ status: undefined }, /undefined at answer.status/],
  [expect.not.stringContaining('a'), /goes in a field/],
  [z.any().refine(async () => true), /synchronously/],
])('expected value %# is misuse', (expected, message) => {
  throwsBothWays(saying(JSON_TEXT), ['toHaveAnswered', expected], 'UsageError', message);
});
