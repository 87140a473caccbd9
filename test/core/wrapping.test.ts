// Whether a tool ran, was refused or failed, and that a stub holds.
import { createOpenAI } from '@ai-sdk/openai';
import { generateText, stepCountIs } from 'ai';
import { harness, outcomes, traceTools, uninstall } from 'tracespec';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { calling, toolLoop } from '../support/loop.ts';
import { startProvider } from '../support/provider.ts';

const brief = (run) => run.toolCalls.map(({ name, status, executed }) => `${name} ${status} ${executed}`);

describe('tools are wrapped in place', () => {
  test.each([
    ['a function', (body) => body, (tool, args) => tool(args)],
    ['an object', (execute) => ({ execute }), (tool, args) => tool.execute(args)],
  ])("so the agent's own reference to the set meets the stub of %s", async (_, define, invoke) => {
    const real = vi.fn(() => 'real');
    const tools = { pay: define(real) };
    const agent = harness(
      toolLoop(['pay'], (name, args) => invoke(tools[name], args)),
      { tools, script: calling('pay') },
    );
    expect(await agent.run('go', { stubs: { pay: 'stub' } })).toHaveCalledTools([{ name: 'pay', result: 'stub' }]);
    expect(real).not.toHaveBeenCalled();
    expect(brief(await agent.run('go'))).toEqual(['pay ok true']);
  });

  test('and behave as before outside a run, until uninstall puts them back', async () => {
    const pay = vi.fn((amount) => amount);
    const tools = { pay };
    const agent = harness(() => tools.pay(1), { tools });
    expect([tools.pay(5), tools.pay.length, Object.keys(tools)]).toEqual([5, pay.length, ['pay']]);
    expect(tools.pay).toHaveBeenCalledWith(5);
    uninstall();
    expect(tools.pay).toBe(pay);
    expect(await agent.run('')).toHaveCalledToolTimes('pay', 1);
  });

  test('once, under a spy or a second harness, while a tool that calls itself counts each time', async () => {
    const tools = { walk: ({ depth }) => depth > 0 && tools.walk({ depth: depth - 1 }) };
    harness(() => {}, { tools });
    const spy = vi.spyOn(tools, 'walk');
    const run = await harness(() => tools.walk({ depth: 2 }), { tools }).run('');
    expect([run.toolCalls.map(({ args }) => args.depth), spy.mock.calls.length]).toEqual([[2, 1, 0], 3]);
  });

  test('under the name that each harness gives', async () => {
    const tools = { issue_refund: () => 1 };
    harness(() => {}, { tools });
    const renamed = harness((_, context) => context.tools.refund(), { tools: { refund: tools.issue_refund } });
    expect(brief(await renamed.run(''))).toEqual(['refund ok true']);
  });

  test('unless they are frozen: the context still has wrappers, and otherwise a stub is refused beforehand', async () => {
    const real = vi.fn();
    const options = { tools: Object.freeze({ pay: real }), stubs: { pay: 1 } };
    expect((await harness((_, { tools }) => tools.pay(), options).run('')).output).toBe(1);
    const unedited = harness(toolLoop(['pay'], real), options);
    await expect(unedited.run('go', { script: calling('pay') })).rejects.toThrow('could not be wrapped in place');
    expect(real).not.toHaveBeenCalled();
  });

  test('and a run whose agent holds the body itself does not pass for a stubbed one', async () => {
    const pay = vi.fn(() => ({ paid: true }));
    const options = { tools: { pay }, stubs: { pay: 1 } };
    const loop = harness(toolLoop(['pay'], pay), options);
    await expect(loop.run('go', { script: calling('pay', 'pay') })).rejects.toThrow('the real tool may have run');
    expect(pay).toHaveBeenCalledTimes(1);
    await expect(harness(() => pay(), options).run('')).rejects.toThrow('the real one may have run');
  });
});

describe('a wrapped tool is known by identity', () => {
  test.each([{ stubs: { charge: 1 } }, { faults: [{ tool: 'charge', kind: 'throw' }] }, { onlyStubs: true }])(
    'so another of its name elsewhere lets none run: %j',
    async (doubles) => {
      await harness((_, { tools }) => tools.charge(), { tools: traceTools({ charge: () => 1 }) }).run('');
      const real = vi.fn();
      await expect(
        harness(toolLoop(['charge'], real), doubles).run('go', { script: calling('charge') }),
      ).rejects.toThrow('`harness(agent, { tools })`');
      await using provider = await startProvider(calling('charge'));
      await expect(harness(toolLoop(['charge'], real, provider.url), doubles).run('go')).rejects.toThrow('not wrapped');
      expect([real.mock.calls.length, provider.hits]).toEqual([0, 0]);
    },
  );

  test('and a direct call of the other fails the run', async () => {
    traceTools({ charge: () => 1 });
    await expect(harness(() => 'charged', { stubs: { charge: 1 } }).run('')).rejects.toThrow('not wrapped');
  });

  test.each([
    ['lists', (tools) => (input) => toolLoop(Object.keys(tools), (name) => tools[name]())(input), calling('charge')],
    [
      'calls',
      ({ look, charge }) => toolLoop(['look', 'charge'], (name) => ({ look, charge })[name]()),
      calling('look', 'charge'),
    ],
  ])('and a traced set needs no option once the run %s any of it', async (_, agentOn, script) => {
    const charge = vi.fn();
    const run = await harness(agentOn(traceTools({ look: () => 1, charge }))).run('go', {
      script,
      stubs: { charge: 2 },
    });
    expect([run.toolCalls.at(-1)!.result, charge.mock.calls.length]).toEqual([2, 0]);
  });
});

describe('a call that missed its wrapper', () => {
  /** `pay` is answered in place of its wrapper, unless the call before it was `unlock`. */
  function answering(answer, options = {}) {
    return harness(
      (input, { tools }) => {
        let previous;
        return toolLoop(['unlock', 'pay'], (name) => {
          const isAllowed = name === 'unlock' || previous === 'unlock';
          previous = name;
          return isAllowed ? tools[name]() : answer;
        })(input);
      },
      { tools: { unlock: () => 1, pay: () => 1 }, ...options },
    );
  }

  test.each([
    [{ error: 'Too much' }, 'pay error false'],
    [{ ok: false }, 'pay error false'],
    ['Not allowed', 'pay ok null'],
    [{ status: 'pending' }, 'pay ok null'],
    [{ paid: 3 }, 'pay ok null'],
  ])('and is answered with %j is "%s"', async (answer, expected) => {
    expect(brief(await answering(answer).run('go', { script: calling('pay') }))).toEqual([expected]);
  });

  test('was refused if isToolError says so', async () => {
    const agent = answering('Not allowed', { isToolError: (result) => result === 'Not allowed' });
    expect(brief(await agent.run('go', { script: calling('pay') }))).toEqual(['pay error false']);
  });

  test('was refused if the run went through that wrapper at another time, which says nothing of the next run', async () => {
    const agent = answering('Unlock first');
    const run = await agent.run('go', { script: calling('pay', 'unlock', 'pay'), stubs: { pay: 2 } });
    expect(brief(run)).toEqual(['pay denied false', 'unlock ok true', 'pay ok false']);
    expect(brief(await agent.run('go', { script: calling('pay') }))).toEqual(['pay ok null']);
  });

  test("may have run all the same if its answer looks like the tool's own", async () => {
    const tools = { unlock: () => 1, pay: () => ({ paid: true, receipt: 'r1' }) };
    const firstCall = async (answer) =>
      brief(await answering(answer, { tools }).run('go', { script: calling('pay', 'unlock', 'pay') }))[0];
    expect(await firstCall({ receipt: 'r2', paid: true })).toBe('pay ok null');
    expect(await firstCall({ paid: false, receipt: '' })).toBe('pay denied false');
  });

  test('was refused if the tool is wrapped where it is defined', async () => {
    const agent = answering('Not allowed', { tools: traceTools({ unlock: () => 1, pay: () => 1 }) });
    expect(brief(await agent.run('go', { script: calling('pay') }))).toEqual(['pay denied false']);
  });
});

describe("a framework's tool with the name of one of `tools`", () => {
  const model = createOpenAI({ apiKey: 'unused', baseURL: 'http://127.0.0.1:9/v1' }).chat('gpt-4o');
  const ask = (prompt, execute) =>
    generateText({
      model,
      prompt,
      stopWhen: stepCountIs(3),
      tools: { pay: { inputSchema: z.looseObject({}), execute } },
    });
  const paying = (amount) => [{ toolCalls: [{ name: 'pay', args: { amount } }] }, { text: 'Done' }];

  test('is a guard around it, where the agent takes the context', async () => {
    const pay = vi.fn(async () => 'paid');
    const agent = harness(
      (prompt, context) => ask(prompt, async (args) => (args.amount > 100 ? { error: 'No' } : context.tools.pay(args))),
      { tools: { pay } },
    );
    for (const stubs of [{}, { pay: 'stub' }]) {
      expect(brief(await agent.run('go', { script: paying(900), stubs }))).toEqual(['pay error false']);
    }
    const stubbed = await agent.run('go', { script: paying(5), stubs: { pay: 'stub' } });
    expect(stubbed.toolCalls).toMatchObject([{ result: 'stub', stubbed: true }]);
    expect(pay).not.toHaveBeenCalled();
    expect(brief(await agent.run('go', { script: paying(5) }))).toEqual(['pay ok true']);
  });

  test.each([
    ['takes no context', (pay) => (prompt) => ask(prompt, async (args) => pay(args))],
    [
      'takes only its signal',
      (pay) =>
        (prompt, { signal }) =>
          ask(prompt, async (args) => signal && pay(args)),
    ],
    [
      'gives the framework the body itself',
      (pay) =>
        (prompt, { tools }) =>
          tools && ask(prompt, pay),
    ],
  ])('is stubbed itself where the agent %s', async (_, agentOn) => {
    const pay = vi.fn(async () => 'paid');
    const run = await harness(agentOn(pay), { tools: { pay } }).run('go', {
      script: paying(5),
      stubs: { pay: 'stub' },
    });
    expect([run.toolCalls[0].result, pay.mock.calls.length]).toEqual(['stub', 0]);
  });

  test('does not run if it is frozen around the body itself', async () => {
    const pay = vi.fn();
    const tools = { pay: Object.freeze({ inputSchema: z.looseObject({}), execute: pay }) };
    const agent = harness((prompt) => generateText({ model, prompt, tools }), { tools: { pay }, stubs: { pay: 1 } });
    await expect(agent.run('go', { script: paying(5) })).rejects.toThrow('cannot be applied');
    expect(pay).not.toHaveBeenCalled();
  });

  test.each(['payment', 'send_paymnet'])('does not run under the stub %s, which was meant for it', async (name) => {
    const pay = vi.fn();
    const tools = { send_payment: { inputSchema: z.object({}), execute: pay } };
    const agent = harness((prompt) => generateText({ model, prompt, tools, stopWhen: stepCountIs(3) }));
    const stubs = { [name]: 1 };
    await expect(agent.run('go', { script: calling('send_payment'), stubs })).rejects.toThrow('mean "send_payment"');
    expect(pay).not.toHaveBeenCalled();
  });
});

describe('a call has failed', () => {
  const statusOf = async (result) =>
    (await harness((_, { tools }) => void tools.save(), { tools: { save: () => result } }).run('')).toolCalls[0].status;

  test.each([
    new RangeError('full'),
    { isError: true },
    { success: false },
    { ok: false },
    { error: true },
    { error: 'full' },
    { error: { code: 7 } },
    { error: ['full'] },
    { error: new Error('') },
  ])('if it returns %o', async (result) => expect(await statusOf(result)).toBe('error'));

  test.each([{ error: 0.03 }, { error: [] }, { error: {} }, { error: '' }, { error: null }, { ok: 0 }, 'Error: full'])(
    'not if it returns %o',
    async (result) => expect(await statusOf(result)).toBe('ok'),
  );

  test('perhaps, if only the wire saw it and its result is text, unless isToolError decides', async () => {
    const agent = harness(
      toolLoop(['save', 'count'], (name) => (name === 'save' ? 'Saved' : { rows: 3 })),
      { script: calling('save', 'count') },
    );
    const [doubted, decided] = [await agent.run('go'), await agent.run('go', { isToolError: () => false })];
    expect([doubted, decided].map((run) => run.toolCalls.map((call) => call.mayHaveFailed))).toEqual([
      [true, undefined],
      [undefined, undefined],
    ]);
    expect(doubted).not.toHaveCalledTool('wipe');
  });
});

describe('a double answers with a promise', () => {
  const retrying = (charge) =>
    harness(
      (_, { tools }) => {
        const execute = tools.charge.execute ?? tools.charge;
        return execute({}).catch(() => execute({}));
      },
      { tools: { charge } },
    );
  const stubs = { charge: outcomes(new Error('declined'), 'paid') };

  test.each([
    ['is an async function', async () => 'real'],
    ['is declared async', { execute: () => Promise.resolve('real'), async: true }],
  ])('if the tool %s', async (_, charge) => {
    expect((await retrying(charge).run('', { stubs })).output).toBe('paid');
  });

  test('once the tool has been seen to return one, and not before', async () => {
    const agent = retrying(() => Promise.resolve('real'));
    await expect(agent.run('', { stubs })).rejects.toThrow('declined');
    await agent.run('');
    expect((await agent.run('', { stubs })).output).toBe('paid');
    expect((await agent.run('', { faults: [{ tool: 'charge', kind: 'throw' }] })).output).toBe('real');
  });
});

describe('a tool object that another set has under another name', () => {
  const model = createOpenAI({ apiKey: 'unused', baseURL: 'http://127.0.0.1:9/v1' }).chat('gpt-4o');
  const sdk = (tools) => (prompt) => generateText({ model, prompt, tools, stopWhen: stepCountIs(3) });
  const ownLoop = (tools) => toolLoop(['lookup'], (name, args) => tools[name].execute(args));
  const inHarness = (search) => {
    harness(() => {}, { tools: { search } });
    return search;
  };
  const traced = (search) => traceTools({ search }).search;

  test.each([
    [inHarness, sdk],
    [inHarness, ownLoop],
    [traced, sdk],
    [traced, ownLoop],
  ])('is traced and stubbed by the name that this harness gives it: %#', async (share, agentWith) => {
    const real = vi.fn(async () => 1);
    const tools = { lookup: share({ inputSchema: z.object({}), execute: real }) };
    const agent = harness(agentWith(tools), { tools, script: calling('lookup') });
    expect(await agent.run('go', { stubs: { lookup: 2 } })).toHaveCalledTools([{ name: 'lookup', result: 2 }]);
    expect(real).not.toHaveBeenCalled();
    expect(brief(await agent.run('go'))).toEqual(['lookup ok true']);
  });

  test.each([inHarness, traced])('does not run past its stub where only a framework names it: %#', async (share) => {
    const real = vi.fn(async () => 1);
    const agent = harness(sdk({ lookup: share({ inputSchema: z.object({}), execute: real }) }), {
      script: calling('lookup'),
    });
    await expect(agent.run('go', { stubs: { lookup: 2 } })).rejects.toThrow('harness(agent, { tools })');
    expect(real).not.toHaveBeenCalled();
    expect(await agent.run('go')).toHaveCalledTool('lookup', {}, { executed: true });
  });
});

test.each([
  ['is frozen', Object.freeze({ pay: () => 1 })],
  ['has no `execute`', { pay: { run: () => 1 } }],
])('a tool that is in `tools` but %s gets advice that applies', async (_, tools) => {
  const agent = harness(
    toolLoop(['pay'], () => 1),
    { tools, script: calling('pay'), stubs: { pay: 0 } },
  );
  await expect(agent.run('go')).rejects.toThrow(/could not be wrapped in place.*`traceTools`/);
});

test.each([
  [new Response('', { status: 500 }), 'error'],
  [new Response(''), 'ok'],
  [Object.create(Object.defineProperty({}, 'error', { get: () => JSON.parse('') })), 'ok'],
])('a failure that a getter of the result reports counts: %#', async (result, status) => {
  const run = await harness((_, { tools }) => void tools.save({}), { tools: { save: () => result } }).run('go');
  expect(brief(run)).toEqual([`save ${status} true`]);
});

test.each([
  ['threw', (result) => result.failed],
  ['must not be async', async () => false],
])('a run fails with "isToolError %s"', async (how, isToolError) => {
  const agent = harness((_, { tools }) => tools.pay({}), { tools: { pay: () => null }, isToolError });
  await expect(agent.run('go')).rejects.toThrow(`For a call of pay, isToolError ${how}`);
});

test('traceTools takes no options', () => {
  expect(() => traceTools({ pay: () => 1 }, { stubs: { pay: 0 } })).toThrow('traceTools takes 1 argument');
});

test('uninstall is refused during a run, so that its stubs hold', async () => {
  const pay = vi.fn();
  const tools = { look: async () => 1, pay };
  const running = harness(() => tools.look({}).then(() => tools.pay({})), { tools, stubs: { pay: 0 } }).run('go');
  expect(uninstall).toThrow('Await the run first.');
  await running;
  expect(pay).not.toHaveBeenCalled();
  uninstall();
  expect(tools.pay).toBe(pay);
});

test('a traced tool keeps its own name where the same set also lists it under another', async () => {
  const traced = traceTools({ pay: { execute: () => 'real' } });
  const agent = harness(() => traced.pay.execute({}), { tools: { charge: traced.pay, ...traced } });
  expect(await agent.run('go', { stubs: { pay: 'stub' } })).toHaveCalledTools([{ name: 'pay', result: 'stub' }]);
});
