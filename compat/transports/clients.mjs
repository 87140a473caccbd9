// The real clients that do not use the global fetch, and supertest, on whichever Node runs this.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import axios from 'axios';
import express from 'express';
import { Window } from 'happy-dom';
import nodeFetch from 'node-fetch';
import OpenAI from 'openai-4';
import supertest from 'supertest';
import { harness, instrument, uninstall } from 'tracespec';
import * as undici from 'undici';
import { WebSocket, WebSocketServer } from 'ws';

const provider = process.env.COMPAT_PROVIDER;
const method = 'POST';
const headers = { 'content-type': 'application/json' };
const usage = { inputTokens: 100, outputTokens: 10 };
const script = [{ toolCalls: [{ name: 'scripted', args: {} }], usage }];
const requestOf = (stream) => ({
  model: 'gpt-4o',
  messages: [{ role: 'user', content: 'Hi' }],
  ...(stream && { stream, stream_options: { include_usage: true } }),
});
const post = (fetch, options) => async (base, request) =>
  (await fetch(`${base}/chat/completions`, { method, headers, body: JSON.stringify(request), ...options })).text();

const CLIENTS = {
  axios: async (base, request) => (await axios.post(`${base}/chat/completions`, request, { timeout: 30_000 })).data,
  'node-fetch': post(nodeFetch),
  'undici with its own Agent': post(undici.fetch, { dispatcher: new undici.Agent() }),
  async 'openai 4'(baseURL, request) {
    const reply = await new OpenAI({ baseURL, apiKey: 'unused', maxRetries: 0 }).chat.completions.create(request);
    return request.stream ? text(reply.toReadableStream()) : reply;
  },
  async "the AWS SDK's HTTP handler"(base, request) {
    const { protocol, hostname, port, pathname } = new URL(`${base}/chat/completions`);
    const sent = { method, protocol, hostname, port, path: pathname, headers, body: JSON.stringify(request) };
    return text((await new NodeHttpHandler().handle(sent)).response.body);
  },
};

const summary = ({ toolCalls, metrics, gaps }) => [toolCalls[0]?.name, metrics.inputTokens, gaps];

for (const [name, send] of Object.entries(CLIENTS)) {
  for (const stream of [false, true]) {
    const agent = harness((base) => send(base, requestOf(stream)));
    void test(`${name}, ${stream ? 'streamed' : 'whole'}`, async () => {
      for (const base of [`${provider}/v1`, `${provider}/gzip/v1`]) {
        assert.deepEqual(summary(await agent.run(base)), ['verify_identity', 100, []]);
      }
      const scripted = await agent.run('https://api.openai.com/v1', { script });
      assert.deepEqual(summary(scripted), ['scripted', 100, []]);
      assert.match(JSON.stringify(scripted.output), /scripted/);

      const recording = mkdtempSync('recordings-');
      const ids = [];
      for (const mode of ['record', 'replay']) {
        process.env.TRACESPEC_MODE = mode;
        ids.push(JSON.stringify((await agent.run(`${provider}/v1`, { recording })).output).match(/reply_\d+/)[0]);
      }
      // The server never gives the same id twice.
      assert.equal(ids[1], ids[0]);
    });
  }

  void test(`${name}, under instrument`, async () => {
    uninstall();
    const trace = new Promise(
      (onTrace) => void instrument(send, { sinks: [{ onTrace }] })(`${provider}/v1`, requestOf()),
    );
    assert.deepEqual(summary(await trace), ['verify_identity', 100, []]);
  });
}

void test("happy-dom's fetch, with its preflight request, is scripted", async () => {
  const { fetch } = new Window({ url: 'http://localhost:3000' });
  for (const base of ['https://api.openai.com/v1', 'http://127.0.0.1:1024/v1']) {
    const run = await harness(() => post(fetch)(base, requestOf())).run('Hi', { script });
    assert.deepEqual(summary(run), ['scripted', 100, []]);
  }
});

const app = express().post('/chat', express.json(), async ({ body }, response) => {
  response.json({ asked: body.question, reply: await CLIENTS.axios('https://api.openai.com/v1', requestOf()) });
});
const listening = createServer(app).listen(0).unref();
await once(listening, 'listening');

for (const [name, target, options] of [
  ['an app', app],
  [
    'an app, over HTTP/2',
    (_request, response) => void CLIENTS.axios(`${provider}/v1`, requestOf()).then(() => response.end()),
    { http2: true },
  ],
  ['a server that is listening', listening],
]) {
  void test(`supertest carries concurrent runs into ${name}`, async () => {
    const agent = harness(
      async (question) => (await supertest(target, options).post('/chat').send({ question })).status,
    );
    const names = Array.from({ length: 20 }, (_, at) => `tool_${at}`);
    const runs = await Promise.all(names.map((one) => agent.run(one, { script: [{ toolCalls: [{ name: one }] }] })));
    assert.deepEqual(
      runs.map(({ output, toolCalls }) => [output, toolCalls[0].name]),
      names.map((one) => [200, one]),
    );
  });
}

void test('a WebSocket that is older than every hook sends nothing under a script', async () => {
  uninstall();
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0, perMessageDeflate: true });
  await once(server, 'listening');
  let received = 0;
  server.on('connection', (peer) => peer.on('message', () => received++));
  for (const Client of [WebSocket, globalThis.WebSocket ?? WebSocket]) {
    const socket = new Client(`ws://127.0.0.1:${server.address().port}/v1/responses`);
    await once(socket, 'open');
    const agent = harness(() => (socket.send('x'.repeat(2000)), once(socket, 'message')));
    await assert.rejects(agent.run('Hi', { script }), /WebSocket/);
    socket.close();
    await once(socket, 'close');
  }
  server.close();
  assert.equal(received, 0);
});
