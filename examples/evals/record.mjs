// Makes recordings/ again, from a scripted model on loopback: `node examples/evals/record.mjs`.
// No real model gave these answers, so they say nothing about gpt-4o or gpt-4o-mini, whose names only set the prices.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';

/** The cheaper model knows fewer ways to ask for a refund, and misses a "no". */
function choose(question, model) {
  const [orderId] = /#?\b[a-c]\d\b/i.exec(question) ?? [];
  if (!orderId || /manager/.test(question)) return ['escalate', {}];
  const refund =
    model === 'gpt-4o' ? /(?<!no )refund|broken|cracked|damaged|money back|wrong/i : /refund|broken|cracked|damaged/i;
  return [refund.test(question) ? 'refund' : 'track', { orderId }];
}

const server = createServer(async (request, response) => {
  const { model, messages } = await json(request);
  const [name, args] = choose(messages[0].content, model);
  const call = { id: 'call_1', type: 'function', function: { name, arguments: JSON.stringify(args) } };
  const message = { role: 'assistant', content: null, tool_calls: [call] };
  const choices = [{ index: 0, message, finish_reason: 'tool_calls' }];
  const usage = { prompt_tokens: 400, completion_tokens: 30, total_tokens: 430 };
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ id: 'scripted', object: 'chat.completion', model, choices, usage }));
});
await once(server.listen(0, '127.0.0.1'), 'listening');

rmSync(join(import.meta.dirname, 'recordings'), { recursive: true, force: true });
const vitest = join(import.meta.dirname, '../../node_modules/vitest/vitest.mjs');
const env = {
  ...process.env,
  TRACESPEC_MODE: 'record',
  DESK_MODEL_URL: `http://127.0.0.1:${server.address().port}/v1`,
};
const specs = spawn(process.execPath, [vitest, 'run', 'evals/'], {
  cwd: join(import.meta.dirname, '..'),
  env,
  stdio: 'inherit',
});
[process.exitCode] = await once(specs, 'exit');
server.close();
