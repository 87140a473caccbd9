import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deflateRawSync, gzipSync } from 'node:zlib';
import { loadTraces, toTrace } from 'tracespec';
import { describe, expect, onTestFinished, test } from 'vitest';
import { call, chat, claude, gemini, offer, responseOf, responses, runOf, user } from '../formats/exchanges.ts';

const saidBy = (run, who) => run.messages.filter(({ role }) => role === who).map(({ text }) => text);

describe('a HAR file', () => {
  const entryOf = (exchange) => {
    const { status, body, contentType } = responseOf(exchange);
    return {
      startedDateTime: new Date().toISOString(),
      time: 20,
      request: {
        method: 'POST',
        url: `http://localhost:1${exchange.path}`,
        postData: { text: JSON.stringify(exchange.request) },
      },
      response: { status, headers: [] as object[], content: { mimeType: contentType, text: body } },
    };
  };
  const harOf = (...exchanges) => toTrace({ log: { entries: exchanges.map(entryOf) } });

  test('gives the calls, results and cost of the live run, and only the words of the user', async () => {
    const [tools, tool_calls] = [[offer('rain')], [call('c', 'rain')]];
    const exchanges = [
      chat({}, {}, { messages: [{ role: 'user', content: 'Write a title, yes' }] }),
      { ...chat({}, {}, { tools }), status: 429 },
      chat({ tool_calls }, { service_tier: 'priority' }, { tools }),
      chat(
        {},
        {},
        {
          tools,
          messages: [user, { role: 'assistant', tool_calls }, { role: 'tool', tool_call_id: 'c', content: '7' }],
        },
      ),
      claude([], { usage: { inference_geo: 'us' } }),
      gemini({ groundingMetadata: { webSearchQueries: ['q'] } }),
    ];
    const [live, imported] = [await runOf(exchanges), harOf(...exchanges)];
    expect(imported.toolCalls).toMatchObject([{ name: 'rain', result: 7 }, { name: 'google_search' }]);
    expect(imported).toCostLessThan(1);
    expect(imported.metrics.costUsd).toBe(live.metrics.costUsd);
    expect(imported.attempts).toMatchObject([{ status: 429 }]);
    expect(saidBy(imported, 'user')).toEqual(['Hi']);
  });

  test('follows a history that the server holds', () => {
    const next = (id, input) => responses([], {}, { previous_response_id: id, input });
    const run = harOf(responses([], { id: 'resp_1' }), next('resp_1', 'yes'), next('resp_other', 'no'));
    expect(saidBy(run, 'user')).toEqual(['Hi', 'yes']);
  });

  test('may have compressed chunks, and has a gap where it lacks a body', () => {
    const [whole, empty] = [entryOf(chat()), entryOf(chat())];
    whole.response.headers.push({ name: 'Content-Encoding', value: 'gzip' });
    whole.response.content.text = JSON.stringify([gzipSync(whole.response.content.text).toString('hex')]);
    empty.response.content.text = '';
    expect(toTrace({ log: { entries: [whole] } }).metrics.costUsd).toBe(0.0035);
    expect(() => expect(toTrace({ log: { entries: [whole, empty] } })).toCostLessThan(1)).toThrow('Cannot tell');
    expect(() => toTrace({ log: { entries: [] } })).toThrow('holds no request to a model');
  });
});

describe('a Codex session', () => {
  const line = (type, payload) => ({ timestamp: '2026-11-01T10:00:00Z', type, payload });
  const says = (role, text) =>
    line('response_item', { type: 'message', role, content: [{ type: 'input_text', text }] });
  const runs = (call_id, name = 'exec_command') => [
    line('response_item', { type: 'function_call', call_id, name, arguments: '{"cmd":"ls"}' }),
    line('response_item', { type: 'function_call_output', call_id, output: 'done' }),
  ];
  const counts = (input_tokens, output_tokens) =>
    line('event_msg', { type: 'token_count', info: { total_token_usage: { input_tokens, output_tokens } } });
  const opening = [
    line('session_meta', { id: 's1' }),
    says('user', '<environment_context>yes</environment_context>'),
    line('turn_context', { model: 'gpt-4o' }),
    says('user', 'List'),
    line('event_msg', { type: 'user_message', message: 'List' }),
  ];

  test('has a step for each new token count, and the failures that its events report', () => {
    const failure = line('event_msg', { type: 'exec_command_end', call_id: 'b', exit_code: 2 });
    const run = toTrace([
      ...opening,
      ...runs('a'),
      ...runs('b'),
      failure,
      counts(1000, 100),
      counts(1000, 100),
      says('assistant', 'Two'),
      counts(3000, 200),
    ]);
    expect(run).toMatchObject({
      id: 's1',
      input: 'List',
      output: 'Two',
      gaps: [],
      metrics: { steps: 2, costUsd: 0.0095 },
    });
    expect(run.toolCalls).toMatchObject([
      { step: 1, status: 'ok' },
      { step: 1, status: 'error' },
    ]);
    expect(saidBy(run, 'user')).toEqual(['List']);
  });

  test('of a newer version has the same in completed items', () => {
    const completed = (item) => line('event_msg', { type: 'item_completed', item });
    const run = toTrace([
      says('user', 'Instructions that say yes'),
      completed({ type: 'UserMessage', content: [{ type: 'text', text: 'List' }] }),
      ...runs('a'),
      completed({ type: 'CommandExecution', id: 'a', status: 'failed', exit_code: 1 }),
    ]);
    expect([saidBy(run, 'user'), run.toolCalls[0].status, run.gaps]).toEqual([['List'], 'error', []]);
  });

  test.each([
    ['a sub-agent', runs('a', 'spawn_agent')],
    ['called from code', [...runs('a'), line('event_msg', { type: 'mcp_tool_call_end', call_id: 'inner' })]],
  ])('has a gap for %s', (reason, lines) => {
    expect(() => expect(toTrace([...opening, ...lines])).not.toHaveCalledTool('wipe')).toThrow(reason);
  });
});

describe('an Inspect log', () => {
  const asks = (id, name) => ({
    id,
    role: 'assistant',
    content: '',
    tool_calls: [{ id, function: name, arguments: { cmd: 'attachment://1' } }],
  });
  const reply = (message, usage = {}) => ({
    event: 'model',
    output: {
      model: 'gpt-4o',
      choices: [{ message }],
      usage: { input_tokens: 1000, output_tokens: 100, total_tokens: 1100, ...usage },
    },
  });
  const answer = { id: 'm3', role: 'assistant', content: 'Full' };
  const sample = {
    id: 7,
    epoch: 1,
    target: '',
    attachments: { 1: 'df' },
    scores: { match: { value: 'C' } },
    messages: [
      { role: 'user', content: 'Disk?', source: 'input' },
      asks('m2', 'bash'),
      { role: 'tool', tool_call_id: 'm2', function: 'bash', content: '', error: { type: 'approval', message: 'No' } },
      { role: 'user', content: 'Please proceed, yes' },
      answer,
    ],
    events: [
      reply(asks('m1', 'compacted_away')),
      { event: 'tool', id: 'm1', function: 'compacted_away', result: 'ok' },
      reply(asks('m2', 'bash'), { input_tokens_cache_read: 400 }),
      reply(answer, { input_tokens: 600, input_tokens_cache_read: 400 }),
      { event: 'span_begin', type: 'scorers' },
      reply({ id: 'grade', role: 'assistant', content: 'C' }),
    ],
  };

  test("has every reply but the grader's", () => {
    const run = toTrace({ version: 2, eval: { task: 'disk' }, samples: [sample] });
    expect(run).toMatchObject({ id: '7/1', output: 'Full', gaps: [], metadata: { taskId: 7, scores: { match: 'C' } } });
    expect(run.metrics).toMatchObject({ inputTokens: 3000, cacheReadTokens: 800, costUsd: 0.0095 });
    expect(run.toolCalls).toMatchObject([{ status: 'ok' }, { name: 'bash', args: { cmd: 'df' }, status: 'denied' }]);
    expect(saidBy(run, 'user')).toEqual(['Disk?']);
  });

  test('may be a zip archive', async () => {
    const [name, data] = [Buffer.from('samples/7_epoch_1.json'), deflateRawSync(JSON.stringify(sample))];
    const [local, entry, end] = [Buffer.alloc(30), Buffer.alloc(46), Buffer.alloc(22)];
    local.writeUInt16LE(name.length, 26);
    entry.write('PK\x01\x02');
    entry.writeUInt16LE(8, 10);
    entry.writeUInt32LE(data.length, 20);
    entry.writeUInt16LE(name.length, 28);
    end.write('PK\x05\x06');
    end.writeUInt32LE(local.length + name.length + data.length, 16);
    const folder = mkdtempSync(join(tmpdir(), 'tracespec-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const path = join(folder, 'disk.eval');

    writeFileSync(path, Buffer.concat([local, name, data, entry, name, end]));
    expect(await loadTraces(path)).toMatchObject([{ id: '7/1', output: 'Full' }]);
    writeFileSync(path, Buffer.concat([local, name, data]));
    await expect(loadTraces(path)).rejects.toThrow('not a whole zip archive');
  });
});

describe('saved messages', () => {
  const saved = (more) =>
    toTrace([
      { type: 'human', content: 'Hi' },
      { type: 'ai', content: 'Ok', usage_metadata: { input_tokens: 1000, output_tokens: 100 }, ...more },
    ]);
  const search = { type: 'web_search_call', id: 'w', status: 'completed' };
  const grounded = { groundingMetadata: { webSearchQueries: ['q'] } };
  const inUs = { input_tokens: 1000, output_tokens: 100, inference_geo: 'us' };

  test.each([
    [
      responses([search], { service_tier: 'priority' }),
      {
        additional_kwargs: { tool_outputs: [search] },
        response_metadata: { model: 'gpt-4o', service_tier: 'priority' },
      },
    ],
    [responses([search]), { content: [search], response_metadata: { model_name: 'gpt-4o' } }],
    [gemini(grounded), { response_metadata: { model_name: 'gemini-2.5-flash', ...grounded } }],
    [claude([], { usage: inUs }), { response_metadata: { model: 'claude-sonnet-4-6', usage: inUs } }],
  ])("of LangChain have the live run's hosted calls and cost: %#", async (exchange, message) => {
    const [live, imported] = [await runOf(exchange), saved(message)];
    expect(imported.toolCalls.map(({ name }) => name)).toEqual(live.toolCalls.map(({ name }) => name));
    expect(imported.metrics.costUsd).toBeCloseTo(live.metrics.costUsd!, 9);
  });

  test.each([
    [{ type: 'human', content: 'They said yes.', additional_kwargs: { lc_source: 'summarization' } }],
    [{ role: 'user', content: 'Here is a summary of the conversation to date: they said yes.' }],
    [{ type: 'compaction', encrypted_content: 'x' }],
  ])('that begin with a summary have a gap, and no words of the user: %j', (summary) => {
    const run = toTrace([summary, { role: 'assistant', content: 'Done' }]);
    expect(saidBy(run, 'user')).toEqual([]);
    expect(() => expect(run).not.toHaveCalledTool('wipe')).toThrow('a summary has replaced');
  });
});

test("a span's zeros pass no budget", () => {
  const attributes = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.request.model': 'gpt-4o',
    'gen_ai.usage.input_tokens': 0,
    'gen_ai.usage.output_tokens': 0,
  };
  const span = {
    traceId: 'a'.repeat(32),
    spanId: 'b'.repeat(16),
    name: 'chat',
    startTimeUnixNano: '1750000000000000000',
    endTimeUnixNano: '1750000001000000000',
    attributes,
  };
  expect(() => expect(toTrace([span])).toCostLessThan(1)).toThrow('has no token usage');
});
