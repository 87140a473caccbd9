// The same tool loop on each real SDK. Each takes `{ url, stream, ...client options }` and gives an agent.
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import OpenAI from 'openai';

const schema = { type: 'object', properties: { id: { type: 'string' } } } as const;
const SYSTEM = 'Be brief.';

const execute = (tools, name, args) =>
  Promise.try(() => tools[name](args)).catch((error) => ({ error: error.message }));

function chat({ url, stream = false, system = SYSTEM, ...options }) {
  const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: 'test', ...options });
  return async (input, { tools }) => {
    const messages: any[] = [
      { role: 'system', content: system },
      { role: 'user', content: input },
    ];
    const offered: any = Object.keys(tools).map((name) => ({
      type: 'function',
      function: { name, parameters: schema },
    }));
    for (;;) {
      const request = { model: 'gpt-4o', messages, tools: offered };
      const { completions } = client.chat;
      const reply = await (stream ? completions.stream(request).finalChatCompletion() : completions.create(request));
      const { message } = reply.choices[0];
      if (!message.tool_calls?.length) return message.content;
      messages.push(message);
      for (const { id, function: call } of message.tool_calls as any[]) {
        const result = await execute(tools, call.name, JSON.parse(call.arguments));
        messages.push({ role: 'tool', tool_call_id: id, content: JSON.stringify(result) });
      }
    }
  };
}

function responses({ url, stream = false, system = SYSTEM, ...options }) {
  const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: 'test', ...options });
  return async (question, { tools }) => {
    const input: any[] = [{ role: 'user', content: question }];
    const offered: any = Object.keys(tools).map((name) => ({ type: 'function', name, parameters: schema }));
    for (;;) {
      const request = { model: 'gpt-4o', instructions: system, input, tools: offered };
      const reply = await (stream
        ? client.responses.stream(request).finalResponse()
        : client.responses.create(request));
      const calls = reply.output.filter((item) => item.type === 'function_call');
      if (calls.length === 0) return reply.output_text;
      for (const call of calls) {
        const result = await execute(tools, call.name, JSON.parse(call.arguments));
        input.push(call, { type: 'function_call_output', call_id: call.call_id, output: JSON.stringify(result) });
      }
    }
  };
}

function anthropic({ url, stream = false, system = SYSTEM, ...options }) {
  const client = new Anthropic({ baseURL: url, apiKey: 'test', ...options });
  return async (input, { tools }) => {
    const messages: any[] = [{ role: 'user', content: input }];
    const offered = Object.keys(tools).map((name) => ({ name, input_schema: schema }));
    for (;;) {
      const request = { model: 'claude-haiku-4-5', max_tokens: 100, system, messages, tools: offered };
      const { content } = await (stream
        ? client.messages.stream(request).finalMessage()
        : client.messages.create(request));
      const results: object[] = [];
      for (const call of content.filter((block) => block.type === 'tool_use')) {
        const result = await execute(tools, call.name, call.input);
        results.push({ type: 'tool_result', tool_use_id: call.id, content: JSON.stringify(result) });
      }
      if (results.length === 0) return (content[0] as any).text;
      messages.push({ role: 'assistant', content }, { role: 'user', content: results });
    }
  };
}

function gemini({ url, stream = false, system = SYSTEM, apiKey = 'test' }) {
  const { models } = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: url } });
  return async (input, { tools }) => {
    const contents: any[] = [{ role: 'user', parts: [{ text: input }] }];
    const functionDeclarations = Object.keys(tools).map((name) => ({ name, parametersJsonSchema: schema }));
    for (;;) {
      const config = { systemInstruction: system, tools: [{ functionDeclarations }] };
      const request = { model: 'gemini-2.5-flash', contents, config };
      const chunks = stream
        ? await Array.fromAsync(await models.generateContentStream(request))
        : [await models.generateContent(request)];
      const parts = chunks.flatMap((chunk) => chunk.candidates![0].content!.parts!);
      const results: object[] = [];
      for (const { id, name, args } of parts.flatMap((part) => part.functionCall ?? [])) {
        results.push({ functionResponse: { id, name, response: await execute(tools, name, args) } });
      }
      if (results.length === 0) return parts.map((part) => part.text).join('');
      contents.push({ role: 'model', parts }, { role: 'user', parts: results });
    }
  };
}

export const sdkAgents = { chat, responses, anthropic, gemini };

/** Each SDK, streamed and not. */
export const shapes = Object.entries(sdkAgents).flatMap(([sdk, build]) =>
  [false, true].map((stream) => ({ sdk, stream, build: (options) => build({ ...options, stream }) })),
);

export const tools = {
  find_order: ({ id }) => ({ id, total: 42 }),
  drop_table: () => {
    throw new Error('not allowed');
  },
};

export const steps = [
  {
    toolCalls: [
      { name: 'find_order', args: { id: '1042' } },
      { name: 'drop_table', args: { id: 'orders' } },
    ],
    usage: { inputTokens: 100, outputTokens: 10 },
  },
  { text: 'It came to 42.', usage: { inputTokens: 150, outputTokens: 20 } },
];

/** Posts JSON with whichever fetch is given, and reads the whole response. */
export async function post(url, body, send = fetch) {
  const headers = { 'content-type': 'application/json' };
  return (await send(url, { method: 'POST', headers, body: JSON.stringify(body) })).text();
}

export const user = (content) => ({ role: 'user', content });

/** One bare Chat Completions request. */
export const ask = ({ url }, messages: object[] = [user('Hi')], extra = {}, send = fetch) =>
  post(`${url}/v1/chat/completions`, { model: 'gpt-4o', messages, ...extra }, send);
