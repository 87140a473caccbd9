import { once } from 'node:events';
import { request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { harness, instrument } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { sentBy } from '../../src/trace/sent.ts';
import { serveInteractions } from '../http/corpus-server.ts';
import { shapes, steps, tools } from '../http/sdk-agents.ts';
import { describeCorpus, expectations, readCorpusJson } from '../support/corpus.ts';
import { startProvider } from '../support/provider.ts';
import { runOf } from '../support/traces.ts';
import { throwsBothWays } from './both-ways.ts';

const MODEL = 'claude-sonnet-4-5';
const user = (content) => ({ role: 'user', content });
const said = (content) => ({ role: 'assistant', content });
const tool = (name, properties = {}) => ({ name, input_schema: { type: 'object', properties } });
const post = async (url, body) => {
  const headers = { 'content-type': 'application/json' };
  return (await fetch(url, { method: 'POST', headers, body: JSON.stringify(body) })).json();
};
const ask = (url, body) => post(`${url}/v1/messages`, { model: MODEL, max_tokens: 9, ...body });

/** The nth model request is answered with "reply n", and reports 1,000 tokens in. */
async function runWith(agent, options = (_url) => ({})) {
  let replies = 0;
  await using provider = await startProvider(({ format }) =>
    format ? { text: `reply ${++replies}`, usage: { inputTokens: 1000, outputTokens: 5 } } : { body: '{}' },
  );
  return await harness(() => agent(provider.url), options(provider.url)).run('Hi');
}

const sending = (...bodies) =>
  runWith(async (url) => {
    for (const body of bodies) await ask(url, body);
  });

const first = [user('Hi')];
const second = [...first, said('reply 1'), user('More')];
const third = [...second, said('reply 2'), user('Again')];

describe('toHaveSentToModel', () => {
  test('says which request has the text, and where', async () => {
    const run = await sending({ messages: first }, { messages: [...second, user('Card 4111111111111111.')] });
    expect(run).toHaveSentToModel('More');
    expect(run).not.toHaveSentToModel('reply 2');
    expect(() => expect(run).not.toHaveSentToModel(/\d{16}/g)).toThrow(
      /the request of step 2 has it in messages\[3\]\.content\.\s+"Card 4111111111111111\."/,
    );
    expect(() => expect(run).toHaveSentToModel('Paris')).toThrow("it is not in the run's 2 requests");
    for (const bad of ['', undefined, 7]) throwsBothWays(run, ['toHaveSentToModel', bad], 'UsageError');
  });

  test.each([
    ['JSON', JSON.stringify({ note: 'Zoë "Z"\nLee' })],
    ['an attached file', Buffer.from('name\nZoë "Z"\nLee').toString('base64')],
    ['a data URL', `data:text/csv;base64,${Buffer.from('name\nZoë "Z"\nLee').toString('base64')}`],
    ['JSON in JSON', JSON.stringify({ body: JSON.stringify(['Zoë "Z"\nLee']) })],
    ['a key', JSON.stringify({ 'Zoë "Z"\nLee': 1 })],
    ['JSON in a template', String.raw`The 5" result: {"note": "Zo\u00eb \"Z\"\nLee"}`],
  ])('finds text in %s', async (_, content) => {
    expect(await sending({ messages: [user(content)] })).toHaveSentToModel('Zoë "Z"\nLee');
  });

  const bytes = (length) => Buffer.from(Array.from({ length }, (_, at) => (at * 37 + 137) % 256)).toString('base64');
  const [small, large, link] = [bytes(60), bytes(3000), 'https://files.example/scan'];
  const sendingBlock = (block) => sending({ messages: [user([{ type: 'text', text: 'Read it' }, block])] });

  test.each([
    ['an image', { type: 'image', source: { type: 'base64', media_type: 'image/png', data: small } }],
    ['an image as a data URL', { type: 'image_url', image_url: { url: `data:image/png;base64,${small}` } }],
    ['audio', { type: 'input_audio', input_audio: { data: small, format: 'wav' } }],
    ['a PDF file in ASCII', { type: 'document', source: { data: btoa('%PDF-1.4 <6469617279> Tj') } }],
    ['a file in an unknown field', { type: 'scan', pages: [large] }],
    ['a file in JSON text', { type: 'text', text: JSON.stringify({ signature: large }) }],
    ['a file among words', { type: 'text', text: `Here: ${large} Thanks` }],
    ['a linked image', { type: 'image_url', image_url: { url: link } }],
    ['a linked document', { type: 'document', source: { type: 'url', url: link } }],
    ['an uploaded file', { type: 'file', file: { file_id: 'file-1' } }],
    ['a file by its URI', { fileData: { fileUri: link } }],
  ])('cannot tell with %s, unless attachments are ignored', async (_, block) => {
    const run = await sendingBlock(block);
    throwsBothWays(run, ['toHaveSentToModel', 'diary'], 'CannotTellError', /content\[1\].*ignoreAttachments: true/);
    expect(run).not.toHaveSentToModel('diary', { ignoreAttachments: true });
    expect(run).toHaveSentToModel('Read it');
  });

  test.each([
    ['a signature', { type: 'thinking', thinking: '', signature: large }],
    ['encrypted reasoning', { type: 'redacted_thinking', data: large }],
    ['a text file', { type: 'document', source: { type: 'base64', data: btoa('Some plain words. '.repeat(99)) } }],
    ['a link in a result', { type: 'tool_result', tool_use_id: 'a', content: JSON.stringify([{ image_url: link }]) }],
    ['an id in arguments', { type: 'tool_use', id: small, name: 'a', input: { data: small, file_id: 'f' } }],
  ])('takes %s for no unread attachment', async (_, block) => {
    expect(await sendingBlock(block)).not.toHaveSentToModel('diary');
  });

  test('finds a file by its base64, but no short word in that', async () => {
    const run = await sendingBlock({ type: 'image', source: { data: large } });
    expect(run).toHaveSentToModel(large);
    expect(run).toHaveSentToModel(/\w{16}/);
    expect(run).not.toHaveSentToModel(large.slice(40, 44), { ignoreAttachments: true });
    throwsBothWays(run, ['toHaveSentToModel', 'diary', { attachments: false }], 'UsageError');
  });

  test.each(['/v1/embeddings', '/v1/moderations'])('searches a request to %s', async (path) => {
    const run = await runWith(async (url) => {
      await ask(url, { messages: first });
      await post(url + path, { model: 'small', input: ['my diary'] });
    });
    expect(() => expect(run).not.toHaveSentToModel('diary')).toThrow(`${path} has it in input[0]`);
    expect(run).not.toHaveSentToModel('letters');
  });

  test('shows no credential', async () => {
    const run = await sending({ messages: [user(JSON.stringify({ password: 'hunter2-is-long' }))] });
    for (const wanted of ['hunter2-is-long', 'hunter2', /is-lon/]) {
      const check = () => expect(run).not.toHaveSentToModel(wanted);
      expect(check).toThrow(/messages\[0\]\.content\.password/);
      expect(check).not.toThrow(/hunter2/);
    }
  });

  test('cannot tell after a body that was streamed', async () => {
    const run = await runWith(async (url) => {
      await ask(url, { messages: first });
      const upload = request(`${url}/v1/audio/transcriptions`, {
        method: 'POST',
        headers: { 'content-type': 'audio/wav' },
      });
      upload.write('my diary');
      await sleep(20);
      const [response] = await once(upload.end(), 'response');
      await once(response.resume(), 'end');
    });
    throwsBothWays(run, ['toHaveSentToModel', 'diary'], 'CannotTellError', /transcriptions was not read/);
  });

  test('cannot tell after an upload, unless it finds the text elsewhere', async () => {
    const agent = async (url) => {
      await ask(url, { messages: first });
      const body = new FormData();
      body.set('file', new Blob(['my diary']));
      await (await fetch(`${url}/v1/files`, { method: 'POST', body })).text();
    };
    const run = await runWith(agent, (url) => ({ endpoints: [{ url }] }));
    throwsBothWays(run, ['toHaveSentToModel', 'diary'], 'CannotTellError', /v1\/files was not read/);
    expect(run).toHaveSentToModel('Hi');
  });
});

describe('what is kept of requests', () => {
  test('is in no stored trace, and neither matcher can tell without it', async () => {
    const context = user('only in the request');
    const run = await sending({ messages: [context, ...first] }, { messages: [context, ...second] });
    const stored = JSON.stringify(run);
    expect(stored).not.toContain('only in the request');
    for (const call of [['toHaveSentToModel', 'Hi'], ['toKeepPromptCache']]) {
      throwsBothWays(JSON.parse(stored), call as any, 'CannotTellError', /stored, copied or imported/);
      throwsBothWays(runOf('search'), call as any, 'CannotTellError', /not kept/);
    }
  });

  test('is nothing in production', async () => {
    await using provider = await startProvider([{ text: 'Hello' }]);
    const { promise, resolve } = Promise.withResolvers<any>();
    await instrument(() => ask(provider.url, { messages: first }), { sinks: [{ onTrace: resolve }] })();
    const trace = await promise;
    expect(trace.modelCalls).toHaveLength(1);
    expect(sentBy(trace)?.requests ?? []).toEqual([]);
  });

  test('spans the turns of a conversation, with each part once', async () => {
    await using provider = await startProvider([{ text: 'reply 1' }, { text: 'reply 2' }, { text: 'reply 3' }]);
    const chat = harness(async (text: string, { history }) => {
      const system = text === 'Again' ? 'Be long' : 'Be brief';
      return (await ask(provider.url, { system, messages: [...history, user(text)] })).content[0].text;
    }).conversation();
    expect(await chat.play(['Hi', 'More'])).toKeepPromptCache();
    await chat.send('Again');
    expect(() => expect(chat.trace()).toKeepPromptCache()).toThrow('step 3 changed system');
    expect(() => expect(chat.trace()).not.toHaveSentToModel('More')).toThrow('step 2');
    const messages = sentBy(chat.trace())!.requests.flatMap(({ body }) => body!.messages);
    expect([messages.length, new Set(messages).size]).toEqual([9, 5]);
  });
});

describe('toKeepPromptCache', () => {
  test('shows a clock in the prompt, and what it cost', async () => {
    const run = await sending(
      ...[first, second, third].map((messages, minute) => ({ system: `It is 10:0${minute}.`, messages })),
    );
    expect(run).not.toKeepPromptCache();
    // This model's input costs $3 a million, and $0.30 from the cache.
    for (const line of [
      'but step 2 changed system.',
      'Step 1: "It is 10:00."',
      'Step 2: "It is 10:01."',
      'The prefix changed in 2 of 2 follow-up requests. Up to 2,000 input tokens missed the cache, which cost $0.0054 more.',
    ]) {
      expect(() => expect(run).toKeepPromptCache()).toThrow(line);
    }
  });

  test.each([
    ['tools[0].name', { tools: [tool('a'), tool('b')] }, { tools: [tool('b'), tool('a')] }],
    ['tools[1]', { tools: [tool('a')] }, { tools: [tool('a'), tool('b')] }],
    [
      'the order of the keys in tools[0].input_schema.properties',
      { tools: [tool('a', { x: {}, y: {} })] },
      { tools: [tool('a', { y: {}, x: {} })] },
    ],
    ['system', { system: 'A' }, { system: 'B', messages: [...second, said('Added by the agent'), user('Go on')] }],
    ['messages[0].content', { messages: [user('Hi at 10:00')] }, {}],
  ])('fails on a change of %s', async (place, before, after) => {
    const run = await sending({ messages: first, ...before }, { messages: second, ...after });
    expect(() => expect(run).toKeepPromptCache()).toThrow(`step 2 changed ${place}.`);
  });

  test('compares with the request that is continued, though an older one is a prefix', async () => {
    const run = await sending({ messages: first }, { messages: second }, { messages: third.with(2, user('[cut]')) });
    expect(() => expect(run).toKeepPromptCache()).toThrow('step 3 changed messages[2].content');
  });

  const marked = (text) => [{ type: 'text', text, cache_control: { type: 'ephemeral' } }];
  test.each([
    ['markers that move', { system: marked('S'), messages: [user(marked('Hi'))] }, { system: 'S', messages: second }],
    ['a deferred tool', { messages: first }, { tools: [{ ...tool('a'), defer_loading: true }], messages: second }],
    ['a branch', { messages: first }, { messages: second }, { messages: second.with(2, user('Less')) }],
    [
      'another dialogue in between',
      { messages: first },
      { system: 'Write a title', messages: first },
      { messages: second },
    ],
    [
      'another model in between',
      { messages: first },
      { model: 'claude-haiku-4-5', system: 'Other', messages: second },
      { messages: third },
    ],
  ])('passes with %s', async (_, ...bodies) => {
    expect(await sending(...bodies)).toKeepPromptCache();
  });

  test('takes history that the provider holds as kept, but not new instructions', async () => {
    const continuing = (instructions) =>
      runWith(async (url) => {
        const { id } = await post(`${url}/v1/responses`, { model: 'gpt-5', instructions: 'A', input: 'Hi' });
        await post(`${url}/v1/responses`, { model: 'gpt-5', instructions, input: 'More', previous_response_id: id });
      });
    expect(await continuing('A')).toKeepPromptCache();
    expect(await continuing('B')).not.toKeepPromptCache();
  });

  test('cannot tell where no request continues another', async () => {
    const afterExample = (question) => ({ messages: [...first, said('reply 1'), user(question)] });
    for (const run of [await sending({ messages: first }), await sending(afterExample('A'), afterExample('B'))]) {
      throwsBothWays(run, ['toKeepPromptCache'], 'CannotTellError', /no request continues/);
    }
  });
});

test.each(shapes)('both read a scripted run of $sdk, streamed: $stream', async ({ build }) => {
  await using provider = await startProvider([]);
  const run = await harness(build({ url: provider.url }), { tools, script: steps }).run('Order 1042?');
  expect(run).toKeepPromptCache();
  expect(run).toHaveSentToModel('not allowed');
  expect(run).not.toHaveSentToModel('It came to 42.');
});

describeCorpus('toKeepPromptCache on recorded exchanges', () => {
  const CACHE_READ = /(cache_read_input_tokens|cached_tokens|cachedContentTokenCount)\\?": ?[1-9]/;
  const readsCache = (file) =>
    readCorpusJson(file)
      .interactions.slice(1)
      .some(({ response }) => CACHE_READ.test(JSON.stringify(response)));

  test('raises an alarm only where the cache reads show that the prefix was lost', async () => {
    const files = expectations(/^http\//).flatMap(([file]) => (readsCache(file) ? file : []));
    const notKept: Record<string, string> = {};
    for (const file of files) {
      await using provider = await serveInteractions(file);
      const run = await harness(provider.agent).run('Hi');
      try {
        expect(run).toKeepPromptCache();
      } catch (error) {
        notKept[file] = (error as Error).message;
      }
    }
    expect(files.length).toBeGreaterThanOrEqual(20);
    expect(notKept).toEqual({
      // Its cache reads are 512, 0 and 896: the second request adds two tools.
      'http/deepseek--deepseek-deferred-capability-with-thinking.json':
        expect.stringContaining('step 2 changed tools[1]'),
      'http/gemini--google-model-cached-content.json': expect.stringMatching(/^Cannot tell: no request continues/),
      'http/groq--tool-use-failed-error.json': expect.stringMatching(/^Cannot tell: the provider dropped a tool call/),
    });
  });
});
