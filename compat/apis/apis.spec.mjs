// Each API with its real client, streamed and not: scripted, captured, recorded and replayed.
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { createServer } from 'node:http2';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { expect } from 'expect';
import { harness } from 'tracespec';
import { plan, startPlannedModel } from 'tracespec/conformance';
import { CLIENTS, KEY } from './clients.mjs';

const model = await startPlannedModel();

// The AWS SDK speaks HTTP/2 by default, and the planned model does not.
const overHttp2 = createServer((request, response) => {
  const forward = httpRequest(model.url + request.url, { method: 'POST' }, (reply) =>
    reply.pipe(response.writeHead(reply.statusCode, { 'content-type': reply.headers['content-type'] })),
  );
  request.pipe(forward);
});
await once(overHttp2.listen(0, '127.0.0.1').unref(), 'listening');
after(() => model.close());

const SECRET = `sk-ant-api03-${'a1B2c3D4'.repeat(6)}`;
const call = { name: 'find_order', args: { id: '1042' } };
const found = { ...call, status: 'ok', result: { id: '1042', state: 'shipped' } };
const usage = { inputTokens: 1000, outputTokens: 50 };

for (const { installedAs, connect, usesHttp2, needsPrices } of CLIENTS) {
  for (const stream of [false, true]) {
    const url = usesHttp2 ? `http://127.0.0.1:${overHttp2.address().port}` : model.url;
    const agent = (options) => harness(connect({ url, stream, find: ({ id }) => ({ id, state: 'shipped' }) }), options);

    void describe(`${installedAs}${stream ? ', streamed' : ''}`, () => {
      void test('is scripted and priced', async () => {
        const before = model.requests;
        const script = [
          { toolCalls: [call], usage },
          { text: 'Shipped', usage },
        ];
        const run = await agent().run('Where is 1042?', { script });
        expect(run).toMatchObject({ output: 'Shipped', toolCalls: [found], gaps: [], tools: [{ name: call.name }] });
        expect(run.metrics).toMatchObject({ inputTokens: 2000, outputTokens: 100 });
        expect(run.metrics.costUsd > 0).toBe(!needsPrices);
        expect(model.requests).toBe(before);
      });

      void test('takes a scripted fault for an error of the API', async () => {
        const running = agent().run('Where is 1042?', { script: [{ fault: 429 }] });
        await expect(running).rejects.toThrow('The script injected HTTP 429');
      });

      void test('is captured, recorded as text without credentials, and replayed', async () => {
        const recording = mkdtempSync('recording-');
        const prompt = plan([{ ...call, args: { ...call.args, note: SECRET } }]);
        process.env.TRACESPEC_MODE = 'record';
        const live = await agent({ recording }).run(prompt);
        expect(live).toMatchObject({ output: 'Done', toolCalls: [found], gaps: [], metrics: { inputTokens: 200 } });

        const text = readFileSync(join(recording, readdirSync(recording)[0]), 'utf8');
        expect(text).toContain('"Done"');
        for (const hidden of ['"base64"', '"bytes"', KEY, SECRET]) expect(text).not.toContain(hidden);

        const before = model.requests;
        process.env.TRACESPEC_MODE = 'replay';
        const replayed = await agent({ recording }).run(prompt);
        delete process.env.TRACESPEC_MODE;
        expect(replayed).toMatchObject({ source: 'replayed', output: 'Done', toolCalls: [found], gaps: [] });
        expect(replayed.metrics.costUsd).toBe(live.metrics.costUsd);
        expect(model.requests).toBe(before);
      });
    });
  }
}

void test('docs/capture.md lists these clients, and no others', () => {
  const [table] = /^\| Client .*?\n\n/ms.exec(readFileSync(process.env.COMPAT_DOCS, 'utf8'));
  const listed = table.trim().split('\n').slice(2);
  const tried = CLIENTS.map(({ installedAs, api, needsPrices }) => {
    const { name, version } = JSON.parse(readFileSync(`../node_modules/${installedAs}/package.json`, 'utf8'));
    return `| \`${name}\` | ${version} | ${api} | ${needsPrices ? 'Your `prices`' : 'Yes'} |`;
  });
  expect(listed.map((row) => row.replace(/ +/g, ' '))).toEqual(tried);
});
