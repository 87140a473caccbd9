// Recording and replay of a long run, whose history is a sliding window. The loopback model runs in this process.
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import OpenAI from 'openai';
import { harness } from 'tracespec';
import { compare, report } from '../measure.mjs';

const [TURNS, WINDOW, RESULT_BYTES] = [100, 30, 10_000];

const server = createServer(async (request, response) => {
  await once(request.resume(), 'end');
  const turn = Number(request.headers['x-turn']);
  const call = { id: `call_${turn}`, type: 'function', function: { name: 'read', arguments: `{"page":${turn}}` } };
  const message = { role: 'assistant', ...(turn < TURNS ? { tool_calls: [call] } : { content: 'Done.' }) };
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ model: 'gpt-4o', choices: [{ message, finish_reason: 'stop' }] }));
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const client = new OpenAI({ baseURL: `http://127.0.0.1:${server.address().port}/v1`, apiKey: 'test' });

async function loop(task) {
  const history = [];
  for (let turn = 0; ; turn++) {
    const body = { model: 'gpt-4o', messages: [{ role: 'user', content: task }, ...history.slice(-2 * WINDOW)] };
    const [{ message }] = (await client.chat.completions.create(body, { headers: { 'x-turn': `${turn}` } })).choices;
    if (!message.tool_calls) return message.content;
    const content = `Page ${turn}. `.padEnd(RESULT_BYTES, 'const key = value; ');
    history.push(message, { role: 'tool', tool_call_id: message.tool_calls[0].id, content });
  }
}

for (const mode of ['record', 'replay']) {
  const folder = mkdtempSync(join(tmpdir(), 'tracespec-bench-'));
  const agent = harness(loop, { recording: folder });
  const runIn = (chosen) => {
    process.env.TRACESPEC_MODE = chosen;
    return agent.run('Read it all');
  };
  await runIn('record');
  const megabytes = statSync(join(folder, readdirSync(folder)[0])).size / 1e6;
  await compare({
    work: `A run of ${TURNS} turns with a sliding window, in ${mode} mode`,
    ours: () => runIn(mode),
    peers: { 'the bare loop on loopback': () => loop('Read it all') },
    goal: { within: mode === 'record' ? 1.4 : 1 },
  });
  if (mode === 'replay') {
    const peers = { 'its tool results': (TURNS * RESULT_BYTES) / 1e6 };
    report({ work: 'The recording of that run', ours: megabytes, peers, unit: 'MB', goal: { within: 1.5 } });
  }
  rmSync(folder, { recursive: true });
}
server.closeAllConnections();
server.close();
