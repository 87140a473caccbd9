import * as v2 from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import * as v2Tasks from '@modelcontextprotocol/server/ext/tasks';
import { InMemoryTaskStore } from '@modelcontextprotocol/sdk/experimental/tasks/index.js';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import * as v2Server from '@modelcontextprotocol/server';
import OpenAI from 'openai';
import { traceMcp } from 'tracespec';
import { eachTool } from './tools.ts';

export const versions = { v1: { Client, InMemoryTransport, McpServer }, v2: { ...v2, ...v2Server } };

export async function connect(sdk, bodies) {
  const server = new sdk.McpServer({ name: 'shop', version: '1' });
  eachTool(bodies, (name, inputSchema, body) =>
    server.registerTool(name, { inputSchema }, async (args) => ({
      content: [{ type: 'text', text: JSON.stringify(await body(args)) }],
    })),
  );
  const client = new sdk.Client({ name: 'agent', version: '1' });
  const [near, far] = sdk.InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);
  return client;
}

const plainCalls = (sdk) => async (bodies) => {
  const client = await connect(sdk, bodies);
  return { client, call: (params) => client.callTool(params) };
};

/** What a task ends with. */
async function resultOf(body, args) {
  const content = (text) => [{ type: 'text' as const, text }];
  try {
    return { content: content(JSON.stringify(await body(args))) };
  } catch (error) {
    return { content: content((error as Error).message), isError: true };
  }
}

/** Each tool runs as a task, which the client follows with `callToolStream`. */
export async function tasksV1(bodies) {
  const capabilities = { tasks: { cancel: {}, requests: { tools: { call: {} } } } };
  const server = new McpServer({ name: 'shop', version: '1' }, { capabilities, taskStore: new InMemoryTaskStore() });
  eachTool(bodies, (name, schema, body) =>
    server.experimental.tasks.registerToolTask(
      name,
      { inputSchema: schema.shape, execution: { taskSupport: 'required' } },
      {
        async createTask(args, { taskStore }) {
          const task = await taskStore.createTask({ pollInterval: 2 });
          void resultOf(body, args).then((result) => taskStore.storeTaskResult(task.taskId, 'completed', result));
          return { task };
        },
        getTask: (_args, { taskStore, taskId }) => taskStore.getTask(taskId),
        getTaskResult: (_args, { taskStore, taskId }) => taskStore.getTaskResult(taskId),
      } as any,
    ),
  );
  const client = new Client({ name: 'agent', version: '1' });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);
  async function call(params) {
    let last;
    for await (last of client.experimental.tasks.callToolStream(params));
    return last.result ?? String(last.error);
  }
  return { client, call };
}

/** The protocol of 2026, which needs HTTP. `register` adds the server's tools. */
export async function connectModern(register, { server: onServer = [] as any[], client: onClient = [] as any[] } = {}) {
  const handler = v2Server.createMcpHandler(() => {
    const server = new v2Server.McpServer({ name: 'shop', version: '1' }, { extensions: onServer });
    register(server);
    return server;
  });
  const options = {
    capabilities: { elicitation: { form: {} } },
    versionNegotiation: { mode: 'auto' as const },
    extensions: onClient,
  };
  const client = new v2.Client({ name: 'agent', version: '1' }, options);
  const fetch = (url, init) => handler.fetch(new Request(url, init));
  await client.connect(new v2.StreamableHTTPClientTransport(new URL('http://127.0.0.1:9/mcp'), { fetch }));
  return client;
}

export async function tasksV2(bodies) {
  const store = new v2Tasks.InMemoryTaskStore();
  const [onServer, tasks] = [new v2Tasks.TasksExtension(store), new TasksClientExtension()];
  const register = (server) =>
    eachTool(bodies, (name, inputSchema, body) =>
      server.registerTool(name, { inputSchema }, async (args, context) => {
        const task = await onServer.create(context);
        void resultOf(body, args).then((result) => store.handle(task.taskId).complete(result));
        return task;
      }),
    );
  const client = await connectModern(register, { server: [onServer], client: [tasks] });
  async function call(params) {
    const outcome = await tasks.callTool(params);
    if (outcome.kind === 'result') return outcome.result;
    return ((await tasks.waitFor(outcome.task.taskId, { pollIntervalMs: 2 })) as any).result;
  }
  return { client, call };
}

/** MCP has no loop of its own, so this is the usual one around a provider's client. */
function driver(sdk, open = plainCalls(sdk)) {
  traceMcp(sdk.Client);
  return async ({ url, bodies, stream }) => {
    const openai = new OpenAI({ baseURL: url, apiKey: 'none' });
    const { client, call } = await open({ ...bodies, delegate: ({ input }) => ask(input) });
    const listed = (await client.listTools()).tools;
    const tools = listed.map(({ name, inputSchema }) => ({
      type: 'function',
      function: { name, parameters: inputSchema },
    }));
    async function answer({ id, function: { name, arguments: text } }) {
      const result = await call({ name, arguments: JSON.parse(text) }).catch(String);
      return { role: 'tool', tool_call_id: id, content: JSON.stringify(result) };
    }
    async function ask(prompt) {
      const messages: any[] = [{ role: 'user', content: prompt }];
      for (;;) {
        const body = { model: 'gpt-4o', messages, tools };
        const { completions } = openai.chat;
        const reply = await (stream ? completions.stream(body).finalChatCompletion() : completions.create(body));
        const { message }: any = reply.choices[0];
        if (!message.tool_calls?.length) return message.content;
        messages.push(message, ...(await Promise.all(message.tool_calls.map(answer))));
      }
    }
    return ask;
  };
}

export const mcpV1 = driver(versions.v1);
export const mcpV2 = driver(versions.v2);
export const mcpTasksV1 = driver(versions.v1, tasksV1);
export const mcpTasksV2 = driver(versions.v2, tasksV2);
