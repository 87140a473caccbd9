import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Collector } from '../../src/collector/collector.ts';

const TOP = { parent: undefined, agent: null };

/** One reply and its calls, as the witnesses report them. Each `yield` lets other work come in between. */
function* reply(collector, place, { calls, ids, witnesses, isStreamed }, serial) {
  const idOf = (index) => ({ unique: `${serial}.${index}`, restarting: `c${index}`, constant: 'c' })[ids];
  const requested = calls.map(({ name }, index) => ({ id: idOf(index), name, args: { key: `${serial}.${index}` } }));
  const witness = 'wire';
  collector.add({ type: 'model-start', id: serial, witness }, place);
  yield;

  function* execute(call, { sub, hasDefaults }) {
    const args = hasDefaults ? { ...call.args, page: 1 } : call.args;
    let entry;
    if (witnesses.includes('framework'))
      entry = collector.add({ ...call, args, type: 'tool-start', witness: 'framework' }, place);
    yield;
    if (witnesses.includes('wrapper')) {
      entry = collector.add(
        { type: 'tool-start', witness: 'wrapper', name: call.name, args },
        entry ? { ...place, parent: entry } : place,
      );
    }
    if (entry && sub) yield* reply(collector, { parent: entry, agent: null }, sub, call.args.key);
    for (const ender of witnesses.toReversed()) {
      yield;
      collector.add({ type: 'call-end', call: entry, result: call.args.key, witness: ender });
    }
  }
  const running = requested.map((call, index) => execute(call, calls[index]));
  if (isStreamed) yield* running[0];
  collector.add({ type: 'model-call', id: serial, witness, toolCalls: requested }, place);
  yield running;
  for (const { id, name, args } of requested) {
    collector.add({ type: 'call-end', call: collector.callAwaiting({ id, name }, place), result: args.key, witness });
  }
}

/** Runs a task in the order that `choices` dictates. A task that yields others waits for them all. */
function interleave(root, choices) {
  const ready: any[] = [{ task: root }];
  for (let turn = 0; ready.length > 0; turn++) {
    const index = choices[turn % choices.length] % ready.length;
    const job = ready[index];
    const { done, value: tasks } = job.task.next();
    if (!done && !tasks) continue;
    ready[index] = ready.at(-1);
    ready.pop();
    job.waitsFor = tasks?.length;
    for (const task of tasks ?? []) ready.push({ task, parent: job });
    if (done && job.parent && --job.parent.waitsFor === 0) ready.push(job.parent);
  }
}

function expected({ calls, witnesses }, serial, parent?) {
  return calls.flatMap(({ sub }, index) => {
    const key = `${serial}.${index}`;
    return [`${key} gave ${key} in ${parent}`, ...(sub && witnesses.length > 0 ? expected(sub, key, key) : [])];
  });
}

function check(replies, choices) {
  const collector = new Collector();
  function* conversation() {
    for (const [serial, each] of replies.entries()) yield* reply(collector, TOP, each, `${serial}`);
  }
  interleave(conversation(), choices);
  const found = collector.calls.map((it: any) => `${it.args.key} gave ${it.result} in ${it.parent?.args.key}`);
  expect(found.sort()).toEqual(replies.flatMap((each, serial) => expected(each, serial)).sort());
}

const IDS = ['unique', 'restarting', 'constant', 'absent'];
const WITNESSES = [[], ['wrapper'], ['framework'], ['framework', 'wrapper']];

const replyOf = (sub) =>
  fc.record({
    calls: fc.array(fc.record({ name: fc.constantFrom('find', 'pay'), hasDefaults: fc.boolean(), sub }), {
      minLength: 1,
      maxLength: 4,
    }),
    ids: fc.constantFrom(...IDS),
    witnesses: fc.constantFrom(...WITNESSES),
    isStreamed: fc.boolean(),
  });

test('each call is there once, with its own result, however the reports interleave', async () => {
  const replies = fc.array(replyOf(fc.option(replyOf(fc.constant(null)))), { minLength: 1, maxLength: 3 });
  const choices = fc.array(fc.nat(50), { minLength: 1, maxLength: 30 });
  await fc.assert(fc.asyncProperty(replies, choices, check), { seed: 4, numRuns: Number(process.env.RUNS ?? 400) });
});

test.each(IDS)('the work for parallel calls grows with their number, with %s ids', (ids) => {
  function readsFor(length) {
    let reads = 0;
    const collector = new Collector();
    const entries: any[] = collector.calls;
    const counted = (entry) => Object.defineProperty(entry, 'name', { get: () => (reads++, 'find') });
    Object.defineProperty(entries, 'push', { value: (entry) => Array.prototype.push.call(entries, counted(entry)) });
    const calls = Array.from({ length }, () => ({ name: 'find' }));
    interleave(reply(collector, TOP, { calls, ids, witnesses: ['wrapper'] }, '0'), [7919, 104_729, 611]);
    expect(entries.filter(({ args, result }) => args.key === result)).toHaveLength(length);
    return reads;
  }
  expect(readsFor(2000)).toBeLessThan(readsFor(200) * 12);
});

test('a model call that the agent announces and the wire carries counts once', () => {
  const collector = new Collector();
  const usage = (outputTokens) => ({ inputTokens: 9, outputTokens });
  for (const id of ['a', 'b']) collector.add({ type: 'model-start', id });
  for (const id of ['1', '2', '3']) collector.add({ type: 'model-start', id, witness: 'wire' });
  for (const id of ['3', '2', '1'])
    collector.add({ type: 'model-call', id, witness: 'wire', usage: usage(Number(id)) });
  for (const id of ['a', 'b', undefined]) collector.add({ type: 'model-call', id, usage: usage(3) });
  expect(collector.trace().modelCalls.map((call) => call.usage?.outputTokens)).toEqual([3, 2, 1]);
});
