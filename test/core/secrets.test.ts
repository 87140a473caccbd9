import { inspect } from 'node:util';
import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { preview } from '../../src/redact/preview.ts';
import { redactData, Redactor, redactorFor, redactText } from '../../src/redact/redactor.ts';
import { encode } from '../../src/trace/stored.ts';

const secret = 'hunter2hunter2';
const login = JSON.stringify({ user: 'kim', password: secret });

test.each([
  ['a field', { client_secret: secret }],
  ['a list in a field', { 'Set-Cookie': [secret] }],
  ['JSON text', `The result was ${login}`],
  ['JSON text inside JSON text', JSON.stringify({ body: login })],
  ['a Map', new Map([['apiKey', secret]])],
  ['an object that is stored as pairs', { $tracespec: 1, password: secret }],
  ['a URL', `postgres://kim:${secret}@localhost/shop`],
  ['a query', `http://localhost/?key=${secret}&page=2`],
  ['a header', `Bearer ${secret}`],
])('a credential in %s reaches no file and no message', (_, value) => {
  for (const shown of [JSON.stringify(redactData(encode(value))), preview(value, 200)]) {
    expect(shown).not.toContain(secret);
    expect(shown).toContain('[redacted]');
  }
});

test('ordinary data is left alone', () => {
  const data = {
    max_tokens: '1024',
    pageToken: 'CAoQAA',
    required: ['password', 'username'],
    properties: { password: { type: 'string' } },
    text: 'A task-oriented, risk-averse plan: {"name":"sk-learn-compatible-estimator"}',
  };
  expect(redactData(data)).toEqual(data);
});

test('a quoted credential is removed whole, whatever it holds and however deep the JSON text lies', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', '"', '\\', '\n', ':', ' ', ','), minLength: 1 });
  const quote = (data, depth) => `Got ${JSON.stringify(depth > 0 ? { body: quote(data, depth - 1) } : data)}`;
  const property = fc.asyncProperty(text, text, fc.nat(2), async (password, note, depth) => {
    expect(redactText(quote({ note, password, after: note }, depth))).toBe(
      quote({ note, password: '[redacted]', after: note }, depth),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a quoted credential is removed however long it is, and where the text stops inside it', () => {
  expect(redactText(`{"secret":"${'x'.repeat(5_000_000)}"}`)).toBe('{"secret":"[redacted]"}');
  expect(redactText(`{"secret":"${'\\'.repeat(200_000)}x"}`)).toBe('{"secret":"[redacted]"}');
  expect(redactText('{"secret":"open sesa')).toBe('{"secret":"[redacted]');
});

test('thousands of passing tokens push no lasting credential out', () => {
  const tokens = Array.from({ length: 2000 }, (_, place) => `passing-${10_000 + place}`);
  vi.stubEnv('SHOP_API_KEY', 'of-the-environment');
  const redactor = redactorFor();
  vi.unstubAllEnvs();
  for (const token of tokens) redactor.add(`header-${token}`, 'request');
  redactor.add('of-a-request', 'request');
  redactor.addFromCalls(tokens.map((accessToken) => ({ args: {}, result: { accessToken } })));
  expect(redactText(`of-the-environment of-a-request ${tokens.at(-1)}`)).toBe('[redacted] [redacted] [redacted]');
});

test("the environment's credentials are found unasked, also those that are set later", async () => {
  const redactor = new Redactor();
  vi.stubEnv('FIRST_API_KEY', 'set-at-the-start');
  expect(redactor.text('a set-at-the-start b')).toBe('a [redacted] b');
  await Promise.resolve();
  vi.stubEnv('SECOND_API_KEY', 'set-later-on');
  expect(redactor.text('a set-later-on b')).toBe('a [redacted] b');
});

test('a credential that holds another is removed whole, and neither can be printed', () => {
  const redactor = new Redactor();
  redactor.add('first-half', 'request');
  redactor.add('first-half-and-more', 'data');
  expect(redactor.text('first-half-and-more')).toBe('[redacted]');
  expect(inspect(redactor, { showHidden: true, depth: null })).not.toContain('first-half');
});

test('a long text that was scrubbed is scrubbed again for a credential that is learned later', () => {
  const redactor = new Redactor();
  const text = `${'word '.repeat(300)}${secret} k1`;
  expect(redactor.text(text)).toBe(text);
  redactor.add(secret, 'request');
  expect(redactor.text(text).slice(1500)).toBe('[redacted] k1');
  redactor.addListed('k1');
  expect(redactor.text(text).slice(1500)).toBe('[redacted] [redacted]');
});

test('long base64 is kept, but not a credential that is in it or follows it', () => {
  const redactor = new Redactor();
  const image = `data:image/png;base64,${btoa('pixels'.repeat(200))}`;
  redactor.add(secret, 'request');
  expect(redactor.text(image)).toBe(image);
  expect(redactor.text(image + btoa(secret))).toBe('data:image/png;base64,[redacted]');
  expect(redactor.text(`${image} password is tr0ub4dor1`)).toBe(`${image} password is [redacted]`);
});

test('JSON text that is nested without end is scrubbed as text', () => {
  const nested = (text: string) => '['.repeat(20_000) + text + ']'.repeat(20_000);
  expect(new Redactor().text(nested(login))).toBe(nested(login.replace(secret, '[redacted]')));
});
