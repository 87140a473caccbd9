// An agent's loop on each API's own client. Each takes `{ url, stream, find }`, and gives a function of the prompt.
import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import { AnthropicBedrock } from '@anthropic-ai/bedrock-sdk';
import { BedrockRuntimeClient, ConverseCommand, ConverseStreamCommand } from '@aws-sdk/client-bedrock-runtime';
import { GoogleGenAI } from '@google/genai';
import * as ai7 from 'ai';
import * as ai5 from 'ai-5';
import * as ai6 from 'ai-6';
import { CohereClientV2 } from 'cohere-ai';
import { Ollama } from 'ollama';
import { z } from 'zod';

export const KEY = 'dummy-key-0123456789';
const CLAUDE = 'global.anthropic.claude-sonnet-4-5-20250929-v1:0';
const AWS = { region: 'us-east-1', accessKeyId: 'AKIDDUMMY', secretAccessKey: KEY };

const name = 'find_order';
const parameters = { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] };
const chatTools = [{ type: 'function', function: { name, parameters } }];

const aiSdk =
  (ai, modelAt) =>
  ({ url, stream, find }) =>
  async (prompt) => {
    const tools = { [name]: ai.tool({ inputSchema: z.object({ id: z.string() }), execute: find }) };
    const options = { model: modelAt(url), prompt, tools, stopWhen: ai.stepCountIs(3), maxRetries: 0 };
    if (!stream) return (await ai.generateText(options)).text;
    let text = '';
    for await (const part of ai.streamText({ ...options, onError() {} }).fullStream) {
      if (part.type === 'error') throw part.error;
      if (part.type === 'text-delta') text += part.text;
    }
    return text;
  };

const gateway = (ai, path) =>
  aiSdk(ai, (url) => {
    globalThis.AI_SDK_DEFAULT_PROVIDER = ai.createGateway({ apiKey: KEY, baseURL: url + path });
    return 'anthropic/claude-sonnet-4.5';
  });

function converse({ url, stream, find }) {
  const { region, ...credentials } = AWS;
  const client = new BedrockRuntimeClient({ region, credentials, endpoint: url, maxAttempts: 1 });
  const toolConfig = { tools: [{ toolSpec: { name, inputSchema: { json: parameters } } }] };
  async function ask(input) {
    if (!stream) return (await client.send(new ConverseCommand(input))).output.message.content[0];
    let [text, toolUse] = ['', undefined];
    for await (const event of (await client.send(new ConverseStreamCommand(input))).stream) {
      toolUse ??= event.contentBlockStart?.start.toolUse;
      text += event.contentBlockDelta?.delta.text ?? event.contentBlockDelta?.delta.toolUse.input ?? '';
    }
    return toolUse ? { toolUse: { ...toolUse, input: JSON.parse(text) } } : { text };
  }
  return async (text) => {
    const messages = [{ role: 'user', content: [{ text }] }];
    for (;;) {
      const block = await ask({ modelId: CLAUDE, messages, toolConfig });
      if (!block.toolUse) return block.text;
      const toolResult = { toolUseId: block.toolUse.toolUseId, content: [{ json: find(block.toolUse.input) }] };
      messages.push({ role: 'assistant', content: [block] }, { role: 'user', content: [{ toolResult }] });
    }
  };
}

function anthropicBedrock({ url, stream, find }) {
  const keys = { awsRegion: AWS.region, awsAccessKey: AWS.accessKeyId, awsSecretKey: KEY };
  const client = new AnthropicBedrock({ ...keys, baseURL: url, maxRetries: 0 });
  return async (prompt) => {
    const messages = [{ role: 'user', content: prompt }];
    for (;;) {
      const request = { model: CLAUDE, max_tokens: 100, messages, tools: [{ name, input_schema: parameters }] };
      const { content } = await (stream
        ? client.messages.stream(request).finalMessage()
        : client.messages.create(request));
      const [{ type, id, input, text }] = content;
      if (type === 'text') return text;
      const result = { type: 'tool_result', tool_use_id: id, content: JSON.stringify(find(input)) };
      messages.push({ role: 'assistant', content }, { role: 'user', content: [result] });
    }
  };
}

function ollama({ url, stream, find }) {
  const client = new Ollama({ host: url });
  return async (prompt) => {
    const messages = [{ role: 'user', content: prompt }];
    for (;;) {
      const reply = await client.chat({ model: 'llama3.1', messages, tools: chatTools, stream });
      const parts = (stream ? await Array.fromAsync(reply) : [reply]).map(({ message }) => message);
      const calls = parts.flatMap((part) => part.tool_calls ?? []);
      if (calls.length === 0) return parts.map(({ content }) => content).join('');
      const content = JSON.stringify(find(calls[0].function.arguments));
      messages.push({ role: 'assistant', content: '', tool_calls: calls }, { role: 'tool', tool_name: name, content });
    }
  };
}

function cohere({ url, stream, find }) {
  const client = new CohereClientV2({ token: KEY, baseUrl: url, maxRetries: 0 });
  async function ask(request) {
    if (!stream) return (await client.chat(request)).message;
    let [text, call] = ['', undefined];
    for await (const { type, delta } of await client.chatStream(request)) {
      if (type === 'content-delta') text += delta.message.content.text;
      if (type === 'tool-call-start') call = delta.message.toolCalls;
      if (type === 'tool-call-delta') call.function.arguments += delta.message.toolCalls.function.arguments;
    }
    return { role: 'assistant', ...(call ? { toolCalls: [call] } : { content: [{ text }] }) };
  }
  return async (prompt) => {
    const messages = [{ role: 'user', content: prompt }];
    for (;;) {
      const message = await ask({ model: 'command-r7b-12-2024', messages, tools: chatTools });
      const [call] = message.toolCalls ?? [];
      if (!call) return message.content[0].text;
      const document = { data: find(JSON.parse(call.function.arguments)) };
      messages.push(message, { role: 'tool', toolCallId: call.id, content: [{ type: 'document', document }] });
    }
  };
}

function interactions({ url, stream, find }) {
  const client = new GoogleGenAI({ apiKey: KEY, httpOptions: { baseUrl: url } });
  async function ask(input) {
    const request = { model: 'gemini-2.5-flash', input, stream, tools: [{ type: 'function', name, parameters }] };
    const reply = await client.interactions.create(request, { maxRetries: 0 });
    if (!stream) return reply.steps[0];
    let [text, step] = ['', undefined];
    for await (const event of reply) {
      step ??= event.step;
      text += event.delta?.text ?? event.delta?.arguments ?? '';
    }
    return step.type === 'function_call' ? { ...step, arguments: JSON.parse(text) } : { content: [{ text }] };
  }
  return async (text) => {
    const steps = [{ type: 'user_input', content: [{ type: 'text', text }] }];
    for (;;) {
      const step = await ask(steps);
      if (step.content) return step.content[0].text;
      steps.push(step, { type: 'function_result', call_id: step.id, name, result: find(step.arguments) });
    }
  };
}

const bedrockProvider = aiSdk(ai7, (baseURL) => createAmazonBedrock({ ...AWS, baseURL })(CLAUDE));

/** `installedAs` is a key of API_CLIENTS. */
export const CLIENTS = [
  { installedAs: 'ai-5', api: 'AI Gateway', connect: gateway(ai5, '/v1/ai') },
  { installedAs: 'ai-6', api: 'AI Gateway', connect: gateway(ai6, '/v3/ai') },
  { installedAs: 'ai', api: 'AI Gateway', connect: gateway(ai7, '/v4/ai') },
  { installedAs: '@aws-sdk/client-bedrock-runtime', api: 'Bedrock Converse', connect: converse, usesHttp2: true },
  { installedAs: '@ai-sdk/amazon-bedrock', api: 'Bedrock Converse', connect: bedrockProvider },
  { installedAs: '@anthropic-ai/bedrock-sdk', api: 'Anthropic on Bedrock', connect: anthropicBedrock },
  { installedAs: 'ollama', api: 'Ollama', connect: ollama, needsPrices: true },
  { installedAs: 'cohere-ai', api: 'Cohere', connect: cohere },
  { installedAs: '@google/genai', api: 'Gemini Interactions', connect: interactions },
];
