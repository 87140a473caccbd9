// Checks the taps through the built package, on whichever Node or sandbox runs it. undici's insides differ by Node line.
const assert = require('node:assert');
const events = require('node:events');
const http = require('node:http');
const http2 = require('node:http2');
const { isProxy } = require('node:util').types;
const { gzipSync } = require('node:zlib');
const { GoogleGenAI } = require('@google/genai');
const { OpenAI } = require('openai');
const { harness, instrument, uninstall } = require('tracespec');

const earlyFetch = fetch;
const request = { model: 'gpt-4o', messages: [{ role: 'user', content: 'Hi' }] };
const reply = {
  choices: [{ message: { content: 'Live' }, finish_reason: 'stop' }],
  usage: { prompt_tokens: 7, completion_tokens: 3 },
  candidates: [{ content: { parts: [{ text: 'Live' }] }, finishReason: 'STOP' }],
  usageMetadata: { promptTokenCount: 7, candidatesTokenCount: 3 },
};
const script = [{ text: 'Scripted', usage: { inputTokens: 7, outputTokens: 3 } }];

module.exports = async function check() {
  let hits = 0;
  const answer = (_request, response) => {
    hits++;
    response.writeHead(200, { 'content-type': 'application/json', 'content-encoding': 'gzip' });
    response.end(gzipSync(JSON.stringify(reply)));
  };
  const [server, server2] = [http.createServer(answer), http2.createServer(answer)];
  for (const one of [server, server2]) await events.once(one.listen(0, '127.0.0.1'), 'listening');
  const baseURL = `http://127.0.0.1:${server.address().port}`;
  const openai = (options) => async () => {
    const client = new OpenAI({ baseURL, apiKey: 'test', maxRetries: 0, ...options });
    return (await client.chat.completions.create(request)).choices[0].message.content;
  };
  const gemini = async () => {
    const { models } = new GoogleGenAI({ apiKey: 'test', httpOptions: { baseUrl: baseURL } });
    return (await models.generateContent({ model: 'gemini-2.5-flash', contents: 'Hi' })).text;
  };
  const byHttp = async () => {
    const sent = http.request(`${baseURL}/v1/chat/completions`, { method: 'POST' }).end(JSON.stringify(request));
    await events.once((await events.once(sent, 'response'))[0].resume(), 'end');
  };
  const byHttp2 = async () => {
    const session = http2.connect(`http://127.0.0.1:${server2.address().port}`);
    const sent = session.request({ ':method': 'POST', ':path': '/v1/chat/completions' }).end(JSON.stringify(request));
    await events.once(sent.resume(), 'end').finally(() => session.close());
  };
  const byOwnAgent = () => {
    // Node's own class, since the undici package does not run on every line.
    const outer = require('node:vm').runInThisContext('globalThis');
    const shared = outer[Symbol.for('undici.globalDispatcher.2')] ?? outer[Symbol.for('undici.globalDispatcher.1')];
    return openai({ fetch: earlyFetch, fetchOptions: { dispatcher: new shared.constructor() } })();
  };

  try {
    for (const agent of [openai({ fetch: earlyFetch }), openai({}), gemini].map((work) => harness(work))) {
      const runs = [await agent.run('Hi'), await agent.run('Hi', { script })];
      const seen = runs.map(
        (run) => `${run.output} ${run.metrics.steps} ${run.metrics.inputTokens} ${run.gaps.length}`,
      );
      assert.equal(seen.join(), 'Live 1 7 0,Scripted 1 7 0');
      assert.equal((await agent.tryRun('Hi', { script: [{ fault: 'cut' }] })).status, 'failed');
    }
    assert.equal(hits, 3);

    for (const agent of [byHttp, byHttp2, byOwnAgent].map((work) => harness(work))) {
      const runs = [await agent.run('Hi'), await agent.run('Hi', { script })];
      assert.equal(runs.map((run) => `${run.messages.at(-1).text} ${run.gaps.length}`).join(), 'Live 0,Scripted 0');
    }
    await openai({})();
    assert.equal(hits, 7);

    const app = http.createServer((_request, response) => void openai({})().then((text) => response.end(text)));
    await events.once(app.listen(0, '127.0.0.1').unref(), 'listening');
    const served = harness(async () => (await fetch(`http://127.0.0.1:${app.address().port}`)).text());
    assert.equal((await served.run('Hi', { script })).output, 'Scripted');
    app.close().closeAllConnections();

    uninstall();
    const { addRequest } = http.Agent.prototype;
    await instrument(openai({}))();
    assert.equal(http.Agent.prototype.addRequest, addRequest);
    assert.ok(!isProxy(addRequest) && isProxy(fetch));
    uninstall();
    const outer = require('node:vm').runInThisContext('globalThis');
    assert.ok(!isProxy(fetch) && !isProxy(outer[Symbol.for('undici.globalDispatcher.1')]));
  } finally {
    server.closeAllConnections();
    server.close();
    server2.close();
  }
};

if (require.main === module) void module.exports();
