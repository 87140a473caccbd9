// A coding agent on the `openai` client, with 100 tools, and the model that it talks to.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const SCALE = Number(process.env.SCALE ?? 1);

/** `kept` is how many turns stay in the history, and `events` how many pieces a streamed reply has. */
export const WORKLOADS = {
  growing: { title: 'A growing history', turns: 250 * SCALE, kept: Infinity },
  window: { title: 'A sliding window of 60 turns', turns: 250 * SCALE, kept: 60 },
  stream: { title: 'Long streams', turns: 5, kept: Infinity, events: 20_000 * SCALE },
};

/** It is told the turn in a header, so it need not parse the history. */
export async function startModel({ turns, events }) {
  const server = createServer(async (request, response) => {
    await once(request.resume(), 'end');
    const turn = Number(request.headers['x-turn']);
    const asked = { name: 'read_file', arguments: JSON.stringify({ path: `src/file${turn}.ts`, turn }) };
    const calls = turn < turns ? [{ index: 0, id: `call_${turn}`, type: 'function', function: asked }] : undefined;
    const reply = (object, choice, usage) =>
      JSON.stringify({ id: `chatcmpl-${turn}`, created: 1, model: 'gpt-4o', object, choices: [choice], usage });
    const usage = { prompt_tokens: 1000, completion_tokens: 50, total_tokens: 1050 };
    const reason = calls ? 'tool_calls' : 'stop';

    response.setHeader('content-type', events ? 'text/event-stream' : 'application/json');
    if (!events) {
      const message = { role: 'assistant', content: 'Let me look.', tool_calls: calls };
      response.end(reply('chat.completion', { index: 0, message, finish_reason: reason }, usage));
      return;
    }
    const event = (delta, why = null, used) =>
      `data: ${reply('chat.completion.chunk', { index: 0, delta, finish_reason: why }, used)}\n\n`;
    const words = Array.from({ length: events }, (_, at) => event({ content: ` w${(at * 7 + turn) % 997}` }));
    const all = [event({ role: 'assistant' }), ...words, event({ tool_calls: calls }), event({}, reason, usage)];
    for (let at = 0; at < all.length; at += 20) response.write(all.slice(at, at + 20).join(''));
    response.end('data: [DONE]\n\n');
  });
  server.keepAliveTimeout = 60_000;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.unref();
}

/** `read_file` gives real source code: 3 KB of it, and each twelfth time 50 to 200 KB. */
export function createTools() {
  const folder = fileURLToPath(new URL('src', import.meta.resolve('openai')));
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.ts'));
  const text = files.toSorted().map((name) => readFileSync(join(folder, name), 'latin1'));
  const source = Buffer.from(text.join('').replace(/[^ -~\n]/g, '?'), 'latin1');
  let end = 0;
  return {
    async read_file({ turn }) {
      const length = turn % 12 === 11 ? 50_000 + ((turn * 37_000) % 150_000) : 3000;
      const start = end + length > source.length ? turn : end;
      end = start + length;
      return `// see src/file${turn + 1}.ts\n${source.toString('latin1', start, end)}`;
    },
  };
}

const properties = Object.fromEntries(
  ['path', 'turn', 'query', 'limit', 'glob'].map((key) => [key, { description: `The ${key} to use, in full.` }]),
);
const DEFINITIONS = ['read_file', ...Array.from({ length: 99 }, (_, at) => `tool_${at}`)].map((name) => ({
  type: 'function',
  function: { name, description: `What ${name} does. `.repeat(12), parameters: { type: 'object', properties } },
}));

export async function runAgent(client, { kept, events }, task, tools) {
  const messages = [
    { role: 'system', content: 'You are a coding agent. '.repeat(300) },
    { role: 'user', content: task },
  ];
  for (let turn = 0; ; turn++) {
    const body = { model: 'gpt-4o', messages, tools: DEFINITIONS, ...(events && { stream: true }) };
    const reply = await client.chat.completions.create(body, { headers: { 'x-turn': String(turn) } });
    const message = events ? await joined(reply) : reply.choices[0].message;
    if (!message.tool_calls) return message.content;
    const [{ id, function: asked }] = message.tool_calls;
    const content = await tools[asked.name](JSON.parse(asked.arguments));
    messages.push(message, { role: 'tool', tool_call_id: id, content });
    if (messages.length > 2 + 2 * kept) messages.splice(2, 2);
  }
}

async function joined(stream) {
  const message = { role: 'assistant', content: '' };
  for await (const { choices } of stream) {
    message.content += choices[0]?.delta.content ?? '';
    for (const part of choices[0]?.delta.tool_calls ?? []) {
      if (message.tool_calls) message.tool_calls[0].function.arguments += part.function.arguments;
      else message.tool_calls = [part];
    }
  }
  return message;
}
