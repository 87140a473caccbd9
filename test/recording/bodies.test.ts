import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { EventStreamCodec } from '@smithy/core/event-streams';
import { harness } from 'tracespec';
import { expect, test, vi } from 'vitest';
import { framings } from '../../src/formats/framing/index.ts';
import { reportable } from '../../src/report/reportable.ts';
import { toBytes, toText } from '../../src/util/bytes.ts';
import { user } from '../http/sdk-agents.ts';
import { startProvider } from '../support/provider.ts';
import { scratchFolder, setMode } from './scratch.ts';

const { awsEventStream } = framings;
const KEY = 'open-sesame-0123';
const halves = ['It is open-ses', 'ame-0123.'];
const bytesOf = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
/** With all that it holds as base64 decoded. */
const decoded = (text) => text + (text.match(/[\w+/]{12,}/g) ?? []).map((run) => Buffer.from(run, 'base64')).join();

/** Gives the body that a replay gave to an agent whose key the provider repeats. */
async function replayed(body, contentType) {
  const { folder, texts } = scratchFolder();
  await using provider = await startProvider([{ body, contentType }]);
  const agent = harness(
    async () => {
      const request = { method: 'POST', body: JSON.stringify({ model: 'gpt-4o', messages: [user(`Use ${KEY}`)] }) };
      const headers = { authorization: `Bearer ${KEY}` };
      const reply = await fetch(`${provider.url}/v1/chat/completions`, { ...request, headers });
      return Buffer.from(await reply.arrayBuffer()).toString('latin1');
    },
    { recording: folder },
  );
  // Only this mode saves a run whose last reply cannot be read.
  setMode('record');
  await agent.run('Hi');
  expect(texts().map((text) => decoded(text))).toEqual([expect.not.stringMatching(/open-ses|ame-0123/)]);
  setMode('replay');
  return Buffer.from((await agent.run('Hi')).output, 'latin1');
}

const good = awsEventStream.encode(halves.map((text) => ({ event: 'chunk', data: { text } })));
const goodOnReplay = [{ text: `It is ${KEY}` }, { text: '.' }].map((data) => ({ event: 'chunk', data }));
const codec = new EventStreamCodec(toText, toBytes);
const chunk = (bytes) =>
  codec.encode({
    headers: { ':event-type': { type: 'string', value: 'chunk' } },
    body: toBytes(JSON.stringify({ bytes: Buffer.from(bytes).toString('base64') })),
  });

test('an AWS stream replays up to its damaged message, which is damaged again', async () => {
  const body = await replayed(bytesOf(good, chunk(KEY).fill(0, -4), good), awsEventStream.contentType);
  expect(() => awsEventStream.decode(body)).toThrow(/checksum/);
  expect(awsEventStream.decode(body.subarray(0, -1))).toEqual(goodOnReplay);
});

test('an AWS stream that stops inside a message does so again', async () => {
  const body = await replayed(bytesOf(good, chunk(KEY).subarray(0, -9)), awsEventStream.contentType);
  expect(awsEventStream.decode(body)).toEqual(goodOnReplay);
  expect(body.length).toBeGreaterThan(awsEventStream.encode(goodOnReplay).length);
});

const lines = (texts) => texts.map((text) => JSON.stringify({ text })).join('\nnot JSON\n');
const whole = [`It is ${KEY}`, '.'];

test.each([
  [
    'an AWS stream that is not JSON',
    (texts) => bytesOf(...[...texts, [0xff]].map((it) => chunk(it))),
    awsEventStream.contentType,
  ],
  ['JSON lines with others between them', (texts) => `${lines(texts)}\n{"cut`, 'application/x-ndjson'],
  ['a stream that is a JSON array', (texts) => JSON.stringify(texts.map((text) => ({ text }))), 'application/json'],
  ['a binary body', (texts) => bytesOf([0xff, 1], 'é {{uuid:1}} ', ...texts, [0xfe]), 'audio/mpeg'],
  ['a binary body that begins as an AWS stream does', (texts) => bytesOf([0, 9, 0xff, 0], ...texts), 'audio/pcm'],
  ['text that is not UTF-8', (texts) => bytesOf([0xe9, 32], ...texts), 'text/plain'],
])('%s is saved without the credential, and replays with it', async (_, bodyOf, contentType) => {
  expect(await replayed(bodyOf(halves), contentType)).toEqual(Buffer.from(bodyOf(whole)));
});

test("the bytes of a tool's arguments and result are saved and reported without credentials", async () => {
  const { folder, texts } = scratchFolder();
  const copy = vi.fn(({ file, privateKey }) => ({ file, privateKey }));
  const argsWith = (password) => ({
    file: new Uint8Array(bytesOf([0xff], `DB_PASSWORD=${password}\n`)),
    privateKey: new Uint8Array(bytesOf([0xfe, 0], password)),
  });
  const runWith = (password) =>
    harness((_, { tools }) => tools.copy(argsWith(password)), {
      tools: { copy },
      recording: { folder, tools: ['copy'] },
    }).run('Hi');
  const report = JSON.stringify(reportable(await runWith(KEY)));
  expect(decoded(texts().join() + report)).not.toContain('sesame');
  setMode('replay');
  expect((await runWith('dummy')).output).toEqual(argsWith('dummy'));
  expect(copy).toHaveBeenCalledOnce();
});

test.each(['v3-bytes', 'v4'])('the sample recording-%s gives its bytes as they were', async (sample) => {
  const { folder } = scratchFolder();
  const from = join(import.meta.dirname, `../fixtures/stored/recording-${sample}.json`);
  copyFileSync(from, join(folder, 'sample.7d65de9499-fdda60-1-54dcb3.json'));
  await using provider = await startProvider([]);
  setMode('replay');
  const agent = async (_, { tools }) => {
    const body = JSON.stringify({ model: 'gpt-4o', messages: [user('Hi')] });
    const reply = await fetch(`${provider.url}/v1/chat/completions`, { method: 'POST', body });
    return [tools.read({}), new Uint8Array(await reply.arrayBuffer())];
  };
  const recording = { folder, name: 'sample', tools: ['read'] };
  const run = await harness(agent, { tools: { read: () => null }, recording }).run('Hi');
  const bytes = new Uint8Array(bytesOf([0xff], 'plain {{uuid:1}} {{!'));
  expect(run.output).toEqual([bytes, bytes]);
});
