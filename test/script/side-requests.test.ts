import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { GoogleGenAI } from '@google/genai';
import { ChatOpenAI } from '@langchain/openai';
import { generateText, Output, stepCountIs, streamText, tool } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { createAgent, tool as langChainTool, toolStrategy } from 'langchain';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { harness, loadTraces, sessionSink } from 'tracespec';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { failureOf } from '../support/traces.ts';

const baseURL = 'http://127.0.0.1:9/v1';
const openai = createOpenAI({ apiKey: 'none', baseURL });
const model = openai.chat('gpt-4o');
const tools = { refund: tool({ inputSchema: z.object({}), execute: async () => ({ paid: true }) }) };
const options = { stopWhen: stepCountIs(3), maxRetries: 0 };

const title = async (prompt, more = {}) =>
  (await generateText({ model: openai('gpt-4o-mini'), instructions: 'Write a title.', prompt, ...more })).text;
const chat = async (prompt, more = {}) =>
  (await generateText({ model, instructions: 'Help.', prompt, tools, ...options, ...more })).text;

const MAIN = [{ toolCalls: [{ name: 'refund' }] }, { text: 'Refunded' }];
const TITLE = { when: { system: /title/ }, text: 'A refund' };
const said = (run) => run.messages.map(({ role, text }) => `${role}: ${text}`);

const orders = {
  before: async (prompt) => ({ title: await title(prompt), reply: await chat(prompt) }),
  after: async (prompt) => ({ reply: await chat(prompt), title: await title(prompt) }),
  beside: (prompt) => Promise.all([title(prompt), chat(prompt)]),
};

describe.each(Object.entries(orders))('a title request %s the chat', (_, agent: any) => {
  test('has its own step, and is no part of the dialogue', async () => {
    const run = await harness(agent).run('Refund me', { script: [...MAIN, TITLE] });
    expect(said(run)).toEqual(['system: Help.', 'user: Refund me', 'assistant: Refunded']);
    expect(run.text).toBe('Refunded');
    expect(run.modelCalls.filter(({ side }) => side)).toMatchObject([{ model: 'gpt-4o-mini', text: 'A refund' }]);
  });

  test('stays out of the history', async () => {
    const histories: unknown[] = [];
    const turns = harness((prompt, { history }) => (histories.push(history), agent(prompt)));
    await turns.conversation({ script: [{ ...TITLE, repeat: 2 }, ...MAIN, { text: 'Bye' }] }).play(['Refund me', 'Ok']);
    expect(histories[1]).toMatchObject([{ content: 'Refund me' }, { content: 'Refunded' }]);
  });
});

test.each([
  { model: 'gpt-4o-mini' },
  { model: /mini/, system: 'a title' },
  { tools: false },
  { tools: [] },
  { agent: 'titler' },
])('when: %o picks a request', async (when) => {
  const agent = harness(async (it) => [await title(it, { telemetry: { functionId: 'titler' } }), await chat(it)]);
  const run = await agent.run('Hi', { script: [{ text: 'Hello' }, { when, text: 'Title' }] });
  expect(run.output).toEqual(['Title', 'Hello']);
});

test.each([true, 'refund', [/^ref/]])('when: { tools: %o } picks the requests that offer them', async (offered) => {
  const script = [...MAIN.map((step) => ({ ...step, when: { tools: offered } })), { text: 'Title', repeat: Infinity }];
  expect((await harness(orders.before).run('Hi', { script })).output).toEqual({ title: 'Title', reply: 'Refunded' });
});

test('a step with calls that a side request takes fails the run, whichever request came first', async () => {
  const early = await harness(orders.before).tryRun('Hi', { script: [...MAIN, { text: 'Title' }] });
  expect(early.error?.message).toMatchInlineSnapshot(
    `"script[0] calls refund, but went to the request { model: "gpt-4o-mini", system: "Write a title.", tools: false }, while another request offers tools. Give a side request, such as one for a title, a step of its own with \`when\`: { when: { tools: false }, text: '…' }."`,
  );
  const late = await harness(orders.after).tryRun('Hi', { script: [{ text: 'Hello' }, MAIN[0]] });
  expect(late.error?.message).toContain('script[1] calls refund, but went to the request');
});

test('a `when` that is used up, or that fits nothing, says so', async () => {
  const twice = harness(async (prompt) => [await title(prompt), await title(prompt)]);
  expect((await twice.tryRun('Hi', { script: [TITLE, { text: 'Main' }] })).error?.message).toMatchInlineSnapshot(
    `"The script ran out: the agent asked the model again with the user message "Hi". The request fits the \`when\` of script[0], which is used up. Add a step with that \`when\`, or \`repeat\` to that one."`,
  );
  const run = await harness((prompt) => chat(prompt)).tryRun('Hi', { script: [TITLE, { text: 'Main' }] });
  expect(run.error?.message).toMatchInlineSnapshot(
    `"script[0] was never used, since no request was left that fits its \`when\`: { when: { system: /title/ }, text: "A refund" }. Other requests were { model: "gpt-4o", system: "Help.", tools: ["refund"] }. If the agent was right to stop, remove the step or give it \`optional: true\`."`,
  );
});

test.each([
  [{ when: {}, text: '' }, 'script[0].when needs model, system, tools or agent.'],
  [{ when: { prompt: 'x' }, text: '' }, 'script[0].when has no option "prompt"'],
  [{ when: { tools: [1] }, text: '' }, 'script[0].when.tools must be a string or a RegExp'],
  [{ json: 1n }, 'script[0].json must be JSON data'],
  [{ json: {}, text: '' }, 'script[0].json is the whole reply'],
])('%o is refused', async (step: any, message) => {
  await expect(async () => harness(() => '').run('', { script: [step] })).rejects.toThrow(message);
});

test.each([500, 'cut'])("a title's reply does not hide that the chat got only the fault %s", async (fault: any) => {
  const agent = harness(async (prompt) => [await chat(prompt).catch(String), await title(prompt)]);
  const run = await agent.run('Hi', { script: [{ fault }, TITLE] });
  expect(run.text).toBe(null);
  if (fault === 500) expect(failureOf(() => expect(run).not.toHaveCalledTool('refund'))).toMatch(/Cannot tell.*500/s);
});

test("a summary of the history does not put earlier turns into the user's mouth again", async () => {
  const messages = ['Yes', 'Done', 'Refund me'].map((content, at) => ({
    role: at === 1 ? 'assistant' : 'user',
    content,
  }));
  const agent = harness(async (all: any[]) => [await title(JSON.stringify(all.slice(0, 2))), await chat(all)]);
  const run = await agent.run(messages, { script: [TITLE, ...MAIN] });
  expect(said(run)).toEqual(['system: Help.', 'user: Refund me', 'assistant: Refunded']);
});

test("a session log withholds a side request's reply, and then has no final answer to give", async () => {
  const folder = await mkdtemp(join(tmpdir(), 'side-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const path = join(folder, 'sessions.jsonl');
  const sink = sessionSink(path);
  await harness(orders.after, { sinks: [sink] }).run('Hi', { script: [TITLE, ...MAIN] });
  await sink.flush?.();
  expect(await readFile(path, 'utf8')).not.toMatch(/A refund|Refunded/);
  expect((await loadTraces(path))[0].text).toBe(null);
});

describe('the main dialogue', () => {
  const script = [{ text: 'Hello' }, TITLE];

  test('of an agent without tools is the one that streams, or whose reply is returned', async () => {
    const streaming = harness(async (prompt) => [await streamText({ model, prompt }).text, await title(prompt)]);
    expect(said(await streaming.run('Hi', { script }))).toEqual(['user: Hi', 'assistant: Hello']);
    const returning = harness(async (prompt) => {
      const reply = await chat(prompt, { tools: {} });
      await title(prompt);
      return { reply };
    });
    expect((await returning.run('Hi', { script })).text).toBe('Hello');
  });

  test('includes a last request without tools whose reply is returned, or that brings a result', async () => {
    const writer = harness(async (prompt) => ({ text: await title(await chat(prompt)) }));
    expect((await writer.run('Hi', { script })).text).toBe('A refund');
    const prepareStep = ({ stepNumber }) => (stepNumber > 0 ? { activeTools: [] } : {});
    const limited = harness(async (prompt) => (await chat(prompt, { prepareStep })).length);
    expect((await limited.run('Hi', { script: MAIN })).text).toBe('Refunded');
  });

  test("is found under a framework's mock model too", async () => {
    const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
    const saying = (text) => {
      const reply: any = { content: [{ type: 'text', text }], finishReason: { unified: 'stop' }, usage, warnings: [] };
      return { model: new MockLanguageModelV4({ doGenerate: reply }) };
    };
    const agent = harness(async (it) => [await chat(it, saying('Hello')), await title(it, saying('Title'))]);
    expect((await agent.run('Hi')).text).toBe('Hello');
  });
});

describe('json', () => {
  const schema = z.object({ stars: z.number() });
  const anthropic = createAnthropic({ apiKey: 'none', baseURL })('claude-sonnet-4-5');
  const chatOpenAI = (more = {}) =>
    new ChatOpenAI({ model: 'gpt-4o', apiKey: 'none', configuration: { baseURL }, ...more });
  const viaAiSdk = (more) => async (prompt) =>
    (await generateText({ prompt, output: Output.object({ schema }), ...more })).output;
  const jsonTool = { model: anthropic, providerOptions: { anthropic: { structuredOutputMode: 'jsonTool' } } };
  const gemini = (contents, config) =>
    new GoogleGenAI({ apiKey: 'none', httpOptions: { baseUrl: baseURL } }).models.generateContent({
      model: 'gemini-2.5-flash',
      contents,
      config,
    });
  const byFunction = (more) => (prompt) =>
    chatOpenAI(more).withStructuredOutput(schema, { method: 'functionCalling' }).invoke(prompt);

  test.each(
    Object.entries({
      'Chat Completions': viaAiSdk({ model }),
      Responses: viaAiSdk({ model: openai('gpt-4o') }),
      Messages: viaAiSdk({ model: anthropic }),
      'Messages, as a tool': viaAiSdk(jsonTool),
      'Messages, as one of several tools': viaAiSdk({ ...jsonTool, tools }),
      'Chat Completions, as a function': byFunction({}),
      'Responses, as a function': byFunction({ useResponsesApi: true }),
      Gemini: async (prompt) => JSON.parse((await gemini(prompt, { responseMimeType: 'application/json' })).text!),
      async 'Gemini, as a function'(prompt) {
        const toolConfig = { functionCallingConfig: { mode: 'ANY' } };
        const reply = await gemini(prompt, { tools: [{ functionDeclarations: [{ name: 'rate' }] }], toolConfig });
        return reply.functionCalls![0].args;
      },
      async "LangChain's toolStrategy"(prompt) {
        const own = [langChainTool(() => 'paid', { name: 'refund', schema: z.object({}) })];
        const agent = createAgent({ model: chatOpenAI(), tools: own, responseFormat: toolStrategy(schema) });
        return (await agent.invoke({ messages: [prompt] })).structuredResponse;
      },
    }),
  )('answers %s', async (_, agent: any) => {
    expect((await harness(agent).run('Rate it', { script: [{ json: { stars: 4 } }] })).output).toEqual({ stars: 4 });
  });

  test('calls no tool that does not take its fields', async () => {
    const agent = harness(viaAiSdk({ ...jsonTool, tools }));
    expect((await agent.tryRun('Rate it', { script: [{ json: { moons: 4 } }] })).error?.message).toMatchInlineSnapshot(
      `"A step has the json { moons: 4 }, but the request demands a call of one of refund, json, and none of them takes these fields. Write the step with \`toolCalls\`."`,
    );
  });

  test('a classifier that forces one tool is a side request', async () => {
    const agent = harness(async (prompt) => [
      await viaAiSdk({ ...jsonTool, instructions: 'Rate.' })(prompt),
      await chat(prompt),
    ]);
    const run = await agent.run('Hi', { script: [...MAIN, { when: { tools: false }, json: { stars: 4 } }] });
    expect(said(run)).toEqual(['system: Help.', 'user: Hi', 'assistant: Refunded']);
  });
});
