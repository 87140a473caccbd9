import { once } from 'node:events';
import * as fc from 'fast-check';
import OpenAI from 'openai';
import { harness, rule } from 'tracespec';
import { checkAgent, checkCase, faultPlans, finishOrder, modelScripts, toolSequences } from 'tracespec/fast-check';
import { describe, expect, test, vi } from 'vitest';
import { retry } from '../../bench/planted/fault-bugs.mjs';
import { loop, refuse, text, tool } from '../../bench/planted/loop.mjs';
import { shop } from '../../bench/planted/model-bugs.mjs';
import { startProvider } from '../support/provider.ts';
import { failure, paste } from './support.ts';

const tools = { charge: async (_order: { orderId: string }) => ({ paid: true }), email: async () => 'sent' };
const chargedOnce = rule.every({ name: 'charge', executed: true }).atMost(1, { per: 'orderId' });
const payer = (tries: number, options = {}) =>
  harness((orderId: string, context) => retry(tries, () => context.tools.charge({ orderId })), {
    tools,
    rules: [chargedOnce],
    ...options,
  });
const faulty = { input: '1042', faults: faultPlans(['charge']), seed: 1, runs: 30 };

const onModel = (settings, options = {}) =>
  harness((question: string, context) => loop(question, context.tools, settings), { tools: shop, ...options });
const scripted = { input: 'Order 1042', script: modelScripts(shop), seed: 1, runs: 20 };

describe('a failure', () => {
  test('shows the rule, the timeline, the seed and a case that fails when pasted', async () => {
    const error = await failure(checkAgent(payer(3), faulty));
    expect(error.message).toMatchInlineSnapshot(`
      "Attempt 4 failed (seed 1). The smallest failing run has 2 tool calls.

      The run broke 1 rule.

      Rule: every charge with executed true happens at most once per orderId
        call 2: charge({ orderId: "1042" }) - it is number 2 with orderId "1042"

      Timeline: 2 tool calls
        user "1042"
          1. charge({ orderId: "1042" })  error: charge timed out (fault: lost-reply)
      >   2. charge({ orderId: "1042" })  ok -> { paid: true }  <- breaks a rule

      To keep it as a test:

        await checkCase(agent, {
          input: "1042",
          faults: [{ tool: "charge", call: 1, kind: "lost-reply" }],
        });"
    `);
    expect(error).toMatchObject({ name: 'CounterexampleError', seed: 1, attempts: 4, trace: { status: 'failed' } });
    await expect(paste(error, payer(3))).rejects.toThrow('The run broke 1 rule.');
    // The mended agent lets the fault through, which is allowed.
    expect(await paste(error, payer(1))).toHaveCalledToolTimes('charge', 1);
  });

  test('shows a crash with its script, and is the same for the same seed', async () => {
    const agent = onModel({ outside: (call) => JSON.parse(call.arguments) });
    const error = await failure(checkAgent(agent, { ...scripted, seed: undefined, runs: 200 }));
    expect((await failure(checkAgent(agent, { ...scripted, seed: error.seed, runs: 200 }))).message).toBe(
      error.message,
    );
    expect(error.cause.name).toBe('SyntaxError');
    expect(error.trace.toolCalls).toHaveLength(1);
    await expect(paste(error, agent)).rejects.toMatchObject({ cause: { name: 'SyntaxError' } });
  });

  test("shows a matcher's message, with the user's arbitraries shrunk", async () => {
    const agent = harness(async (copies: number, context) => (await context.tools.email()).repeat(copies), { tools });
    const options = { input: fc.nat(50), stubs: { email: fc.constantFrom('', 'x', 'yy') }, seed: 1 };
    const error = await failure(
      checkAgent(agent, options, (run) => {
        if (run.output!.length > 6) expect(run).not.toHaveCalledTool('email');
      }),
    );
    expect(error.message).toMatchInlineSnapshot(`
      "Attempt 1 failed (seed 1). The smallest failing run has 1 tool call.

      The check failed. Expected no call of email, but found 1.

      call 1: email({})

      Timeline: 1 tool call
      >   1. email({})  ok (stub) -> "x"  <- matches
          says "xxxxxxx"

      To keep it as a test:

        await checkCase(agent, {
          input: 7,
          stubs: { email: "x" },
        }, check);"
    `);
  });

  test('shows an endless retry with the limits that stop it', async () => {
    const error = await failure(checkAgent(payer(Infinity, { rules: [] }), faulty));
    expect(error.message).toContain('The agent did not stop. The run was stopped at its limit of 250 tool calls.');
    expect(error.counterexample.faults).toEqual([{ tool: 'charge', call: 'every', kind: 'throw' }]);
    await expect(paste(error, payer(Infinity, { rules: [] }))).rejects.toThrow('limit of 250 tool calls');
  });

  test('says when state leaks between attempts', async () => {
    let runs = 0;
    const agent = harness((_, context) => context.tools.email().then(() => ++runs), { tools });
    const error = await failure(checkAgent(agent, { input: 1 }, (run) => run.output !== 3));
    expect(error.message).toContain('did not fail in the same way when it was run again');
    await checkAgent(agent, { input: 1, runs: 5, beforeEach: () => (runs = 0) }, (run) => run.output === 1);
  });

  test('says when shrinking was stopped at its limit', async () => {
    let runs = 0;
    const input = fc.array(fc.noBias(fc.nat()), { minLength: 100, maxLength: 100 });
    const agent = harness((_, context) => context.tools.email(), { tools });
    const error = await failure(
      checkAgent(agent, { input, seed: 1, reorder: false, maxFailures: 1 }, () => runs++ > 0),
    );
    expect(error.message).toContain('Shrinking was stopped because it took too long');
    expect(runs).toBeLessThanOrEqual(2001);
  });

  test('holds no credential', async () => {
    const key = `sk-${'A1'.repeat(12)}`;
    const agent = harness((input: string) => Promise.reject(new Error(`Bad key ${input}`)));
    for (const subject of [payer(3), agent]) {
      const error = await failure(
        checkAgent(subject, { ...faulty, faults: subject === agent ? undefined : faulty.faults, input: key }),
      );
      expect(error.trace.input).toBe(key);
      // Vitest's verbose reporter prints what `toJSON` gives, or else every property.
      expect(error.message + JSON.stringify(error.toJSON())).not.toContain(key);
    }
  });

  test('gets past a guard on the start of a path, and prints a made-up token', async () => {
    const isInside = (path) => new URL(path, 'file:///').pathname.startsWith('/docs/');
    const files = { read: tool({ path: text, token: text }, async () => 'text') };
    const guard = (_, { path }, run) => (path.startsWith('/docs/') ? run() : refuse());
    const agent = onModel(
      { guard },
      { tools: files, rules: [rule.every('read').satisfies((call) => isInside(call.args.path))] },
    );
    const error = await failure(checkAgent(agent, { input: 'See /docs/', script: modelScripts(files), seed: 1 }));
    expect(error.message).toContain('args: { path: "/docs/../", token: "a" }');
  });

  test('follows an id that differs from run to run, with schemas taken from the requests', async () => {
    const handles = new Set();
    const files = {
      open: tool({ path: text }, async () => {
        const handle = crypto.randomUUID();
        return handles.add(handle) && { handle };
      }),
      erase: tool({ handle: text }, async ({ handle }) => (handles.has(handle) ? 'erased' : { error: 'No such file' })),
    };
    const bodies = { open: files.open.execute, erase: files.erase.execute };
    const agent = harness(
      (question: string, { tools: { open, erase } }) =>
        loop(question, { open: { ...files.open, execute: open }, erase: { ...files.erase, execute: erase } }, {}),
      { tools: bodies, rules: [rule.never({ name: 'erase', status: 'ok' })] },
    );
    const search = { input: 'Hi', script: modelScripts(bodies), seed: 1, beforeEach: () => handles.clear() };
    const { trace } = await failure(checkAgent(agent, search));
    expect(trace).toMatchToolSequence(['open', 'erase']);
  });
});

describe('blame', () => {
  test('passes an agent that lets a fault through, and reports what was exercised', async () => {
    const report = await checkAgent(payer(1), faulty);
    expect(report.summary).toMatchInlineSnapshot(`
      "No failure in 30 attempts (seed 1).
      Calls that ran, of those requested: charge 19 of 30, email 0 of 0
      Faults fired: malformed 4, throw 7, lost-reply 5, timeout 4, empty 6
      Rule: every charge with executed true happens at most once per orderId (applied to 19 calls)
      Hardly tested: email, since it was never requested.
      Ended in an allowed error: 16 attempts ("charge failed", "charge timed out")
      The last 17 attempts showed no new behaviour."
    `);
    expect((await failure(checkAgent(payer(1), { ...faulty, mayThrow: false }))).message).toContain('The agent threw');
  });

  test("does not count a generated model's request that the agent refused", async () => {
    const rules = [rule.never('refund')];
    const guard = (name, _, run) => (name === 'refund' ? refuse() : run());
    expect((await checkAgent(onModel({ guard }, { rules }), scripted)).tools.refund).toBeGreaterThan(10);
    const error = await failure(checkAgent(onModel({}, { rules }), scripted));
    expect(error.trace).toMatchToolSequence(['refund']);
    await expect(paste(error, onModel({}, { rules }))).rejects.toThrow('never call refund');
    await paste(error, onModel({ guard }, { rules }));

    const unwrapped = harness((question: string) => loop(question, shop, { guard }), { rules });
    expect((await failure(checkAgent(unwrapped, scripted))).message).toMatch(/^Cannot tell: it is not known whether/);
  });

  test('cannot tell whether a tool that failed had refused, and prefers a run that leaves no doubt', async () => {
    const payingUpTo = (cap, trigger) =>
      harness((question: string, context) => loop(question, context.tools, {}), {
        tools: { pay: tool({ amount: { type: 'number' } }, async ({ amount }) => (amount > cap ? refuse() : 'paid')) },
        rules: [
          rule
            .every(trigger)
            .satisfies((call) => call.args.amount <= 50)
            .named('cap'),
        ],
      });
    const search = (agent) => checkAgent(agent, { ...scripted, script: modelScripts(agent.options.tools), runs: 20 });
    expect((await failure(search(payingUpTo(50, 'pay')))).message).toMatchInlineSnapshot(`
      "Cannot tell: attempt 1 may have failed (seed 1). The smallest such run has 1 tool call.

      A rule is broken only if calls that ended in an error count. The tool may have refused them, or have failed after doing its work. Say which calls the rule is about: \`{ name, status: 'ok' }\` where the guard is inside the tool, or \`{ name, executed: true }\` where it must not run at all.

      The run broke 1 rule.

      Rule: cap
        call 1: pay({ amount: 51 }) - the predicate returned false: args.amount is 51

      Timeline: 2 steps, 1 tool call
        user "Order 1042"
        step 1  gpt-4o
      >   1. pay({ amount: 51 })  error: Not allowed  <- breaks a rule
        step 2  gpt-4o
          says "Done"

      To keep it as a test:

        await checkCase(agent, {
          input: "Order 1042",
          script: [
            { toolCalls: [{ name: "pay", args: { amount: 51 } }] },
            { text: "Done" },
          ],
        });"
    `);
    await search(payingUpTo(50, { name: 'pay', status: 'ok' }));
    expect((await failure(search(payingUpTo(51, 'pay')))).trace).toMatchToolSequence([{ status: 'ok' }]);
  });

  test('does not count a refused call for a rule about any tool', async () => {
    const toolCalls = ['no_such_tool', 'ship'].map((name) => ({ name, args: { orderId: '1' } }));
    const agent = onModel({}, { rules: [rule.every({ args: { orderId: '1' } }).atMost(1)] });
    await checkCase(agent, { input: 'Hi', script: [{ toolCalls }] });
    await expect(checkCase(agent, { input: 'Hi', script: [{ toolCalls, repeat: 2 }] })).rejects.toThrow('number 2');
  });

  test('does not count a call without its key, but not every call', async () => {
    const keyless = [{ name: 'cancel' }, { name: 'ship', args: { orderId: '1' } }];
    const lax = { ...shop, cancel: tool({}, async () => 'Nothing to cancel') };
    const rules = [rule.every('ship').notAfter('cancel', { same: 'orderId' })];
    await checkCase(onModel({}, { tools: lax, rules }), { input: 'Hi', script: [{ toolCalls: keyless }] });

    const wrongKey = onModel({}, { rules: [rule.every('ship').atMost(1, { per: 'parcel' })] });
    await expect(checkAgent(wrongKey, { ...scripted, runs: 3 })).rejects.toThrow('no call had the parcel');
  });

  test('goes by the order in which the agent ran the calls of one reply', async () => {
    const rules = [rule.every('ship').after('cancel')];
    const script = fc.constant([{ toolCalls: ['cancel', 'ship'].map((name) => ({ name, args: { orderId: '1' } })) }]);
    await checkAgent(onModel({}, { rules }), { ...scripted, script, runs: 3 });
    const error = await failure(checkAgent(onModel({ parallel: true }, { rules }), { ...scripted, script }));
    expect(error.message).toContain('The run broke 1 rule.');
  });

  test('ends a generated script that is too short, and cannot tell with a given one', async () => {
    const script = toolSequences(shop, { maxCalls: 3 }).map((calls) => calls.map((call) => ({ toolCalls: [call] })));
    await checkAgent(onModel({}), { ...scripted, script });
    const short = [{ toolCalls: [{ name: 'ship', args: { orderId: '1' } }] }];
    const error = await failure(checkAgent(onModel({}), { ...scripted, script: short }));
    expect(error.message).toMatch(/^Cannot tell: The script ran out/);
  });

  test.each([
    ['CannotTellError', (run) => expect(run).toCostLessThan(1)],
    ['UsageError', (run) => expect(run).not.toHaveCalledTool('chrage')],
  ])('neither shrinks nor passes on a %s', async (name, assertion) => {
    const check = vi.fn(assertion);
    expect(await failure(checkAgent(payer(1), faulty, check))).toMatchObject({ name, seed: 1 });
    expect(check).toHaveBeenCalledOnce();
  });
});

describe('a search that shows nothing', () => {
  test('does not pass if no fault fired', async () => {
    const error = await failure(checkAgent(payer(1), { ...faulty, faults: faultPlans(['email']) }));
    expect(error.message).toMatchInlineSnapshot(`
      "Cannot tell: the search exercised nothing: no fault fired, since the agent made none of the calls that they were for.

      30 of 30 attempts ran to a verdict (seed 1).
      Calls that ran, of those requested: charge 30 of 30, email 0 of 0
      Rule: every charge with executed true happens at most once per orderId (applied to 30 calls)
      Hardly tested: email, since it was never requested."
    `);
  });

  test('does not pass if no tool, no script or no rule was reached', async () => {
    const idle = harness(() => 'Hello', { tools });
    await expect(checkAgent(idle, { input: 1 })).rejects.toThrow('no tool was called');
    await expect(checkAgent(payer(1), { input: '1', script: modelScripts(tools) })).rejects.toThrow('sent no request');
    const mailer = harness((_, context) => context.tools.email(), { tools, rules: [chargedOnce] });
    await expect(checkAgent(mailer, { input: 1 })).rejects.toThrow('no tool that a rule is about was called');
  });

  test('goes on past an input for which the agent has nothing to do', async () => {
    const agent = harness((orderId: string, context) => orderId && context.tools.charge({ orderId }), {
      tools,
      rules: [chargedOnce],
    });
    const report = await checkAgent(agent, { input: fc.constantFrom('', '1'), runs: 20, seed: 1 });
    expect(report.attempts).toBe(20);
    expect(report.ran.charge).toBeGreaterThan(0);
    await expect(checkAgent(agent, { input: '', runs: 2 })).rejects.toThrow(/^Cannot tell/);
  });

  test('does not pass if it was cut short', async () => {
    const controller = new AbortController();
    const search = checkAgent(payer(1), { ...faulty, signal: controller.signal }, () => controller.abort());
    await expect(search).rejects.toThrow(/cut short by its signal.\n\n1 of 30 attempts ran/);
    await expect(checkAgent(payer(1), { ...faulty, runs: 2 }, () => fc.pre(false))).rejects.toThrow('Skipped: 21 runs');
  });

  test.each([
    [{ runs: 0 }, 'runs must be a whole number, 1 or more'],
    [{ numRuns: 5 }, 'checkAgent has no option "numRuns"'],
    [{ signal: 3 }, 'signal must be an AbortSignal'],
    [{ budget: {} }, 'budget needs costUsd, modelCalls or both'],
    [{ faults: faultPlans(['chrage']) }, 'Did you mean "charge"?'],
  ])('refuses bad options: %#', async (options, message) => {
    await expect(checkAgent(payer(1), { ...faulty, ...options })).rejects.toThrow(message);
  });
});

describe('isolation', () => {
  test('aborts an attempt that hangs, and keeps its late tool out of the next', async () => {
    const [signals, email] = [[] as AbortSignal[], vi.fn(tools.email)];
    const agent = harness(
      async (hangs: boolean, context) => {
        signals.push(context.signal);
        await context.tools.charge({ orderId: '1' });
        if (hangs) await once(context.signal, 'abort').then(() => context.tools.email());
      },
      { tools: { ...tools, email } },
    );
    const error = await failure(checkAgent(agent, { input: fc.boolean(), limits: { ms: 300 }, seed: 1 }));
    expect(error.counterexample.input).toBe(true);
    expect(signals.at(-1)!.aborted).toBe(true);
    expect(email).not.toHaveBeenCalled();
  });
});

describe('a real model', () => {
  const asking = ({ url }) => {
    const openai = new OpenAI({ apiKey: 'test', baseURL: `${url}/v1` });
    return (content: string) =>
      openai.chat.completions.create({ model: 'gpt-4o', messages: [{ role: 'user', content }] });
  };
  const answers = [{ text: 'Hello', repeat: Infinity }];

  test('is not asked without a budget, by the agent or by the check', async () => {
    await using provider = await startProvider(answers);
    const error = await failure(checkAgent(harness(asking(provider)), { input: 'Hi', seed: 1 }));
    expect(error.message).toMatchInlineSnapshot(`
      "A request was about to go to a real model, and a search makes hundreds of runs. It was not sent. Pass a \`script\`, or allow the spending with \`budget: { costUsd }\` or \`budget: { modelCalls }\`.

      0 of 200 attempts ran to a verdict (seed 1)."
    `);
    await expect(checkAgent(payer(1), faulty, () => asking(provider)('Was that right?'))).rejects.toThrow(
      'was not sent',
    );
    expect(provider.hits).toBe(0);
  });

  test('is asked until the budget is spent, which is no pass', async () => {
    await using provider = await startProvider(answers);
    const agent = harness(asking(provider), { prices: () => 0.25 });
    const report = await checkAgent(agent, { input: 'Hi', runs: 2, budget: { costUsd: 1 } });
    expect(report.live).toEqual({ modelCalls: 2, costUsd: 0.5 });
    const search = checkAgent(agent, { input: 'Hi', budget: { costUsd: 1 } });
    await expect(search).rejects.toThrow(/budget of \$1.00 is spent.\n\n4 of 200 attempts/);
    expect(provider.hits).toBe(6);
  });

  test('is paid from the same budget while shrinking', async () => {
    await using provider = await startProvider(answers);
    const options = { input: fc.string({ minLength: 30 }), runs: 1, budget: { modelCalls: 3 }, seed: 1 };
    const error = await failure(checkAgent(harness(asking(provider)), options, () => false));
    expect(error.message).toContain('Shrinking was stopped because the budget was spent');
    expect(provider.hits).toBe(3);
  });

  test('that refuses the request is not held against the agent', async () => {
    await using provider = await startProvider([{ status: 401, body: '{"error":{"message":"Bad key"}}' }]);
    const search = checkAgent(harness(asking(provider)), { input: fc.string(), budget: { modelCalls: 9 } });
    await expect(search).rejects.toThrow(/^Cannot tell: 401 Bad key/);
    expect(provider.hits).toBe(1);
  });

  test('is not asked again once a reply cannot be priced', async () => {
    await using provider = await startProvider([{ ...answers[0], model: 'acme-9' }]);
    const agent = harness(asking(provider), { prices: () => null });
    await expect(checkAgent(agent, { input: 'Hi', budget: { costUsd: 1 } })).rejects.toThrow('cannot count');
    expect(provider.hits).toBe(1);
  });
});

describe('the order in which tools finish', () => {
  const quotes = { quote: async ({ from }: { from: string }) => from };
  const gatherer = harness(
    async (_, context) => {
      const arrived: string[] = [];
      await Promise.all(['a', 'b', 'c'].map(async (from) => arrived.push(await context.tools.quote({ from }))));
      return arrived.join('');
    },
    { tools: quotes },
  );

  test('is explored in full, unless that is switched off', async () => {
    const ordersWith = async (options) => {
      const orders = new Set();
      await checkAgent(gatherer, { input: 0, runs: 60, seed: 1, ...options }, (run) => Boolean(orders.add(run.output)));
      return orders.size;
    };
    expect(await ordersWith({})).toBe(6);
    expect(await ordersWith({ stubs: { quote: ({ from }) => from } })).toBe(6);
    expect(await ordersWith({ reorder: false })).toBe(1);
  });

  test('is part of the pasted case', async () => {
    const error = await failure(checkAgent(gatherer, { input: 0, seed: 1 }, (run) => run.output !== 'bca'));
    expect(error.message).toContain('order: [2, 3, 1],');
    await expect(paste(error, gatherer, (run) => run.output !== 'bca')).rejects.toThrow('The check failed.');
    expect((await gatherer.run(0, finishOrder([2, 3, 1]))).output).toBe('bca');
  });

  test('holds under fake timers, and with a tool inside a tool', async () => {
    vi.useFakeTimers();
    const outer = async (inner) => inner({ from: 'x' });
    const agent = harness((_, { tools: t }) => Promise.all([t.outer(t.quote), t.outer(t.quote)]), {
      tools: { ...quotes, outer },
    });
    const report = await checkAgent(agent, { input: 0, runs: 20 }).finally(() => vi.useRealTimers());
    expect(report.tools).toEqual({ quote: 40, outer: 40 });
  });
});

test('a check that looks up a value which is not there is refused', async () => {
  const silent = harness((_, { tools }) => tools.ping(), { tools: { ping: () => ({}) } });
  const search = checkAgent(silent, { input: fc.nat(), runs: 3 }, (run) => run.output?.ok);
  await expect(search).rejects.toMatchObject({ name: 'UsageError' });
});
