import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Collector } from '../../src/collector/collector.ts';
import { framings } from '../../src/formats/framing/index.ts';
import { anthropic, gemini, openaiChat, openaiResponses, replyEvents } from '../../src/formats/index.ts';
import { isUnknown } from '../../src/util/values.ts';
import { formatFor, readBody, writeBody } from '../support/formats.ts';
import { sse } from './bodies.ts';
import { CRASH, mutants } from './mutate.ts';

const url = new URL('https://example.test/v1/models/acme:generateContent');
const usage = { inputTokens: 900, outputTokens: 70, cacheReadTokens: 600, cacheWriteTokens: 100, reasoningTokens: 20 };
const draft = {
  id: 'r1',
  model: 'acme',
  text: 'Hé 🙂',
  toolCalls: [{ id: 'a', name: 'find', argsText: '{"q":"}"}' }],
  usage,
};

function traceOf(reply, request?) {
  const prices = { acme: { input: 2, cacheRead: 0.2, cacheWrite: 2.5, output: 10, webSearch: 0.01 } };
  const builder = new Collector({ prices }, 'imported');
  if (request) builder.add({ type: 'tools', tools: request.tools });
  for (const event of replyEvents({ ...reply, model: reply.model ?? 'acme' }, { request })) builder.add(event);
  return builder.trace();
}

const readStream = (format, events) => readBody(format, framings.sse.encode(events), 'text/event-stream');

// The others are in other-apis.test.ts.
describe.each([anthropic, openaiChat, openaiResponses, gemini])('$name', (format) => {
  const both = (given) => [
    readBody(format, writeBody(format, given), 'application/json'),
    readBody(format, writeBody(format, given, true), 'text/event-stream'),
  ];

  test('what is written reads back, streamed or not', async () => {
    const text = fc.string({ unit: 'grapheme' });
    const argsText = fc.dictionary(text, fc.jsonValue({ maxDepth: 2 })).map((args) => JSON.stringify(args));
    const calls = fc.array(fc.record({ name: fc.constantFrom('a', 'b'), argsText }), { maxLength: 3 });
    const drafts = fc.record({ text, calls, usage: fc.constantFrom(usage, { inputTokens: 3, outputTokens: 1 }) });
    for (const given of await fc.sample(drafts, { seed: 3, numRuns: 60 })) {
      const toolCalls = given.calls.map((call, index) => ({ ...call, id: `c${index}` }));
      for (const reply of both({ ...draft, ...given, toolCalls })) {
        expect(reply).toMatchObject({ id: 'r1', model: 'acme', text: given.text, usage: given.usage, state: 'whole' });
        expect(reply.toolCalls.map(({ id, name, args }) => ({ id, name, argsText: JSON.stringify(args) }))).toEqual(
          toolCalls,
        );
      }
    }
  });

  test('broken arguments are kept as text, and empty ones are {}', () => {
    const toolCalls = ['{"city":', ''].map((argsText, index) => ({ id: `c${index}`, name: 'find', argsText }));
    for (const reply of both({ ...draft, toolCalls })) {
      expect(traceOf(reply).toolCalls).toMatchObject([{ status: 'invalid', rawArgs: '{"city":' }, { args: {} }]);
    }
  });

  test('a stream cut at any byte makes nothing up', () => {
    const bytes = Buffer.from(writeBody(format, draft, true));
    for (let end = 0; end < bytes.length; end++) {
      const reply = readBody(format, bytes.subarray(0, end).toString(), 'text/event-stream');
      if (reply.state === 'cut') expect(reply.usage).toBeNull();
      else expect(reply).toMatchObject({ usage, text: draft.text, toolCalls: [{ name: 'find' }] });
      for (const { args } of reply.toolCalls) if (!isUnknown(args)) expect(args).toEqual({ q: '}' });
    }
  });

  test('an error under status 200 is a failed reply', () => {
    const error = JSON.parse(format.encodeError(500, 'Overloaded').body as string);
    expect(readBody(format, JSON.stringify(error))).toMatchObject({ error: 'Overloaded', usage: null });
    expect(readBody(format, sse([error]))).toMatchObject({ error: 'Overloaded', usage: null, state: 'whole' });
  });

  test.each([
    '{"ok":true}',
    '<html>Bad gateway</html>',
    '',
    '{"id":',
    'data: {"ok":true}\n\n',
    'data: {\n\ndata: {}\n\n',
  ])('the foreign body %j is refused', (body) =>
    expect(() => readBody(format, body, 'text/plain')).toThrow(/should be|not (valid )?JSON|neither JSON/),
  );

  test('a foreign request is refused', () => {
    expect(() => format.readRequest({ to: '+15550100', text: 'Hi' }, url)).toThrow('should be');
  });

  test('a mutated reply is read or refused, and never crashes the reader', async () => {
    const bodies = [
      JSON.parse(writeBody(format, draft)),
      framings.sse.decode(Buffer.from(writeBody(format, draft, true))),
    ];
    for (const { which, value } of await mutants(bodies, 500)) {
      let reply;
      try {
        reply = which === 0 ? readBody(format, JSON.stringify(value)) : readStream(format, value);
      } catch (error) {
        expect(error.message).not.toMatch(CRASH);
        continue;
      }
      for (const call of traceOf(reply).toolCalls) expect(call.name).toMatch(/./);
    }
  });
});

test.each([
  ['POST', '/openai/deployments/x/chat/completions', 'openai-chat'],
  ['POST', '/v1/responses', 'openai-responses'],
  ['GET', '/v1/responses/resp_1', 'openai-responses'],
  ['POST', '/v1/messages', 'anthropic'],
  ['POST', '/v1/projects/p/locations/l/publishers/anthropic/models/claude:streamRawPredict', 'anthropic'],
  ['POST', '/v1beta/models/gemini:streamGenerateContent', 'gemini'],
  ['GET', '/v1/chat/completions', undefined],
  ['GET', '/v1/responses/resp_1/input_items', undefined],
  ['POST', '/v1/messages/count_tokens', undefined],
  ['POST', '/api/channels/7/messages', undefined],
])('%s %s is %s', (method, path, name) => expect(formatFor(method, path)?.name).toBe(name));

describe('Chat streams', () => {
  const chunk = (...tool_calls) => ({ choices: [{ delta: { tool_calls } }] });
  const piece = (index, text, name?, id?) => chunk({ index, id, function: { name, arguments: text } });
  const argsOf = (...chunks) => readStream(openaiChat, [...chunks, '[DONE]']).toolCalls.map((call) => call.args);

  test('fragments that interleave are joined by index', () => {
    const chunks = [piece(0, '{"a":', 'f', 'x'), piece(1, '{"b":', 'g', 'y'), piece(0, '1}'), piece(1, '2}')];
    expect(argsOf(...chunks)).toEqual([{ a: 1 }, { b: 2 }]);
  });

  test.each([
    [0, 'x', 'y'],
    [0, '', ''],
    [undefined, 'x', 'y'],
  ])('two calls with the index %s and the ids %j and %j stay two', (index, first, second) => {
    expect(argsOf(piece(index, '{"a":1}', 'f', first), piece(index, '{"b":2}', 'f', second))).toEqual([
      { a: 1 },
      { b: 2 },
    ]);
  });

  test('a name repeated in each fragment starts no new call', () => {
    expect(argsOf(piece(0, '{"a":', 'f', 'x'), piece(0, '{}}', 'f'))).toEqual([{ a: {} }]);
  });

  test('a running count is not the usage of a cut stream', () => {
    const running = { choices: [{ delta: { content: 'Hi' } }], usage: { prompt_tokens: 9, completion_tokens: 1 } };
    expect(readStream(openaiChat, [running])).toMatchObject({ text: 'Hi', usage: null, state: 'cut' });
  });
});

describe('what a reply costs', () => {
  const chat = (given) => openaiChat.readReply({ choices: [], usage: given });
  const claude = (given) => anthropic.readReply({ content: [], usage: given });
  const tokens = { input_tokens: 1000, output_tokens: 900 };
  const search = (type) => ({ type: 'web_search_call', id: type, status: 'completed', action: { type } });

  test.each([
    [
      'Anthropic counts the cache apart',
      0.0111,
      claude({
        input_tokens: 1000,
        cache_read_input_tokens: 8000,
        cache_creation_input_tokens: 1000,
        output_tokens: 500,
      }),
    ],
    [
      'OpenAI counts it within',
      0.0111,
      chat({
        prompt_tokens: 10_000,
        completion_tokens: 500,
        prompt_tokens_details: { cached_tokens: 8000, cache_write_tokens: 1000 },
      }),
    ],
    [
      'OpenAI counts reasoning within',
      0.011,
      chat({ prompt_tokens: 1000, completion_tokens: 900, completion_tokens_details: { reasoning_tokens: 600 } }),
    ],
    [
      'Gemini counts it apart',
      0.011,
      gemini.readReply({
        usageMetadata: { promptTokenCount: 1000, candidatesTokenCount: 300, thoughtsTokenCount: 600 },
      }),
    ],
    ['counts may be text', 0.011, claude({ input_tokens: '1000', output_tokens: '900' })],
    ['searches have a fee', 0.041, claude({ ...tokens, server_tool_use: { web_search_requests: 3 } })],
    [
      'opening a page has none',
      0.021,
      openaiResponses.readReply({ output: [search('search'), search('open_page')], usage: tokens }),
    ],
    [
      'compaction is billed',
      0.022,
      claude({
        ...tokens,
        iterations: [
          { type: 'compaction', ...tokens },
          { type: 'message', ...tokens },
        ],
      }),
    ],
    [
      "a router's fee is not the whole",
      0.105,
      chat({ ...tokens, cost: 0.005, is_byok: true, cost_details: { upstream_inference_cost: 0.1 } }),
    ],
  ])('%s', (_, cost, reply) => expect(traceOf(reply).metrics.costUsd).toBeCloseTo(cost, 12));

  test("a stream's later counts replace earlier ones, and keep what they leave out", () => {
    const opening = {
      input_tokens: 400,
      output_tokens: 2,
      service_tier: 'priority',
      cache_creation: { ephemeral_1h_input_tokens: 50 },
    };
    const reply = readStream(anthropic, [
      { type: 'message_start', message: { usage: opening } },
      { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { input_tokens: null, output_tokens: 70 } },
    ]);
    expect(reply).toMatchObject({
      usage: { inputTokens: 400, outputTokens: 70 },
      billing: { serviceTier: 'priority', reported: { body: { usage: { cache_creation: opening.cache_creation } } } },
    });
  });
});

describe('offered tools', () => {
  test('built-in, grouped and searched-for tools are named as their calls are', () => {
    const tools = [
      ...['apply_patch', 'computer_use_preview', 'web_search_preview_2025_03_11', 'mcp'].map((type) => ({ type })),
      { type: 'namespace', name: 'crm', tools: [{ type: 'function', name: 'lookup' }] },
    ];
    const input = [{ type: 'tool_search_output', call_id: 's', tools: [{ type: 'function', name: 'found' }] }];
    const names = openaiResponses.readRequest({ model: 'acme', tools, input }, url).tools.map((tool) => tool.name);
    expect(names).toEqual(['apply_patch', 'computer', 'web_search', 'lookup', 'found']);
  });

  test('a call of an unoffered tool is invalid, unless the request had a toolset', () => {
    const reply = anthropic.readReply({ content: [{ type: 'tool_use', id: 'a', name: 'left_click', input: {} }] });
    const statusWith = (...tools) =>
      traceOf(reply, anthropic.readRequest({ messages: [], tools }, url)).toolCalls[0].status;
    expect(statusWith({ name: 'find' })).toBe('invalid');
    expect(statusWith({ name: 'find' }, { type: 'computer_toolset_20260801' })).toBe('unfinished');
  });

  test("Gemini's schemas become JSON Schema", () => {
    const properties = { type: { type: 'ARRAY', minItems: '1', items: { type: 'STRING', nullable: true } } };
    const tools = { function_declarations: [{ name: 'tag', parameters: { type: 'OBJECT', properties } }] };
    expect(gemini.readRequest({ contents: [], tools }, url).tools[0].inputSchema).toEqual({
      type: 'object',
      properties: { type: { type: 'array', minItems: 1, items: { anyOf: [{ type: 'string' }, { type: 'null' }] } } },
    });
  });
});

test("Gemini's stream of one JSON array reads like its events, wherever it is cut", () => {
  const chunks = [
    { candidates: [{ content: { parts: [{ text: 'a "}] \\' }] } }] },
    JSON.parse(writeBody(gemini, draft)),
  ];
  const text = JSON.stringify(chunks, null, 1);
  const wholeParts = [0, 1, 2].map((amount) => readStream(gemini, chunks.slice(0, amount)));
  expect(readBody(gemini, text)).toEqual(wholeParts[2]);
  for (let end = 1; end < text.length; end++) expect(wholeParts).toContainEqual(readBody(gemini, text.slice(0, end)));
});

test("Gemini's streamed arguments are put together by path", () => {
  const pieces = [
    { name: 'cook', willContinue: true },
    { partialArgs: [{ jsonPath: '$.steps[0].text', stringValue: 'Bo', willContinue: true }], willContinue: true },
    {
      partialArgs: [
        { jsonPath: '$.steps[0].text', stringValue: 'il' },
        { jsonPath: '$.__proto__.hot', boolValue: false },
      ],
    },
  ];
  const reply = readStream(
    gemini,
    pieces.map((functionCall) => ({ candidates: [{ content: { parts: [{ functionCall }] } }] })),
  );
  expect(JSON.stringify(reply.toolCalls[0].args)).toBe('{"steps":[{"text":"Boil"}],"__proto__":{"hot":false}}');
});

test('a background response is pending until a poll finds it finished', () => {
  expect(openaiResponses.readReply({ id: 'resp_1', status: 'queued', output: [] })).toMatchObject({
    state: 'pending',
    usage: null,
  });
});
