import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import { text } from 'node:stream/consumers';
import { createAdaptorServer } from '@hono/node-server';
import express from 'express';
import { Hono } from 'hono';
import { harness, traceTools } from 'tracespec';
import * as undici from 'undici';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startProvider } from '../support/provider.ts';
import { ask } from './sdk-agents.ts';

const tools = traceTools({ look: async ({ id }: { id: string }) => `real ${id}` });

async function listen(server) {
  const sockets: any[] = [];
  await once(server.on('connection', (socket) => sockets.push(socket)).listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** Answers from the body's events, which Node emits in the connection's context. */
function handle(request, response) {
  let id = '';
  request.on('data', (chunk) => (id += chunk)).on('end', async () => response.end(await tools.look({ id })));
}

const byFetch = (url) => async (body) => (await fetch(url, { method: 'POST', body })).text();
const byHttp = (url) => {
  const agent = new http.Agent({ keepAlive: true, maxSockets: 3 });
  return async (body) => text((await once(http.request(url, { method: 'POST', agent }).end(body), 'response'))[0]);
};
const byHttp2 = (url) => {
  const session = http2.connect(url).on('error', () => {});
  return (body) => text(session.request({ ':method': 'POST' }).end(body));
};
const byOwnAgent = (url) => {
  const dispatcher = new undici.Agent();
  return async (body) => (await undici.fetch(url, { method: 'POST', body, dispatcher })).text();
};
const expressApp = () =>
  express().post(
    '/',
    express.text({ type: () => true }),
    async ({ body }, response) => void response.send(await tools.look({ id: body })),
  );
const honoApp = () => new Hono().post('/', async (c) => c.text(await tools.look({ id: await c.req.text() })));

describe.each([
  ['node:http, from fetch', () => http.createServer(handle), byFetch],
  ['node:http, from node:http', () => http.createServer(handle), byHttp],
  ['node:http, from an undici Agent', () => http.createServer(handle), byOwnAgent],
  ['node:http2', () => http2.createServer(handle), byHttp2],
  ['Express', () => http.createServer(expressApp()), byHttp],
  ['Hono', () => createAdaptorServer({ fetch: honoApp().fetch, overrideGlobalObjects: false }), byFetch],
])('a server on %s', (_, createServer, clientOf) => {
  test('works for the run that sent each request, and for none afterwards', async () => {
    const send = clientOf(await listen(createServer()));
    const agent = harness(async (id: string) => [await send(id), await send(id)]);
    const ids = Array.from({ length: 12 }, (_, id) => String(id));
    const runs = await Promise.all(
      ids.map((id, at) => agent.run(id, { stubs: { look: `stub ${id}` }, ...(at % 2 && { script: [] }) })),
    );
    expect(runs.map(({ output, toolCalls, gaps }) => [output, toolCalls.map(({ args }) => args), gaps])).toEqual(
      ids.map((id) => [[`stub ${id}`, `stub ${id}`], [{ id }, { id }], []]),
    );
    expect(await send('x')).toBe('real x');
  });

  test('may have been started inside an earlier run', async () => {
    let send;
    const agent = harness(async (id: string) => (send ??= clientOf(await listen(createServer())))(id));
    for (const id of ['a', 'b']) expect((await agent.run(id, { stubs: { look: id } })).output).toBe(id);
    expect(await send('x')).toBe('real x');
  });
});

test("a server's model requests are scripted, and the request to it gains no header", async () => {
  await using provider = await startProvider([]);
  const seen: unknown[] = [];
  const url = await listen(
    http.createServer(async (request, response) =>
      response.end(seen.push(request.rawHeaders) > 1 ? await ask(provider) : ''),
    ),
  );
  await byFetch(url)('Hi');
  const run = await harness(byFetch(url)).run('Hi', { script: [{ text: 'Scripted' }] });
  expect([run.output, provider.hits, seen[1]]).toEqual([expect.stringContaining('Scripted'), 0, seen[0]]);
});

test('a gateway in the process does not count a model call again', async () => {
  await using provider = await startProvider([{ text: 'Live' }]);
  const url = await listen(
    http.createServer(async (_, response) =>
      response.setHeader('content-type', 'application/json').end(await ask(provider)),
    ),
  );
  const run = await harness(() => ask({ url })).run('Hi');
  expect([run.metrics.steps, run.gaps]).toEqual([1, []]);
});
