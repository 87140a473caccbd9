// For Bun and Deno: what a scripted run does with a client that was built before tracespec had wrapped fetch.
import { once } from 'node:events';
import { createServer } from 'node:http';
import process from 'node:process';
import { harness } from 'tracespec';

if (process.argv.includes('preloaded')) await import('tracespec/preload');
const earlyFetch = fetch;

let requests = 0;
const server = createServer((_request, response) => response.end(String(++requests)));
await once(server.listen(0, '127.0.0.1'), 'listening');

const body = JSON.stringify({ model: 'gpt-4o', messages: [{ role: 'user', content: 'Hi' }] });
for (const path of ['/v1/chat/completions', '/gateway']) {
  const agent = harness(() => earlyFetch(`http://127.0.0.1:${server.address().port}${path}`, { method: 'POST', body }));
  const { status, error } = await agent.tryRun('Hi', { script: [{ text: 'Hi' }] });
  await new Promise((resolve) => setTimeout(resolve, 100));
  console.log(`${status}, ${requests} requests. ${error?.message ?? ''}`);
}
process.exit();
