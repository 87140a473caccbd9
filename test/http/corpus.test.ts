import { findProvider } from '@pydantic/genai-prices';
import { harness } from 'tracespec';
import { expect, test } from 'vitest';
import { providerAt } from '../../src/formats/providers.ts';
import { corpusBodies } from '../formats/bodies.ts';
import { describeCorpus, expectations } from '../support/corpus.ts';
import { startProvider } from '../support/provider.ts';
import { serveInteractions } from './corpus-server.ts';
import { post } from './sdk-agents.ts';

const nativeFetch = fetch;

const PATHS = {
  'openai-chat': '/v1/chat/completions',
  'openai-responses': '/v1/responses',
  anthropic: '/v1/messages',
  gemini: '/v1/models/MODEL:generateContent',
};

const askIn = ({ url }, format, model = 'any') =>
  post(url + PATHS[format].replace('MODEL', model), { model, messages: [], input: [], contents: [] });

describeCorpus('recorded provider traffic, served from loopback', () => {
  const listed = Object.fromEntries(expectations(/./));
  const bodies = corpusBodies();

  function expectAsListed(run, file) {
    const [{ tools, serverTools, calls }] = listed[file].runs;
    const namesBy = (who) => run.toolCalls.filter(({ executedBy }) => executedBy === who).map(({ name }) => name);
    expect(namesBy('client')).toEqual(tools);
    expect(namesBy('provider').length).toBeGreaterThanOrEqual(serverTools.length);

    const answered = calls.filter(({ api }) => api !== null);
    const tokens = answered.map((call) => call.usageOfAllIterations ?? call.usage);
    expect(
      run.modelCalls.map(({ usage }) => [usage?.inputTokens, usage?.outputTokens, usage?.cacheReadTokens ?? 0]),
    ).toEqual(tokens.map((usage) => [usage?.input ?? undefined, usage?.output ?? undefined, usage?.cacheRead ?? 0]));
    expect(run.attempts).toHaveLength(calls.length - answered.length);
    const gaps = run.gaps.filter(({ reason }) => !reason.startsWith('the provider dropped a tool call'));
    if (calls.at(-1).api && !calls.at(-1).error) expect(gaps).toEqual([]);
  }

  test.each(expectations(/^http/))('%s', async (file) => {
    await using provider = await serveInteractions(file, nativeFetch);
    expectAsListed(await harness(provider.agent).run(undefined), file);
  });

  test.each(expectations(/^provider-bodies/))('%s', async (file) => {
    const replies = bodies.filter(({ title }) => title.startsWith(`${file} #`));
    await using provider = await startProvider(
      replies.map(({ text, type }) => ({ body: text, contentType: type ?? '' })),
    );
    const run = await harness(async () => {
      for (const { format } of replies) await askIn(provider, format.name);
    }).run('Hi');
    expectAsListed(run, file);
  });
});

const REPLIES = {
  'openai-chat': (model, usage) => ({ model, usage, choices: [{ message: { content: 'Hi' }, finish_reason: 'stop' }] }),
  'openai-responses': (model, usage) => ({ model, usage, object: 'response', status: 'completed', output: [] }),
  anthropic: (model, usage) => ({ model, usage, type: 'message', content: [], stop_reason: 'end_turn' }),
  gemini: (modelVersion, usageMetadata) => ({ modelVersion, usageMetadata, candidates: [{ finishReason: 'STOP' }] }),
};

async function costOf(format, model, usage, prices?) {
  await using provider = await startProvider([{ body: JSON.stringify(REPLIES[format](model, usage)) }]);
  return (await harness(() => askIn(provider, format, model), { prices }).run('Hi')).metrics.costUsd;
}

// prettier-ignore
test.each([
  [0.00375, 'openai-chat', 'gpt-4o-2024-08-06', { prompt_tokens: 1000, completion_tokens: 200, prompt_tokens_details: { cached_tokens: 600 } }],
  [0.021, 'openai-responses', 'gpt-5-2025-08-07', { input_tokens: 12000, input_tokens_details: { cached_tokens: 8000 }, output_tokens: 1500, output_tokens_details: { reasoning_tokens: 1200 } }],
  [0.005055, 'anthropic', 'claude-sonnet-4-5-20250929', { input_tokens: 100, cache_read_input_tokens: 600, cache_creation_input_tokens: 300, cache_creation: { ephemeral_5m_input_tokens: 100, ephemeral_1h_input_tokens: 200 }, output_tokens: 200 }],
  [0.4425, 'anthropic', 'claude-sonnet-4-5-20250929', { input_tokens: 50000, cache_read_input_tokens: 200000, output_tokens: 1000 }],
  [0.027, 'anthropic', 'claude-haiku-4-5-20251001', { input_tokens: 5000, output_tokens: 400, server_tool_use: { web_search_requests: 2 } }],
  [0.000638, 'gemini', 'gemini-2.5-flash', { promptTokenCount: 1000, cachedContentTokenCount: 600, candidatesTokenCount: 50, thoughtsTokenCount: 150, totalTokenCount: 1200 }],
  [0.66, 'gemini', 'gemini-2.5-pro', { promptTokenCount: 250000, toolUsePromptTokenCount: 2000, candidatesTokenCount: 500, thoughtsTokenCount: 1500, totalTokenCount: 254000 }],
  [0.036, 'openai-chat', 'o3', { prompt_tokens: 10000, completion_tokens: 2000 }],
  [null, 'openai-chat', 'acme-9', { prompt_tokens: 10, completion_tokens: 2 }],
])('the bundled prices give %s for a reply in %s of %s', async (usd, format, model, usage) => {
  expect(await costOf(format, model, usage)).toBe(usd);
});

// prettier-ignore
test.each([
  [0.0111, 'anthropic', { input_tokens: 1000, cache_read_input_tokens: 8000, cache_creation_input_tokens: 1000, output_tokens: 500 }],
  [0.0111, 'openai-chat', { prompt_tokens: 10000, completion_tokens: 500, prompt_tokens_details: { cached_tokens: 8000, cache_write_tokens: 1000 } }],
  [0.011, 'openai-responses', { input_tokens: 1000, output_tokens: 900, output_tokens_details: { reasoning_tokens: 600 } }],
  [0.011, 'gemini', { promptTokenCount: 1000, candidatesTokenCount: 300, thoughtsTokenCount: 600 }],
])('overlapping token kinds cost %s in %s', async (usd, format, usage) => {
  const prices = { acme: { input: 2, cacheRead: 0.2, cacheWrite: 2.5, output: 10 } };
  expect(await costOf(format, 'acme', usage, prices)).toBe(usd);
});

test('providers are named by host as the price table knows them', () => {
  const hosts = [
    'api.groq.com',
    'api.x.ai',
    'mine.openai.azure.com',
    'us-east5-aiplatform.googleapis.com',
    'openrouter.ai',
  ];
  const names = hosts.map(providerAt);
  expect(names).toEqual(['groq', 'x-ai', 'azure', 'google-vertex', 'openrouter']);
  expect(names.map((providerId) => findProvider({ providerId })?.id)).toEqual(names.with(3, 'google'));
  expect(['storage.googleapis.com', 'api.openai.com.example'].map(providerAt)).toEqual([undefined, undefined]);
});
