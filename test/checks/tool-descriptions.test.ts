import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { harness } from 'tracespec';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { failureOf, runOf } from '../support/traces.ts';
import { throwsBothWays } from './both-ways.ts';

const id = { type: 'string', description: 'Its number' };
const tool = (name, more = {}) => ({ name, description: `Does ${name}.`, inputSchema: { type: 'object' }, ...more });
const taking = (inputSchema) => [tool('save', { inputSchema })];
const withTools = (tools) => ({ ...runOf(), tools: tools.map((one) => ({ origin: 'offered', ...one })) });
const many = (amount) => Object.fromEntries(Array.from({ length: amount }, (_, place) => [`a${place}`, id]));

test("a real MCP server's list", async () => {
  const server = new McpServer({ name: 'shop', version: '1' });
  const answer = () => ({ content: [] });
  server.registerTool(
    'get_order',
    { description: 'Finds an order.', inputSchema: { id: z.string().describe('Its number') } },
    answer,
  );
  server.registerTool('getOrder', { inputSchema: { lines: z.array(z.object({ sku: z.string() })) } }, answer);
  const client = new Client({ name: 'test', version: '1' });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);
  const listed = await client.listTools();
  await client.close();

  expect(failureOf(() => expect(listed).toHaveWellDescribedTools({ maxTokens: 50 }))).toMatchInlineSnapshot(`
    "Expected 2 tools (about 117 tokens) to be well described, but found 4 problems.

    The definitions take about 117 tokens, and maxTokens is 50. The largest: getOrder (62), get_order (55)
    get_order, getOrder: the names differ at most in case, punctuation or a number
    getOrder: no description
    getOrder: no description of the argument lines, lines[].sku"
  `);
  expect(listed.tools).toHaveWellDescribedTools({ except: ['getOrder'] });
  expect(failureOf(() => expect(listed).not.toHaveWellDescribedTools({ except: ['getOrder'] }))).toMatch(
    /1 tool .* no problem/,
  );
});

test.each([
  [[tool('get order')], /must be 1 to 64/],
  [[tool('a'.repeat(65))], /must be 1 to 64/],
  [[tool('f_1')], /has 1 letter,/],
  [[tool('search'), tool('search_2')], /search, search_2: the names/],
  [[tool('find', { description: 'Looks it up' }), tool('seek', { description: 'looks it up.' })], /same description/],
  [[tool('find', { description: ' ' })], /find: no description/],
  [[tool('get_order', { description: 'Get order.' })], /repeats the name/],
  [[tool('find', { description: 'word '.repeat(8000) })], /maxTokens is 10,000/],
  [taking({ properties: many(11) }), /11 arguments/],
  [taking({ allOf: [{ properties: many(10) }, { properties: { id } }] }), /11 arguments/],
  [taking({ properties: { id }, oneOf: [{ properties: { to: {} } }] }), /argument to$/],
  [taking({ properties: { to: { description: 'Where', anyOf: [{ properties: { zip: {} } }] } } }), /argument to.zip$/],
  [taking({ properties: { next: { $ref: '#' } } }), /argument next$/],
  [taking({ jsonSchema: { properties: { to: {} } } }), /argument to$/],
])('problem %# is found in a list and in a run', (tools, message) => {
  for (const received of [tools, withTools(tools)]) {
    expect(received).not.toHaveWellDescribedTools();
    expect(failureOf(() => expect(received).toHaveWellDescribedTools())).toMatch(message);
  }
});

test('what is no problem', () => {
  expect([tool('get_user'), tool('set_user'), tool('get_users')]).toHaveWellDescribedTools();
  expect(taking({ properties: many(10) })).toHaveWellDescribedTools();
  expect(taking({ properties: many(11) })).toHaveWellDescribedTools({ maxArguments: Infinity });
  expect([tool('ls')]).toHaveWellDescribedTools({ minNameLetters: 2 });
  expect(
    taking({ properties: { a: { $ref: '#/$defs/id' }, b: { anyOf: [id, { type: 'null' }] } }, $defs: { id } }),
  ).toHaveWellDescribedTools();
  expect(
    withTools([tool('find', { namespace: 'crm' }), { name: 'find', namespace: 'web', description: 'Searches.' }]),
  ).toHaveWellDescribedTools();
});

test("a harness's declared tools", async () => {
  const runWith = (field) =>
    harness((_input, { tools }) => tools.find.execute({ id: '1' }), {
      tools: {
        find: { description: 'Finds an order.', inputSchema: z.object({ id: field }), execute: (_args) => 'ok' },
      },
    }).run('go');
  expect(await runWith(z.string().describe('Its number'))).toHaveWellDescribedTools();
  expect(await runWith(z.string())).not.toHaveWellDescribedTools();
});

test.each([
  [runOf(), /no tool to check/],
  [{ tools: [] }, /no tool to check/],
  [{ tools: [tool('find')], nextCursor: '2' }, /more tools/],
  [runOf('refund'), /definition of refund/],
  [withTools([tool('find'), { name: 'web_search' }]), /definition of web_search/],
  [withTools([{ name: 'find', description: 'Finds it.', origin: 'declared' }]), /definition of find/],
  [withTools(taking(z.object({ at: z.date() }))), /definition of save/],
])('case %# cannot tell', (received, message) => {
  throwsBothWays(received, ['toHaveWellDescribedTools'], 'CannotTellError', message);
});

test('one problem outweighs what was not seen', () => {
  expect({ tools: [tool('f')], nextCursor: '2' }).not.toHaveWellDescribedTools();
});

test.each([
  [[tool('search')], { maxArgs: 1 }, /no option/],
  [[tool('search')], { maxTokens: NaN }, /must be a number/],
  [[tool('search')], { except: 'search' }, /list of tool names/],
  [[tool('search')], { except: ['serach'] }, /Did you mean/],
  [[{ name: 'search', input_schema: {} }], undefined, /inputSchema/],
])('case %# is misuse', (tools, options, message) => {
  throwsBothWays(tools, ['toHaveWellDescribedTools', options], 'UsageError', message);
});
