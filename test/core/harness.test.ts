import { PassThrough, Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { createOpenAI } from '@ai-sdk/openai';
import { streamObject } from 'ai';
import OpenAI from 'openai';
import { harness, instrument, record, rule, traceTools } from 'tracespec';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { supportAgent, tools as shopTools } from '../../examples/refund/agent.ts';
import { USAGE } from '../support/traces.ts';

const rejection = (promise) =>
  promise.then(
    () => Promise.reject(new Error('It resolved')),
    (error) => error,
  );
const ask = (name, args = {}) => ({ toolCalls: [{ name, args }], usage: USAGE });
afterEach(() => vi.useRealTimers());

describe('a run', () => {
  test('has the input, the very output, and metadata from both places', async () => {
    const output = { answer: 1 };
    const run = await harness(() => output, { metadata: { userId: 'u', team: 'a' } }).run('hi', {
      metadata: { team: 'b' },
    });
    expect(run).toMatchObject({ input: 'hi', status: 'completed', error: null, metadata: { userId: 'u', team: 'b' } });
    expect(run.output).toBe(output);
  });

  test("rejects with the agent's own error, which carries the partial trace", async () => {
    const error = new RangeError('boom');
    const agent = harness((id, { tools }) => (tools.ping({ id }), Promise.reject(error)), { tools: { ping() {} } });
    const [first, second] = [await rejection(agent.run(1)), await rejection(agent.run(2))];
    expect(first).toBe(error);
    expect(first.trace).toHaveCalledTool('ping', { id: 1 });
    expect(second).toMatchObject({ cause: error, message: 'boom' });
    expect(second.trace).toHaveCalledTool('ping', { id: 2 });
    expect(await agent.tryRun(3)).toMatchObject({ status: 'failed', error: { name: 'RangeError', message: 'boom' } });
  });

  test('does not let a runner print the trace along with the error', async () => {
    const error = await rejection(harness(() => Promise.reject(new Error('boom'))).run('private words'));
    expect(error.trace.input).toBe('private words');
    expect(Object.keys(error.toJSON())).toEqual(['name', 'message', 'stack']);
  });

  test.each([undefined, 'text', Object.freeze(new Error('frozen'))])('fails when %s is thrown', async (thrown) => {
    expect((await rejection(harness(() => Promise.reject(thrown)).run(''))).trace.status).toBe('failed');
  });

  test.each([
    [{ tool: {} }, /Did you mean "tools"/],
    [{ tools: [() => {}] }, /tools must be/],
    [
      {
        tools: new (class {
          refund() {}
        })(),
      },
      /List its methods/,
    ],
    [{ tools: { a: 1 } }, /The tool "a"/],
    [{ limits: { cost: 1 } }, /no option "cost"/],
    [{ limits: { ms: NaN } }, /limits.ms/],
    [{ limits: { toolCalls: -1 } }, /limits.toolCalls/],
    [{ rules: rule.never('a') }, /list of rules/],
    [{ faults: [{ tool: 'a', kind: 'explode' }] }, /kind must be one of/],
    [{ faults: [{ tool: 'a', call: 0, kind: 'throw' }] }, /1 or more/],
  ])('refuses the options %j', async (options, message) => {
    expect(() => harness(() => {}, options)).toThrow(message);
    await expect(harness(() => {}).tryRun('', options)).rejects.toThrow(message);
  });

  test("inside another leaves that one unable to tell, and never runs a tool past that one's stub", async () => {
    const drop = vi.fn();
    const tools = traceTools({ wipe: drop, look() {} });
    const outer = harness(() => (tools.look(), harness(() => tools.wipe()).run('')));
    await expect(outer.run('', { stubs: { wipe: 1 } })).rejects.toThrow('Call the inner agent itself');
    expect(drop).not.toHaveBeenCalled();
    const run = await outer.run('');
    expect(() => expect(run).not.toHaveCalledTool('wipe')).toThrow(/Cannot tell: another harness/);
  });

  test('takes events from the context and from anywhere inside it', async () => {
    const run = await harness(async (_, context) => {
      context.record({ type: 'tool-start', id: '1', name: 'search', args: { q: 1 } });
      await sleep(1);
      record({ type: 'tool-end', id: '1', result: [] });
      record({ type: 'run-end', costUsd: 0.25 });
      return 'done';
    }).run('');
    expect(run).toMatchObject({
      output: 'done',
      metrics: { costUsd: 0.25 },
      toolCalls: [{ name: 'search', status: 'ok' }],
    });
  });

  test("checks the harness's rules", async () => {
    const agent = harness((name, { tools }) => tools[name](), {
      tools: { read() {}, drop() {} },
      rules: [rule.never('drop')],
    });
    expect((await agent.run('read')).rules).toEqual([{ rule: 'never call drop', triggered: 0, violations: [] }]);
    await expect(agent.run('drop')).rejects.toMatchObject({
      name: 'RuleError',
      message: expect.stringContaining('<- breaks a rule'),
    });
    expect(await agent.tryRun('drop')).toMatchObject({
      status: 'failed',
      error: { message: 'Broken: never call drop' },
    });
    await expect(agent.tryRun('read', { rules: [rule.never('dorp')] })).rejects.toThrow(/Did you mean/);
    await expect(harness(() => 'hi', { rules: [rule.never('drop')] }).run('')).rejects.toThrow(/Cannot tell/);
  });
});

describe("the agent's second parameter", () => {
  const tools = { ping: () => 'pong' };

  test('keeps a default of its own', async () => {
    const withDefault = (_, model = 'gpt-4o') => model;
    expect((await harness(withDefault).run('')).output).toBe('gpt-4o');
    const withSettings = ({ length, at }, settings = { model: 'gpt-4o' }) => [settings.model, { length, at }][0];
    expect((await harness(withSettings).run('')).output).toBe('gpt-4o');
    const withBoth = (_ = 'Hi, (you', model = 'gpt-4o') => model;
    for (const agent of [withBoth, withDefault.bind(undefined)])
      expect((await harness(agent).run('')).output).toBe('gpt-4o');
    const script = [ask('get_order', { orderId: '1042' }), { text: 'Found' }];
    expect(await harness(supportAgent).run('hi', { script })).toHaveCalledTool(
      'get_order',
      {},
      { result: { total: 42 } },
    );
  });

  test.each([
    (_, { tools }) => tools.ping(),
    (_, context) => context.tools.ping(),
    vi.fn((_, context) => context.tools.ping()),
    ((_, context) => context.tools.ping()).bind(undefined),
    instrument((_, context) => context.tools.ping()),
    (_, context) => ({ ...context, model: 'gpt-4o' }).tools.ping(),
    (_, { history: _history, ...rest }) => rest.signal.aborted || rest.tools.ping(),
  ])('is the context where two are declared (%#)', async (agent) => {
    expect(await harness(agent, { tools }).run('')).toHaveCalledTool('ping');
  });

  test.each([
    (...params) => params.length,
    (_, ...rest) => rest.length + 1,
    (_, options = {}) => Object.keys(options).length + 1,
    instrument((_, { history = [1] } = {}) => history.length),
  ])('is not passed otherwise (%#)', async (agent) => {
    expect((await harness(agent, { tools }).run('')).output).toBe(1);
  });

  test('meets the stubs through a default that holds the tools', async () => {
    // oxlint-disable-next-line typescript/no-useless-default-assignment -- the default is what is tested
    const agent = harness((_, context = { tools }) => context.tools.ping(), { tools, stubs: { ping: 'stub' } });
    expect((await agent.run('')).output).toBe('stub');
  });

  test.each([
    (_, model) =>
      new OpenAI({ apiKey: 'unused', baseURL: 'http://127.0.0.1:1024/v1' }).responses.create({
        model: model ?? 'gpt-4o',
      }),
    (_, language) => `Answer in ${language ?? 'English'}`,
    (_, messages) => [...(messages ?? [])],
  ])('is named as the cause where the agent takes it for its own: %s', async (agent) => {
    await expect(harness(agent).run('', { script: [{ text: 'Hi' }] })).rejects.toThrow(
      "second parameter got tracespec's context",
    );
  });
});

describe('wrapped tools', () => {
  test('follow a spy that is put on between runs, and taken off', async () => {
    const tools = { ping: () => 'real', pay: { execute: () => 'real' } };
    const agent = harness((_, context) => [context.tools.ping(), context.tools.pay.execute()].join(), { tools });
    const outputs = [(await agent.run('')).output];
    for (const [owner, key] of [
      [tools, 'ping'],
      [tools.pay, 'execute'],
    ]) {
      const spy = vi.spyOn(owner, key).mockReturnValue('spy');
      outputs.push((await agent.run('')).output);
      spy.mockRestore();
    }
    expect(outputs).toEqual(['real,real', 'spy,real', 'real,spy']);
  });

  test('keep their timing, their `this`, their promise and their error', async () => {
    const [promise, error] = [Promise.resolve(1), new Error('no')];
    class Counter {
      #count = 0;
      description = 'counts';
      execute() {
        return ++this.#count;
      }
    }
    const tools = traceTools({
      counter: new Counter(),
      sync: () => 2,
      viaThis() {
        return this.sync();
      },
      pending: () => promise,
      broken() {
        throw error;
      },
    });
    const use = () => {
      expect(tools.counter.execute()).toBeGreaterThan(0);
      expect(tools.counter).toBeInstanceOf(Counter);
      expect(tools.viaThis()).toBe(2);
      expect(tools.pending()).toBe(promise);
      expect(() => tools.broken()).toThrow(error);
    };
    use();
    const run = await harness(use).run('');
    expect(run.toolCalls.map(({ name, status, parentId }) => [name, status, parentId])).toEqual([
      ['counter', 'ok', null],
      ['viaThis', 'ok', null],
      ['sync', 'ok', 'call_2'],
      ['pending', 'ok', null],
      ['broken', 'error', null],
    ]);
  });

  test('run a lazy query once', async () => {
    const query = vi.fn((resolve) => resolve('row'));
    // oxlint-disable-next-line no-thenable
    const run = await harness((_, { tools }) => tools.find(), { tools: { find: () => ({ then: query }) } }).run('');
    expect([run.output, run.toolCalls[0].result, query.mock.calls.length]).toEqual(['row', 'row', 1]);
  });

  test('are recorded as they were at the time, and once though wrapped twice', async () => {
    const tools = traceTools({ drain: (args) => ({ ids: args.ids.splice(0) }) });
    const run = await harness((_, context) => context.tools.drain({ ids: [4, 5] }).ids.pop(), { tools }).run('');
    expect(run.toolCalls).toMatchObject([{ args: { ids: [4, 5] }, result: { ids: [4, 5] } }]);
  });

  test('are copied to a depth of 200, and up to 1,000,000 objects', async () => {
    const agent = harness((make, { tools }) => tools.keep(make()), { tools: { keep() {} } });
    const copyOf = async (make) => JSON.stringify((await agent.run(make)).toolCalls[0].args);
    const nested = (depth) => (depth === 0 ? 1 : { in: nested(depth - 1) });
    expect(await copyOf(() => nested(200))).toBe(JSON.stringify(nested(200)));
    expect(await copyOf(() => nested(201))).toContain('nested over 200 deep');
    // Each level doubles the paths to the last, so a whole copy would have 2^40 objects.
    const doubling = () => Array.from({ length: 40 }).reduce((inner) => ({ a: inner, b: inner }), {});
    expect((await agent.run(doubling)).toolCalls[0].args.b).toMatchObject({ reason: 'too large to copy' });
  });

  test('never mix concurrent runs', async () => {
    const { echo } = traceTools({ echo: ({ id }) => sleep(id % 7, id) });
    const agent = harness(async (id) => [await echo({ id }), await echo({ id })]);
    const runs = await Promise.all(Array.from({ length: 1000 }, (_, id) => agent.run(id)));
    expect(runs.map((run) => run.toolCalls.map((call) => call.result))).toEqual(runs.map((_, id) => [id, id]));
  });

  test.each(['no run', 'a run that is over'])(
    'from the context reach their run from a worker of %s',
    async (origin) => {
      const inbox = new PassThrough({ objectMode: true });
      const work = () => void inbox.forEach((job) => job());
      if (origin === 'no run') work();
      else await harness(work).run('');
      const pay = vi.fn();
      const agent = harness((id, { tools }) => new Promise((done) => inbox.write(() => done(tools.pay({ id })))), {
        tools: { pay },
      });
      const runs = await Promise.all([1, 2].map((id) => agent.run(id, { stubs: { pay: `stub ${id}` } })));
      inbox.end();
      expect(runs.map((run) => run.toolCalls)).toMatchObject(
        [1, 2].map((id) => [{ args: { id }, result: `stub ${id}` }]),
      );
      expect(pay).not.toHaveBeenCalled();
    },
  );

  test('that an agent keeps from its first run report to the run that calls them', async () => {
    let kept;
    const agent = harness((id, { tools }) => ((kept ??= tools), sleep(5).then(() => kept.pay({ id }))), {
      tools: { pay: () => 'paid' },
    });
    const runs = [...(await Promise.all([agent.run(1), agent.run(2)])), await agent.run(3)];
    expect(runs.map((run) => run.toolCalls)).toMatchObject([1, 2, 3].map((id) => [{ args: { id } }]));
  });

  test('that are generators fail when they throw as they are read', async () => {
    function* rows() {
      yield 1;
      throw new Error('cut');
    }
    const tools = {
      rows,
      async *pages() {
        yield* rows();
      },
      later: async () => rows(),
      fine: () => [1].values(),
    };
    const agent = harness(async (name: string, context) => Array.fromAsync(await context.tools[name]()).catch(String), {
      tools,
    });
    const runs = await Promise.all(Object.keys(tools).map((name) => agent.run(name)));
    expect(runs.map(({ output, toolCalls }) => [output, toolCalls[0].status])).toEqual([
      ['Error: cut', 'error'],
      ['Error: cut', 'error'],
      ['Error: cut', 'error'],
      [[1], 'ok'],
    ]);
  });

  test('of two equal requests in one reply, join the one that the agent had reached', async () => {
    const verifyFirst = harness(
      (question, { tools }) => {
        let isVerified = false;
        return supportAgent(question, {
          ...tools,
          verify_identity: (args) => ((isVerified = true), tools.verify_identity(args)),
          issue_refund: async (args) => (isVerified ? tools.issue_refund(args) : 'Verify first'),
        });
      },
      { tools: shopTools },
    );
    const toolCalls = ['issue_refund', 'verify_identity', 'issue_refund'].map((name) => ({ name, args: {} }));
    const run = await verifyFirst.run('hi', { script: [{ toolCalls }, { text: 'Done' }] });
    expect(run.toolCalls.map((call) => call.executed)).toEqual([false, true, true]);
  });
});

describe('a returned stream', () => {
  const { lookup } = traceTools({ lookup: () => 'b' });
  async function* words() {
    yield 'a';
    await sleep(5);
    yield lookup();
  }
  test.each([
    ['a generator', words, Array.fromAsync],
    [
      'a web stream',
      () => ReadableStream.from(words()),
      (stream) => Array.fromAsync(stream.pipeThrough(new TransformStream())),
    ],
    ['a Node stream', () => Readable.from(words()), (stream) => stream.toArray()],
    [
      'a synchronous generator',
      function* () {
        yield 'a';
        yield lookup();
      },
      Array.from,
    ],
    ['a field', () => ({ id: 1, stream: words() }), ({ stream }) => Array.fromAsync(stream)],
    [
      'a field of an instance, beside a log that never ends',
      () =>
        new (class {
          log = new PassThrough();
          stream = words();
          read() {
            return Array.fromAsync(this.stream);
          }
        })(),
      (reply) => reply.read(),
    ],
    ['an iterable', () => ({ [Symbol.asyncIterator]: words }), Array.fromAsync],
    [
      'a Response',
      () => new Response(ReadableStream.from(words()).pipeThrough(new TextEncoderStream())),
      async (body) => (await body.text()).split(''),
    ],
  ])('as %s is captured to its end and stays readable', async (_, agent, read) => {
    const run = await harness(agent).run('');
    expect(run).toHaveCalledTool('lookup');
    expect(() => JSON.stringify(run)).not.toThrow();
    expect(await read.call(Array, run.output)).toEqual(['a', 'b']);
  });

  test("as an SDK's unread result is awaited", async () => {
    vi.stubGlobal('AI_SDK_LOG_WARNINGS', false);
    const connection = { apiKey: 'unused', baseURL: 'http://127.0.0.1:1024/v1' };
    const options = { script: [{ text: '{"total":42}' }] };
    const request = { model: 'gpt-4o', messages: [{ role: 'user', content: 'Hi' }], tools: [] };
    const runner = await harness(() => new OpenAI(connection).chat.completions.runTools(request)).run('', options);
    expect([runner.metrics.steps, await runner.output.finalContent()]).toEqual([1, '{"total":42}']);

    const chunks = harness(() => new OpenAI(connection).chat.completions.create({ ...request, stream: true }));
    expect(await new Response((await chunks.run('', options)).output.toReadableStream()).text()).toContain('"stop"');

    const asked = { model: createOpenAI(connection)('gpt-4o'), prompt: 'Hi', schema: z.object({ total: z.number() }) };
    const streamed = await harness(() => streamObject(asked)).run('', options);
    expect([streamed.metrics.steps, await streamed.output.object]).toEqual([1, { total: 42 }]);
    expect((await Array.fromAsync(streamed.output.partialObjectStream)).at(-1)).toEqual({ total: 42 });
  });

  test('keeps what a generator returns', async () => {
    const { output } = await harness(async function* () {
      yield* words();
      return 'answer';
    }).run('');
    const steps = [await output.next(), await output.next(), await output.next()];
    expect(steps.map(({ value }) => value)).toEqual(['a', 'b', 'answer']);
  });

  test('that never ends or waits meets the time limit', async () => {
    const endless = harness(async function* () {
      for (;;) yield 'a';
    });
    await expect(endless.run('', { limits: { ms: 10 } })).rejects.toThrow('limits.ms');
  });

  test('that the agent has read itself is left alone', async () => {
    const [response, stream] = [new Response('a'), ReadableStream.from(['a'])];
    await Promise.all([response.text(), stream.getReader().read()]);
    for (const output of [response, stream, { stream }])
      expect((await harness(() => output).run('')).output).toBe(output);
  });

  test('that breaks fails the run', async () => {
    const agent = harness(() => new ReadableStream({ pull: (controller) => controller.error(new Error('cut')) }));
    await expect(agent.run('')).rejects.toThrow('cut');
  });
});

describe('limits', () => {
  test('stop the call that would go over, even if the agent swallows every error', async () => {
    const body = vi.fn(async () => {});
    const spinner = harness(
      async (_, { tools }) => {
        for (;;) await tools.poll().catch(() => {});
      },
      { tools: { poll: body } },
    );
    const error = await rejection(spinner.run('', { limits: { toolCalls: 3 } }));
    expect(error).toMatchObject({ name: 'LimitError', trace: { status: 'aborted' } });
    expect(error.message).toBe('The run was stopped at its limit of 3 tool calls. `limits.toolCalls` sets it.');
    expect(body).toHaveBeenCalledTimes(3);
    await expect(spinner.run('')).rejects.toThrow('10,000 tool calls');
    await expect(spinner.run('', { limits: { toolCalls: Infinity, ms: 5 } })).rejects.toThrow('5 ms');
  });

  test('on time abort the signal and keep the partial trace, under fake timers too', async () => {
    vi.useFakeTimers();
    let seen;
    const stuck = harness((_, { tools, signal }) => ((seen = signal), tools.hang()), {
      tools: { hang: () => new Promise(() => {}) },
    });
    expect(await stuck.tryRun('', { limits: { ms: 10 } })).toMatchObject({
      status: 'aborted',
      toolCalls: [{ status: 'unfinished' }],
    });
    expect(seen.aborted).toBe(true);
  });

  test('on model calls and cost stop an endless loop on a real SDK', async () => {
    const endless = harness((question) => supportAgent(question), {
      script: [{ ...ask('get_order', { orderId: '1' }), repeat: Infinity }],
    });
    const counted = await endless.tryRun('', { limits: { modelCalls: 4 } });
    expect([counted.status, counted.modelCalls.length]).toEqual(['aborted', 4]);
    expect(counted).not.toHaveCalledTool('issue_refund');
    const costed = await endless.tryRun('', { limits: { costUsd: 0.01 } });
    expect([costed.status, costed.metrics.costUsd]).toEqual(['aborted', 0.0105]);
  });

  test('on model calls default to 500', async () => {
    const asking = (times) =>
      harness(() => Array.from({ length: times }, () => record({ type: 'model-call' }))).tryRun('');
    expect((await asking(500)).status).toBe('completed');
    expect((await asking(501)).error?.message).toContain('limit of 500 model calls');
  });

  test('on cost cannot be kept for a model without a price', async () => {
    const agent = harness(() => record({ type: 'model-call', model: 'acme-9', usage: USAGE }), {
      limits: { costUsd: 1 },
    });
    await expect(agent.run('')).rejects.toThrow(
      'Cannot tell: `limits.costUsd` cannot count the spend, because the model "acme-9" has no price.',
    );
  });
});

test('a returned promise that is still open leaves a gap, and one that has resolved does not', async () => {
  const tools = { find: () => 'found', drop: () => 'dropped' };
  const returning = (work) =>
    harness((_, context) => ({ id: context.tools.find(), answer: work() }), { tools }).run('');

  const early = await returning(() => new Promise(() => {}));
  expect(early).toHaveCalledTool('find');
  expect(() => expect(early).not.toHaveCalledTool('drop')).toThrow('before the promise in its "answer" had resolved');
  expect(await returning(async () => 'Done')).not.toHaveCalledTool('drop');
});

test.each([
  [{ stubs: { pay: 0 } }, { stubs: undefined }, { stubs: {} }],
  [{ onlyStubs: true }, { onlyStubs: undefined }, { onlyStubs: false }],
  [{ rules: [rule.never('pay')] }, { rules: undefined }, { rules: [] }],
  [{ limits: { toolCalls: 0 } }, { limits: { toolCalls: undefined } }, { limits: { toolCalls: Infinity } }],
])('an override that is undefined lifts nothing: %#', async (options, missing, empty) => {
  const agent = harness((_, { tools }) => tools.pay({}), { tools: { pay: () => 'paid' }, ...options });
  const hasPaid = ({ status, output }) => status === 'completed' && output === 'paid';
  expect(hasPaid(await agent.tryRun('go', missing))).toBe(false);
  expect(hasPaid(await agent.tryRun('go', empty))).toBe(true);
});
