// What the adapters change in a process. Each test has a process of its own, since that depends on what is loaded.
import { expect, test } from 'vitest';
import { createConsumer } from '../support/consumer.ts';

const PRELUDE = `
import { EventEmitter } from 'node:events';
import * as tracespec from 'tracespec';
const { harness, instrument, uninstall } = tracespec;
const STORAGE = Symbol.for('ls:tracing_async_local_storage');
const print = (value) => console.log(JSON.stringify(value));
`;

const inherits = `
const { RunnableLambda } = await import('@langchain/core/runnables');
const inner = RunnableLambda.from((_, config) => config?.configurable?.tenant ?? 'none');
const ask = () => RunnableLambda.from(() => inner.invoke('x')).invoke('x', { configurable: { tenant: 'acme' } });
`;

const agents = `
import { Agent, OpenAIChatCompletionsModel, Runner, tool } from '@openai/agents';
import { ChatOpenAI } from '@langchain/openai';
import * as langchain from 'langchain';
import OpenAI from 'openai';
import { plan, startPlannedModel } from 'tracespec/conformance';
import { z } from 'zod';
const server = await startPlannedModel();
const baseURL = server.url + '/v1';
const fails = () => Promise.reject(new Error('no funds'));
const tools = [tool({ name: 'pay', description: '', parameters: z.object({}), execute: fails }), langchain.tool(fails, { name: 'pay', schema: z.object({}) })];
const model = new OpenAIChatCompletionsModel(new OpenAI({ baseURL, apiKey: 'none' }), 'gpt-4o');
const chat = new ChatOpenAI({ model: 'gpt-4o', apiKey: 'none', configuration: { baseURL } });
const prompt = plan([{ name: 'pay' }]);
const agents = [
  async () => void (await new Runner().run(new Agent({ name: 'a', model, tools: [tools[0]] }), prompt)),
  async () => void (await langchain.createAgent({ model: chat, tools: [tools[1]] }).invoke({ messages: prompt })),
];
const queue = (await import('node:module')).createRequire(import.meta.resolve('@langchain/core'))('p-queue').default;
const targets = { globalThis, emitter: EventEmitter.prototype, promise: Promise.prototype, storage: globalThis[STORAGE], queue: queue.prototype, model, ...tools };
const members = () => Object.entries(targets).flatMap(([name, target]) => Reflect.ownKeys(target).map((key) => {
  const { value, get } = Object.getOwnPropertyDescriptor(target, key);
  return { name: name + '.' + String(key), value: value ?? get };
}));
// Once without tracespec, so that the frameworks have set their own globals.
for (const agent of agents) await agent();
const before = members();
const changed = () => members().filter((now) => !before.some((old) => old.name === now.name && Object.is(old.value, now.value)))
  .map(({ name }) => name).filter((name) => !/fetch|undici|Symbol.tracespec/.test(name));
`;

const programs = {
  'core-only': `${inherits}
    const answers = [await ask()];
    answers.push((await harness(ask).run('go')).output, await ask());
    answers.push(await instrument(ask, { adapters: [tracespec.langChainAdapter] })(), await ask());
    print([answers, globalThis[STORAGE] === undefined]);`,
  'storage-after': `${inherits}
    await harness(ask).run('go');
    await import('@langchain/core/context');
    const { fakeModel } = await import('@langchain/core/testing');
    const { AIMessage } = await import('@langchain/core/messages');
    const run = await harness(() => fakeModel().respond(new AIMessage('Hi')).invoke('go')).run('go');
    print([await ask(), run.modelCalls.length]);`,
  'storage-inside': `${inherits}
    await harness(async () => void (await import('@langchain/langgraph'))).run('go');
    print([await ask()]);`,
  'storage-inside-then-uninstall': `${inherits}
    await harness(async () => void (await import('@langchain/core/context'))).run('go');
    uninstall();
    print([await ask()]);`,
  production: `${agents}
    const seen = [];
    const sinks = [{ onTrace: ({ toolCalls, modelCalls }) => seen.push([toolCalls[0].executed, modelCalls.length]) }];
    const adapters = [tracespec.openAiAgentsAdapter, tracespec.langChainAdapter];
    for (const agent of agents) await instrument(agent, { sinks })();
    const patched = changed();
    for (const agent of agents) await instrument(agent, { sinks, adapters })();
    await instrument(agents[0], { sinks })();
    await server.close();
    print({ patched, seen });`,
  uninstall: `${agents}
    const errors = [];
    const runAll = async () => { for (const agent of agents) errors.push((await harness(agent).run('go')).toolCalls[0].error.message) };
    await runAll();
    const patched = changed();
    uninstall();
    const left = changed();
    await runAll();
    await server.close();
    print({ patched, left, errors });`,
};

const consumer = createConsumer(
  Object.fromEntries(Object.entries(programs).map(([name, code]) => [`${name}.mjs`, PRELUDE + code])),
);

async function resultOf(name: keyof typeof programs) {
  const { code, output } = await consumer.run('node', [`${name}.mjs`], { OPENAI_AGENTS_DISABLE_TRACING: '1' });
  expect(code, output).toBe(0);
  return JSON.parse(output.trim().split('\n').at(-1)!);
}

test.concurrent('LangChain without a storage gets none, in or outside a run', async () => {
  expect(await resultOf('core-only')).toEqual([Array(5).fill('none'), true]);
});

test.concurrent('a storage that LangChain makes after a run works, and is hooked', async () => {
  expect(await resultOf('storage-after')).toEqual(['acme', 1]);
});

test.concurrent.for(['storage-inside', 'storage-inside-then-uninstall'] as const)(
  'one that it asks for inside a run lasts: %s',
  async (name) => expect(await resultOf(name)).toEqual(['acme']),
);

test.concurrent('instrument reads HTTP alone, unless it is given the adapter', async () => {
  const [overHttp, withAdapter] = [null, true].map((executed) => Array(2).fill([executed, 2]));
  expect(await resultOf('production')).toEqual({
    patched: ['globalThis.AI_SDK_TELEMETRY_INTEGRATIONS'],
    seen: [...overHttp, ...withAdapter, overHttp[0]],
  });
});

test.concurrent('uninstall undoes what a harness has patched, and the next run works', async () => {
  const { patched, left, errors } = await resultOf('uninstall');
  expect(patched).toEqual(expect.arrayContaining(['emitter.emit', 'storage.run', 'queue.add', '0.invoke', '1._call']));
  expect(patched.filter((name) => name.startsWith('promise'))).toEqual([]);
  expect([left, errors]).toEqual([[], Array(4).fill('no funds')]);
});
