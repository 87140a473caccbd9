import { describe, expect, test } from 'vitest';
import { jsonl, span, toolSpan } from '../import/runs.ts';
import { writers } from '../import/writers.ts';
import { createConsumer } from '../support/consumer.ts';

const call = (name, customerId) => [{ id: 'a', name, args: { customerId }, result: { ok: true } }];
const run = (id, ...replies) => ({ id, messages: writers['OpenAI chat'](replies) });
const good = run('good', call('verify', 'c1'), call('refund', 'c1'));
const bad = run('bad', call('verify', 'c1'), call('refund', 'c2'));
const module = (body) => `import { rule } from 'tracespec'; ${body}`;
const KEY = 'sk-abcdefghijklmnop1234';

const consumer = createConsumer({
  'rules.mjs': module(`
    setInterval(() => {}, 1000);
    export default [rule.every('refund').after('verify', { same: 'customerId' }), rule.never('delete_account')];`),
  'rules.cjs': `module.exports = { rules: [require('tracespec').rule.every('refund').after('verify')], isToolError: () => true };`,
  'misspelt.mjs': module(`export const rules = [rule.never('refnud')];`),
  'similar.mjs': module(`export const rules = [rule.every('refunds').atMost(1)];`),
  'throws.mjs': module(`export default rule.every('refund').atMost(1, { per: (call) => call.args.order.id });`),
  'none.mjs': 'export default [];',
  'good.jsonl': jsonl([good]),
  'mixed.jsonl': jsonl([good, bad, { ...bad, id: 'worse' }]),
  'similar.jsonl': jsonl([good, run('other', call('refunds', 'c1'))]),
  'cut.jsonl': `${jsonl([good])}{"id":"bad","mess`,
  'spans.json': JSON.stringify([span('s', undefined, [0, 1], toolSpan('refund'))]),
  'login.json': JSON.stringify(
    run('login', [{ id: 'a', name: 'login', args: { password: 'poppy-93-show' }, result: 'Took poppy-93-show' }]),
  ),
  'hostile.json': JSON.stringify(run('\u001B[2J', call('refund', `${KEY}\u001B[31m`))),
});
const tracespec = (line) => consumer.run('tracespec', line.split(' '));

describe('check', () => {
  test('lists violations by rule, and exits with 1', async () => {
    const { code, stdout } = await tracespec('check mixed.jsonl --rules rules.mjs --max 1');
    expect(code).toBe(1);
    expect(stdout).toMatchInlineSnapshot(`
      "BROKEN  every refund comes after verify, for the same customerId
        by 2 of 3 calls, in 2 runs
        run bad, call 2: refund({ customerId: "c2" })
          call 1 (verify) does not count: it has customerId "c1", and this call has customerId "c2"
        … and 1 more (--max sets how many)

      HOLDS  never call delete_account
        no call triggered it

      Checked 2 rules on 3 runs with 6 tool calls: 1 broken, 1 held.
      "
    `);
  });

  test('says what it could not check, and exits with 2', async () => {
    const { code, output } = await tracespec('check good.jsonl spans.json gone.json --rules rules.mjs');
    expect(code).toBe(2);
    expect(output).toMatchInlineSnapshot(`
      "CANNOT TELL  every refund comes after verify, for the same customerId
        could not be checked in 1 run
        spans.json, run t: the check needs a value of refund that the trace does not hold (not recorded).

      HOLDS  never call delete_account
        no call triggered it

      Checked 2 rules on 2 runs with 3 tool calls: 1 undecided, 1 held. 1 file could not be read in full.
      tracespec: gone.json: there is no such file.
      "
    `);
  });

  test('--json', async () => {
    const { rules, ...totals } = JSON.parse((await tracespec('check mixed.jsonl --rules rules.mjs --json')).stdout);
    expect(totals).toEqual({ version: 1, runs: 3, calls: 6, unread: [] });
    expect(rules[0].violations).toMatchObject(
      ['bad', 'worse'].map((id) => ({ file: 'mixed.jsonl', run: id, index: 1 })),
    );
  });

  test.each([
    ['good.jsonl --rules rules.mjs', 0, '2 held'],
    ['similar.jsonl --rules similar.mjs', 0, '1 held'],
    ['good.jsonl --rules rules.cjs', 1, 'does not count'],
    ['gone.json mixed.jsonl --rules rules.mjs', 1, '1 file could not be read'],
    ['cut.jsonl --rules rules.mjs', 2, 'cut.jsonl, line 2'],
    ['good.jsonl --rules misspelt.mjs', 2, 'Did you mean "refund"?'],
    ['good.jsonl --rules throws.mjs', 2, 'good.jsonl, run good'],
    ['good.jsonl --rules none.mjs', 2, 'none.mjs: There are no rules'],
    ['good.jsonl', 2, "'--rules <module>' not specified"],
  ])('%s exits with %i', async (line, code, text) => {
    expect(await tracespec(`check ${line}`)).toMatchObject({ code, output: expect.stringContaining(text) });
  });
});

test('spec imports a TypeScript agent as each runner needs it', async () => {
  const line = 'spec good.jsonl --agent src/agent.ts#support --runner';
  expect((await tracespec(`${line} vitest`)).stdout).toContain('from "./src/agent.ts";');
  await tracespec(`${line} jest --out test/good.test.ts`);
  expect(consumer.read('test/good.test.ts')).toContain('import { support as agentUnderTest } from "../src/agent";');
});

describe('show', () => {
  test("removes a call's password where its result repeats it", async () => {
    expect((await tracespec('show login.json --json')).stdout).toContain('Took [redacted]');
  });

  test('prints a timeline', async () => {
    expect((await tracespec('show mixed.jsonl --run bad')).stdout).toMatchInlineSnapshot(`
      "Run bad: 3 steps, 2 tool calls
        user "Go"
        step 1
          1. verify({ customerId: "c1" })  ok -> { ok: true }
        step 2
          2. refund({ customerId: "c2" })  ok -> { ok: true }
        step 3
          says "Done"
      "
    `);
  });

  test('--json loads again, with the same verdicts', async () => {
    consumer.write({ 'saved.json': (await tracespec('show mixed.jsonl --json')).stdout });
    expect((await tracespec('check saved.json --rules rules.mjs')).stdout).toContain('by 2 of 3 calls, in 2 runs');
  });

  test.each(['show hostile.json', 'show hostile.json --json', 'check hostile.json --rules rules.mjs'])(
    '%s prints no credential and no control character',
    async (line) => {
      const { stdout } = await tracespec(line);
      expect(stdout).toContain('[redacted]');
      expect([KEY, '\u001B'].filter((text) => stdout.includes(text))).toEqual([]);
    },
  );

  test.each([
    ['show good.jsonl --run other', 2],
    ['--version', 0],
  ])('%s exits with %i', async (line, code) => expect((await tracespec(line)).code).toBe(code));
});
