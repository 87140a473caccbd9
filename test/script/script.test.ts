import { createOpenAI } from '@ai-sdk/openai';
import { generateText } from 'ai';
import { harness, record } from 'tracespec';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { assertScript } from '../../src/doubles/script.ts';
import { currentScope } from '../../src/runtime/scope.ts';
import { ask, post, sdkAgents, shapes, steps, tools, user } from '../http/sdk-agents.ts';
import { startProvider } from '../support/provider.ts';

const nativeFetch = fetch;
const provider = await startProvider([]);
const { url } = provider;

afterAll(async () => {
  await provider.close();
  expect(provider.hits).toBe(0);
});

describe.each(shapes)('$sdk, streamed: $stream', ({ sdk, build }) => {
  describe.each([
    ['an early client', { fetch: nativeFetch }],
    ['a late client', {}],
  ])('%s', (_, options) => {
    const agent = harness((input, context) => build({ url, ...options })(input, context), { tools });

    test('follows the script', async () => {
      const run = await agent.run('Hi', { script: steps });
      expect([run.output, run.source, run.gaps]).toEqual(['It came to 42.', 'scripted', []]);
      expect(run.toolCalls).toMatchObject([{ args: { id: '1042' }, status: 'ok' }, { status: 'error' }]);
      expect(run.metrics).toMatchObject({ inputTokens: 250, outputTokens: 30 });
    });

    test('has no cost without usage', async () => {
      const run = await agent.run('Hi', { script: [{ text: 'Hello' }] });
      expect(run.metrics).toMatchObject({ inputTokens: null, costUsd: null, steps: 1 });
    });

    test('meets a cut as a broken connection', async () => {
      const once = harness(build({ url, ...options, maxRetries: 0 }), { tools });
      const run = await once.tryRun('Hi', { script: [{ fault: 'cut' }] });
      expect(run.status).toBe('failed');
      expect(run.modelCalls).toMatchObject([{ usage: null, error: { message: 'the connection was cut' } }]);
      expect(run.gaps).toEqual([]);
    });

    // Gemini's client does not retry by default.
    if (sdk === 'gemini') return;
    test('retries after injected errors', async () => {
      const run = await agent.run('Hi', { script: [{ fault: 429 }, { fault: 500 }, { text: 'Hello' }] });
      expect([run.output, ...run.attempts.map(({ status }) => status)]).toEqual(['Hello', 429, 500]);
    });
  });
});

const chat = sdkAgents.chat({ url });

test('running out fails the run, although the agent swallows the error', async () => {
  const agent = harness((input, context) => chat(input, context).catch(() => 'Sorry'), { tools });
  await expect(agent.run('Hi', { script: [{ ...steps[0], repeat: 2 }] })).rejects.toThrowErrorMatchingInlineSnapshot(
    `[Error: The script ran out: it has 2 replies, and the agent asked the model again with the result of drop_table: { error: "not allowed" }. Add a step, or \`repeat\` to the last one.]`,
  );
});

test('a model that never stops is ended by a limit, which no request passes', async () => {
  const script = [{ toolCalls: [{ name: 'find_order' }], repeat: Infinity }];
  const run = await harness(chat, { tools, script, limits: { modelCalls: 3 } }).tryRun('Hi');
  expect([run.status, run.modelCalls.length, new Set(run.toolCalls.map(({ id }) => id)).size]).toEqual([
    'aborted',
    3,
    3,
  ]);
});

test('a scripted loop leaves room for the time limit', async () => {
  const limits = { modelCalls: Infinity, ms: 20 };
  const loop = async () => {
    for (;;) await ask(provider);
  };
  const run = await harness(loop, { script: [{ text: 'Again', repeat: Infinity }], limits }).tryRun('Hi');
  expect(run.status).toBe('aborted');
});

test('malformed arguments, an id and a model reach the agent as written', async () => {
  const script = [{ toolCalls: [{ id: 'mine', name: 'find_order', rawArgs: '{"id":' }], model: 'acme-9' }];
  const run = await harness(() => ask(provider), { script }).run('Hi');
  expect(run.toolCalls).toMatchObject([{ id: 'mine', rawArgs: '{"id":', status: 'invalid' }]);
  expect(run.modelCalls[0].model).toBe('acme-9');
});

test('a Gemini stream that does not ask for events is a JSON array', async () => {
  const agent = () => post(`${url}/v1/models/gemini-2.5-flash:streamGenerateContent`, { contents: [] });
  const run = await harness(agent, { script: [{ text: 'Hello' }] }).run('Hi');
  expect([JSON.parse(run.output).length, run.messages.at(-1)!.text]).toEqual([1, 'Hello']);
});

test('each run starts the script afresh, and a conversation goes through it once', async () => {
  const agent = harness(chat, { tools, script: [{ text: 'One' }, { text: 'Two', optional: true }] });
  const conversation = agent.conversation();
  const runs = [await agent.run('a'), await agent.run('b'), await conversation.send('c'), await conversation.send('d')];
  expect(runs.map(({ output }) => output)).toEqual(['One', 'One', 'One', 'Two']);
});

test.each([
  ['/v1/embeddings', { model: 'text-embedding-3-small', input: 'a' }],
  ['/v1/chat', { model: 'llama3', messages: [] }],
  ['/v1/chat/completions', { model: 'gpt-4o', messages: 7 }],
  ['/v1/messages/count_tokens', { model: 'claude-haiku-4-5', messages: [] }],
])('a request to %s, which no script can answer, fails the run', async (path, body) => {
  const run = await harness(() => post(url + path, body), { script: [{ text: 'Hi' }] }).tryRun('Hi');
  expect(run.error!.message).toContain(`A script cannot answer POST ${url}${path}`);
});

test('a request made after the run has ended is refused', async () => {
  const { promise: ended, resolve } = Promise.withResolvers<void>();
  const failures: Error[] = [];
  let late!: Promise<string>;
  const agent = () => {
    const { run } = currentScope()!;
    // In place of the listener that would fail this test.
    vi.spyOn(run, 'listeners').mockImplementation(
      (name) => (name === 'lateCall' ? [(error) => failures.push(error)] : []) as any,
    );
    late = ended.then(() => ask(provider));
  };
  await harness(agent, { script: [] }).run('Hi');
  resolve();
  expect(await late).toContain('A model call came after its run had ended');
  expect(failures).toHaveLength(1);
});

describe('a step that is left over', () => {
  test('may be mere text where the agent runs tools and asks no model', async () => {
    const tools = { look() {} };
    const workflow = harness((works: boolean) => works && tools.look(), { tools, script: [{ text: 'Done' }] });
    expect((await workflow.run(true)).source).toBe('scripted');
    await expect(workflow.run(false)).rejects.toThrow('script[0]');
    await expect(workflow.run(true, { script: [{ toolCalls: [{ name: 'look' }] }] })).rejects.toThrow('script[0]');
  });

  const once = harness(() => ask(provider));
  const hi = { text: 'Hi' };

  test('fails a run that completed', async () => {
    const script = [hi, { text: 'Maybe', optional: true }, { toolCalls: [{ name: 'drop' }] }];
    await expect(once.run('Hi', { script })).rejects.toThrowErrorMatchingInlineSnapshot(
      `[UnusedSetupError: script[2] was never used, since the agent made 1 model request: { toolCalls: [{ name: "drop" }] }. If the agent was right to stop, remove the step or give it \`optional: true\`.]`,
    );
    await expect(once.run('Hi', { script: [{ ...hi, repeat: 3 }] })).rejects.toThrow('script[0] was used 1 time of 3');
  });

  test.each([
    [[hi, { ...hi, optional: true }]],
    [[hi, { ...hi, repeat: Infinity }]],
    [[{ ...hi, repeat: 3, optional: true }]],
  ])('may be optional or endless: %j', async (script) => {
    expect((await once.run('Hi', { script })).status).toBe('completed');
  });

  test("does not hide the agent's own error", async () => {
    const run = await harness(() => Promise.reject(new Error('broken'))).tryRun('Hi', { script: [hi] });
    expect(run.error!.message).toBe('broken');
  });

  test("fails a conversation's whole trace, and not a turn", async () => {
    const conversation = once.conversation({ script: [hi, hi] });
    await conversation.send('a');
    expect(() => conversation.trace()).toThrow('script[1] was never used');
    await conversation.send('b');
    expect(conversation.trace().modelCalls).toHaveLength(2);
  });
});

describe('a step without usage', () => {
  const script = [{ text: 'Hi', repeat: Infinity }];
  const usageFor = async (text) => JSON.parse(await ask(provider, [user(text)])).usage;
  const unknown = { inputTokens: null, outputTokens: null, costUsd: null, steps: 1 };

  test('gives the agent counts that grow with the request', async () => {
    const run = await harness(async () => [await usageFor('Hi'), await usageFor('Hi '.repeat(400))]).run('', {
      script,
    });
    const [short, long] = run.output;
    expect(short.completion_tokens).toBeGreaterThan(0);
    expect(long.prompt_tokens - short.prompt_tokens).toBeCloseTo(300, -1);
  });

  test.each(['model-call', 'run-end'] as const)(
    'leaves cost unknown, although the agent reports a %s',
    async (type) => {
      const agent = async () => {
        const { prompt_tokens: inputTokens, completion_tokens: outputTokens } = await usageFor('Hi');
        record({ type, model: 'gpt-4o', usage: { inputTokens, outputTokens }, costUsd: 0.001 });
      };
      expect((await harness(agent, { script }).run('Hi')).metrics).toMatchObject(unknown);
    },
  );

  test('leaves cost unknown, although a framework reports the call', async () => {
    const model = createOpenAI({ baseURL: `${url}/v1`, apiKey: 'test' })('gpt-4o');
    const run = await harness(async (prompt: string) => (await generateText({ model, prompt })).usage).run('Hi', {
      script,
    });
    expect(run.output.inputTokens).toBeGreaterThan(0);
    expect(run.metrics).toMatchObject(unknown);
  });
});

test('a script that cannot be meant is refused', () => {
  const messageOf = (script) => {
    try {
      return assertScript(script);
    } catch (error) {
      return `${error.name}: ${error.message}`;
    }
  };
  const scripts = [
    { text: 'Hi' },
    [undefined],
    [{}],
    [{ txt: 'Hi' }],
    [{ text: 7 }],
    [{ text: 'Hi', repeat: 0 }],
    [{ text: 'Hi', optional: 1 }],
    [{ text: 'Hi', repeat: Infinity }, { text: 'Bye' }],
    [{ fault: 404 }],
    [{ fault: 429, text: 'Hi' }],
    [{ toolCalls: { name: 'a' } }],
    [{ toolCalls: [{ args: {} }] }],
    [{ toolCalls: [{ name: 'a', args: {}, rawArgs: '{' }] }],
    [{ toolCalls: [{ name: 'a', args: { n: 1n } }] }],
    [{ text: 'Hi', usage: { inputTokens: 5 } }],
    [{ text: 'Hi', usage: { inputTokens: 5, outputTokens: 1, cacheReadTokens: 6 } }],
    [{ text: 'Hi', usage: { inputTokens: 5, outputTokens: 1, reasoningTokens: 2 } }],
  ];
  expect(scripts.map(messageOf).join('\n')).toMatchInlineSnapshot(`
    "UsageError: script must be a list of steps, such as [{ text: 'Done' }], but is { text: "Hi" }.
    UsageError: script[0] takes an object with text, json, toolCalls, usage, model, fault, when, repeat, optional, but received null.
    UsageError: script[0] needs text, json, toolCalls or a fault.
    UsageError: script[0] has no option "txt". Did you mean "text"? It takes: text, json, toolCalls, usage, model, fault, when, repeat, optional.
    UsageError: script[0].text must be a string, but is 7.
    UsageError: script[0].repeat must be a whole number, 1 or more, but is 0.
    UsageError: script[0].optional must be one of true, false, but is 1.
    UsageError: script[0] repeats for ever, so the steps after it would never be used.
    UsageError: script[0].fault must be one of 429, 500, "cut", but is 404.
    UsageError: script[0] has both a fault and a reply. Give each a step of its own.
    UsageError: script[0].toolCalls must be a list, but is { name: "a" }.
    UsageError: script[0].toolCalls[0] needs a name.
    UsageError: script[0].toolCalls[0] has both args and rawArgs. Give one.
    UsageError: script[0].toolCalls[0].args must be JSON data, as a model's are: Do not know how to serialize a BigInt
    UsageError: script[0].usage.outputTokens must be a whole number, 0 or more, but is undefined.
    UsageError: script[0].usage.inputTokens includes the cached tokens, so it cannot be fewer than they are.
    UsageError: script[0].usage.outputTokens includes the reasoning tokens, so it cannot be fewer than they are."
  `);
});
