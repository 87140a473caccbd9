// A model provider on loopback. It answers in each API's own words, and compresses below /gzip.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';

const PLAN = [
  { name: 'verify_identity', args: { customerId: 'c1' } },
  { name: 'issue_refund', args: { customerId: 'c1', orderId: '1042', amount: 42 } },
];

const event = (data, name) => `${name ? `event: ${name}\n` : ''}data: ${JSON.stringify(data)}\n\n`;

let served = 0;

/** Follows the plan, and then gives a text that no other reply has. */
function openai({ model, messages, stream }) {
  const id = `reply_${++served}`;
  const step = PLAN[messages.filter(({ role }) => role === 'tool').length];
  const call = step && {
    index: 0,
    id,
    type: 'function',
    function: { name: step.name, arguments: JSON.stringify(step.args) },
  };
  const message = {
    role: 'assistant',
    ...(call ? { content: null, tool_calls: [call] } : { content: `Refunded (${id})` }),
  };
  const choice = { index: 0, finish_reason: call ? 'tool_calls' : 'stop' };
  const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
  if (!stream) return { id, object: 'chat.completion', model, choices: [{ ...choice, message }], usage };
  const chunk = (fields) => event({ id, object: 'chat.completion.chunk', model, ...fields });
  return [
    chunk({ choices: [{ index: 0, delta: message }] }),
    chunk({ choices: [{ ...choice, delta: {} }] }),
    chunk({ choices: [], usage }),
    'data: [DONE]\n\n',
  ];
}

function anthropic({ model, stream }) {
  const [{ name, args }] = PLAN;
  const block = { type: 'tool_use', id: 'toolu_1', name, input: args };
  const usage = { input_tokens: 100, output_tokens: 10 };
  const message = { id: `msg_${++served}`, type: 'message', role: 'assistant', model, usage };
  if (!stream) return { ...message, content: [block], stop_reason: 'tool_use' };
  return [
    { type: 'message_start', message: { ...message, content: [], usage: { ...usage, output_tokens: 1 } } },
    { type: 'content_block_start', index: 0, content_block: { ...block, input: {} } },
    { type: 'content_block_delta', index: 0, delta: { type: 'input_json_delta', partial_json: JSON.stringify(args) } },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'tool_use' }, usage: { output_tokens: 10 } },
    { type: 'message_stop' },
  ].map((data) => event(data, data.type));
}

function gemini(_request, url) {
  const reply = {
    candidates: [{ content: { role: 'model', parts: [{ functionCall: PLAN[0] }] }, finishReason: 'STOP' }],
    usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 },
    modelVersion: 'gemini-2.5-flash',
  };
  return url.includes(':streamGenerateContent') ? [event(reply)] : reply;
}

/** Resolves with its address. It does not keep the process alive. */
export async function startProvider() {
  const server = createServer(async (request, response) => {
    const { url } = request;
    const api = url.endsWith('/chat/completions') ? openai : url.endsWith('/messages') ? anthropic : gemini;
    const reply = api(await json(request), url);
    const parts = Array.isArray(reply) ? reply : [JSON.stringify(reply)];
    response.setHeader('content-type', Array.isArray(reply) ? 'text/event-stream' : 'application/json');
    if (url.startsWith('/gzip/')) return response.setHeader('content-encoding', 'gzip').end(gzipSync(parts.join('')));
    for (const part of parts) response.write(part);
    return response.end();
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}
