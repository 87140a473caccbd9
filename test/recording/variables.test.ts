import { randomBytes, randomUUID } from 'node:crypto';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { harness } from 'tracespec';
import { expect, onTestFinished, test, vi } from 'vitest';
import { currentScope } from '../../src/runtime/scope.ts';
import { TextIndex } from '../../src/util/text-index.ts';
import { ask, post, user } from '../http/sdk-agents.ts';
import { startProvider } from '../support/provider.ts';
import { exchangeTwice, scratchFolder, setMode } from './scratch.ts';

const MISS = /^No recording matches/;
const hex = (bytes) => `a1${randomBytes(bytes - 1).toString('hex')}`;
let ticks = 0;

test.each([
  ['a UUID', () => `Made doc_${randomUUID()}.`],
  ['a UUID as a key', () => ({ [randomUUID()]: 1 })],
  ['a UUID as a key in JSON text', () => JSON.stringify({ [randomUUID()]: 1 })],
  ['an ObjectId', () => `Made ${hex(12)}`],
  ['a random id in a field', () => JSON.stringify({ orderId: `ord_x9${hex(6)}` })],
  ['a Nano ID', () => ({ id: `V1StG-${hex(3)}_jdHi6B-T` })],
  ['a list of ids', () => ({ userIds: [hex(6), hex(6)] })],
  ['a list of ids in JSON text', () => JSON.stringify({ ids: [hex(6), hex(6)], 'request-id': hex(6) }, null, 2)],
  ['an id as Python prints it', () => `{'id': '${hex(6)}'}`],
  ['an id in a URL', () => `See /orders?page=1&orderId=${hex(6)}.`],
  ['a call id', () => ({ tool_call_id: `call_${ticks++}` })],
  ['a temporary folder', () => `Read ${join(tmpdir(), `work-${hex(3)}`, 'a.ts')}`],
  ['a time', () => `At ${new Date(Date.now() - ticks++ * 1000).toISOString()}.`],
  ['a time as a number', () => ({ createdAt: Date.now() - ticks++ })],
  [
    'a time in seconds with a fraction',
    () => JSON.stringify({ at: Math.floor(Date.now() / 1000) + 1 / 2 ** ((++ticks % 5) + 1) }),
  ],
  ['a time in microseconds', () => ({ at: Date.now() * 1000 - ticks++ })],
  ['a UUID in JSON text that is nested without end', () => `${'['.repeat(9000)}"${randomUUID()}"${']'.repeat(9000)}`],
  ['a credential', () => JSON.stringify({ password: `"${hex(6)}\\` })],
])('%s is bound anew, and put back in the reply', async (_, make) => {
  const [before, now] = [make(), make()];
  expect((await exchangeTwice({ recorded: [before], replies: [before], replayed: [now] })).got).toEqual([now]);
});

test.each([
  ['hex that is all digits', { orderId: '12345678' }, { orderId: '12ab34cd' }, 'orderId'],
  ['the same in JSON text', '{"id":"12345678"}', '{"id":"12ab34cd"}', 'id'],
  ['hex in a sentence', 'Made order 12345678.', 'Made order 92ab34cd.', /(?<=order )[\da-f]{8}\b/],
  ['letters after a prefix', 'See req_abcdefghijklmnop', 'See req_aB3dE6gH9jK2mN5p', /(?<=req_)[\w-]{13,19}/],
  ['a time and base 36', '"lx2k9a1b-k3j2h4x"', '"lx2k9zz7-p0q9w8"', /\b[\w-]{12,19}/],
])('a miss on %s gives the mask that mends it', async (_, before, now, mask) => {
  const runs = { recorded: [before], replayed: [now] };
  const written = typeof mask === 'string' ? `'${mask}'` : String(mask);
  expect((await exchangeTwice(runs)).got).toContain(`add to \`recording\`: mask: [${written}]`);
  expect((await exchangeTwice({ ...runs, settings: { onlyInReplay: { mask: [mask] } } })).got).toEqual(['Done.']);
});

test('a miss on a changed word suggests no mask of its own', async () => {
  const { got } = await exchangeTwice({ recorded: ['It was approved'], replayed: ['It was rejected'] });
  expect(got).toMatch(MISS);
  expect(got).not.toContain('mask: [');
});

test("today's date is a variable, and any other date is text", async () => {
  const { folder } = scratchFolder();
  vi.useFakeTimers({ toFake: ['Date'], now: new Date(2026, 2, 1, 12) });
  onTestFinished(() => void vi.useRealTimers());
  await using provider = await startProvider([{ text: 'It is Sun Mar 01 2026.' }]);
  const agent = harness((text: string) => ask(provider, [user(text)]), { recording: folder });
  const booking = (day) => agent.tryRun(`Today is ${new Date().toDateString()}. Book ${day}, not 2026-03-01.`);
  await booking('2026-04-01');
  vi.setSystemTime(new Date(2026, 2, 9, 12));
  setMode('replay');
  expect((await booking('2026-04-02')).error!.message).toMatch(MISS);
  expect((await booking('2026-04-01')).messages.at(-1)!.text).toBe('It is Mon Mar 09 2026.');
});

const [a, b, c, d] = Array.from({ length: 4 }, () => randomUUID());

test.each([
  ['new ids that are swapped later', [`${a} ${b}`, `${a} to ${b}`], [`${c} ${d}`, `${d} to ${c}`]],
  ['fixed ids that are swapped', [`${a} to ${b}`], [`${b} to ${a}`]],
  ['two ids that become one', [`${a} to ${b}`], [`${c} to ${c}`]],
  ['one id that becomes two', [a, a], [c, d]],
  ['a word in place of an id', [`Use ${a}`], ['Use none']],
  ['a word in place of a random id', [{ id: 'a8Kq2mZx91' }], [{ id: 'not_found' }]],
  ['other names in a field for an id', [{ id: 'getUserByEmailAddress' }], [{ id: 'dropUserByEmailAddress' }]],
  ['another id than the reply gave', ['Hi', `Use ${d}`], ['Hi', `Use ${c}`]],
  ['masked ids that are swapped', ['k_1a2b3c4d k_5e6f7a8b', 'k_1a2b3c4d'], ['k_9a9b9c9d k_8a8b8c8d', 'k_8a8b8c8d']],
  ['more text beside a masked value', ['Use k_1'], ['Use k_2 and hurry']],
])('%s miss', async (_, recorded, replayed) => {
  const replies = recorded[0] === 'Hi' ? [d] : [];
  expect((await exchangeTwice({ recorded, replayed, replies, settings: { mask: [/k_\w+/] } })).got).toMatch(MISS);
});

test('requests that differ only in a fixed id get their own answers in any order', async () => {
  expect((await exchangeTwice({ recorded: [a, b], replies: ['1', '2'], replayed: [b, a] })).got).toEqual(['2', '1']);
});

test('a miss shows the changed text, and not the new id before it', async () => {
  const { got } = await exchangeTwice({ recorded: [`${a} is open`], replayed: [`${b} is shut`] });
  expect(got).toContain(`recorded  "${b} is open"\n    now       "${b} is shut"`);
});

test.each([{ mask: [/extract-\d+/, 'seed'] }, { onlyInReplay: { mask: [/extract-\d+/, 'seed'] } }])(
  'a masked value that the reply repeats is put back, with %o',
  async (settings) => {
    const sent = (number) => [{ name: `extract-${number}`, seed: number, text: JSON.stringify({ seed: [number] }) }];
    const { got } = await exchangeTwice({ recorded: sent(1), replies: ['extract-1'], replayed: sent(22), settings });
    expect(got).toEqual(['extract-22']);
  },
);

test('an id in the input is fixed, unless it is masked or is not sent', async () => {
  await using provider = await startProvider(({ conversation }) => ({ text: conversation[0].text }));
  const replayed = async (inputWith, mask: string[] = []) => {
    const recording = { folder: scratchFolder().folder, mask };
    const agent = harness(({ text }) => ask(provider, [user(text)]), { recording });
    await agent.run(inputWith(a));
    setMode('replay');
    const run = await agent.tryRun(inputWith(b));
    return run.error?.message ?? run.messages.at(-1)!.text;
  };
  expect(await replayed((id) => ({ text: `Refund ${id}` }))).toMatch(MISS);
  expect(await replayed((id) => ({ id, text: `Refund ${id}` }), ['id'])).toBe(`Refund ${b}`);
  expect(await replayed((id) => ({ id, text: 'Hi' }))).toBe('Hi');
});

test("an id in a later turn's input is fixed, unless the agent sent it before", async () => {
  const { folder } = scratchFolder();
  await using provider = await startProvider(({ conversation }) => ({ text: conversation[0].text }));
  const agent = harness((text: string) => ask(provider, [user(text.replace('NEW', randomUUID()))]), {
    recording: folder,
  });
  const chatAbout = async (id) => {
    const chat = agent.conversation();
    const { text } = await chat.send('Make NEW');
    return chat.send(`${text} for ${id}`);
  };
  await chatAbout(a);
  setMode('replay');
  expect((await chatAbout(a)).source).toBe('replayed');
  await expect(chatAbout(b)).rejects.toThrow(MISS);
});

test('a value and a mask that the run declares are variables', async () => {
  const { folder, texts } = scratchFolder();
  await using provider = await startProvider([{ text: 'See /ann/a.ts, not /anna' }]);
  const working = (home, seconds) =>
    harness(
      () => {
        currentScope()!.run.variables.set('home', home);
        currentScope()!.run.masks.add(/took \d+/);
        return ask(provider, [user(`In ${home}; took ${seconds}`)]);
      },
      { recording: folder },
    ).run('Hi');
  await working('/ann', 1);
  setMode('replay');
  expect((await working('/home/kim', 2)).messages.at(-1)!.text).toBe('See /home/kim/a.ts, not /anna');
  expect(texts()[0]).toContain('See {{run:home}}/a.ts');
});

test('record and then replay gives the agent the same values for any content, with no credential on disk', async () => {
  const noise = fc.oneof(
    fc.string({ unit: 'grapheme', maxLength: 6 }),
    fc.string({ maxLength: 12 }),
    fc.constantFrom('{{uuid:1}}', '{{!', '{{', '{{=each}}', '{{=repeat}}', '[redacted]', '[masked]', '"', '\\', '\n'),
    fc.constantFrom('password', 'token: ', '__proto__', '{"password":"Password"}', 'function resetPassword() {}'),
  );
  // A number stands for one of the run's own values: two ids and three credentials.
  const piece = fc.oneof(noise, fc.nat(4));
  const text = fc.array(piece, { maxLength: 8 });
  const turn = fc.record({ key: noise, sent: text, reply: text, depth: fc.nat(2), cuts: fc.array(fc.nat(200)) });
  const valuesOf = () => [randomUUID(), randomUUID(), `sk-${hex(12)}`, `pw${hex(8)}`, `q"${hex(8)}\\ z`];
  const write = (pieces, values, depth = 0) =>
    depth > 0
      ? JSON.stringify({ text: write(pieces, values, depth - 1) })
      : pieces.map((it) => (typeof it === 'number' ? ` ${values[it]} ` : it)).join('');

  let [turns, values]: any[] = [];
  await using provider = await startProvider(({ conversation }) => {
    const { reply, depth, cuts } = turns[conversation.length - 2];
    const whole = write(reply, values, depth);
    const ends = [0, ...cuts.toSorted((x, y) => x - y), Infinity];
    // Two choices, their fragments by turns in the first half.
    const events = ends.slice(1).flatMap((end, at) => {
      const choice = (index, content) => ({ choices: [{ index, delta: { content } }], sequence: at });
      return [choice(0, whole.slice(ends[at], end)), ...(end < 100 ? [choice(1, 'x')] : [])];
    });
    return { body: events.map((it) => `data: ${JSON.stringify(it)}\n\n`).join(''), contentType: 'text/event-stream' };
  });
  const agent = async () => {
    const [id, otherId, apiKey, pwd, password] = values;
    const messages: object[] = [user(JSON.stringify({ id, otherId, apiKey, pwd, password }))];
    const got: string[] = [];
    for (const { key, sent, depth } of turns) {
      messages.push({ ...user(write(sent, values, depth)), extra: { [key]: 1 } });
      const body = await post(`${provider.url}/v1/chat/completions`, { model: 'gpt-4o', messages, stream: true });
      const choices = [...body.matchAll(/^data: ([^\n]*)/gm)].map(([, data]) => JSON.parse(data).choices[0]);
      got.push(choices.flatMap(({ index, delta }) => (index === 0 ? delta.content : [])).join(''));
    }
    return got;
  };

  const property = fc.asyncProperty(
    fc.array(turn, { minLength: 1, maxLength: 3 }),
    fc.boolean(),
    async (given, isSame) => {
      const { folder, texts } = scratchFolder();
      [turns, values] = [given, valuesOf()];
      setMode('record');
      await harness(agent, { recording: folder }).run('Hi');
      const runs = texts().join().replaceAll('","', '');
      for (const secret of values.slice(2)) expect(runs).not.toContain(/[\da-f]{16}/.exec(secret)![0]);

      if (!isSame) values = valuesOf();
      setMode('replay');
      const { output } = await harness(agent, { recording: folder }).run('Hi');
      expect(output).toEqual(given.map(({ reply, depth }) => write(reply, values, depth)));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test('the index of known values finds what a search for each of them finds', async () => {
  const word = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('a', 'q', 'š'), minLength, maxLength });
  const lists = fc.constantFrom(8, 12, 30).chain((least) => fc.uniqueArray(word(least, least + 6)));
  const property = fc.asyncProperty(lists, fc.array(fc.nat(12)), async (words, picks) => {
    const index = new TextIndex<string>();
    for (const one of words) {
      index.set(one, one);
      expect(index.find(`-${one}`)).toContainEqual({ start: 1, end: 1 + one.length, entry: one });
    }
    index.delete(words[0] ?? '');
    const text = picks.map((at) => words[at] ?? 'a').join('');
    const expected = words
      .slice(1)
      .flatMap((one) => [...text.matchAll(new RegExp(`(?=${one})`, 'g'))].map((it) => `${it.index} ${one}`));
    expect(
      index
        .find(text)
        .map(({ start, entry }) => `${start} ${entry}`)
        .sort(),
    ).toEqual(expected.sort());
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
