// Capture and replay of a five-request tool loop on the openai SDK. The loopback model runs in this process.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { calcPrice } from '@pydantic/genai-prices';
import OpenAI from 'openai';
import { harness } from 'tracespec';
import { compare } from '../measure.mjs';

const TOOL_CALLS = 4;

let lastReply = '{}';
const server = createServer(async (request, response) => {
  const done = (await json(request)).messages.filter(({ role }) => role === 'tool').length;
  const call = { id: `call_${done}`, type: 'function', function: { name: 'find_order', arguments: `{"id":${done}}` } };
  const message = { role: 'assistant', ...(done < TOOL_CALLS ? { tool_calls: [call] } : { content: 'Refunded.' }) };
  const usage = { prompt_tokens: 500 + 100 * done, completion_tokens: 20 };
  response.setHeader('content-type', 'application/json');
  lastReply = JSON.stringify({ id: 'reply', model: 'gpt-4o', choices: [{ message, finish_reason: 'stop' }], usage });
  response.end(lastReply);
});
await once(server.listen(0, '127.0.0.1'), 'listening');

const nodeFetch = fetch;
const connect = (fetch) =>
  new OpenAI({ baseURL: `http://127.0.0.1:${server.address().port}/v1`, apiKey: 'test', fetch });
const earlyClient = connect();
let client = earlyClient;
const parameters = { type: 'object', properties: { id: { type: 'number' } }, required: ['id'] };
const tools = [{ type: 'function', function: { name: 'find_order', description: 'Finds an order.', parameters } }];
const findOrder = ({ id }) => ({ id, total: 42, note: 'Arrived broken. '.repeat(12) });

async function loop(question) {
  const messages = [
    { role: 'system', content: 'You handle refunds for a shop. '.repeat(60) },
    { role: 'user', content: question },
  ];
  for (;;) {
    const { message } = (await client.chat.completions.create({ model: 'gpt-4o', messages, tools })).choices[0];
    if (!message.tool_calls) return message.content;
    const [{ id, function: call }] = message.tool_calls;
    messages.push(message, {
      role: 'tool',
      tool_call_id: id,
      content: JSON.stringify(findOrder(JSON.parse(call.arguments))),
    });
  }
}

const question = 'Order 1042 arrived broken';
const bare = () => loop(question);
const folder = mkdtempSync(join(tmpdir(), 'tracespec-bench-'));
const captured = harness(loop);
const replayed = harness(loop, { recording: folder });

process.env.TRACESPEC_MODE = 'record';
await replayed.run(question);
process.env.TRACESPEC_MODE = 'replay';
for (let round = 0; round < 300; round++) {
  for (const run of [await captured.run(question), await replayed.run(question)]) {
    if (run.toolCalls.length !== TOOL_CALLS || run.metrics.costUsd === null) throw new Error('The trace is not whole.');
  }
}

await compare({
  work: 'Capturing an openai tool loop of 5 requests',
  ours: () => captured.run(question),
  peers: { 'the bare loop': bare },
  goal: { within: 1.1 },
});

// The least that any capture can do, with the bodies handed to it for nothing: parse both, and price the call.
const parsing = connect(async (url, init) => {
  JSON.parse(init.body);
  const response = await nodeFetch(url, init);
  const { model, usage } = JSON.parse(lastReply);
  calcPrice({ input_tokens: usage.prompt_tokens, output_tokens: usage.completion_tokens }, model, {
    providerId: 'openai',
  });
  return response;
});
const through = (chosen, work) => () => ((client = chosen), work());
await compare({
  work: 'Capturing that loop, beside the floor',
  ours: through(earlyClient, () => captured.run(question)),
  peers: { 'the bare loop, with its bodies parsed and priced': through(parsing, bare) },
});

// A client that is built before the first run keeps Node's own fetch, so its replay saves only the socket.
for (const [built, replaying] of Object.entries({ before: earlyClient, after: connect() })) {
  client = replaying;
  await compare({
    work: `Replaying that loop, with a client built ${built} the first run`,
    ours: () => replayed.run(question),
    peers: { 'the bare loop on loopback': bare },
    goal: { faster: 1 },
  });
}

rmSync(folder, { recursive: true });
server.closeAllConnections();
server.close();
