// The real clients of these APIs are tried in compat/apis.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { Endpoints } from '../../src/formats/endpoints.ts';
import { framings } from '../../src/formats/framing/index.ts';
import {
  aiGateway,
  bedrockAnthropic,
  bedrockConverse,
  cohere,
  geminiInteractions,
  ollama,
} from '../../src/formats/index.ts';
import { harness, toTrace } from '../../src/index.ts';
import { isUnknown } from '../../src/util/values.ts';
import { scratchFolder, setMode } from '../recording/scratch.ts';
import { describeCorpus, readCorpusJson } from '../support/corpus.ts';
import { CRASH, mutants } from './mutate.ts';

afterEach(() => void vi.unstubAllGlobals());

const CLAUDE = 'global.anthropic.claude-sonnet-4-5-20250929-v1:0';
const bedrock = (action, model = CLAUDE) =>
  `https://bedrock-runtime.us-east-1.amazonaws.com/model/${encodeURIComponent(model)}/${action}`;
const messages = [{ role: 'user', content: 'Hi' }];
const gatewayHeaders = { 'ai-language-model-id': 'anthropic/claude-sonnet-4.5' };

const APIS = {
  gateway: {
    format: aiGateway,
    framing: framings.sse,
    url: 'https://ai-gateway.vercel.sh/v4/ai/language-model',
    json: { prompt: messages },
    headers: gatewayHeaders,
  },
  converse: {
    format: bedrockConverse,
    framing: framings.awsEventStream,
    url: bedrock('converse'),
    json: { messages: [{ role: 'user', content: [{ text: 'Hi' }] }] },
  },
  invoke: {
    format: bedrockAnthropic,
    framing: framings.awsEventStream,
    url: bedrock('invoke'),
    json: { anthropic_version: 'bedrock-2023-05-31', messages },
  },
  ollama: {
    format: ollama,
    framing: framings.ndjson,
    url: 'http://models.test/api/chat',
    json: { model: 'deepseek-r1', messages },
  },
  cohere: {
    format: cohere,
    framing: framings.sse,
    url: 'https://api.cohere.com/v2/chat',
    json: { model: 'command-r7b-12-2024', messages },
  },
  interactions: {
    format: geminiInteractions,
    framing: framings.sse,
    url: 'https://generativelanguage.googleapis.com/v1beta/interactions',
    json: { model: 'gemini-2.5-flash', input: 'Hi' },
  },
};

/** Runs an agent that makes these requests. `fetch` is stubbed, so nothing is sent. */
function exchange(pairs, options = {}) {
  const responses = pairs.map(([, response]) => response);
  vi.stubGlobal('fetch', async () => {
    const { status, contentType = 'application/json', json, base64, body } = responses.shift();
    const bytes = base64 ? Buffer.from(base64, 'base64') : (body ?? JSON.stringify(json));
    return new Response(bytes, { status, headers: { 'content-type': contentType } });
  });
  return harness(async () => {
    for (const [{ method = 'POST', url, headers, json }] of pairs) {
      await (await fetch(url, { method, headers, body: JSON.stringify(json) })).arrayBuffer();
    }
  }, options).run('Hi');
}

const answered = (api, json) => exchange([[api, { json }]]);
const streamed = (api, events, options?) =>
  exchange([[api, { contentType: api.framing.contentType, body: api.framing.encode(events) }]], options);

const usage = { inputTokens: 900, outputTokens: 70 };
const draft = {
  id: 'r1',
  model: 'acme',
  text: 'Hé 🙂',
  toolCalls: [{ id: 'a', name: 'find', argsText: '{"q":"}"}' }],
  usage,
};
const write = ({ format, url }, given, isStreamed = false) =>
  format.encodeReply(given, { url: new URL(url), streamed: isStreamed });
const replyOf = (api) =>
  JSON.parse(write(api, { ...draft, model: api.json.model ?? (api.headers ? 'claude-sonnet-4-5' : CLAUDE) }).body);

describe.each(Object.entries(APIS))('%s', (_, api) => {
  const { format, framing } = api;
  const read = ({ body, contentType }) => format.decodeReply(Buffer.from(body), contentType);

  test.each([false, true])('what is written reads back (streamed: %s)', (isStreamed) => {
    const toolCalls = [...draft.toolCalls, { id: 'b', name: 'drop', argsText: '{"q":' }];
    expect(read(write(api, { ...draft, toolCalls }, isStreamed))).toMatchObject({
      text: draft.text,
      toolCalls: [
        { id: 'a', name: 'find', args: { q: '}' } },
        { id: 'b', rawArgs: '{"q":' },
      ],
      usage,
      state: 'whole',
      unread: [],
      gaps: [],
    });
  });

  test('a stream cut at any byte makes nothing up', () => {
    const { body, contentType } = write(api, draft, true);
    const bytes = Buffer.from(body);
    for (let end = 0; end < bytes.length; end++) {
      const reply = read({ body: bytes.subarray(0, end), contentType });
      expect(reply.state === 'cut' ? [undefined] : [undefined, 70]).toContain(reply.usage?.outputTokens);
      if (reply.state !== 'cut') expect(reply).toMatchObject({ text: draft.text, toolCalls: [{ name: 'find' }] });
      for (const { args } of reply.toolCalls) if (!isUnknown(args)) expect(args).toEqual({ q: '}' });
    }
  });

  test.each(['{"ok":true}', '<html>Bad gateway</html>', '{"id":', 'data: {"ok":true}\n\n'])(
    'the foreign body %j is refused',
    (body) =>
      expect(() => read({ body, contentType: 'text/plain' })).toThrow(/should be|not (valid )?JSON|neither JSON/),
  );

  test('a mutated reply is read or refused, and never crashes the reader', async () => {
    const bodies = [JSON.parse(write(api, draft).body), framing.decode(Buffer.from(write(api, draft, true).body))];
    for (const { which, value } of await mutants(bodies, 150)) {
      let body;
      try {
        body = which === 0 ? JSON.stringify(value) : framing.encode(value);
        body = Buffer.from(body);
      } catch {
        continue;
      }
      let message = '';
      try {
        read({ body, contentType: which === 0 ? '' : framing.contentType });
      } catch (error) {
        message = error.message;
      }
      expect(message).not.toMatch(CRASH);
    }
  });

  test('a stream in an HTTP Archive is imported', () => {
    const { body, contentType: mimeType } = write(api, { ...draft, model: '' }, true);
    const headers = Object.entries(api.headers ?? {}).map(([name, value]) => ({ name, value }));
    const request = { method: 'POST', url: api.url, headers, postData: { text: JSON.stringify(api.json) } };
    const content = { mimeType, encoding: 'base64', text: Buffer.from(body).toString('base64') };
    expect(toTrace({ log: { entries: [{ request, response: { status: 200, content } }] } })).toMatchObject({
      input: 'Hi',
      toolCalls: [{ name: 'find', args: { q: '}' } }],
      modelCalls: [{ model: api.json.model ?? api.headers?.['ai-language-model-id'] ?? CLAUDE, usage }],
      gaps: [],
    });
  });

  test('a credential that a stream splits is not recorded, and the stream is replayed', async () => {
    const secret = `sk-ant-api03-${'a1B2c3D4'.repeat(6)}`;
    const events = framing.decode(Buffer.from(write(api, { ...draft, text: 'PIECE' }, true).body)).flatMap((event) => {
      const json = JSON.stringify(event);
      return json.includes('PIECE')
        ? ['Use sk-a', secret.slice(4)].map((piece) => JSON.parse(json.replace('PIECE', piece)))
        : [event];
    });
    const { folder } = scratchFolder();
    setMode('record');
    const live = await streamed(api, events, { recording: folder });
    const text = readFileSync(join(folder, readdirSync(folder)[0]!), 'utf8');
    expect(text).toContain('"find"');
    expect(text).not.toMatch(/a1B2|base64|bytes/);

    setMode('replay');
    const replayed = await streamed(api, [], { recording: folder });
    expect(replayed).toMatchObject({
      source: 'replayed',
      toolCalls: [{ name: 'find', args: { q: '}' } }],
      gaps: live.gaps,
    });
    expect(replayed.modelCalls[0]!.usage).toMatchObject(usage);
  });
});

describe('what is not understood', () => {
  const novel = { type: 'teleport' };
  test.each<[keyof typeof APIS, (reply: any) => unknown, (reply: any) => unknown, (reply: any) => object]>([
    ['gateway', (r) => r.content.push(novel), (r) => (r.finishReason.unified = 'teleport'), (r) => r.usage.inputTokens],
    [
      'converse',
      (r) => r.output.message.content.push({ teleport: {} }),
      (r) => (r.stopReason = 'teleport'),
      (r) => r.usage,
    ],
    ['invoke', (r) => r.content.push(novel), (r) => (r.stop_reason = 'teleport'), (r) => r.usage],
    ['ollama', (r) => (r.message.teleport = [novel]), (r) => (r.done_reason = 'teleport'), (r) => r],
    [
      'cohere',
      (r) => r.message.content.push(novel),
      (r) => (r.finish_reason = 'teleport'),
      (r) => r.usage.billed_units,
    ],
    ['interactions', (r) => r.steps.push(novel), (r) => (r.status = 'teleport'), (r) => r.usage],
  ])(
    '%s: a block or a finish reason hides calls, and a count hides the cost',
    async (name, addBlock, setReason, usageIn) => {
      const options = { prices: { 'deepseek-r1': { input: 1, output: 1 } } };
      const changed = (change) => {
        const json = replyOf(APIS[name]);
        change(json);
        return exchange([[APIS[name], { json }]], options);
      };
      expect(await changed(() => {})).toMatchObject({ gaps: [], metrics: { costUsd: expect.any(Number) } });
      for (const change of [addBlock, setReason]) {
        expect((await changed(change)).gaps).toContainEqual({
          missing: 'calls',
          reason: expect.stringContaining('teleport'),
        });
      }
      expect((await changed((reply) => Object.assign(usageIn(reply), { teleports: 3 }))).metrics.costUsd).toBeNull();
    },
  );
});

describe('AI Gateway', () => {
  const withMetadata = (providerMetadata, more?) =>
    answered(APIS.gateway, { ...replyOf(APIS.gateway), providerMetadata, ...more });

  test.each([
    [{ cost: '0.36' }, 0.36],
    [{ cost: '0.25', surchargeCost: '0.5', marketCost: '0.3' }, 0.75],
    [{ cost: '0', marketCost: '0.3' }, 0.3],
    [{ cost: '0' }, 0.00375],
  ])('the report %j costs %d', async (gateway, costUsd) => {
    expect((await withMetadata({ gateway })).metrics.costUsd).toBe(costUsd);
  });

  test("version 2's counts get the parts that a provider leaves out", async () => {
    const anthropic = {
      usage: { input_tokens: 10, output_tokens: 1, cache_read_input_tokens: 80, cache_creation_input_tokens: 10 },
    };
    const cached = await withMetadata(
      { anthropic },
      { usage: { inputTokens: 10, outputTokens: 5, totalTokens: 15, cachedInputTokens: 80 } },
    );
    expect(cached.modelCalls[0]!.usage).toMatchObject({ inputTokens: 100, outputTokens: 5, cacheWriteTokens: 10 });
    const thought = await withMetadata(
      {},
      { usage: { inputTokens: 10, outputTokens: 50, totalTokens: 90, reasoningTokens: 30 } },
    );
    expect(thought.metrics.outputTokens).toBe(80);
  });

  test("a recording outlives the SDK's version", async () => {
    const options = { recording: scratchFolder().folder };
    const ask = (agent) => {
      const json = { ...APIS.gateway.json, headers: { 'user-agent': agent } };
      return exchange([[{ ...APIS.gateway, json }, { json: replyOf(APIS.gateway) }]], options);
    };
    setMode('record');
    await ask('ai/7.1.21');
    setMode('replay');
    expect((await ask('ai/7.2.0')).source).toBe('replayed');
  });

  test('a recording is of one model, unless it kept no headers', async () => {
    const { folder } = scratchFolder();
    const ask = (headers) =>
      exchange([[{ ...APIS.gateway, headers }, { json: replyOf(APIS.gateway) }]], { recording: folder });
    const other = { 'ai-language-model-id': 'anthropic/claude-haiku-4.5' };
    setMode('record');
    await ask(gatewayHeaders);
    setMode('replay');
    await expect(ask(other)).rejects.toThrow('haiku');

    const path = join(folder, readdirSync(folder)[0]!);
    writeFileSync(path, readFileSync(path, 'utf8').replace(/"headers": \{.*?\},/s, ''));
    expect((await ask(other)).source).toBe('replayed');
  });
});

describe('Bedrock', () => {
  test("the request's id decides the price, and an hour in the cache costs more", async () => {
    const reply = { ...replyOf(APIS.invoke), model: 'claude-sonnet-4-5-20250929' };
    const cost = async (model) =>
      (await answered({ ...APIS.invoke, url: bedrock('invoke', model) }, reply)).metrics.costUsd;
    expect(await cost(CLAUDE)).toBe(0.00375);
    expect(await cost(`arn:aws:bedrock:us-east-1:1:inference-profile/${CLAUDE.replace('global', 'us')}`)).toBe(
      0.004125,
    );

    const counts = {
      inputTokens: 0,
      outputTokens: 0,
      cacheWriteInputTokens: 1000,
      cacheDetails: [{ ttl: '1h', inputTokens: 1000 }],
    };
    expect((await answered(APIS.converse, { ...replyOf(APIS.converse), usage: counts })).metrics.costUsd).toBe(0.006);
  });

  test.each([APIS.converse, APIS.invoke])('an exception or an error ends a stream of $format.name', async (api) => {
    for (const kind of ['exception', 'error']) {
      const run = await streamed(api, [{ [kind]: 'throttlingException', data: { message: 'Slow down' } }]);
      expect(run.gaps).toContainEqual({ missing: 'calls', reason: expect.stringContaining('Slow down') });
    }
  });

  test('a wrong checksum is refused', () => {
    const bytes = Buffer.from(write(APIS.converse, draft, true).body);
    bytes[bytes.indexOf('find')] = 98;
    expect(() => bedrockConverse.decodeReply(bytes, '')).toThrow('checksum');
  });

  test("InvokeModel is read by its body, and for Anthropic's models alone", () => {
    const url = new URL(bedrock('invoke', 'arn:aws:bedrock:us-east-1:1:application-inference-profile/a1'));
    const formatOf = (body) => new Endpoints().apiOf({ method: 'POST', url, headers: {} }, body)?.format;
    expect([APIS.invoke.json, APIS.converse.json].map(formatOf)).toEqual([bedrockAnthropic, undefined]);
  });
});

test("Ollama's models do not take a hosted model's price, and /api/generate is scripted", async () => {
  expect((await answered(APIS.ollama, replyOf(APIS.ollama))).metrics).toMatchObject({
    inputTokens: 900,
    costUsd: null,
  });
  vi.stubGlobal('fetch', () => Promise.reject(new Error('A scripted run sends nothing.')));
  const body = JSON.stringify({ model: 'm', prompt: 'Hi', stream: false });
  const agent = harness(async () => (await fetch('http://127.0.0.1:9/api/generate', { method: 'POST', body })).json());
  expect((await agent.run('Hi', { script: [{ text: 'Hello' }] })).output).toMatchObject({
    response: 'Hello',
    done: true,
  });
  await expect(agent.run('Hi', { script: [{ toolCalls: [{ name: 'find' }] }] })).rejects.toThrow('cannot call tools');
});

describe('Gemini Interactions', () => {
  const api = APIS.interactions;
  const counts = { total_input_tokens: 100, total_output_tokens: 20, total_thought_tokens: 30 };
  const ending = { id: 'i1', model: 'gemini-2.5-flash', status: 'completed', usage: counts };

  test("a streamed search is the provider's call, with its fee", async () => {
    const grounded = { ...counts, grounding_tool_count: [{ type: 'google_search', count: 1 }] };
    const run = await streamed(api, [
      { event_type: 'step.start', index: 0, step: { type: 'google_search_call', id: 's' } },
      { event_type: 'step.delta', index: 0, delta: { type: 'google_search_call', arguments: { queries: ['tea'] } } },
      { event_type: 'step.start', index: 1, step: { type: 'google_search_result', call_id: 's' } },
      { event_type: 'interaction.completed', interaction: { ...ending, usage: grounded } },
      '[DONE]',
    ]);
    expect(run.toolCalls).toMatchObject([
      { name: 'google_search', args: { queries: ['tea'] }, executedBy: 'provider', status: 'ok' },
    ]);
    expect(run.metrics).toMatchObject({ outputTokens: 50, costUsd: 0.035155 });
  });

  test('audio is priced as audio', async () => {
    const heard = { ...counts, input_tokens_by_modality: [{ modality: 'audio', tokens: 100 }] };
    expect((await answered(api, { ...ending, steps: [], usage: heard })).metrics.costUsd).toBe(0.000225);
  });

  test('a background interaction counts once, and a result is found without the history', async () => {
    const poll = { method: 'GET', url: `${api.url}/i1` };
    const steps = [{ type: 'user_input' }, { type: 'function_call', id: 'a', name: 'find', arguments: {} }];
    const asked = { json: { ...ending, status: 'requires_action', steps } };
    const input = [{ type: 'function_result', call_id: 'a', result: 'No such order', is_error: true }];
    const run = await exchange([
      [api, { json: { id: 'i1', status: 'in_progress' } }],
      [poll, asked],
      [poll, asked],
      [
        { ...api, json: { ...api.json, previous_interaction_id: 'i1', input } },
        { json: { ...ending, id: 'i2', steps: [] } },
      ],
    ]);
    expect(run).toMatchObject({
      toolCalls: [{ name: 'find', status: 'error' }],
      gaps: [],
      metrics: { inputTokens: 200 },
    });
  });
});

describe('imported messages', () => {
  const [args, result] = [{ id: 7 }, { found: true }];
  const text = [{ type: 'text', text: 'Hi' }];
  test.each(
    Object.entries({
      'Bedrock Converse': {
        system: [{ text: 'Be brief' }],
        toolConfig: { tools: [{ toolSpec: { name: 'find', inputSchema: { json: { type: 'object' } } } }] },
        messages: [
          { role: 'user', content: [{ text: 'Hi' }] },
          {
            role: 'assistant',
            content: [{ text: 'Looking' }, { toolUse: { toolUseId: 'a', name: 'find', input: args } }],
          },
          { role: 'user', content: [{ toolResult: { toolUseId: 'a', content: [{ json: result }] } }] },
        ],
      },
      "Cohere's SDK": [
        ...messages,
        {
          role: 'assistant',
          toolPlan: 'Look',
          toolCalls: [{ id: 'a', function: { name: 'find', arguments: '{"id":7}' } }],
        },
        { role: 'tool', toolCallId: 'a', content: [{ type: 'document', document: { data: result } }] },
      ],
      Ollama: [
        ...messages,
        {
          role: 'assistant',
          content: '',
          thinking: 'Look',
          tool_calls: [{ function: { name: 'find', arguments: args } }],
        },
        { role: 'tool', tool_name: 'find', content: '{"found":true}' },
      ],
      'Gemini Interactions': [
        { type: 'user_input', content: text },
        { type: 'thought', signature: 'x' },
        { type: 'function_call', id: 'a', name: 'find', arguments: args },
        { type: 'function_result', call_id: 'a', result },
        { type: 'model_output', content: text },
      ],
    }),
  )('%s', (_, log) => {
    expect(toTrace(log)).toMatchObject({
      input: 'Hi',
      toolCalls: [{ name: 'find', args, result, status: 'ok' }],
      gaps: [],
    });
  });

  test("Bedrock's text alone", () => {
    const log = ['user', 'assistant'].map((role) => ({ role, content: [{ text: role }] }));
    expect(toTrace(log)).toMatchObject({ input: 'user', output: 'assistant' });
  });
});

const readJson = (name) => readCorpusJson(`../more-traces/other-apis/${name}`);

describeCorpus('recorded exchanges with Bedrock and Cohere', () => {
  test.each(Object.entries<any>(readJson('expected.json')))('%s', async (file, { calls }) => {
    const pairs = readJson(file).interactions.map(({ request, response }) => [request, response]);
    const expected = calls.filter(Boolean);
    const options = { recording: scratchFolder().folder };
    for (const mode of ['record', 'replay']) {
      setMode(mode);
      const run = await exchange(pairs, options);
      const names = (executedBy) =>
        run.toolCalls.filter((call) => call.executedBy === executedBy).map(({ name }) => name);
      expect(names('client')).toEqual(expected.flatMap((call) => call.tools));
      expect(names('provider')).toEqual(expected.flatMap((call) => call.serverTools));
      expect(run.toolCalls.filter((call) => call.status === 'invalid')).toEqual([]);
      expect(run.attempts).toHaveLength(calls.length - expected.length);
      expect(run.gaps).toHaveLength(run.attempts.length);
      expect(
        run.modelCalls.map(({ usage: got }) => [
          got!.inputTokens,
          got!.outputTokens,
          got!.cacheReadTokens ?? 0,
          got!.cacheWriteTokens ?? 0,
        ]),
      ).toEqual(
        expected.map(({ usage: want }) => [want.input, want.output, want.cacheRead ?? 0, want.cacheWrite ?? 0]),
      );
    }
  });
});
