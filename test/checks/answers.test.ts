// One rule for what a user's function answers, wherever it is asked.
import assert from 'node:assert';
import { setTimeout as pause } from 'node:timers/promises';
import * as fc from 'fast-check';
import { harness, passHatK, rule, violations } from 'tracespec';
import { checkAgent, checkCase } from 'tracespec/fast-check';
import { describe, expect, test, vi } from 'vitest';
import { resembles } from '../../src/util/near-miss.ts';
import { createConsumer } from '../support/consumer.ts';
import { throwsBothWays } from './both-ways.ts';

const agent = harness((input, { tools }) => tools.refund({ amount: 900, input }), { tools: { refund: () => ({}) } });
const run = await agent.run('go');

const PLACES = {
  toPassAtRate: (check) => expect([run]).toPassAtRate(1, check),
  toPassReliably: (check) => expect(agent).toPassReliably('go', check, { rate: 0.9, unacceptable: 0.2 }),
  passHatK: (passed) => assert.equal(passHatK([run], 1, { passed }), 1),
  satisfies: (check) => expect(run).toFollow(rule.every('refund').satisfies(check)),
  afterUserSaid: (check) => expect(run).toFollow(rule.every('refund').afterUserSaid(check)),
  argument: (check) => expect(run).toHaveCalledTool('refund', { amount: check }),
  result: (check) => expect(run).toHaveCalledTool({ result: check }),
  checkAgent: (check) => checkAgent(agent, { input: 'go', runs: 2, seed: 1 }, check),
  checkCase: (check) => checkCase(agent, { input: 'go' }, check),
};

async function outcome(attempt) {
  try {
    await attempt();
    return 'passes';
  } catch (error) {
    return error.name === 'UsageError' && error.message.includes('return true or false') ? 'is misuse' : 'fails';
  }
}

const asserting = (value) => () => {
  expect(value).toBe(1);
};

describe.each(Object.entries(PLACES))('in %s', (_, place) => {
  test.each([
    ['true', 'passes', () => true],
    ['an assertion that holds', 'passes', asserting(1)],
    ['an assertion that returns itself', 'passes', () => expect(1).to.equal(1)],
    ['an assertion behind a spy', 'passes', vi.fn(asserting(1))],
    ['false', 'fails', () => false],
    ['false after an assertion', 'fails', () => asserting(1)() ?? false],
    ['an assertion that fails', 'fails', asserting(2)],
    ['node:assert that fails', 'fails', () => assert.ok(false)],
    ['a crash', 'fails', (value) => value.no.such],
    ['a lookup that finds nothing', 'is misuse', ({ ok }) => ok],
    ['node:assert alone', 'is misuse', () => assert.ok(true)],
    ['a change of the runner’s state', 'is misuse', () => expect.setState({})],
    ['text', 'is misuse', () => 'an outside address'],
    ['an empty list', 'is misuse', () => []],
    ['null', 'is misuse', () => null],
    ['zero', 'is misuse', () => 0],
    ['an Error', 'is misuse', () => new Error('no')],
    ['data after an assertion', 'is misuse', () => asserting(1)() ?? 1],
    [
      'the assertion of another check',
      'is misuse',
      () => void violations(run, rule.every('refund').satisfies(asserting(1))),
    ],
  ])('%s %s', async (_, expected, check) => expect(await outcome(() => place(check))).toBe(expected));

  test.concurrent("the test's own expect counts", async ({ expect: own }) => {
    await place(() => {
      own(1).toBe(1);
    });
  });
});

test.each(['toPassReliably', 'checkAgent'])('%s counts what an async check asserts, and nothing else', async (name) => {
  const others = setInterval(asserting(1), 1);
  try {
    expect(await outcome(() => PLACES[name](() => pause(5)))).toBe('is misuse');
    expect(await outcome(() => PLACES[name](() => pause(1).then(asserting(1))))).toBe('passes');
    expect(await outcome(() => PLACES[name](() => expect(pause(1, 1)).resolves.toBe(1)))).toBe('passes');
    expect(await outcome(() => PLACES[name](() => expect.poll(() => 1).toBe(1)))).toBe('passes');
  } finally {
    clearInterval(others);
  }
});

describe('in a search', () => {
  const search = (check) => outcome(() => checkAgent(agent, { input: fc.boolean(), runs: 20, seed: 1 }, check));

  test('a check may assert on some attempts only', async () => {
    expect(await search(({ input }) => (input ? asserting(1)() : undefined))).toBe('passes');
  });

  test('a check that returns true may not also say nothing', async () => {
    expect(await search(({ input }) => input || undefined)).toBe('is misuse');
  });

  test('false fails, whatever the check said before', async () => {
    expect(await search(({ input }) => (input ? false : undefined))).toBe('fails');
  });
});

describe('in a pattern', () => {
  test.each([
    ['expect', asserting(2)],
    ['node:assert', () => assert.ok(false)],
    ['an added matcher', () => expect(run).toHaveCalledToolTimes('refund', 2)],
  ])('a failure of %s means no match', (_, amount) => {
    expect(run).not.toHaveCalledTool('refund', { amount });
    expect(run).toFollow(rule.never({ name: 'refund', args: { amount } }));
  });

  test('a crash passes neither a negation nor a ban', async () => {
    const args = { amount: (amount) => amount.no.such };
    throwsBothWays(run, ['toHaveCalledTool', 'refund', args], 'TypeError');
    throwsBothWays(run, ['toFollow', rule.never({ args })], 'TypeError');
    await expect(agent.run('go', { rules: [rule.never({ args })] })).rejects.toThrow(/such/);
  });
});

const consumer = createConsumer({
  'answers.test.js': `
    const { harness } = require('tracespec');
    const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
    const agent = harness((_, { tools }) => tools.refund({ amount: 900 }), { tools: { refund: () => 1 } });
    const reliably = async (check) => expect(agent).toPassReliably('go', check, { rate: 0.9, unacceptable: 0.2 });
    test.concurrent('busy', async () => { for (let turn = 0; turn < 100; turn++) expect(await pause(1)).toBe(undefined); });
    test.concurrent('silent', () => expect(reliably(() => pause(10))).rejects.toThrow('return true or false'));
    test.concurrent('late', () => reliably(async (run) => { await pause(1); expect(run.output).toBe(1); }));
    test('patterns', async () => {
      expect.assertions(4);
      const run = await agent.run('go');
      expect(run).toHaveCalledTool('refund', { amount: (amount) => expect(amount).toBe(900) });
      expect(run).toHaveCalledTool('refund', { amount: (amount) => amount > 1 });
      expect(run.output).toBe(1);
    });
    test('no match', async () => {
      expect(await agent.run('go')).not.toHaveCalledTool('refund', { amount: (amount) => expect(amount).toBe(1) });
    });`,
  'jest.config.json': JSON.stringify({ transform: {}, setupFilesAfterEnv: ['tracespec/jest'] }),
});

test("Jest's assertions count for the check that made them", async () => {
  await consumer.run('jest', ['--runInBand', '--json', '--outputFile=jest.json']);
  const [{ message, assertionResults }] = JSON.parse(consumer.read('jest.json')).testResults;
  expect(message).toBe('');
  expect(assertionResults.map(({ status }) => status)).toEqual(Array(5).fill('passed'));
});

test.each([
  ['isue_refund', 'issue_refund'],
  ['refund', 'issue_refund'],
  ['get_order', 'mcp__shop__get_order'],
  ['getOrder', 'mcp__shop__get_order'],
  ['status', 'readHTTPStatus'],
  ['http', 'readHTTPStatus'],
  ['issue_refund', undefined],
  ['fund', undefined],
  ['shop_order', undefined],
  ['issue_refund_later', undefined],
  ['__', undefined],
])('%s resembles %s', (name, meant) => {
  expect(resembles(name, ['issue_refund', 'mcp__shop__get_order', 'readHTTPStatus'])).toBe(meant);
});
