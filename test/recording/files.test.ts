import { linkSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { harness } from 'tracespec';
import { describe, expect, test, vi } from 'vitest';
import { assertRecording } from '../../src/doubles/recording/index.ts';
import { RepeatFolder, unfoldRepeats } from '../../src/doubles/recording/file/repeats.ts';
import { Parts } from '../../src/util/parts.ts';
import { ask, post, sdkAgents, steps, tools, user } from '../http/sdk-agents.ts';
import { startProvider } from '../support/provider.ts';
import { lookupModel, replayable, scratchFolder, setMode, stable } from './scratch.ts';

test.each([undefined, 'record'])('runs with one input and different stubs keep apart, in mode %s', async (mode) => {
  const { folder, paths } = scratchFolder();
  await using provider = await startProvider(lookupModel);
  const agent = harness(sdkAgents.chat(provider), { tools, recording: folder });
  const runAll = async () => {
    const runs = await Promise.all([1, 2, 3].map((total) => agent.run('Hi', { stubs: { find_order: { total } } })));
    return runs.map(({ output }) => JSON.parse(output).total);
  };
  setMode(mode);
  await runAll();
  setMode('replay');
  expect([await runAll(), paths().length, provider.hits]).toEqual([[1, 2, 3], 3, 6]);
});

test('a run that departs from a recording adds one, and leaves the first', async () => {
  const { folder, texts } = scratchFolder();
  await using provider = await startProvider(lookupModel);
  const totalling = (total) =>
    harness(sdkAgents.chat(provider), { tools: { find_order: () => total }, recording: folder }).run('Hi');
  await totalling(1);
  const [first] = texts();
  await totalling(2);
  setMode('replay');
  expect([(await totalling(2)).output, (await totalling(1)).output, provider.hits]).toEqual(['2', '1', 3]);
  expect(texts()).toContain(first);
});

test('a run that borrowed a recording still replays after another test has recorded the same input', async () => {
  const { folder } = scratchFolder();
  await using provider = await startProvider(lookupModel);
  const agent = harness(sdkAgents.chat(provider), { tools, recording: folder });
  const borrower = () => agent.run('Hi', { stubs: { find_order: () => 1 } });
  await agent.run('Hi', { stubs: { find_order: 1 } });
  expect((await borrower()).source).toBe('replayed');
  setMode('record');
  await agent.run('Hi', { stubs: { find_order: 2 } });
  setMode('replay');
  expect((await borrower()).output).toBe('1');
});

test("a run never gets another run's tool results, in CI or outside it", async () => {
  const { folder } = scratchFolder();
  let refunds = 0;
  const agent = harness((_, { tools }) => tools.refund({}), {
    tools: { refund: () => ++refunds },
    recording: { folder, tools: ['refund'] },
  });
  const twice = async () => [(await agent.run('Hi')).output, (await agent.run('Hi')).output];
  expect(await twice()).toEqual([1, 2]);
  vi.stubEnv('CI', 'true');
  expect([await twice(), refunds]).toEqual([[1, 2], 2]);
  await expect(agent.run('Hi')).rejects.toThrow('which is for another run');
  await expect(agent.run('Hi', { stubs: { other: 1 }, tools: { refund: () => 0, other: () => 0 } })).rejects.toThrow(
    'which is for another run',
  );
});

test('recording a run again within a test leaves the recording of the first', async () => {
  const { folder } = scratchFolder();
  await using provider = await startProvider([{ text: 'First' }, { text: 'Second' }]);
  const agent = harness(sdkAgents.chat({ url: provider.url }), { tools, recording: folder });
  for (const mode of ['record', 'replay']) {
    setMode(mode);
    expect([(await agent.run('Hi')).output, (await agent.run('Hi')).output]).toEqual(['First', 'Second']);
  }
});

test('a changed prompt is recorded again outside CI, with a word of why', async () => {
  const { folder, warn } = scratchFolder();
  await using provider = await startProvider([{ text: 'Short' }, { text: 'Long' }]);
  const saying = (system) =>
    harness(sdkAgents.chat({ url: provider.url, system }), { tools, recording: folder }).run('Hi');
  setMode('record');
  await saying('Be brief.');
  setMode(undefined);
  expect([(await saying('Be thorough.')).output, (await saying('Be thorough.')).output]).toEqual(['Long', 'Long']);
  expect(warn).toHaveBeenCalledExactlyOnceWith(expect.stringMatching(/recording again.*Be brief.*Be thorough/s));
});

test('each trial has a recording of its own', async () => {
  const { folder, paths } = scratchFolder();
  await using provider = await startProvider(() => ({ text: `answer ${provider.hits}` }));
  const agent = harness(sdkAgents.chat(provider), { tools, recording: folder });
  const outputs = async () => (await agent.trials('Hi', 3)).map(({ output }) => output);
  const live = await outputs();
  expect([await outputs(), new Set(live).size, paths().length]).toEqual([live, 3, 3]);
});

test('a conversation is one file, which a shorter attempt does not displace', async () => {
  const { folder, paths } = scratchFolder();
  await using provider = await startProvider(lookupModel);
  const agent = harness(sdkAgents.chat(provider), { tools, recording: folder });
  const live = await agent.conversation().play(['One', 'Two']);
  expect(paths()).toHaveLength(1);

  setMode('record');
  await agent.conversation().send('One');
  setMode('replay');
  expect((await agent.conversation().play(['One', 'Two'])).metrics).toEqual(live.metrics);
});

describe('recording again', () => {
  async function recordTwice(second) {
    const { folder, texts } = scratchFolder();
    await using provider = await startProvider([...steps, ...second]);
    const chat = sdkAgents.chat({ url: provider.url, maxRetries: 0 });
    const agent = harness((input, context) => chat(input, context).catch(() => 'Sorry'), { tools, recording: folder });
    await agent.run('Hi');
    const before = texts();
    setMode('record');
    await agent.run('Hi');
    return { before, after: texts() };
  }

  test('replaces the old recording', async () => {
    expect((await recordTwice([steps[0], { text: 'Anew' }])).after).toEqual([expect.stringContaining('Anew')]);
  });

  test.each([{ fault: 500 }, { fault: 'cut' }, { status: 400, body: '{}' }, { status: 401, body: '{}' }])(
    'leaves it whole after %o',
    async (failure) => {
      const { before, after } = await recordTwice([steps[0], failure]);
      expect(after).toEqual(before);
    },
  );
});

test.each([
  [undefined, 429],
  [undefined, 400],
  ['record', 401],
])('in mode %s, a run that ends in HTTP %i is not kept', async (mode, status) => {
  const { folder, paths } = scratchFolder();
  setMode(mode);
  await using provider = await startProvider([{ status, body: '{}' }]);
  await harness(() => ask(provider), { recording: folder }).run('Hi');
  expect(paths()).toEqual([]);
});

test('a run that is not kept says so, since CI would lack it', async () => {
  const { folder, warn } = scratchFolder();
  await using provider = await startProvider([{ fault: 500 }]);
  await harness(() => ask(provider), { recording: folder }).run('Hi');
  expect(warn).toHaveBeenCalledExactlyOnceWith(expect.stringContaining('saved no recording'));
});

test('a history is saved once, although a sub-agent asks the same model in between', async () => {
  const { folder, texts } = scratchFolder();
  await using provider = await startProvider(({ conversation }) => ({ text: `${conversation.length} messages` }));
  const agent = harness(
    async () => {
      const history: object[] = [];
      for (let step = 1; step <= 20; step++) {
        history.push(user(`Step ${step}.`));
        await ask(provider, history);
        await ask(provider, [user('Summarise')]);
      }
      return ask(provider, history.with(10, user('Left out.')));
    },
    { recording: folder },
  );
  const live = await agent.run('Hi');
  setMode('replay');
  expect(replayable(await agent.run('Hi'))).toEqual(replayable(live));
  expect(texts()[0].match(/Step 2\./g)).toHaveLength(1);
});

test('a sliding window with a changing system prompt saves each message and tool once', async () => {
  const { folder, texts } = scratchFolder();
  const offered = [{ type: 'function', name: 'the_tool' }];
  await using provider = await startProvider(() => ({ body: JSON.stringify({ output: [], tools: offered }) }));
  const history = Array.from({ length: 30 }, (_, step) => user(`Result ${step}.`));
  const agent = harness(
    async () => {
      const replies: string[] = [];
      for (let step = 1; step <= history.length; step++) {
        const input = [user(`Step ${step}`), ...history.slice(0, step).slice(-10)];
        replies.push(await post(`${provider.url}/v1/responses`, { model: 'gpt-4o', input, tools: offered }));
      }
      return replies;
    },
    { recording: folder },
  );
  const live = await agent.run('Hi');
  setMode('replay');
  expect((await agent.run('Hi')).output).toEqual(live.output);
  expect(texts()[0].match(/Result \d+|the_tool/g)).toHaveLength(history.length + 1);
});

test("a conversation's turn replaces its file at once, or writes it anew if it has gone", async () => {
  const { folder, paths } = scratchFolder();
  await using provider = await startProvider(() => ({ text: 'Café' }));
  const agent = harness(sdkAgents.chat(provider), { tools, recording: folder });
  const chat = agent.conversation();
  await chat.send('Één');
  // A file that is never changed in place cannot be left half-written.
  const link = `${scratchFolder().folder}/link`;
  linkSync(paths()[0], link);
  const saved = readFileSync(link, 'utf8');
  await chat.send('Two');
  expect([readFileSync(link, 'utf8'), paths().length]).toEqual([saved, 1]);
  setMode('replay');
  expect((await agent.conversation().play(['Één', 'Two'])).source).toBe('replayed');

  rmSync(paths()[0]);
  await chat.send('Three');
  expect((await agent.conversation().play(['Één', 'Two', 'Three'])).source).toBe('replayed');
});

test('a write that fails names the path', async () => {
  const { folder } = scratchFolder();
  const blocking = () => writeFileSync(`${folder}/inner`, '');
  const run = await harness((_, { tools }) => tools.blocking(), {
    tools: { blocking },
    recording: { folder: `${folder}/inner`, tools: ['blocking'] },
  }).tryRun('Hi');
  expect(stable(run.error!.message)).toMatch(/^The recording folder\/inner\/files\.json cannot be written: EEXIST/);
});

test('any requests come back from their stored form', async () => {
  const list = fc.array(fc.constantFrom<unknown>('a', 'b'.repeat(1000), { c: [1] }, { 'd/~': {} }, { e: 1 }, [2]), {
    maxLength: 4,
  });
  const json = fc.oneof(fc.record({ messages: list, tools: fc.oneof(list, fc.nat(1)) }, { requiredKeys: [] }), list);
  const request = fc.oneof(
    fc.record({ method: fc.constant('POST'), url: fc.constantFrom('a', 'b'), json }),
    fc.constant({ tool: 'find', args: {} }),
  );
  const property = fc.asyncProperty(fc.array(fc.record({ request }), { maxLength: 30 }), async (exchanges: any) => {
    const [parts, folder] = [new Parts(), new RepeatFolder()];
    const folded = exchanges.map(({ request: given }, at) => ({
      request: folder.fold({ ...given, json: parts.share(given.json) }, `/exchanges/${at}/request`),
    }));
    const file = JSON.parse(JSON.stringify({ exchanges: folded }));
    unfoldRepeats(file);
    expect(file.exchanges).toEqual(exchanges);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

describe('a file that was changed', () => {
  async function recorded() {
    const { folder, paths } = scratchFolder();
    await using provider = await startProvider(steps);
    const recording = { folder, tools: ['find_order'] };
    const agent = harness(sdkAgents.anthropic({ url: provider.url, stream: true, maxRetries: 0 }), {
      tools,
      recording,
    });
    await agent.run('Hi');
    setMode('replay');
    const [path] = paths();
    const text = readFileSync(path, 'utf8');
    return { text, replayWith: (changed) => (writeFileSync(path, changed), agent.tryRun('Hi')) };
  }

  test('by an editor reads like a clean one', async () => {
    const { text, replayWith } = await recorded();
    const run = await replayWith(
      `\uFEFF\n${JSON.stringify(JSON.parse(text), null, '\t').replaceAll('\n', '\r\n')}\r\n`,
    );
    expect(run.output).toBe('It came to 42.');
  });

  test('for the worse gets an error that names it', async () => {
    const { text, replayWith } = await recorded();
    const messages: string[] = [];
    for (const changed of [
      text.slice(0, 40),
      `<<<<<<< HEAD\n${text}`,
      '[]',
      text.replace('"tracespecRecording": 4', '"tracespecRecording": 5'),
      text.replace('"count":1', '"count":9'),
      text.replace('"status": 200', '"status": "fine"'),
    ]) {
      messages.push(stable((await replayWith(changed)).error!.message));
    }
    expect(messages.join('\n')).toMatchInlineSnapshot(`
      "The recording folder/files.json cannot be read: line 3, column 12: the JSON stops before its end. Restore it, or delete it and record again.
      The recording folder/files.json cannot be read: line 1, column 1: it has merge conflict markers. Restore it, or delete it and record again.
      The recording folder/files.json cannot be read: it is not a tracespec recording. Restore it, or delete it and record again.
      The recording folder/files.json cannot be read: it has version 5, and this tracespec reads up to 4. Update tracespec.
      The recording folder/files.json cannot be read: it repeats a part of "/exchanges/0/request/json/messages" that is not there. Restore it, or delete it and record again.
      The recording folder/files.json cannot be read: \`exchanges[0].response.status\` should be an HTTP status, but is "fine". Restore it, or delete it and record again."
    `);
  });

  test('by a cut at any place gets an error that names it', async () => {
    const { text, replayWith } = await recorded();
    for (const end of await fc.sample(fc.noBias(fc.nat(text.length - 2)), { seed: 1, numRuns: 25 })) {
      expect((await replayWith(text.slice(0, end))).error?.message).toMatch(/files\.[\w-]+\.json cannot be read/);
    }
  });

  test('anywhere in its structure replays, or gets an error that names it', async () => {
    const { text, replayWith } = await recorded();
    const places = (value, path: string[] = []) =>
      Object.entries(value).flatMap(([key, field]) => {
        const isStructure = typeof field === 'object' && !['json', 'data', 'args', 'result'].includes(key);
        return [[...path, key], ...(isStructure ? places(field, [...path, key]) : [])];
      });
    const outside = places(JSON.parse(text)).filter((path) => !path.includes('events') || path.at(-1) === 'events');
    const junk = fc.constantFrom(undefined, null, -1, 'x', [null], {});
    const property = fc.asyncProperty(fc.constantFrom<string[]>(...outside), junk, async (path, value) => {
      const data = JSON.parse(text);
      path.slice(0, -1).reduce((holder, key) => holder[key], data)[path.at(-1)!] = value;
      const run = await replayWith(JSON.stringify(data));
      expect(run.error?.message ?? run.output).toMatch(/^It came to 42|files\.[\w-]+\.json/);
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });
});

test('an option that cannot be meant is refused', () => {
  const messageOf = (option) => {
    try {
      return assertRecording(option);
    } catch (error) {
      return error.message;
    }
  };
  const options = ['', true, {}, { folder: 'a', tool: [] }, { folder: 'a', tools: 'b' }, { folder: 'a', mask: /b/ }];
  expect(options.map(messageOf).join('\n')).toMatchInlineSnapshot(`
    "recording.folder must be the path of a folder, but is "".
    recording takes an object with folder, tools, mask, secrets, keep, name, but received true.
    recording.folder must be the path of a folder, but is undefined.
    recording has no option "tool". Did you mean "tools"? It takes: folder, tools, mask, secrets, keep, name.
    recording.tools must be a list of tool names, but is "b".
    recording.mask must be a list of RegExps and field names, but is /b/."
  `);
});
