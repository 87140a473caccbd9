import { CallToolResultSchema, CreateTaskResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { inputRequired } from '@modelcontextprotocol/server';
import { harness } from 'tracespec';
import { describe, expect, test, vi } from 'vitest';
import { brief } from './brief.ts';
import { connect, connectModern, tasksV1, versions } from './drivers/mcp.ts';

const params = { name: 'lookup', arguments: { id: 1 } };

describe.each(Object.entries(versions))('a raw request in MCP %s', (version, sdk) => {
  test('is one call, and meets its stub', async () => {
    const lookup = vi.fn(() => 'real');
    const client = await connect(sdk, { lookup });
    await client.listTools();
    const schema = version === 'v1' ? CallToolResultSchema : undefined;
    const agent = harness(() => client.request({ method: 'tools/call', params }, schema));
    const stubbed = await agent.run('', { stubs: { lookup: 'stub' }, onlyStubs: true });
    expect([stubbed.output.content[0].text, lookup.mock.calls]).toEqual(['stub', []]);
    expect(brief(await agent.run(''))).toEqual(['lookup ok true']);
  });
});

describe('a task', () => {
  async function started(after) {
    const { client } = await tasksV1({ lookup: () => new Promise(() => {}) });
    return harness(async () => {
      const { task } = await client.request({ method: 'tools/call', params }, CreateTaskResultSchema, { task: {} });
      await after(client.experimental.tasks, task.taskId);
    }).run('');
  }

  test('is unfinished until its result has come', async () => {
    expect(brief(await started((tasks, id) => tasks.getTask(id)))).toEqual(['lookup unfinished true']);
  });

  test('that is cancelled has failed', async () => {
    expect(brief(await started((tasks, id) => tasks.cancelTask(id)))).toEqual(['lookup error true']);
  });
});

test('a call for which the server needs input is unfinished, and one call with its retry', async () => {
  const sure = inputRequired.elicit({ message: 'Sure?', requestedSchema: { type: 'object', properties: {} } });
  const client = await connectModern((server) =>
    server.registerTool('pay', {}, ({ mcpReq }) =>
      mcpReq.inputResponses
        ? { content: [{ type: 'text', text: 'paid' }] }
        : inputRequired({ inputRequests: { sure } }),
    ),
  );
  const agent = harness(async (answers) => {
    const options = { allowInputRequired: true };
    await client.callTool({ name: 'pay' }, options);
    const inputResponses = { sure: { action: 'accept', content: {} } };
    if (answers) await client.callTool({ name: 'pay', inputResponses } as any, options);
  });
  expect(brief(await agent.run(false))).toEqual(['pay unfinished true']);
  expect((await agent.run(true)).toolCalls).toMatchObject([{ status: 'ok', result: { content: [{ text: 'paid' }] } }]);
});
