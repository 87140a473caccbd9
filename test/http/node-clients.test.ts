// Clients that do not use the global fetch. The AWS SDK, axios and openai 4 themselves are tried in compat/.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import { tmpdir } from 'node:os';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync, gzipSync } from 'node:zlib';
import { harness, instrument, uninstall } from 'tracespec';
import * as undici from 'undici';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';

const PATH = '/v1/chat/completions';
const BODY = JSON.stringify({ model: 'gpt-4o', messages: [{ role: 'user', content: 'Hé'.repeat(40_000) }] });
const REPLY = JSON.stringify({
  model: 'gpt-4o',
  choices: [{ message: { content: 'Live' }, finish_reason: 'stop' }],
  usage: { prompt_tokens: 7, completion_tokens: 3 },
});
const headers = { 'content-type': 'application/json', 'x-signature': 'abc' };
const script = [{ text: 'Scripted' }];

afterEach(() => vi.unstubAllEnvs());

async function serve(protocol, respond = (response) => response.end(REPLY)) {
  const requests: any[] = [];
  const server = protocol.createServer(async (request, response) => {
    const seen = { headers: request.headers, body: '' };
    requests.push(seen);
    seen.body = await text(request).catch(() => '');
    response.setHeader('content-type', 'application/json');
    respond(response);
  });
  const sockets: any[] = [];
  await once(server.on('connection', (socket) => sockets.push(socket)).listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, requests, sockets };
}

const byHttp = (write) => async (url, body) => {
  const request = (url.startsWith('https') ? https : http).request(url, { method: 'POST', headers });
  write(request, body);
  return text((await once(request, 'response'))[0]);
};
const inPieces = (request, body) => Readable.from([body.slice(0, 9), body.slice(9, -9), body.slice(-9)]).pipe(request);
const byHttp2 = (write) => async (url, body) => {
  const session = http2.connect(new URL(url).origin);
  const stream = session.request({ ':method': 'POST', ':path': new URL(url).pathname, ...headers });
  write(stream, body);
  return text(stream).finally(() => session.close());
};
const atOnce = (request, body) => request.end(body);
const own = (body) => ({ method: 'POST', headers, body, dispatcher: new undici.Agent() });

describe.each([
  ['node:http', http, byHttp(atOnce)],
  ['node:http, piped', http, byHttp(inPieces)],
  ['node:http, ended once written', http, byHttp((request, body) => request.write(body, () => request.end()))],
  ['node:http2', http2, byHttp2(atOnce)],
  ['node:http2, piped', http2, byHttp2(inPieces)],
  ['undici.fetch with its own Agent', http, async (url, body) => (await undici.fetch(url, own(body))).text()],
  ['undici.request with its own Agent', http, async (url, body) => (await undici.request(url, own(body))).body.text()],
])('a client on %s', (_, protocol, send) => {
  const agentAt = (url) => harness(() => send(url, BODY));

  test('is captured, and its request arrives as it would without a run', async () => {
    const { url, requests } = await serve(protocol);
    await send(url + PATH, BODY);
    const run = await agentAt(url + PATH).run('Hi');
    expect([run.output, run.metrics.steps, run.metrics.inputTokens, run.gaps]).toEqual([REPLY, 1, 7, []]);
    expect(requests[1]).toEqual(requests[0]);
  });

  test('is scripted at any path, and sends nothing', async () => {
    const { url, requests } = await serve(protocol);
    for (const address of [url + PATH, `${url}/gateway`, `https://api.openai.com${PATH}`]) {
      expect((await agentAt(address).run('Hi', { script })).output).toContain('Scripted');
    }
    await expect(agentAt(url + PATH).run('Hi', { script: [{ fault: 'cut' }] })).rejects.toThrow(
      /aborted|cut|terminated/,
    );
    await expect(agentAt(url + PATH).run('Hi', { script: [] })).rejects.toThrow('The script ran out');
    expect(requests).toEqual([]);
  });

  test('is recorded and replayed', async () => {
    const { url, requests } = await serve(protocol);
    const recording = mkdtempSync(`${tmpdir()}/recording-`);
    onTestFinished(() => rmSync(recording, { recursive: true }));
    await send(url + PATH, BODY);
    for (const mode of ['record', 'replay']) {
      vi.stubEnv('TRACESPEC_MODE', mode);
      const run = await agentAt(url + PATH).run('Hi', { recording });
      expect([JSON.parse(run.output), run.metrics.inputTokens]).toEqual([JSON.parse(REPLY), 7]);
    }
    expect(requests).toEqual([requests[0], requests[0]]);
  });

  test('sends other traffic from a scripted run', async () => {
    const { url, requests } = await serve(protocol);
    const run = await harness(() => send(`${url}/api/chat`, '{"question":"Where is my order?"}')).run('Hi', {
      script: [],
    });
    expect([run.output, run.gaps, requests[0].body]).toEqual([REPLY, [], '{"question":"Where is my order?"}']);
  });

  test('leaves a gap when its connection breaks', async () => {
    const { url, sockets } = await serve(protocol, (response) =>
      response.write(REPLY.slice(0, 30), () => setTimeout(() => sockets[0].destroy(), 5)),
    );
    expect((await agentAt(url + PATH).tryRun('Hi')).gaps[0].reason).toMatch('could not be read to its end');
  });

  test('is captured by instrument, which patches no prototype', async () => {
    const { url } = await serve(protocol);
    uninstall();
    const before = Reflect.get(http.Agent.prototype, 'addRequest');
    const onTrace = vi.fn();
    await instrument(() => send(url + PATH, BODY), { sinks: [{ onTrace }] })();
    await vi.waitFor(() => expect(onTrace.mock.calls[0][0].metrics.inputTokens).toBe(7), { interval: 2 });
    expect(Reflect.get(http.Agent.prototype, 'addRequest')).toBe(before);
  });
});

test('node:http works beside nock and under fake timers', async () => {
  const { default: nock } = await import('nock');
  onTestFinished(() => (vi.useRealTimers(), nock.cleanAll(), nock.restore()));
  nock('http://127.0.0.1:1024').post(PATH).reply(200, JSON.parse(REPLY));
  const agent = harness(() =>
    byHttp((request, body) => request.write(body, () => request.end()))(`http://127.0.0.1:1024${PATH}`, BODY),
  );
  expect((await agent.run('Hi')).metrics.inputTokens).toBe(7);
  vi.useFakeTimers();
  expect((await agent.run('Hi', { script })).output).toContain('Scripted');
});

test('a compressed reply is read, and reaches the agent as it was sent', async () => {
  const { url } = await serve(http, (response) => response.setHeader('content-encoding', 'gzip').end(gzipSync(REPLY)));
  const run = await harness(async () => {
    const [response] = await once(http.request(url + PATH, { method: 'POST' }).end(BODY), 'response');
    return gunzipSync(Buffer.concat(await response.toArray())).toString();
  }).run('Hi');
  expect([run.output, run.metrics.outputTokens]).toEqual([REPLY, 3]);
});

test('a client that writes only once it is connected does not hang, and sends no model request under a script', async () => {
  const { url, requests } = await serve(http);
  const send = byHttp((request, body) => request.once('socket', () => request.end(body)));
  expect((await harness(() => send(`${url}/pay`, '{}')).run('Hi', { script: [] })).output).toBe(REPLY);
  await expect(harness(() => send(`${url}/gateway`, BODY)).run('Hi', { script })).rejects.toThrow(
    'was connected before',
  );
  await sleep(10);
  expect(requests).toHaveLength(1);
});

test('a request that is destroyed while it is held still reports its error', async () => {
  const agent = harness(() =>
    once(http.request(`http://127.0.0.1:9${PATH}`, { method: 'POST' }).destroy(new Error('No')), 'close'),
  );
  await expect(agent.run('Hi')).rejects.toThrow('No');
});
