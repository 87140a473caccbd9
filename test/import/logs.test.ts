import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as zlib from 'node:zlib';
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

  test("has the user's words under a sliding window, and not those of a request for a title", () => {
    const [tools, said] = [[offer('pay')], (content) => ({ role: 'assistant', content })];
    const asks = (content) => ({ role: 'user', content });
    const run = harOf(
      chat({ content: 'Pay?' }, {}, { tools }),
      chat({}, {}, { messages: [user, said('Pay?'), asks('Write a title, yes')] }),
      chat({ content: 'Sure?' }, {}, { tools, messages: [user, said('Pay?'), asks('yes')] }),
      { ...chat({}, {}, { tools, messages: [asks('yes'), said('Sure?'), asks('no')] }), status: 500 },
      chat({}, {}, { tools, messages: [asks('yes'), said('Sure?'), asks('no')] }),
    );
    expect(saidBy(run, 'user')).toEqual(['Hi', 'yes', 'no']);
  });

  test.each<[string, (entry: any) => unknown]>([
    ['a status of 0', ({ response }) => (response.status = 0)],
    ['a status of -1', ({ response }) => (response.status = -1)],
    ["no request's body", ({ request }) => delete request.postData],
    ['a broken compression', ({ response }) => (response.content.text = '["1f8bffffffffffffffffffffff"]')],
  ])('passes no budget where an entry has %s', (_, spoil) => {
    const entries = [entryOf(chat()), entryOf(chat())];
    spoil(entries[0]);
    expect(() => expect(toTrace({ log: { entries } })).toCostLessThan(1)).toThrow('Cannot tell');
  });

  test("joins a provider's request for approval with its run", () => {
    const wipe = { name: 'wipe', arguments: '{}' };
    const run = harOf(
      responses([{ ...wipe, type: 'mcp_approval_request', id: 'ask' }]),
      responses([{ ...wipe, type: 'mcp_call', id: 'run', approval_request_id: 'ask', output: 'done' }]),
    );
    expect(run.toolCalls).toMatchObject([{ approval: 'approved', status: 'ok' }]);
  });

  test('may have a body that was not decoded', () => {
    const entry = entryOf(chat());
    const text = zlib.gzipSync(entry.response.content.text).toString('base64');
    Object.assign(entry.response.content, { text, encoding: 'base64' });
    expect(toTrace({ log: { entries: [entry] } }).metrics.costUsd).toBe(0.0035);
  });

  test('may have compressed chunks, and has a gap where it lacks a body', () => {
    const [whole, empty] = [entryOf(chat()), entryOf(chat())];
    whole.response.headers.push({ name: 'Content-Encoding', value: 'gzip' });
    whole.response.content.text = JSON.stringify([zlib.gzipSync(whole.response.content.text).toString('hex')]);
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

  const event = (type, more = {}) => line('event_msg', { type, ...more });
  const inputsOf = (run) => run.modelCalls.map(({ usage }) => usage?.inputTokens);

  test('keeps a reply that has no count apart from the next, and passes no budget', () => {
    const uncounted = [...runs('a'), event('token_count', { info: null })];
    const run = toTrace([...opening, ...uncounted, ...runs('b'), counts(1000, 100)]);
    expect([inputsOf(run), run.toolCalls.map(({ step }) => step)]).toEqual([
      [undefined, 1000],
      [1, 2],
    ]);
    expect(() => expect(run).toCostLessThan(1)).toThrow('Cannot tell');
  });

  test('gives each reply its own count, wherever that is logged', () => {
    const [thinks, done] = [line('response_item', { type: 'reasoning', summary: [] }), says('assistant', 'Done')];
    const after = [thinks, counts(1000, 10), thinks, ...runs('a'), counts(3000, 20), done, counts(6000, 30)];
    expect(inputsOf(toTrace([...opening, ...after]))).toEqual([1000, 2000, 3000]);
    const before = [counts(1000, 10), thinks, ...runs('a'), counts(1000, 10), counts(3000, 20), done];
    expect(inputsOf(toTrace([...opening, ...before]))).toEqual([1000, 2000]);
  });

  test('ends as its last turn did', () => {
    const failed = [
      ...opening,
      ...runs('a'),
      counts(1000, 100),
      event('task_complete', { error: { message: 'Quota' } }),
    ];
    expect(toTrace(failed)).toMatchObject({ status: 'failed', error: { message: 'Quota' } });
    const again = [...failed, event('task_started'), event('user_message', { message: 'Again' })];
    expect(toTrace([...again, event('turn_aborted')]).status).toBe('aborted');
    expect(toTrace([...again, says('assistant', 'Done'), counts(2000, 200), event('task_complete')])).toMatchObject({
      status: 'completed',
      attempts: [{ model: 'gpt-4o', message: 'Quota' }],
    });
  });

  test('that a newer version resumed has the words and the refusals of both', () => {
    const said = { type: 'UserMessage', content: [{ type: 'text', text: 'Go on' }] };
    const declined = { type: 'CommandExecution', id: 'a', status: 'declined' };
    const [words, end] = [said, declined].map((item) => event('item_completed', { item }));
    const run = toTrace([...opening, says('assistant', 'Sure?'), event('task_started'), words, ...runs('a'), end]);
    expect(saidBy(run, 'user')).toEqual(['List', 'Go on']);
    expect(run.toolCalls).toMatchObject([{ status: 'denied', executed: false }]);
  });

  test('has the prices of its provider', () => {
    const reply = [line('turn_context', { model: 'openai/gpt-oss-120b' }), says('assistant', 'Hi'), counts(1000, 100)];
    const costAt = (model_provider) => toTrace([line('session_meta', { model_provider }), ...reply]).metrics.costUsd;
    expect(costAt('groq')).toBeGreaterThan(0);
    expect(costAt('lmstudio')).toBeNull();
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

  const input = sample.messages[0];
  const sampleOf = (messages, events, more = {}) =>
    toTrace({ ...sample, messages: [input, ...messages], events, ...more });
  const ran = (id, more = {}) => ({ event: 'tool', id, function: 'bash', result: 'ok', ...more });
  const told = (id) => ({ role: 'tool', tool_call_id: id, function: 'bash', content: 'ok' });

  test('has the arguments that an approver put in', () => {
    const modified = { id: 'a', function: 'bash', arguments: { cmd: 'rm' } };
    const approval = { event: 'approval', call: { id: 'a' }, decision: 'modify', modified };
    const events = [reply(asks('a', 'bash')), approval, ran('a', { arguments: { cmd: 'df' } })];
    expect(sampleOf([asks('a', 'bash'), told('a')], events).toolCalls).toMatchObject([
      { args: { cmd: 'rm' }, approval: 'edited', status: 'ok' },
    ]);
  });

  test('has the calls and results that only its events keep, where ids repeat too', () => {
    const events = [
      reply(asks('a', 'bash')),
      ran('a', { result: 'first' }),
      reply(asks('a', 'bash')),
      ran('a', { failed: true }),
      ran('host', { function: 'wipe' }),
      reply({ ...asks('s', 'submit'), id: 'm3' }),
      ran('s', { function: 'submit', result: 'Full' }),
    ];
    const run = sampleOf([answer], events, { output: { completion: 'Submitted' } });
    expect(run.toolCalls.map(({ name, status }) => `${name} ${status}`)).toEqual([
      'bash ok',
      'bash error',
      'wipe ok',
      'submit ok',
    ]);
    expect(run).toMatchObject({ output: 'Submitted', gaps: [], metrics: { steps: 3 } });
  });

  test("counts no example in the input as the agent's, and no reply twice", () => {
    const example = [asks('x', 'verify'), told('x')].map((message) => ({ ...message, source: 'input' }));
    const run = sampleOf([...example, { ...answer, id: 'renamed' }], [reply(answer)]);
    expect(run).toMatchObject({ toolCalls: [], gaps: [], metrics: { steps: 1, costUsd: 0.0035 } });
  });

  test.each([
    [
      { event: 'span_begin', type: 'scorers', id: 's' },
      { event: 'span_end', id: 's' },
    ],
    [
      { event: 'step', type: 'scorer', action: 'begin' },
      { event: 'step', type: 'scorer', action: 'end' },
    ],
  ])('goes on after an attempt was graded: %j', (begin, end) => {
    const run = sampleOf([], [begin, reply(answer), end, reply(asks('a', 'wipe'))]);
    expect(run).toMatchObject({ toolCalls: [{ name: 'wipe' }], metrics: { steps: 1 } });
  });

  test('takes no summary for the words of the user', () => {
    const summary = { role: 'user', content: 'They said yes', metadata: { summary: true } };
    expect(saidBy(toTrace({ ...sample, messages: [user, summary, answer], events: [] }), 'user')).toEqual(['Hi']);
  });

  test('cannot tell after a failed request, or of an attachment that it lacks', () => {
    const failed = sampleOf([answer], [reply(answer), { event: 'model', error: 'Overloaded' }]);
    expect(() => expect(failed).not.toHaveCalledTool('wipe')).toThrow('Overloaded');
    const lacking = sampleOf([], [reply(asks('a', 'bash'))], { attachments: {} });
    expect(() => expect(lacking).not.toHaveCalledTool('bash', { cmd: 'df' })).toThrow('lacks this attachment');
  });

  test('is priced by its host, and has only a lower bound where it lacks a fee or a request', () => {
    const on = (model, name) => ({ ...reply(answer), model, output: { ...reply(answer).output, model: name } });
    const costOf = (event, more = {}) => sampleOf([], [event], more).metrics.costUsd;
    expect(costOf(on('anthropic/claude-sonnet-4-6', 'claude-sonnet-4-6'))).toBe(0.0045);
    expect(costOf(on('anthropic/bedrock/us.anthropic.claude-sonnet-4-6', 'claude-sonnet-4-6'))).toBe(0.00495);
    expect(costOf(on('ollama/deepseek-r1', 'deepseek-r1'))).toBeNull();
    expect(costOf(reply({ ...answer, content: [{ type: 'tool_use', id: 'w', name: 'web_search' }] }))).toBeNull();
    expect(costOf(reply(answer), { model_usage: { 'gpt-4o': { total_tokens: 1101 } } })).toBeNull();
  });

  function saveZip(fileName: string, method: number, data: Buffer, isWhole = true) {
    const name = Buffer.from(fileName);
    const [local, entry, end] = [Buffer.alloc(30), Buffer.alloc(46), Buffer.alloc(22)];
    local.writeUInt16LE(name.length, 26);
    entry.write('PK\x01\x02');
    entry.writeUInt16LE(method, 10);
    entry.writeUInt32LE(data.length, 20);
    entry.writeUInt16LE(name.length, 28);
    end.write('PK\x05\x06');
    end.writeUInt32LE(local.length + name.length + data.length, 16);
    const folder = mkdtempSync(join(tmpdir(), 'tracespec-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const path = join(folder, 'disk.eval');
    writeFileSync(path, Buffer.concat([local, name, data, ...(isWhole ? [entry, name, end] : [])]));
    return path;
  }

  test("may be a zip archive, with Python's NaN for a score", async () => {
    const data = zlib.deflateRawSync(JSON.stringify(sample).replace('"C"', 'NaN').replaceAll('Full', 'NaN'));
    expect(await loadTraces(saveZip('samples/7_epoch_1.json', 8, data))).toMatchObject([
      { id: '7/1', output: 'NaN', metadata: { scores: { match: NaN } } },
    ]);
    await expect(loadTraces(saveZip('samples/7_epoch_1.json', 8, data, false))).rejects.toThrow('not a whole zip');
    await expect(loadTraces(saveZip('samples/7_epoch_1/sample.json', 8, data))).rejects.toThrow('stored in chunks');
  });

  test.runIf('zstdCompressSync' in zlib)('may have several Zstandard frames', async () => {
    const text = JSON.stringify(sample);
    const data = Buffer.concat([text.slice(0, 99), text.slice(99)].map((part) => zlib.zstdCompressSync(part)));
    expect(await loadTraces(saveZip('samples/7_epoch_1.json', 93, data))).toMatchObject([{ output: 'Full' }]);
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
