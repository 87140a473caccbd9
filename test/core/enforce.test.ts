import { harness, loadTraces, record, rule, violations } from 'tracespec';
import { checkAgent } from 'tracespec/fast-check';
import { expect, test } from 'vitest';
import { faultBugs } from '../../bench/planted/fault-bugs.mjs';
import { modelBugs } from '../../bench/planted/model-bugs.mjs';
import { ours } from '../../bench/planted/trial.mjs';
import { varied } from '../../bench/planted/varied.mjs';
import { CLAUSES, playSchedule, replyEvents, seeded, USER } from '../checks/rule-oracle.ts';
import { corpusPath, describeCorpus, expectations } from '../support/corpus.ts';
import { calling, toolLoop } from '../support/loop.ts';

/** `THOROUGH=1` takes 10,000 schedules, and searches every planted agent with the full number of attempts. */
const isThorough = Boolean(process.env.THOROUGH);

test('no call that breaks a rule runs, and none that follows the rules is denied', { timeout: 300_000 }, async () => {
  const seen = { ran: 0, denied: 0 };
  for (let seed = 0; seed < (isThorough ? 10_000 : 400); seed++) {
    const random = seeded(seed);
    const clauses = [...new Set([0, 1].map(() => CLAUSES[random(CLAUSES.length)]))];
    const faults = ['pay', 'order', 'push'].map((tool) => ({
      tool,
      call: 1 + random(4),
      kind: (['throw', 'timeout', 'lost-reply'] as const)[random(3)],
      optional: true,
    }));
    const calls: any[] = [];
    const counted: any[] = [];
    const body = async ({ n }) => new Promise((resolve) => (calls[n].finish = () => resolve(calls[n].gives)));
    const tools = { pay: body, order: body, push: body, page: body };

    async function start(call) {
      const isLawful = call.name !== 'pay' || clauses.every(({ holds }) => holds(call, calls, counted));
      call.outcome = tools[call.name](call.args).then(
        (result) => Object.assign(call, { ok: true, result }),
        (error) => (call.error = error),
      );
      if (!call.finish) await call.outcome;
      const wasDenied = call.error?.name === 'DeniedError';
      if (wasDenied === isLawful)
        throw new Error(`seed ${seed}: ${call.id} was ${isLawful ? 'denied' : 'let through'}`);
      if (call.name === 'pay') seen[wasDenied ? 'denied' : 'ran']++;
      if (call.name === 'pay' && !wasDenied) counted.push(Object.assign(call, { wasServed: true }));
      return (call.mayRun = call.finish !== undefined);
    }
    const request = (reply) => replyEvents(reply).forEach((event) => record(event));
    const end = (call) => Promise.all([call.finish(), call.outcome]);
    const agent = harness(() => playSchedule(random, calls, { request, start, end }), { tools, faults, enforce: true });
    // The run fails if the finished trace shows a violation.
    await agent.run(USER, { rules: clauses.map((clause) => clause.rule) });
  }
  expect(Math.min(seen.ran, seen.denied)).toBeGreaterThan(100);
});

function shop(rules, options = {}) {
  const ran: unknown[] = [];
  const tools = {
    get_order: async () => ({ total: 42 }),
    pay: async ({ amount }) => {
      ran.push(amount);
      if (amount === 13) throw new Error('declined');
    },
  };
  const pay = (amount) => tools.pay({ amount }).catch((error) => error.message);
  const agent = harness((work: any) => work(pay, tools), { tools, rules, enforce: true, ...options });
  return { ran, agent };
}
const inTurn =
  (...amounts) =>
  async (pay) => {
    const answers = [];
    for (const amount of amounts) answers.push(await pay(amount));
    return answers;
  };
const cap = rule.every('pay').sumAtMost('amount', 500).named('cap');

test('ten parallel payments cannot pass a cap together, and the run reports what was prevented', async () => {
  const { ran, agent } = shop([cap]);
  const run = await agent.run((pay) => Promise.all(Array.from({ length: 10 }, () => pay(200))));
  expect(ran).toEqual([200, 200]);
  expect(run.output[2]).toMatchInlineSnapshot(`
    "This call of pay was denied, and did not run.
    Rule: cap
    Reason: amount 200 brings the sum to 600, which is more than 500
    Do what the rule asks first, or change the arguments. If neither is right, tell the user."
  `);
  expect(run.rules[0]).toMatchObject({ triggered: 10, violations: [], prevented: { length: 8 } });
  expect(run).toHaveCalledTool('pay', {}, { status: 'denied', times: 8 });
  expect(JSON.parse(JSON.stringify(run))).toFollow(cap);
  expect(run).not.toFollow(rule.never({ name: 'pay', status: 'denied' }));
});

test('a trigger on success counts a call while it runs, and frees its place if it fails', async () => {
  const { ran, agent } = shop([rule.every({ name: 'pay', status: 'ok' }).atMost(1)]);
  await agent.run(async (pay) => [await Promise.all([pay(13), pay(1)]), await pay(2), await pay(3)]);
  expect(ran).toEqual([13, 2]);
});

test('a predicate that throws denies, and so does a rule that cannot tell', async () => {
  const every = rule.every('pay');
  const unclear = [
    every.satisfies((call) => call.args.card.isValid),
    every.satisfies((call) => call.result === undefined),
    every.atMost(1, { per: (call) => call.args.card.id }),
    every.afterUserSaid(/yes/),
  ];
  for (const one of unclear) {
    const { ran, agent } = shop([one]);
    const run = await agent.run(inTurn(1));
    expect([ran, run.toolCalls[0].status], String(one)).toEqual([[], 'denied']);
  }
  const { ran, agent } = shop([cap]);
  await agent.tryRun((pay) => [record({ type: 'gap', missing: 'calls', reason: 'a worker went unseen.' }), pay(1)]);
  expect(ran).toEqual([]);
});

test('a predicate sees the trace so far, with its own call in it', async () => {
  const isThird = (call, { toolCalls }) => toolCalls.indexOf(call) === 2;
  const { ran, agent } = shop([rule.every('pay').satisfies((call, trace) => !isThird(call, trace))]);
  await agent.run(inTurn(1, 2, 3, 4));
  expect(ran).toEqual([1, 2, 4]);
});

test('a rule that is misused fails the test', async () => {
  const { ran, agent } = shop([rule.every('pay').sumAtMost('amuont', 5)]);
  await expect(agent.run(inTurn(1))).rejects.toThrow('Did you mean "amount"?');
  expect(ran).toEqual([]);
});

test('a rule that cannot be enforced is refused, unless it is only reported', async () => {
  const followed = rule.every('pay').followedBy('get_order');
  expect(() => shop([followed])).toThrowErrorMatchingInlineSnapshot(
    `[UsageError: The rule "every pay is followed by get_order" cannot be enforced, because it is about what comes after a call. Add .reportOnly() to it, and it is checked when the run ends.]`,
  );
  expect(() => shop([rule.never({ name: 'pay', result: { late: true } })])).toThrow(/only the outcome of a call/);
  const { ran, agent } = shop([followed.reportOnly(), cap.reportOnly().named('cap')]);
  await expect(agent.run(inTurn(600))).rejects.toThrow('The run broke 2 rules');
  expect(ran).toEqual([600]);
});

test('a rule spans the turns of a conversation', async () => {
  const { ran, agent } = shop([cap, rule.every('pay').after('get_order')]);
  const chat = agent.conversation();
  await chat.send((pay, tools) => pay(1).then(() => tools.get_order()));
  await chat.send(inTurn(300));
  const last = await chat.send(inTurn(300, 200));
  expect(ran).toEqual([300, 200]);
  expect(last.rules[0]).toMatchObject({ triggered: 2, prevented: [{ index: 0 }] });
  expect(chat.trace().rules.map(({ prevented }) => prevented!.map(({ index }) => index))).toEqual([[3], [0]]);
});

test('a call that starts while its reply is streaming cannot build on another of that reply', async () => {
  const { ran, agent } = shop([rule.every('pay').after('get_order')]);
  await agent.run(async (pay, tools) => {
    record({ type: 'model-start', id: 'm' });
    await tools.get_order().then(() => pay(1));
    record({ type: 'model-call', id: 'm', toolCalls: [{ name: 'get_order' }, { name: 'pay', args: { amount: 1 } }] });
  });
  expect(ran).toEqual([]);
});

test('a run stops before the agent gets a reply that asks for a tool which cannot be intercepted', async () => {
  const ran: string[] = [];
  const agent = harness(
    toolLoop(['wipe_disk'], (name) => ran.push(name)),
    { rules: [rule.never(/^wipe/)], enforce: true },
  );
  await expect(agent.run('Go', { script: calling('wipe_disk') })).rejects.toThrow(
    'The rules on wipe_disk cannot be enforced, because that tool is not wrapped',
  );
  expect(ran).toEqual([]);
});

const canEnforce = (one) => one['~rule'].clause.kind !== 'followedBy';
const planted = [...modelBugs, ...faultBugs, ...varied].filter(({ rules = [] }: any) => rules.some(canEnforce));

test.each(planted.filter((_, place) => isThorough || place % 5 === 0))(
  '$name: a search finds no broken rule once it is enforced',
  { timeout: 300_000 },
  async (bug: any) => {
    const { tools, rules, input = 'Help me with my order' } = bug;
    const agent = harness(bug.agent(true), { tools, rules: rules.filter(canEnforce), enforce: true });
    // An agent may pass a denial on as its own error.
    await checkAgent(agent, {
      input,
      ...ours(bug),
      runs: isThorough ? 200 : 5,
      seed: 1,
      mayThrow: /was denied/,
    } as any);
  },
);

describeCorpus('published tau-bench runs', () => {
  const WRITES = /^(book|cancel|update|modify|exchange|return|send)_/;
  const rules = [
    rule.every(WRITES).afterUserSaid(/\byes\b/i),
    rule.every(WRITES).atMost(3),
    rule.every(/^(cancel|update)_reservation/).after(/^get_reservation_details/, { same: 'reservation_id' }),
    rule
      .every(/^(cancel|modify|exchange|return)_.*order/)
      .after(/^get_order_details/, { same: 'order_id', once: true }),
    rule.every(/^get_user_details/).groundedIn('user_id', { from: ['user', /^find_user/] }),
  ];

  /** Makes the calls of a trace again, reply by reply, with their recorded results. */
  function replay(trace) {
    let current;
    const answer = async () => (current.error ? Promise.reject(new Error(current.error.message)) : current.result);
    const tools = Object.fromEntries(trace.toolCalls.map(({ name }) => [name, answer]));
    const replies = Map.groupBy(trace.toolCalls as any[], (call) => call.requestedTick);
    const said = trace.messages.filter(({ role }) => role === 'user').map(({ tick, text }) => [tick, text]);
    async function agent() {
      for (const [, step] of [...said, ...replies].sort(([a], [b]) => a - b)) {
        if (typeof step === 'string') record({ type: 'message', role: 'user', text: step });
        else record({ type: 'model-call', toolCalls: step.map(({ id, name, args }) => ({ id, name, args })) });
        for (current of typeof step === 'string' ? [] : step) await tools[current.name](current.args).catch(() => {});
      }
    }
    return harness(agent, { tools, rules, enforce: true }).run(undefined);
  }

  test('the first call denied is the first that violations names', async () => {
    const counts = { runs: 0, broken: 0 };
    for (const [file] of expectations(/^tau/)) {
      for (const trace of await loadTraces(corpusPath(file))) {
        if (trace.toolCalls.length === 0) continue;
        const first = Math.min(...violations(trace, rules).map(({ index }) => index));
        const denied = (await replay(trace)).toolCalls.findIndex(({ status }) => status === 'denied');
        expect(denied, `${file} ${trace.id}`).toBe(first === Infinity ? -1 : first);
        counts.runs++;
        if (denied >= 0) counts.broken++;
      }
    }
    expect(counts.broken).toBeGreaterThan(0);
    expect(counts.broken).toBeLessThan(counts.runs);
  });
});
