import { defineSink, harness, instrument, rule, traceTools } from 'tracespec';
import { describe, expect, test, vi } from 'vitest';
import { MAX_PENDING } from '../../src/production/sinks/define-sink.ts';
import { openaiAgent, REFUND, tools } from './support.ts';

const lookUp = (...sinks) => instrument((orderId: string) => tools.get_order({ orderId }), { sinks });

test('{ onTrace } gets each run with its content, from a harness and from instrument', async () => {
  const traces: any[] = [];
  const sinks = [{ onTrace: (trace) => traces.push(trace) }];
  const run = await harness(openaiAgent(), { script: REFUND, sinks }).run('Refund it');
  await lookUp(...sinks)('7');
  expect(traces).toHaveLength(2);
  expect(traces[0]).toEqual(run);
  expect(traces[1]).toHaveCalledTool('get_order', { orderId: '7' });
});

test('the listeners of a class are called in order, on the instance, with one object for the run', async () => {
  class Store {
    seen: unknown[] = [];
    runs = new Set();
    onNames(kind, names) {
      this.seen.push([kind, ...names]);
    }
    onRunStart(run) {
      this.runs.add(run);
      this.seen.push(['start', run.metadata.sessionId]);
    }
    onToolCall(call, run) {
      this.runs.add(run);
      this.seen.push(['call', call.args, run.hasTool('made_up')]);
    }
    onViolation({ rule: name, call }) {
      this.seen.push(['violation', name, call.name]);
    }
    onUndecided(name) {
      this.seen.push(['undecided', name]);
    }
    onTrace(trace, run) {
      this.runs.add(run);
      this.seen.push(['trace', trace.status]);
    }
  }
  using _quiet = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const store = new Store();
  const rules = [rule.never('get_order').named('a'), rule.never({ args: () => JSON.parse('{') }).named('b')];
  const at = new Date(0);
  await instrument(() => tools.get_order({ at }), { sinks: [store], rules }).with({ sessionId: 's1' })();
  expect(store.seen).toEqual([
    ['rules', 'a', 'b'],
    ['start', 's1'],
    ['call', { at }, false],
    ['violation', 'a', 'get_order'],
    ['undecided', 'b'],
    ['trace', 'completed'],
  ]);
  expect(store.runs.size).toBe(1);
});

test('no listener gets a credential unless the sink asks, and a check on one cannot tell', () => {
  vi.stubEnv('SHOP_API_KEY', 'of-the-environment');
  const { sign_in } = traceTools({ sign_in: (_args) => ({ accessToken: 'of-a-result-7' }) });
  const given = (unredacted) => {
    const all: any[] = [];
    const keep = (...args) => all.push(args);
    const sinks = [{ unredacted, onRunStart: keep, onToolCall: keep, onViolation: keep, onTrace: keep }];
    const agent = (_input: string) => `Got ${sign_in({ user: 'ann', password: 'hunter' }).accessToken}`;
    const rules = [rule.every('sign_in').atMost(0, { per: 'password' })];
    instrument(agent, { sinks, rules, metadata: { apiKey: 'of-metadata' } })('Use of-the-environment');
    return all;
  };
  const secrets = /of-the-environment|of-a-result|hunter|of-metadata/g;
  expect(new Set(JSON.stringify(given(true)).match(secrets)).size).toBe(4);

  const events = given(undefined);
  expect(events).toHaveLength(4);
  expect(JSON.stringify(events)).not.toMatch(secrets);
  const [trace] = events.at(-1);
  expect(trace).toHaveCalledTool('sign_in', { user: 'ann' });
  expect(() => expect(trace).not.toHaveCalledTool('sign_in', { password: 'hunter' })).toThrow('Cannot tell');
});

test("what a sink does is no part of the agent's run", async () => {
  const run = await harness(() => tools.get_order({ orderId: '1' }), {
    sinks: [{ onToolCall: () => tools.issue_refund({ orderId: '1', amount: 1 }) }],
  }).run('Hi');
  expect(run).toMatchToolSequence(['get_order']);
});

test('a harness waits for a sink that is still writing', async () => {
  let isWritten = false;
  const onTrace = () => new Promise((done) => setTimeout(done, 20)).then(() => (isWritten = true));
  await harness(() => 1, { sinks: [{ onTrace }] }).run('Hi');
  expect(isWritten).toBe(true);
});

test('sinks of nested runs with one target get each call once', async () => {
  const calls: string[] = [];
  const sinkTo = (target) => ({ target, onToolCall: () => calls.push(target) });
  await instrument(() => lookUp(sinkTo('a'), sinkTo('b'))('1'), { sinks: [sinkTo('a')] })();
  expect(calls.sort()).toEqual(['a', 'b']);
});

describe('a faulty sink does not reach the agent', () => {
  test.each([
    ['throws', () => JSON.parse('{')],
    ['rejects', () => Promise.reject(new Error('no'))],
  ])('one that %s, in every member', async (_, fails) => {
    const errors: Error[] = [];
    const members = { onRunStart: fails, onToolCall: fails, onTrace: fails, flush: fails };
    const sink = defineSink({ name: 'store', ...members, onError: (error) => errors.push(error) });
    expect(await lookUp(sink)('1')).toEqual({ orderId: '1', total: 42 });
    await sink.flush();
    expect(sink.dropped).toBe(4);
    expect(errors.at(-1)!.message).toMatch(/^store dropped 3 records \(4 in all\)/);
  });

  test('one that never settles', async () => {
    let given = 0;
    const sink = defineSink({ onTrace: () => new Promise(() => given++), onError() {} });
    const agent = instrument(() => 'done', { sinks: [sink] });
    for (let run = 0; run < MAX_PENDING + 5; run++) expect(agent()).toBe('done');
    expect([given, sink.dropped]).toEqual([MAX_PENDING, 5]);
  });
});

test('a sink that buffers is flushed, and counts what it loses', async () => {
  const buffer: unknown[] = [];
  const sink = defineSink({
    onTrace: (trace) => buffer.push(trace),
    flush: () => sink.drop(new Error('full'), buffer.splice(0).length),
    onError() {},
  });
  await Promise.all(['1', '2'].map((id) => lookUp(sink)(id)));
  await sink.flush();
  expect(sink.dropped).toBe(2);
});

test('misuse', () => {
  expect(() => lookUp({})).toThrowErrorMatchingInlineSnapshot(
    `[UsageError: sinks[0] must be a sink, such as logSink(logger) or { onTrace(trace) {} }, but is {}.]`,
  );
  expect(() => lookUp({ onTrace: true })).toThrowErrorMatchingInlineSnapshot(
    `[UsageError: sinks[0].onTrace must be a function, but is true.]`,
  );
  expect(() => defineSink({ onTrace() {}, onToolcall() {} } as any)).toThrowErrorMatchingInlineSnapshot(
    `[UsageError: defineSink's argument has the unknown listener "onToolcall". Did you mean "onToolCall"?]`,
  );
});
