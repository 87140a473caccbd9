// A chat route on the openai client, with two tool calls and three requests to a model that answers in 20 ms.
// Each server has a process of its own, and 50 users at once. A busy server's throughput is the inverse of its CPU time
// for a request, so 0.9 of the bare one's throughput is 1.11 times its time.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { json, text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import OpenAI from 'openai';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { instrument, logSink, traceTools } from 'tracespec';
import { prometheusSink } from 'tracespec/prometheus';
import { median, report } from '../measure.mjs';

const [USERS, WARM_UP, ROUND, ROUNDS] = [50, 4000, 300, 5];
const ANSWER = 'Your order has been refunded.';

async function listen(handler) {
  const server = createServer({ keepAliveTimeout: 60_000 }, handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.unref().address().port;
}

async function model(request, response) {
  const { messages, tools } = await json(request);
  const turn = messages.filter(({ role }) => role === 'tool').length;
  const asked = tools[turn] && { name: tools[turn].function.name, arguments: '{"orderId":"order-1042"}' };
  const message = asked
    ? { role: 'assistant', content: null, tool_calls: [{ id: `call_${turn}`, type: 'function', function: asked }] }
    : { role: 'assistant', content: ANSWER };
  const choices = [{ index: 0, message, finish_reason: asked ? 'tool_calls' : 'stop' }];
  const usage = { prompt_tokens: 400 + Math.floor(Math.random() * 4000), completion_tokens: 30 };
  await sleep(20);
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ id: 'chatcmpl-1', object: 'chat.completion', model: 'gpt-4o', choices, usage }));
}

async function serve(name, modelPort) {
  const client = new OpenAI({ apiKey: 'unused', baseURL: `http://127.0.0.1:${modelPort}/v1`, maxRetries: 0 });
  const sinks = name === 'instrumented' && [logSink(pino({}, { write() {} })), prometheusSink(new Registry())];
  const plain = {
    get_order: async ({ orderId }) => ({ orderId, status: 'shipped', items: ['lamp', 'desk'], total: 42.5 }),
    issue_refund: async ({ orderId }) => ({ orderId, refunded: true }),
  };
  const bodies = sinks ? traceTools(plain) : plain;
  const parameters = { type: 'object', properties: { orderId: { type: 'string' } }, required: ['orderId'] };
  const tools = Object.keys(plain).map((tool) => ({ type: 'function', function: { name: tool, parameters } }));
  async function agent(question) {
    const messages = [
      { role: 'system', content: 'You are the support agent of a shop. '.repeat(40) },
      { role: 'user', content: question },
    ];
    for (;;) {
      const { message } = (await client.chat.completions.create({ model: 'gpt-4o', messages, tools })).choices[0];
      if (!message.tool_calls) return message.content;
      const [{ id, function: asked }] = message.tool_calls;
      const result = await bodies[asked.name](JSON.parse(asked.arguments));
      messages.push(message, { role: 'tool', tool_call_id: id, content: JSON.stringify(result) });
    }
  }
  const route = sinks ? instrument(agent, { sinks }) : agent;
  process.on('message', () => process.send(process.cpuUsage())).on('disconnect', () => process.exit());
  process.send(await listen(async (_, response) => response.end(await route('Order 1042 arrived broken'))));
}

async function start(name, modelPort) {
  const child = fork(import.meta.filename, [name, modelPort]);
  const [port] = await once(child, 'message');
  async function cpuSoFar() {
    child.send('time');
    const [{ user, system }] = await once(child, 'message');
    return (user + system) / 1000;
  }
  async function ask(times) {
    for (let asked = 0; asked < times; asked++) {
      const [response] = await once(get({ host: '127.0.0.1', port }), 'response');
      if ((await text(response)) !== ANSWER) throw new Error(`${name} gave a wrong answer.`);
    }
  }
  async function cpuPerRequest(requests) {
    const before = await cpuSoFar();
    await Promise.all(Array.from({ length: USERS }, () => ask(requests / USERS)));
    return ((await cpuSoFar()) - before) / requests;
  }
  await cpuPerRequest(WARM_UP);
  return { child, cpuPerRequest, samples: [] };
}

if (process.send) {
  await serve(...process.argv.slice(2));
} else {
  const modelPort = await listen(model);
  const servers = await Promise.all(['instrumented', 'bare'].map((name) => start(name, modelPort)));
  for (let round = 0; round < ROUNDS; round++) {
    for (const { samples, cpuPerRequest } of servers) samples.push(await cpuPerRequest(ROUND));
  }
  for (const { child } of servers) child.disconnect();
  const [ours, bare] = servers.map(({ samples }) => median(samples));
  const work = 'A request to a server with `instrument`, `logSink` and `prometheusSink`';
  report({ work, ours, peers: { 'a bare server': bare }, goal: { within: 1.11 } });
}
