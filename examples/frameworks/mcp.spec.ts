import { Client, InMemoryTransport } from '@modelcontextprotocol/client';
import { McpServer } from '@modelcontextprotocol/server';
import { harness, traceMcp } from 'tracespec';
import { expect, test } from 'vitest';
import { z } from 'zod';

const server = new McpServer({ name: 'files', version: '1.0.0' });
server.registerTool('remove', { inputSchema: z.object({ path: z.string() }) }, ({ path }) => {
  throw new Error(`${path} is read-only`);
});
const client = new Client({ name: 'cleaner', version: '1.0.0' });
const [near, far] = InMemoryTransport.createLinkedPair();
await Promise.all([server.connect(far), client.connect(near)]);

traceMcp(Client); // The same for v1, from @modelcontextprotocol/sdk.

const agent = harness((path: string) => client.callTool({ name: 'remove', arguments: { path } }));

test('a result with isError is a failed call', async () => {
  const run = await agent.run('notes.txt');
  expect(run).toHaveCalledTool('remove', { path: 'notes.txt' }, { status: 'error' });
  expect(run.toolCalls[0]?.error?.message).toBe('notes.txt is read-only');
});
