import * as fc from 'fast-check';
import { harness } from 'tracespec';
import { expect, test, vi } from 'vitest';
import { matches } from '../../src/doubles/recording/compare.ts';
import { redactRecorded as redact } from '../../src/doubles/recording/redact.ts';
import { ask, user } from '../http/sdk-agents.ts';
import { startProvider } from '../support/provider.ts';
import { scratchFolder, setMode } from './scratch.ts';

test('no credential is saved, wherever it appears, and a replay needs none of them', async () => {
  const { folder, paths, texts } = scratchFolder();
  const real = {
    header: 'from-the-header',
    query: 'from-the-query',
    variable: 'from-the-environment',
    named: 'from a named field',
    shaped: 'sk-proj-Abcdefghij0123456789',
  };
  vi.stubEnv('SHOP_TOKEN', real.variable);
  await using provider = await startProvider([{ text: `I saw ${Object.values(real).join(' and ')}.` }]);

  const agentWith = ({ header, query, variable, named, shaped }) =>
    harness(
      async (_, { tools }) => {
        const messages = [
          user(`Use ${shaped} now.`),
          user(JSON.stringify(tools.sign_in({}))),
          user(`{"password": "${named}"} is set`),
        ];
        const body = JSON.stringify({ model: 'gpt-4o', messages, odd: header, odder: [query, variable] });
        const headers = { authorization: `Bearer ${header}` };
        return (
          await fetch(`${provider.url}/v1/chat/completions?key=${query}`, { method: 'POST', headers, body })
        ).text();
      },
      {
        tools: { sign_in: () => ({ session: { access_token: named } }) },
        recording: { folder, tools: ['sign_in'], name: 'secrets' },
      },
    );

  await agentWith(real).run(`${real.shaped} ${real.header}`);
  for (const secret of Object.values(real))
    expect([...paths(), ...texts()].join().toLowerCase()).not.toContain(secret.toLowerCase());

  setMode('replay');
  const run = await agentWith({ header: 'x', query: 'y', variable: '', named: 'a b', shaped: 'z' }).run('Hi');
  expect(run.messages.at(-1)!.text).toBe(`I saw ${Array(5).fill('[redacted]').join(' and ')}.`);
});

test.each([
  { mcp_servers: [{ authorization_token: 'open-sesame-1' }] },
  { authentication: { type: 'api_key', key: 'open-sesame-2' }, echoed: 'It is open-sesame-2' },
  { credentials: { user: 'ann', pass: 'open-sesame-3' } },
  { headers: [['X-Functions-Key', 'open-sesame-4']] },
  { content: JSON.stringify([{ name: 'Authorization', value: 'open-sesame-5' }]) },
  { content: 'export DB_PASSWORD=open-sesame-6\napi_key: open-sesame-7' },
  { content: "{'password': 'open-sesame-8'}" },
  { password: 918273645 },
])('the credential in %j is removed, and the request still matches', (request) => {
  expect(JSON.stringify(redact(request))).not.toMatch(/sesame|918273645/);
  expect(matches(redact(request), request)).toBe(true);
});

test('a value is followed elsewhere from 8 characters up', () => {
  const echoOf = (password) => redact({ password, echo: `It is ${password}.` }).echo;
  expect([echoOf('seven77'), echoOf('eight888')]).toEqual(['It is seven77.', 'It is [redacted].']);
});

test('what only looks like a credential is kept', () => {
  const data = { token: 'ETH', required: ['password', 'username'], content: 'password: required; token = next2(a)' };
  expect(redact(data)).toEqual(data);
});

test("a credential in the input is not in the file's name", async () => {
  const { folder, paths } = scratchFolder();
  const recording = { folder, tools: ['echo'] };
  await harness((_, { tools }) => tools.echo(), { tools: { echo: () => 1 }, recording }).run(
    'Use sk-abcdefghij0123456789',
  );
  expect(paths()).toEqual([expect.stringMatching(/\/use-redacted\./)]);
});

test('a credential that a stream splits anywhere is removed, and the text around it is kept', async () => {
  const texts = [
    '{"user":"ann","password":"correct horse"}',
    'Keys sk-abcdefghij0123456789 and AKIAABCDEFGHIJKLMNOP work.',
  ];
  const cuts = fc.array(fc.nat(60), { maxLength: 20 });
  const property = fc.asyncProperty(cuts, async (given) => {
    const ends = [0, ...given.toSorted((a, b) => a - b), 100];
    // Two calls, their fragments by turns.
    const events = ends
      .slice(1)
      .flatMap((end, at) => texts.map((text, index) => ({ data: { index, delta: text.slice(ends[at], end) } })));
    const clean = redact(events, undefined, (all) => [all]).map(({ data }) => data);
    const joined = texts.map((_, index) => clean.flatMap((data) => (data.index === index ? data.delta : [])).join(''));
    expect(joined).toEqual(['{"user":"ann","password":"[redacted]"}', 'Keys [redacted] and [redacted] work.']);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a check on a replayed value that was redacted cannot tell', async () => {
  const { folder } = scratchFolder();
  const args = { user: 'ann', password: 'correct horse' };
  await using provider = await startProvider([{ toolCalls: [{ name: 'sign_in', args }] }]);
  const agent = harness(() => ask(provider), { recording: folder });
  await agent.run('Hi');
  const replayed = await agent.run('Hi');
  expect(replayed).toHaveCalledTool('sign_in', { user: 'ann' });
  expect(() => expect(replayed).not.toHaveCalledTool('sign_in', args)).toThrow(
    /Cannot tell.*redacted in the recording/s,
  );
});

test('a credential that a recorded stream splits is not saved', async () => {
  const { folder, texts } = scratchFolder();
  const body = ['Use sk-abcdefgh', 'ij0123456789 now']
    .map((content) => `data: ${JSON.stringify({ choices: [{ delta: { content } }] })}\n\n`)
    .join('');
  await using provider = await startProvider([{ body: `${body}data: [DONE]\n\n`, contentType: 'text/event-stream' }]);
  await harness(() => ask(provider), { recording: folder }).run('Hi');
  expect(texts()).toEqual([expect.not.stringMatching(/abcdefgh|0123456789/)]);
});

test('what is saved depends on the run itself, and not on the runs before it', async () => {
  const words = 'of-a-header and of-a-call-7';
  await using provider = await startProvider([{ text: words }, { text: words }]);
  const recorded = async (key, accessToken) => {
    const { folder, texts } = scratchFolder();
    const agent = (_, { tools }) => {
      tools.sign_in({});
      const body = JSON.stringify({ model: 'gpt-4o', messages: [user('Hi')] });
      const request = { method: 'POST', headers: { authorization: `Bearer ${key}` }, body };
      return fetch(`${provider.url}/v1/chat/completions`, request).then((reply) => reply.text());
    };
    const run = await harness(agent, { tools: { sign_in: () => ({ accessToken }) }, recording: folder }).run('Hi');
    // A failure message reads the run's calls for credentials.
    expect(() => expect(run).not.toHaveCalledTool('sign_in')).toThrow('sign_in');
    return texts().join();
  };
  expect(await recorded('of-a-header', 'of-a-call-7')).toContain('[redacted] and [redacted]');
  expect(await recorded('x', 'y')).toContain(words);
});
