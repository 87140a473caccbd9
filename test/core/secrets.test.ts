import { expect, test } from 'vitest';
import { preview } from '../../src/trace/preview.ts';
import { scrub } from '../../src/trace/secrets.ts';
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
  for (const shown of [JSON.stringify(scrub(encode(value))), preview(value, 200)]) {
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
  expect(scrub(data)).toEqual(data);
});
