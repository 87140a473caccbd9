import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineAdapter, harness } from 'tracespec';
import { describe, expect, test, vi } from 'vitest';
import { stepResponse } from '../../src/doubles/script.ts';
import { corpusFiles, serveInteractions } from '../http/corpus-server.ts';
import { ask, post, sdkAgents, shapes, steps, tools, user } from '../http/sdk-agents.ts';
import { describeCorpus } from '../support/corpus.ts';
import { startProvider } from '../support/provider.ts';
import { lookupModel, replayable, scratchFolder, setMode, stable } from './scratch.ts';

const nativeFetch = fetch;

test.each(shapes)('$sdk, streamed: $stream records once and then replays', async ({ build, stream }) => {
  const { folder, paths } = scratchFolder();
  await using provider = await startProvider(steps);
  const agent = harness(build({ url: provider.url, fetch: stream ? nativeFetch : undefined }), {
    tools,
    recording: folder,
  });
  const [live, replayed] = [await agent.run('Order 1042?'), await agent.run('Order 1042?')];
  expect(replayable(replayed)).toEqual(replayable(live));
  expect([live.source, replayed.source, provider.hits, paths().length]).toEqual(['live', 'replayed', 2, 1]);
});

test.each(shapes.filter(({ stream }) => stream))(
  '$sdk, streamed a byte at a time, gives and replays the same trace',
  async ({ build }) => {
    const reply = { text: 'Café 日本 🙂', usage: { inputTokens: 7, outputTokens: 3 } };
    await using provider = await startProvider((request, response) => {
      const { body, contentType } = stepResponse(reply, 1, request.format, request);
      response.writeHead(200, { 'content-type': contentType });
      for (const byte of Buffer.from(body)) response.write(Buffer.of(byte));
      response.end();
    });
    const agent = harness(build({ url: provider.url }), { tools, recording: scratchFolder().folder });
    const [live, replayed] = [await agent.run('Hi'), await agent.run('Hi')];
    expect([live.messages.at(-1)!.text, live.metrics.inputTokens, live.gaps]).toEqual([reply.text, 7, []]);
    expect([replayed.source, replayable(replayed)]).toEqual(['replayed', replayable(live)]);
  },
);

describeCorpus('recorded provider traffic replays with the server off', () => {
  test.each(corpusFiles('http/'))('%s', async (file) => {
    const provider = await serveInteractions(file);
    const agent = harness(provider.agent, { recording: scratchFolder().folder });
    setMode('record');
    const live = await agent.run(undefined).finally(provider.close);
    setMode('replay');
    expect(replayable(await agent.run(undefined))).toEqual(replayable(live));
  });
});

describe('modes', () => {
  test.each([
    [{ CI: 'true' }, 0, 0],
    [{ CI: 'false' }, 1, 1],
    [{ TRACESPEC_MODE: 'replay' }, 0, 0],
    [{ TRACESPEC_MODE: 'live' }, 1, 0],
    [{ TRACESPEC_MODE: 'record', CI: '1' }, 1, 1],
  ])('with nothing recorded, %o makes %i requests and %i files', async (env, hits, files) => {
    const { folder, paths } = scratchFolder();
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    await using provider = await startProvider([steps[1]]);
    const run = await harness(() => ask(provider), { recording: folder }).tryRun('Hi');
    expect([provider.hits, paths().length, run.status]).toEqual([hits, files, hits ? 'completed' : 'failed']);
  });

  test('a mistyped mode is an error', async () => {
    const agent = harness(() => {}, { recording: scratchFolder().folder });
    setMode('replya');
    await expect(agent.run('Hi')).rejects.toThrowErrorMatchingInlineSnapshot(
      `[UsageError: TRACESPEC_MODE must be one of "replay", "record", "live", but is "replya".]`,
    );
  });
});

describe('matching', () => {
  /** Records one list of requests, then replays another. The provider numbers its answers. */
  async function replayAs(recorded, replayed, settings = {}, inputs = ['Hi', 'Hi']) {
    await using provider = await startProvider(() => ({ text: `answer ${provider.hits}` }));
    const recording = { folder: scratchFolder().folder, ...settings };
    const sending = (bodies) => async () => {
      const replies: string[] = [];
      for (const body of bodies) replies.push(await post(`${provider.url}/v1/chat/completions`, body));
      return replies.map((reply) => /answer (\d)/.exec(reply)?.[1]).join();
    };
    await harness(sending(recorded), { recording }).run(inputs[0]);
    setMode('replay');
    const run = await harness(sending(replayed), { recording }).tryRun(inputs[1]);
    expect(provider.hits).toBe(recorded.length);
    return run.error ? stable(run.error.message) : run.output;
  }
  const saying = (content, more = {}) => ({ model: 'gpt-4o', messages: [user(content)], ...more });
  const [a, b] = [saying('A'), saying('B')];

  test("the frames of an error's stack do not count, but its message does", async () => {
    const recorded = saying(
      'Error: bad id\n    at run (/home/a/tool.js:1:2)\n    at async Promise.all (index 0)\n Fix it.',
    );
    const later = (message) => saying(`Error: ${message}\n    at file:///ci/tool.js:3:4\n Fix it.`);
    expect(await replayAs([recorded], [later('bad id')])).toBe('1');
    expect(await replayAs([recorded], [later('bad sum')])).toContain('No recording matches');
  });

  test('requests get their own answers in any order, and identical ones in the recorded order', async () => {
    expect(await replayAs([a, b, a], [b, a, a])).toBe('2,1,3');
  });

  test('key order does not matter, even in JSON text', async () => {
    const reordered = { messages: [{ content: '{"h":3, "w":2}', role: 'user' }], model: 'gpt-4o' };
    expect(await replayAs([saying('{"w":2,"h":3}')], [reordered])).toBe('1');
  });

  test.each([
    ['[1,2]', '[2,1]'],
    ['{"n":7}', '{"n":"7"}'],
    ['{"id":9007199254740993}', '{"id":9007199254740992}'],
    ['Use sk-abcdefghij0123456789', 'Use sk-abcdefghij0123456789 and hurry'],
  ])('%s is not %s', async (recorded, replayed) => {
    expect(await replayAs([saying(recorded)], [saying(replayed)])).toMatch(/^No recording matches/);
  });

  test('a changed prompt is a miss that shows the difference, although the agent swallows it', async () => {
    const rules = 'You answer questions about orders. '.repeat(20);
    const changed = saying(`${rules}Be thorough.`, { temperature: 0 });
    expect(await replayAs([a, saying(`${rules}Be brief.`)], [changed])).toMatchInlineSnapshot(`
      "No recording matches POST /v1/chat/completions.
      The closest is request 2 of folder/replay.json:
        messages[0].content
          recorded  "…er questions about orders. Be brief."
          now       "…er questions about orders. Be thorough."
        temperature
          recorded  nothing
          now       0
      Nothing was sent. To record it, run the test outside CI with TRACESPEC_MODE unset. If a part changes with each run, add it to \`recording.mask\`."
    `);
  });

  test('so is a changed input', async () => {
    expect(await replayAs([a], [b], {}, ['A', 'B'])).toMatchInlineSnapshot(`
      "folder has no recording of the input "B", to answer POST /v1/chat/completions.
      The closest is request 1 of folder/replay.json:
        messages[0].content
          recorded  "A"
          now       "B"
      Nothing was sent. To record it, run the test outside CI with TRACESPEC_MODE unset. If a part changes with each run, add it to \`recording.mask\`."
    `);
  });

  test('a request that is made once too often finds the recording used up', async () => {
    expect(await replayAs([a], [a, a])).toMatchInlineSnapshot(`
      "The recording is used up: the agent repeated POST /v1/chat/completions, and folder/replay.json has it 1 time.
      Nothing was sent. To record it, run the test outside CI with TRACESPEC_MODE unset. If a part changes with each run, add it to \`recording.mask\`."
    `);
    expect(await replayAs([a], [a, b])).toMatchInlineSnapshot(`
      "No recording matches POST /v1/chat/completions. folder/replay.json is used up after 1 request.
      Nothing was sent. To record it, run the test outside CI with TRACESPEC_MODE unset. If a part changes with each run, add it to \`recording.mask\`."
    `);
  });

  test('volatile text and fields can be masked, in the input too', async () => {
    const at = (day) => saying(JSON.stringify({ today: `2026-01-0${day}`, nonce: day }), { seed: day });
    const mask = [/\d{4}-\d\d-\d\d/, 'seed', 'nonce'];
    expect(await replayAs([at(1)], [at(2)], { mask }, ['2026-01-01', '2026-01-02'])).toBe('1');
  });

  test('a name stands in for the input', async () => {
    expect(await replayAs([a], [a], { name: 'greeting' }, ['one', 'two'])).toBe('1');
  });
});

test('replayed time and cost are the recorded ones, at the prices of that day', async () => {
  const { folder, paths } = scratchFolder();
  await using provider = await startProvider([
    { text: 'Hi', model: 'o3', usage: { inputTokens: 10_000, outputTokens: 2000 } },
  ]);
  const agent = harness(() => ask(provider), { recording: folder });
  expect((await agent.run('Hi')).metrics.costUsd).toBe(0.036);

  const saved = JSON.parse(readFileSync(paths()[0], 'utf8'));
  Object.assign(saved.exchanges[0], { at: '2025-05-01T00:00:00Z', durationMs: 2900 });
  writeFileSync(paths()[0], JSON.stringify({ ...saved, durationsMs: [3000] }));
  const run = await agent.run('Hi');
  expect([run.metrics.costUsd, run.metrics.durationMs, run.modelCalls[0].durationMs]).toEqual([0.18, 3000, 2900]);
  expect(run).not.toTakeLessThan(1000);
});

test('a replay that has got over 250 ms slower than the original reports its own time', async () => {
  const { folder } = scratchFolder();
  await using provider = await startProvider([{ text: 'Hi' }]);
  const taking = (ms) =>
    harness(() => ask(provider).then(() => new Promise((done) => setTimeout(done, ms))), { recording: folder }).run(
      'Hi',
    );
  const slower = (await taking(0)).metrics.durationMs! + 260;
  expect((await taking(slower + 5)).metrics.durationMs).toBeGreaterThan(slower);
});

describe('a replay of a run that spent 3 s on its request', () => {
  const pause = (ms) => new Promise((done) => setTimeout(done, ms));

  /** Records the agent, and replays it with a tool that takes `toolMs`. */
  async function replayedMs(act, toolMs) {
    const { folder, paths } = scratchFolder();
    await using provider = await startProvider(() => ({ text: 'Hi' }));
    const taking = (ms) =>
      harness((_, { tools }) => act(() => ask(provider), tools), {
        tools: { work: () => pause(ms), delegate: () => ask(provider).then(() => pause(ms)) },
        recording: folder,
      }).run('Hi');
    await taking(0);
    const saved = JSON.parse(readFileSync(paths()[0], 'utf8'));
    for (const exchange of saved.exchanges) Object.assign(exchange, { at: saved.recordedAt, durationMs: 3000 });
    writeFileSync(paths()[0], JSON.stringify({ ...saved, durationsMs: [3050] }));
    return (await taking(toolMs)).metrics.durationMs;
  }

  test.each([
    ['a tool that got slower', (model, tools) => model().then(() => tools.work()), 100],
    ['a slower tool around the request', (_, tools) => tools.delegate(), 100],
  ])('adds the time of %s', async (_, act, toolMs) => {
    expect(await replayedMs(act, toolMs)).toBeGreaterThan(3090);
  });

  test("adds the agent's own waiting, although that is shorter than the request", async () => {
    let runs = 0;
    expect(await replayedMs((model) => model().then(() => pause(runs++ * 400)), 0)).toBeGreaterThan(3390);
  });

  test.each([
    ['a tool that runs beside the request', (model, tools) => Promise.all([tools.work(), model()]), 400],
    ['requests that overlapped', (model) => Promise.all([model(), model()]), 0],
  ])('adds nothing for %s', async (_, act, toolMs) => {
    expect(await replayedMs(act, toolMs)).toBe(3050);
  });
});

test('retries, embeddings, uploads and audio replay too', async () => {
  const audio = Buffer.from([255, 251, 0, 200]);
  await using provider = await startProvider([
    { body: '{"data":[]}' },
    { body: audio, contentType: 'audio/mpeg' },
    { body: 'Hello' },
    { fault: 429 },
    steps[1],
  ]);
  const agent = harness(
    async (input) => {
      const form = new FormData();
      form.set('file', new Blob([audio]));
      form.set('model', 'whisper-1');
      const send = (path, body) => fetch(`${provider.url}/v1/${path}`, { method: 'POST', body });
      return [
        await (await send('embeddings', '{"input":"a"}')).json(),
        await (await send('audio/speech', '{"input":"a","voice":"alloy"}')).bytes(),
        await (await send('audio/transcriptions', form)).text(),
        await sdkAgents.chat(provider)(input, { tools }),
      ];
    },
    { recording: scratchFolder().folder },
  );
  const live = await agent.run('Hi');
  setMode('replay');
  expect(replayable(await agent.run('Hi'))).toEqual(replayable(live));
  expect([live.attempts.length, provider.hits]).toEqual([1, 5]);
});

test('a request that was redirected replays its final answer', async () => {
  const moved = { status: 307, body: '', headers: { location: '/moved/v1/chat/completions' } };
  await using provider = await startProvider([moved, steps[1]]);
  const agent = harness(() => ask(provider), { recording: scratchFolder().folder });
  const live = await agent.run('Hi');
  setMode('replay');
  expect([(await agent.run('Hi')).metrics, live.gaps]).toEqual([live.metrics, []]);
});

test('a stream that the agent left early replays as far as it was read', async () => {
  await using provider = await startProvider((_request, response) => {
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .write('data: {"choices":[{"delta":{"content":"He"}}]}\n\n');
  });
  const agent = harness(
    async () => {
      const body = JSON.stringify({ model: 'gpt-4o', messages: [], stream: true });
      const response = await fetch(`${provider.url}/v1/chat/completions`, { method: 'POST', body });
      for await (const chunk of response.body!) return Buffer.from(chunk).toString();
    },
    { recording: scratchFolder().folder },
  );
  const [live, replayed] = [await agent.run('Hi'), await agent.run('Hi')];
  expect([replayed.source, replayed.output, replayed.metrics.costUsd]).toEqual(['replayed', live.output, null]);
});

describe('tools', () => {
  test('the named ones replay their results and errors without running', async () => {
    const outcomes = [{ at: new Date(0), total: 42n }, undefined];
    const body = vi.fn(() => outcomes.shift());
    const named = {
      find: body,
      fetch: async () => body(),
      drop: () => Promise.reject(Object.assign(new TypeError('no'), { code: 7 })),
    };
    const other = vi.fn();
    const agent = harness(
      async (_, { tools }: any) => [
        tools.find({ id: 1 }),
        await tools.fetch({ id: 2 }),
        await tools.drop().catch((error) => [error instanceof Error, error.name, error.message, error.code]),
        tools.other(),
      ],
      { tools: { ...named, other }, recording: { folder: scratchFolder().folder, tools: Object.keys(named) } },
    );
    const live = await agent.run('Hi');
    setMode('replay');
    const replayed = await agent.run('Hi');
    expect(replayable(replayed)).toEqual(replayable(live));
    expect(replayed.toolCalls[1].durationMs).toBe(live.toolCalls[1].durationMs);
    expect([body.mock.calls.length, other.mock.calls.length]).toEqual([2, 2]);
  });

  test.each([
    new TypeError('no'),
    new (class NotFound extends Error {
      status = 404;
    })('no'),
    Object.assign(new Error('no'), { name: 'Declined' }),
  ])('a replayed %s reads as it did, as text and as JSON', async (thrown) => {
    const agent = harness(
      (_, { tools }) =>
        tools.drop().catch((error) => [String(error), JSON.stringify(error), error instanceof TypeError]),
      { tools: { drop: () => Promise.reject(thrown) }, recording: { folder: scratchFolder().folder, tools: ['drop'] } },
    );
    const live = await agent.run('Hi');
    setMode('replay');
    expect(replayable(await agent.run('Hi'))).toEqual(replayable(live));
  });

  test('other arguments are a miss', async () => {
    const recording = { folder: scratchFolder().folder, tools: ['find_order'] };
    const finding = (id) => harness((_, { tools }) => tools.find_order({ id }), { tools, recording }).tryRun('Hi');
    await finding('1');
    setMode('replay');
    expect(stable((await finding('2')).error!.message)).toMatchInlineSnapshot(`
      "No recording matches the call find_order({ id: "2" }).
      The closest is request 1 of folder/replay.json:
        args.id
          recorded  "1"
          now       "2"
      Nothing was sent. To record it, run the test outside CI with TRACESPEC_MODE unset. If a part changes with each run, add it to \`recording.mask\`."
    `);
  });

  test('one that a framework is about to run out of reach is stopped first', async () => {
    const body = vi.fn();
    const api = defineAdapter({ name: 'opaque' }).enable();
    const framework = () => (api.current()!.startToolCall({ name: 'charge' }).allowBody(), body());
    const run = await harness(framework, { recording: { folder: scratchFolder().folder, tools: ['charge'] } }).tryRun(
      'Hi',
    );
    expect(run.error!.message).toContain('The recording for charge cannot be applied');
    expect(body).not.toHaveBeenCalled();
  });

  test('one whose replay would be wrong is refused, and nothing is saved', async () => {
    const { folder, paths } = scratchFolder();
    await using provider = await startProvider(lookupModel);
    const chat = sdkAgents.chat(provider);
    const failureOf = async (agent, given, names = ['find_order']) =>
      (await harness(agent, { tools: given, recording: { folder, tools: names } }).tryRun('Hi')).error?.message;
    const failures = [
      await failureOf(chat, tools, ['find_ordr']),
      await failureOf((input) => chat(input, { tools: { find_order: () => ({}) } }), undefined),
      await failureOf(chat, { find_order: () => ask(provider) }),
      await failureOf(chat, { find_order: () => ({ rows: new ReadableStream() }) }),
    ];
    expect(failures.join('\n')).toMatchInlineSnapshot(`
      "There is no tool "find_ordr" to record. Did you mean "find_order"? If it is the tool of a sub-agent or an MCP server that the run has not reached, declare it: \`tools: { find_ordr: {} }\`.
      The results of "find_order" cannot be recorded: tracespec does not control its body. Wrap it with \`tools\` or \`traceTools\`.
      The results of "find_order" cannot be recorded: it makes calls of its own, which a replay would hide. Name the tools inside it instead.
      The results of "find_order" cannot be recorded: one of them is not plain data (a ReadableStream)."
    `);
    expect(paths()).toEqual([]);
  });
});

test('a recording of version 1 still replays', async () => {
  const { folder } = scratchFolder();
  const name = 'sample.7d65de9499-fdda60-1-54dcb3.json';
  copyFileSync(join(import.meta.dirname, '../fixtures/stored/recording-v1.json'), join(folder, name));
  setMode('replay');
  const run = await harness(
    async (_, { tools }) => [
      tools.find_order({ id: '1042' }),
      await ask({ url: 'http://127.0.0.1:9' }, [user('Hi')], { stream: true }),
    ],
    { tools, recording: { folder, tools: ['find_order'], name: 'sample' } },
  ).run('Hi');
  expect(run.toolCalls).toMatchObject([{ result: { id: '1042', total: 42 } }]);
  expect([run.messages.at(-1)!.text, run.metrics.inputTokens]).toEqual(['Hello', 100]);
});

test('a recording of version 2 still replays', async () => {
  const { folder } = scratchFolder();
  const name = 'sample.7d65de9499-fdda60-1-54dcb3.json';
  copyFileSync(join(import.meta.dirname, '../fixtures/stored/recording-v2.json'), join(folder, name));
  setMode('replay');
  const server = { url: 'http://127.0.0.1:9' };
  const impatient = (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(20) });
  const run = await harness(
    async () => {
      await ask(server, [user('Hi')]);
      const failure = await ask(server, [user('Hi'), user('Slow')], {}, impatient).catch((error) => error.name);
      await ask(server, [user('Hi'), user('Bye')]);
      return failure;
    },
    { recording: { folder, name: 'sample' } },
  ).run('Hi');
  expect([run.output, run.messages.at(-1)!.text, run.attempts.length]).toEqual(['TimeoutError', '2 seen', 1]);
});

test.each([
  ['v2-masked', 'find-3f2b8c1e-5d4a-4b6f-9a7c-0e1d2c3b4a5.1c4402347d-87c2dc-1-cefadc.json'],
  ['v3', 'make.f4a6f32fd2-87c2dc-1-39de38.json'],
])('the sample recording-%s replays under its name, with a mask and a dummy password', async (sample, name) => {
  const { folder } = scratchFolder();
  copyFileSync(join(import.meta.dirname, `../fixtures/stored/recording-${sample}.json`), join(folder, name));
  setMode('replay');
  const id = '3f2b8c1e-5d4a-4b6f-9a7c-0e1d2c3b4a59';
  const send = (...texts) => ask({ url: 'http://127.0.0.1:9' }, texts.map(user), { stream: true });
  const run = await harness((text) => send(text).then(() => send(text, JSON.stringify({ password: 'x', seed: 2 }))), {
    recording: { folder, mask: [/try \d+/, 'seed'] },
  }).run(`Find ${id}, try 2`);
  expect(run.messages.at(-1)!.text).toBe(`Order ${id} is {{sent:1}}.`);
});
