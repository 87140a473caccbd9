import { setTimeout as sleep } from 'node:timers/promises';
import { harness, instrument, record, rule, traceTools } from 'tracespec';
import { describe, expect, test, vi } from 'vitest';
import { startProvider } from '../support/provider.ts';
import { memoryLog, memoryTraces, openaiAgent, REFUND, tools } from './support.ts';

const names = (trace) => trace.toolCalls.map(({ name }) => name);

describe('the function is as it was', () => {
  test('synchronous, with its this, name, length, result and error', () => {
    const { traces, sink } = memoryTraces();
    const [result, error] = [{ answer: 1 }, new Error('no')];
    const owner = {
      result,
      ask: instrument(
        function ask(this: any, fails, _more?) {
          if (fails) throw error;
          return this.result;
        },
        { sinks: [sink] },
      ),
    };
    expect(owner.ask(false)).toBe(result);
    expect(() => owner.ask(true)).toThrow(expect.toSatisfy((thrown) => thrown === error));
    expect([owner.ask.name, owner.ask.length, Object.keys(error)]).toEqual(['ask', 2, []]);
    expect(traces.map(({ status }) => status)).toEqual(['completed', 'failed']);
  });

  test.each([new Error('no'), undefined, 0, 'text'])('a rejection with %s', async (error) => {
    const { traces, sink } = memoryTraces();
    await expect(instrument(() => Promise.reject(error), { sinks: [sink] })()).rejects.toBe(error);
    expect(traces).toMatchObject([{ status: 'failed' }]);
  });

  test('no limit applies', () => {
    const { ping } = traceTools({ ping: () => 1 });
    const { traces, sink } = memoryTraces();
    instrument(() => Array.from({ length: 10_500 }, () => ping()), { sinks: [sink] })();
    expect(traces[0].toolCalls).toHaveLength(10_500);
  });

  test('a server request is not copied', () => {
    const { traces, sink } = memoryTraces();
    instrument((_request) => 1, { sinks: [sink] })({ socket: {}, headers: {} });
    instrument((_request) => 1, { sinks: [sink], input: (request) => request.url })({ socket: {}, url: '/a' });
    expect(traces.map(({ input }) => input)).toEqual([
      { $tracespec: 'unknown', reason: 'a request or response' },
      '/a',
    ]);
  });
});

test('concurrent calls keep their own ids and calls', async () => {
  const { events, sink } = memoryLog();
  const agent = instrument(
    async (orderId: string, user: string) => (
      await sleep(Number(orderId) % 3),
      tools.get_order({ orderId, [user]: 1 })
    ),
    { sinks: [sink], metadata: (_, userId) => ({ userId }) },
  );
  await Promise.all('abcdef'.split('').map((user, n) => agent.with({ sessionId: `s${user}` })(String(n), user)));
  expect(events).toHaveLength(6);
  for (const event of events)
    expect(event).toMatchObject({ session_id: `s${event.argument_keys[0]}`, user_id: event.argument_keys[0] });
});

test('a job that a finished run left behind is a run of its own', async () => {
  const { traces, sink } = memoryTraces();
  const job = instrument(() => tools.get_order({ orderId: '2' }), { sinks: [sink] });
  let later: Promise<unknown> | undefined;
  instrument(() => void (later = sleep(1).then(job)), { sinks: [sink] })();
  await later;
  expect(traces.map(names)).toEqual([[], ['get_order']]);
});

describe('rules', () => {
  const refund = () => tools.issue_refund({ orderId: '1', amount: 5 });

  test('a broken one is reported, and a misused or throwing one hides nothing', async () => {
    const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const { events, sink } = memoryLog();
    const seen: any[] = [];
    const rules = [
      rule.never('issue_refnud'),
      rule.never({ args: () => JSON.parse('{') } as any),
      rule.every('issue_refund').after('get_order').named('look first'),
    ];
    const onViolation = (violation) => {
      seen.push(violation);
      throw new Error('pager is down');
    };
    await expect(instrument(refund, { sinks: [sink], rules, onViolation })()).resolves.toEqual({ refunded: 5 });
    expect(seen).toMatchObject([{ rule: 'look first', call: { name: 'issue_refund' } }]);
    expect(events[1]).toMatchObject({ event: 'rule_violated', rule: 'look first', tool_name: 'issue_refund' });
    const warnings = warning.mock.calls.map(([text]) => text);
    expect(warnings).toHaveLength(3);
    expect(warnings[0]).toMatchInlineSnapshot(
      `"The rule "never call issue_refnud" could not be checked. There is no tool "issue_refnud". Did you mean "issue_refund"? If it is rightly missing, write absent("issue_refnud")."`,
    );
    expect(warnings[2]).toContain('onViolation dropped 1 record (1 in all): Error [withheld, 13 characters]');
    warning.mockRestore();
  });

  test('with nowhere to report to, it warns once', async () => {
    const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const agent = instrument(refund, { rules: [rule.never('issue_refund')] });
    await Promise.all([agent(), agent()]);
    expect(warning.mock.calls).toEqual([['A run broke the rule "never call issue_refund".', 'TracespecWarning']]);
    warning.mockRestore();
  });
});

describe('inside another run', () => {
  test('a harness sees it whole, with its script and stubs, and its own sinks are told', async () => {
    const [{ traces, sink }, log] = [memoryTraces(), memoryLog()];
    const live = instrument(openaiAgent(), { sinks: [sink, log.sink], rules: [rule.never('issue_refund')] });
    const run = await harness(live, { script: REFUND, stubs: { issue_refund: { refunded: 0 } } }).run('Refund 1042');
    expect(run).toMatchToolSequence(['get_order', { name: 'issue_refund', result: { refunded: 0 } }]);
    expect(traces[0].toolCalls).toEqual(run.toolCalls);
    expect(traces[0].metrics).toMatchObject({ steps: 3, costUsd: run.metrics.costUsd });
    expect(log.events.map(({ event }) => event)).toEqual([
      'tool_call_completed',
      'tool_call_completed',
      'rule_violated',
    ]);
  });

  test("the harness's limits stop it", async () => {
    const agent = harness(instrument(openaiAgent()), {
      script: [{ ...REFUND[0], repeat: Infinity }],
      limits: { toolCalls: 3 },
    });
    await expect(agent.run('Go')).rejects.toThrow('limit of 3 tool calls');
  });

  test('agents side by side each get their own part', async () => {
    await using provider = await startProvider(({ conversation }) =>
      conversation.length > 1
        ? { text: 'Done' }
        : { toolCalls: [{ name: 'get_order', args: { orderId: conversation[0].text } }] },
    );
    const { traces, sink } = memoryTraces();
    const worker = instrument(openaiAgent(provider.url), { sinks: [sink] });
    const run = await harness(() => Promise.all(['1', '2', '3', '4'].map((id) => worker(id)))).run(null);
    expect(run.toolCalls).toHaveLength(4);
    expect(traces).toHaveLength(4);
    for (const trace of traces) {
      expect(trace).toMatchToolSequence([{ args: { orderId: trace.input } }]);
      expect([trace.metrics.steps, trace.toolCalls[0].step]).toEqual([2, 1]);
    }
  });

  test('a sink that both have counts each call once, and the inner rules too', async () => {
    const { events, sink } = memoryLog();
    const inner = instrument(() => tools.get_order({ orderId: '1' }), {
      sinks: [sink],
      rules: [rule.never('get_order')],
    });
    await instrument(async () => (record({ type: 'model-call' }), inner()), { sinks: [sink] })();
    expect(events.map(({ event }) => event)).toEqual(['tool_call_completed', 'rule_violated']);
  });
});

test('misuse is refused when the agent is instrumented', () => {
  expect(() => instrument(() => 1, { sink: [] } as any)).toThrowErrorMatchingInlineSnapshot(
    `[UsageError: instrument has no option "sink". Did you mean "sinks"? It takes: sinks, adapters, tools, rules, enforce, onViolation, metadata, input, prices, isToolError, formats, endpoints, ignore.]`,
  );
  expect(() => instrument(() => 1, { sinks: [console] } as any)).toThrow(
    'sinks[0] must be a sink, such as logSink(logger)',
  );
});
