import * as v2 from '@modelcontextprotocol/client';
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

/** MCP has no loop of its own, so this is the usual one around a provider's client. */
function driver(sdk) {
  traceMcp(sdk.Client);
  return async ({ url, bodies, stream }) => {
    const openai = new OpenAI({ baseURL: url, apiKey: 'none' });
    const client = await connect(sdk, { ...bodies, delegate: ({ input }) => ask(input) });
    const listed = (await client.listTools()).tools;
    const tools = listed.map(({ name, inputSchema }) => ({
      type: 'function',
      function: { name, parameters: inputSchema },
    }));
    async function answer({ id, function: { name, arguments: text } }) {
      const result = await client.callTool({ name, arguments: JSON.parse(text) }).catch(String);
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
