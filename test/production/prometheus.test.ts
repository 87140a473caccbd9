import * as successor from '@prometheus-io/client';
import * as original from 'prom-client';
import { harness, instrument, record, rule } from 'tracespec';
import { prometheusSink } from 'tracespec/prometheus';
import { describe, expect, test } from 'vitest';
import { openaiAgent, REFUND } from './support.ts';

const linesOf = async (registry, pattern) =>
  (await registry.metrics()).split('\n').filter((line) => pattern.test(line));

function call(name, ending = {}) {
  record({ type: 'tool-start', id: name, name });
  record({ type: 'tool-end', id: name, ...ending });
}

describe.each([
  ['prom-client', original],
  ['@prometheus-io/client', successor],
])('%s', (_, { Registry, Counter, Histogram, register }: any) => {
  test('counts a run', async () => {
    const registry = new Registry();
    const options = {
      script: REFUND,
      prices: { 'gpt-4o': { input: 2500, output: 12_500 } },
      rules: [rule.never('issue_refund')],
    };
    await harness(openaiAgent(), { ...options, sinks: [prometheusSink(registry)] }).tryRun('Refund it');
    expect(await linesOf(registry, /^agent_(?!.*(_bucket|seconds_sum|dropped)).* [1-9][\d.]*$/)).toEqual([
      'agent_tool_calls_total{tool_name="get_order",success="true"} 1',
      'agent_tool_calls_total{tool_name="issue_refund",success="false"} 1',
      'agent_tool_call_errors_total{tool_name="issue_refund",error_type="RangeError"} 1',
      'agent_tool_call_latency_seconds_count{tool_name="get_order"} 1',
      'agent_tool_call_latency_seconds_count{tool_name="issue_refund"} 1',
      'agent_iterations_per_request_sum 3',
      'agent_iterations_per_request_count 1',
      'agent_tokens_total{model="gpt-4o",type="input"} 300',
      'agent_tokens_total{model="gpt-4o",type="output"} 60',
      'agent_cost_usd_total{model="gpt-4o"} 1.5',
      'agent_rule_violations_total{rule="never call issue_refund"} 1',
    ]);
  });

  test.each(['PROMETHEUS_CONTENT_TYPE', 'OPENMETRICS_CONTENT_TYPE'])(
    "writes what the client's own metrics write, as %s",
    async (type) => {
      const [ours, theirs] = [new Registry(Registry[type]), new Registry(Registry[type])];
      const settings = { help: '-', registers: [theirs] };
      const calls = new Counter({ ...settings, name: 'agent_tool_calls_total', labelNames: ['tool_name', 'success'] });
      const buckets = [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
      const latency = new Histogram({
        ...settings,
        name: 'agent_tool_call_latency_seconds',
        labelNames: ['tool_name'],
        buckets,
      });
      const name = 'odd "\\ name';
      const agent = instrument((durationMs: number) => call(name, { durationMs }), { sinks: [prometheusSink(ours)] });
      for (const ms of [0, 50, 51, 5000, 10_000, 99_000]) {
        agent(ms);
        calls.inc({ tool_name: name, success: 'true' });
        latency.observe({ tool_name: name }, ms / 1000);
      }
      for (const registry of [ours, theirs]) registry.setDefaultLabels({ app: 'shop' });
      const sorted = async (registry) =>
        (await linesOf(registry, /(true|odd.*(_seconds|le=))|seconds.*odd/))
          .filter((line) => line.includes('odd'))
          .map((line) => line.split(/[{,}]/).sort().join());
      expect(await sorted(theirs)).toHaveLength(12);
      expect(await sorted(ours)).toEqual(await sorted(theirs));
    },
  );

  test("its metrics are the client's own, and stay out of its global registry", () => {
    const registry = new Registry();
    prometheusSink(registry);
    expect(registry.getSingleMetric('agent_tool_calls_total')).toBeInstanceOf(Counter);
    expect(registry.getSingleMetric('agent_tool_call_latency_seconds')).toBeInstanceOf(Histogram);
    expect(register.getMetricsAsArray()).toEqual([]);
  });

  test('sinks on one registry add up, through a reset and a clear', async () => {
    const registry = new Registry();
    const runOnce = () => instrument(() => call('find'), { sinks: [prometheusSink(registry)] })();
    const counted = async () => (await linesOf(registry, /calls_total.*find.*true/))[0]?.split(' ')[1];
    runOnce();
    runOnce();
    expect(await counted()).toBe('2');
    registry.resetMetrics();
    runOnce();
    expect(await counted()).toBe('1');
    registry.clear();
    runOnce();
    expect(await counted()).toBe('1');
  });
});

test('series of known tools and of rules start at zero', async () => {
  const registry = new original.Registry();
  const agent = instrument(() => record({ type: 'tools', tools: [{ name: 'offered' }] }), {
    sinks: [prometheusSink(registry, { tools: ['listed'] })],
    rules: [rule.never('purge').named('no purge')],
  });
  expect(await registry.metrics()).toContain('agent_rule_violations_total{rule="no purge"} 0');
  agent();
  for (const tool of ['listed', 'offered', 'get_order']) {
    expect(await linesOf(registry, new RegExp(`(calls_total|_count).*"${tool}".* 0$`))).toHaveLength(3);
  }
});

test('made-up names make few series, and crowd no real tool out', async () => {
  const registry = new original.Registry();
  const run = (work) => instrument(work, { sinks: [prometheusSink(registry)] })();
  for (let n = 0; n < 500; n++) {
    run(() => {
      record({ type: 'tools', tools: [{ name: 'find' }] });
      record({ type: 'model-call', model: `model-${n}`, toolCalls: [{ name: `invented_${n}` }] });
    });
    run(() => call(`guessed_${n}`, { error: { name: `E${n}Error`, message: '' } }));
  }
  run(() => call('real'));
  const text = await registry.metrics();
  expect(text).toContain('agent_tool_call_errors_total{tool_name="(unknown)",error_type="invalid"} 500');
  expect(text).toContain('agent_tool_calls_total{tool_name="(other)",success="false"} 480');
  expect(text).toContain('agent_unpriced_model_calls_total{model="(other)"} 450');
  expect(text).toContain('agent_tool_calls_total{tool_name="real",success="true"} 1');
  expect(text.split('\n').length).toBeLessThan(800);
});

test.each([
  ['tools', 200, /calls_total\{tool_name="(n\d+|\(other\))",success="true"/, (name) => call(name)],
  [
    'tools that only fail',
    20,
    /calls_total\{tool_name="(n\d+|\(other\))",success="false"/,
    (name) => call(name, { error: 'no' }),
  ],
  [
    'error types',
    20,
    /errors_total\{tool_name="find",error_type="(n\d+Error|\(other\))"/,
    (name) => call('find', { error: { name: `${name}Error`, message: '' } }),
  ],
  ['models', 50, /unpriced_model_calls_total\{/, (model) => record({ type: 'model-call', model })],
  ['rules', 200, /violations_total\{/, () => call('find')],
])('a label takes so many %s: %i, and the rest are counted together', async (kind, limit, series, work) => {
  const registry = new original.Registry();
  const sinks = [prometheusSink(registry)];
  for (let n = 0; n < limit + 7; n++) {
    const rules = kind === 'rules' ? [rule.never('find').named(`n${n}`)] : [];
    instrument(() => work(`n${n}`), { sinks, rules })();
  }
  const counts = (await linesOf(registry, series)).map((line) => [line.includes('(other)'), line.split(' ').at(-1)]);
  expect(counts).toEqual([...Array.from({ length: limit }, () => [false, '1']), [true, '7']]);
});

test('a long or odd name makes a short label on one line', async () => {
  const registry = new original.Registry();
  instrument(() => call(`a\n\0\ud800${'b'.repeat(9999)}`), { sinks: [prometheusSink(registry)] })();
  expect(await registry.metrics()).toContain(
    `agent_tool_calls_total{tool_name="a   ${'b'.repeat(123)}…",success="true"} 1`,
  );
});

test('active sessions rise and fall, whatever the outcome', async () => {
  const registry = new original.Registry();
  const agent = instrument((work: Promise<void>) => work, { sinks: [prometheusSink(registry)] });
  let fail;
  const work = new Promise<void>((_, reject) => (fail = reject));
  const runs = [agent(work), agent(work), agent.with({ sessionId: 'a' })(work), agent.with({ sessionId: 'a' })(work)];
  expect(await linesOf(registry, /^agent_active/)).toEqual(['agent_active_sessions 3']);
  fail(new Error('no'));
  await Promise.allSettled(runs);
  expect(await linesOf(registry, /^agent_active/)).toEqual(['agent_active_sessions 0']);
});

test('totals that come only at the end of a run are counted', async () => {
  const registry = new original.Registry();
  instrument(
    () => {
      record({ type: 'model-call', model: 'acme' });
      record({ type: 'run-end', usage: { inputTokens: 7, outputTokens: 3 }, costUsd: 2 });
    },
    { sinks: [prometheusSink(registry)] },
  )();
  expect((await linesOf(registry, /"acme"/)).map((line) => line.split(' ')[1])).toEqual(['7', '3', '2', '0']);
});

test("a metric of the user's own is not replaced", () => {
  const registry = new original.Registry();
  registry.registerMetric(new original.Counter({ name: 'agent_tokens_total', help: '-', registers: [] }));
  expect(() => prometheusSink(registry)).toThrow('The registry has its own agent_tokens_total.');
  expect(registry.getMetricsAsArray()).toHaveLength(1);
});
