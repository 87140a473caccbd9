import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { calcPrice } from '@pydantic/genai-prices';
import * as fc from 'fast-check';
import { harness, record, TraceCollector } from 'tracespec';
import { expect, onTestFinished, test, vi } from 'vitest';
import { providerAt } from '../../src/formats/providers.ts';
import { startProvider } from '../support/provider.ts';
import { traceFrom } from '../support/traces.ts';
import { chat, claude, gemini, responseOf, responses, runOf } from './exchanges.ts';

const audio = { prompt_tokens_details: { audio_tokens: 400 }, completion_tokens_details: { audio_tokens: 50 } };
const hourly = { cache_creation_input_tokens: 500, cache_creation: { ephemeral_1h_input_tokens: 500 } };
const refusal = (category) => ({ stop_reason: 'refusal', stop_details: { category }, usage: { output_tokens: 0 } });
const item = (type) => ({ type, id: type, status: 'completed' });

// Amounts are in millionths of a dollar.
test.each([
  ['audio', 600 * 2.5 + 400 * 32 + 50 * 10 + 50 * 64, chat({}, { model: 'gpt-audio', usage: audio })],
  [
    'audio on Gemini',
    600 * 0.3 + 400 + 250,
    gemini({}, { promptTokensDetails: [{ modality: 'AUDIO', tokenCount: 400 }] }),
  ],
  ['a cache for an hour', 3000 + 500 * 6 + 1500, claude([], { usage: hourly })],
  [
    'US-only inference, but not its search',
    4500 * 1.1 + 10_000,
    claude([], { usage: { inference_geo: 'us', server_tool_use: { web_search_requests: 1 } } }),
  ],
  ['a batch', 2250, claude([], { usage: { service_tier: 'batch' } })],
  ['a file search', 3500 + 2500, responses([item('file_search_call')])],
  ['a refusal that is not billed', 0, claude([], refusal('cyber'))],
  ['a refusal that is', 3000, claude([], refusal('bio'))],
  [
    "the caller's own key",
    7000,
    chat({}, { usage: { cost: 0, is_byok: true, cost_details: { upstream_inference_cost: 0.007 } } }),
  ],
  ["DeepInfra's figure", 8000, chat({}, { usage: { estimated_cost: 0.008 } })],
  ['a header', 42, { ...chat({}, { model: 'alias' }), headers: { 'x-litellm-response-cost': '4.2e-05' } }],
  ['a stated cost, whatever else is there', 9000, chat({}, { usage: { cost: 0.009, widgets: 2 } })],
])('%s costs %d', async (_, amount, exchange) => {
  expect((await runOf(exchange)).metrics.costUsd).toBeCloseTo(amount / 1e6, 9);
});

test.each([
  ['no `imageGeneration` rate', 3500, responses([item('image_generation_call')])],
  ['no `serviceTiers.ultrafast` rate', 3500, responses([], { service_tier: 'ultrafast' })],
  ['no `serviceTiers.flex` rate', 0, gemini({}, { trafficType: 'ON_DEMAND_FLEX' })],
  ['no `regions.eu` rate', 4500, claude([], { usage: { inference_geo: 'eu' } })],
  ['no `inputAudio` rate', 3500, chat({}, { usage: audio })],
  ['the usage field "extras.widgets" may be billed', 3500, chat({}, { usage: { extras: { widgets: 2, gadgets: 0 } } })],
  ['the output item "render" may be billed', 3500, responses([{ type: 'render' }])],
])('with %s, the cost is at least %d', async (reason, amount, exchange) => {
  const run = await runOf(exchange);
  expect(run.modelCalls).toMatchObject([{ costUsd: null, minCostUsd: amount / 1e6 }]);
  expect(() => expect(run).toCostLessThan(100)).toThrow(reason);
  expect(run).not.toCostLessThan(amount / 1e6);
});

test.each([[{ prompt_tokens: 0, completion_tokens: 0 }], [{ prompt_tokens: 0 }], [{ completion_tokens: 0 }]])(
  '%j is a placeholder',
  async (usage) => {
    const run = await runOf(chat({}, { usage }));
    expect(() => expect(run).toCostLessThan(1)).toThrow('has no token usage');
  },
);

const costOf = (model, billing = {}, prices?, usage: object = { inputTokens: 1000, outputTokens: 100 }) =>
  traceFrom([{ type: 'model-call', model, usage, billing }], { prices }).metrics.costUsd;

test('a release of a model has its price, and a name that only resembles it has none', () => {
  const releases = ['claude-sonnet-4-6-20260217', 'gemini-2.0-flash-001', 'gemini-2.5-flash-lite-preview-09-2025'];
  expect(releases.filter((model) => costOf(model) === null)).toEqual([]);
  expect(['claude-sonnet-4-6-distilled', 'gemini-1.5-flash-8b'].map((model) => costOf(model))).toEqual([null, null]);
  const names = ['deepseek-r1', 'deepseek-r1:14b', 'deepseek-r1-distill-qwen-7b'];
  const atMaker = { url: 'https://api.deepseek.com/chat/completions' };
  expect(names.filter((model) => costOf(model, atMaker) !== null)).toEqual(['deepseek-r1']);
  expect(costOf('deepseek-r1', { url: 'http://localhost:11434/v1/chat/completions' })).toBeNull();
  expect(costOf('deepseek-chat', { url: 'https://api.groq.com/openai/v1/chat/completions' })).toBeNull();
});

test.each([
  ['deepseek-v4-flash', 'deepseek'],
  ['kimi-k2.5', 'moonshotai'],
  ['mistral-nemo', 'mistral'],
  ['openai/gpt-oss-120b', 'groq'],
  ['deepseek/deepseek-v3.2', 'openrouter'],
  ['qwen-3-32b', 'cerebras'],
])('anyone can serve %s, so it has a price only at a known host, such as %s', async (model, provider) => {
  const usage = { inputTokens: 1000, outputTokens: 100 };
  const costAt = (host) => traceFrom([{ type: 'model-call', model, usage, provider: host }]).metrics.costUsd;
  expect(costAt(provider)).toBeGreaterThan(0);
  expect([undefined, 'openai.chat', 'lmstudio'].map(costAt)).toEqual([null, null, null]);
  const run = await runOf(chat({}, { model }));
  expect(() => expect(run).toCostLessThan(1)).toThrow(/Cannot tell.*prices/s);
});

test('an unknown host is taken for a proxy only where nobody but the maker has the model', () => {
  const proxy = { url: 'https://llm.example/v1/chat/completions' };
  const closed = ['gpt-4o', 'o3', 'gemini-2.5-pro', 'anthropic/claude-sonnet-4-5', 'grok-4-0709'];
  expect(closed.filter((model) => costOf(model, proxy) === null)).toEqual([]);
  const open = ['gpt-oss-20b', 'google/gemma-4-31b-it', 'GLM-4.7', 'MiniMax-M2', 'command-r', 'cerebras/llama3.1-8b'];
  expect(open.filter((model) => costOf(model, proxy) !== null)).toEqual([]);
});

const zeros = { inputTokens: 0, outputTokens: 0 };
const counted = { type: 'model-call', model: 'gpt-4o', usage: { inputTokens: 1000, outputTokens: 100 } } as const;

test.each<[string, object[]]>([
  ['a recorded call', [{ ...counted, usage: zeros }]],
  ["a framework's call", [{ ...counted, witness: 'framework', usage: zeros }]],
  ['a recorded answer', [{ ...counted, text: 'Ok', usage: { inputTokens: 1000, outputTokens: 0 } }]],
  ["a run's total", [{ type: 'run-end', model: 'gpt-4o', usage: zeros }]],
  ['one call of a total', [counted, { ...counted, usage: zeros }, { ...counted, type: 'run-end' }]],
])('the zeros of %s pass no budget', async (_, events) => {
  const run = await harness(() => events.forEach((event) => record(event as never))).run('Hi');
  expect(() => expect(run).toCostLessThan(1)).toThrow('Cannot tell');
  expect(run.metrics.outputTokens).toBeNull();
});

test("an agent that records the wire's zeros adds no step", () => {
  const collector = new TraceCollector();
  for (const witness of ['wire', 'user'] as const) collector.onEvent({ ...counted, witness, usage: zeros });
  expect(collector.trace().metrics).toMatchObject({ steps: 1, costUsd: null });
});

test("a provider's tool leaves a lower bound where nothing counts its fee", () => {
  const collector = new TraceCollector();
  collector.onEvent({ ...counted, toolCalls: [{ name: 'web_search', executedBy: 'provider' }] });
  expect(collector.trace().modelCalls).toMatchObject([{ costUsd: null, minCostUsd: 0.0035 }]);
});

test('a host that a log names has only its own prices', () => {
  const collector = new TraceCollector();
  for (const provider of ['groq', 'openai', 'azure']) collector.onEvent({ ...counted, provider });
  expect(collector.trace().modelCalls.map(({ costUsd }) => costUsd)).toEqual([null, 0.0035, 0.0035]);
});

test.each([
  ['api.eu.mistral.ai', 'mistral-large-latest', 1.1],
  ['eu.api.openai.com', 'gpt-4o', 1],
  ['eu.api.openai.com', 'gpt-5.4', null],
  ['us-east5-aiplatform.googleapis.com', 'claude-sonnet-4-6', 1.1],
  ['aiplatform.eu.rep.googleapis.com', 'claude-sonnet-4-6', 1.1],
  ['us-east5-aiplatform.googleapis.com', 'claude-sonnet-4-20250514', 1],
  ['aiplatform.googleapis.com', 'claude-sonnet-4-6', 1],
  ['us-central1-aiplatform.googleapis.com', 'gemini-2.5-flash', 1],
  ['aiplatform.us.rep.googleapis.com', 'gemini-3.5-flash', null],
])('at %s, the factor for %s is %s', (host, model, factor) => {
  const call = { ...counted, model, provider: providerAt(host) };
  const [cost, listed] = [{ url: `https://${host}/v1` }, {}].map(
    (billing) => traceFrom([{ ...call, billing }]).metrics.costUsd!,
  );
  expect(listed).toBeGreaterThan(0);
  expect(cost).toEqual(factor && expect.closeTo(listed * factor, 9));
});

test('your own rates state tiers, regions, long prompts and fees', () => {
  const acme = {
    input: 1,
    output: 10,
    imageGeneration: 0.04,
    above: { 2000: { input: 2 } },
    serviceTiers: { priority: { output: 20 } },
    regions: { eu: 2 },
  };
  expect(costOf('acme', { serviceTier: 'priority' }, { acme })).toBe(0.003);
  expect(costOf('acme', { region: 'eu', units: { image_generations: 1 } }, { acme })).toBe(0.044);
  expect(costOf('acme', {}, { acme }, { inputTokens: 3000, outputTokens: 100 })).toBe(0.007);
  expect(costOf('acme', { serviceTier: 'fast' }, { acme })).toBeNull();
  expect(costOf('acme', { cacheWrite1hTokens: 5 }, { acme })).toBeNull();
  const byTier = (_, { serviceTier, units }) => (serviceTier === 'fast' ? units.image_generations : null);
  expect(costOf('acme', { serviceTier: 'fast', units: { image_generations: 2 }, unpriced: ['x'] }, byTier)).toBe(2);
});

test.each([
  [{ above: { many: {} } }],
  [{ serviceTiers: { flex: { inptu: 1 } } }],
  [{ regions: { us: '1.1' } }],
  [{ regions: 2 }],
])('the rates %j are refused', (bad) =>
  expect(() => new TraceCollector({ prices: { acme: { input: 1, output: 1, ...bad } } } as never)).toThrow(
    /prices\["acme"\]/,
  ),
);

test('your own rates give what genai-prices gives for the same rates', async () => {
  const rates = { input: 2, output: 9, cacheRead: 0.5, inputAudio: 30, cacheReadAudio: 3, outputAudio: 60 };
  const prices = {
    input_mtok: 2,
    output_mtok: 9,
    cache_read_mtok: 0.5,
    input_audio_mtok: 30,
    cache_audio_read_mtok: 3,
    output_audio_mtok: 60,
  };
  const provider = {
    id: 'a',
    name: 'a',
    api_pattern: 'a',
    models: [{ id: 'acme', match: { equals: 'acme' }, prices }],
  };
  const counts = fc.array(fc.nat(5000), { minLength: 6, maxLength: 6 });
  for (const [text, cached, heard, cachedAudio, written, spoken] of await fc.sample(counts, { seed: 1, numRuns: 50 })) {
    const usage = {
      inputTokens: text + cached + heard + cachedAudio,
      cacheReadTokens: cached + cachedAudio,
      outputTokens: written + spoken,
    };
    const units = {
      input_audio_tokens: heard + cachedAudio,
      cache_audio_read_tokens: cachedAudio,
      output_audio_tokens: spoken,
    };
    const all = {
      ...units,
      input_tokens: usage.inputTokens,
      cache_read_tokens: usage.cacheReadTokens,
      output_tokens: usage.outputTokens,
    };
    expect(costOf('acme', { units }, { acme: rates }, usage)).toBeCloseTo(
      calcPrice(all, 'acme', { provider })!.total_price,
      9,
    );
  }
});

test("a header's cost is replayed", async () => {
  const dir = mkdtempSync(join(tmpdir(), 'tracespec-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const exchange = { ...chat({}, { model: 'alias' }), headers: { 'x-litellm-response-cost': '0.5' } };
  await using provider = await startProvider([responseOf(exchange)]);
  const agent = harness(async () =>
    (await fetch(provider.url + exchange.path, { method: 'POST', body: JSON.stringify(exchange.request) })).json(),
  );
  vi.stubEnv('CI', '');
  onTestFinished(() => void vi.unstubAllEnvs());
  const recording = { folder: dir, name: 'alias' };
  const runs = [await agent.run('Hi', { recording }), await agent.run('Hi', { recording })];
  expect(runs.map(({ metrics }) => metrics.costUsd)).toEqual([0.5, 0.5]);
  expect(provider.hits).toBe(1);
});
