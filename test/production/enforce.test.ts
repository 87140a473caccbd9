import { readFileSync } from 'node:fs';
import { Registry } from 'prom-client';
import {
  absent,
  harness,
  instrument,
  langChainAdapter,
  loadTraces,
  logSink,
  openAiAgentsAdapter,
  record,
  rule,
  sessionSink,
  traceTools,
} from 'tracespec';
import { otelSink } from 'tracespec/otel';
import { prometheusSink } from 'tracespec/prometheus';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as aiSdk from '../frameworks/drivers/ai-sdk.ts';
import { langChain } from '../frameworks/drivers/langchain.ts';
import * as openAiAgents from '../frameworks/drivers/openai-agents.ts';
import { startProvider } from '../support/provider.ts';
import { memoryTraces, openaiAgent, scratch, tracing } from './support.ts';

const cap = rule.every('lookup').sumAtMost('id', 5).named('cap');
const lookingUp = (...ids) =>
  startProvider([...ids.map((id) => ({ toolCalls: [{ name: 'lookup', args: { id } }] })), { text: 'Done' }]);

function bodies() {
  const ran: number[] = [];
  return { ran, tools: { lookup: async ({ id }) => ({ found: ran.push(id) }) } };
}

test.each([
  ['the AI SDK', aiSdk.create, []],
  ['LangChain', langChain, [langChainAdapter]],
  ['the OpenAI Agents SDK', openAiAgents.create, [openAiAgentsAdapter]],
])('instrument denies a call in %s, and the model is told why', async (_, create: any, adapters) => {
  const { ran, tools } = bodies();
  const { traces, sink } = memoryTraces();
  await using provider = await lookingUp(3, 4, 2);
  const ask = await create({ url: `${provider.url}/v1`, bodies: { ...tools, explode() {}, refund() {} } });
  const agent = instrument(ask, { rules: [cap], enforce: true, adapters, sinks: [sink] });
  expect(await agent('Go')).toBe('Done');
  expect(JSON.stringify(provider.requests[2].body)).toContain('id 4 brings the sum to 7, which is more than 5');
  expect(ran).toEqual([3, 2]);
  expect(traces[0].toolCalls.map(({ status }) => status)).toEqual(['ok', 'denied', 'ok']);
});

test('a loop of your own needs its tools, and without them is stopped before any runs', async () => {
  const { ran, tools } = bodies();
  await using provider = await lookingUp(9, 1);
  const ask = openaiAgent(provider.url, tools);
  const warned = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warned.mockRestore());
  await expect(instrument(ask, { rules: [cap], enforce: true })('Go')).rejects.toThrow();
  expect(String(warned.mock.calls[0][0])).toContain('The rules on lookup cannot be enforced');
  expect(await instrument(ask, { rules: [cap], enforce: true, tools })('Go')).toBe('Done');
  expect(ran).toEqual([1]);
});

function direct(options = {}) {
  const { ran, tools } = bodies();
  const ask = (id) => tools.lookup({ id }).catch((error) => error.name);
  return { ran, tools, agent: instrument(ask, { rules: [cap], enforce: true, tools, ...options }) };
}

test('a session goes on from its stored traces, and other sessions start afresh', async () => {
  const { traces, sink } = memoryTraces();
  const { ran, agent } = direct({ sinks: [sink] });
  const stored = () => JSON.parse(JSON.stringify(traces));
  for (const id of [3, 3, 2, 1]) await agent.continuing(stored()).with({ sessionId: 's' })(id);
  await agent(4);
  expect(ran).toEqual([3, 2, 4]);
  expect(traces[1].rules).toMatchObject([{ triggered: 1, violations: [], prevented: [{ index: 0 }] }]);
  expect(() => agent.continuing(undefined as any)).toThrow('Expected a trace');
});

test('overlapping requests of a session share its cap, to the last unit', async () => {
  const { ran, agent } = direct();
  const ask = (sessionId, id) => agent.with({ sessionId }).continuing([])(id);
  await Promise.all([ask('a', 3), ask('a', 3), ask('b', 4), ask('a', 2), ask('a', 1)]);
  expect(ran).toEqual([3, 4, 2]);
  // Its traces were loaded before those runs were stored.
  expect(await ask('b', 2)).toBe('DeniedError');
});

test("an overlapping request's call can use up, forbid or void, but permits nothing", async () => {
  const tools: any = Object.fromEntries(['approve', 'push', 'deploy'].map((name) => [name, async () => 'ok']));
  const deploys = rule.every('deploy');
  const play = async (given, ...requests: string[][]) => {
    const { traces, sink } = memoryTraces();
    const work = async (names) => {
      for (const name of names) await tools[name]({}).catch(() => {});
    };
    const agent = instrument(work, { tools, rules: [given], enforce: true, sinks: [sink] }).with({ sessionId: 's' });
    await agent.continuing([])(requests.shift());
    const earlier = traces.splice(0);
    await Promise.all(requests.map((names) => agent.continuing(earlier)(names)));
    return traces.flatMap(({ toolCalls }) => toolCalls.flatMap(({ denials }) => denials?.[0].reason ?? []));
  };
  const once = deploys.after('approve', { once: true });
  expect(await play(once, ['approve'], ['deploy'], ['deploy'])).toEqual([
    expect.stringMatching(/^counting the requests of this session that overlapped.*has used it/),
  ]);
  expect(await play(once, [], ['approve', 'deploy'], ['approve', 'deploy'])).toEqual([]);
  expect(await play(once, [], ['approve'], ['push', 'push', 'deploy'])).toHaveLength(1);
  expect(await play(deploys.notAfter('push'), [], ['push'], ['deploy'])).toHaveLength(1);
  expect(await play(deploys.notAfter('push'), [], ['deploy'], ['push'])).toEqual([]);
  expect(await play(deploys.after('approve', { voidedBy: 'push' }), ['approve'], ['push'], ['deploy'])).toHaveLength(1);
});

test('runs of a harness do not share a session, and one without an id is warned of', async () => {
  const { ran, agent } = direct();
  const tested = harness(() => agent.with({ sessionId: 's' }).continuing([])(4));
  await Promise.all([tested.run('Go'), tested.run('Go')]);
  expect(ran).toEqual([4, 4]);
  const warned = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warned.mockRestore());
  await agent.continuing([])(1);
  expect(String(warned.mock.calls[0][0])).toContain('has no sessionId');
});

test('rules that only report span a session too', async () => {
  const { traces, sink } = memoryTraces();
  const { agent } = direct({ sinks: [sink], enforce: false });
  for (const id of [3, 3]) await agent.continuing(traces)(id);
  expect(traces.map(({ rules }) => rules[0].violations.length)).toEqual([0, 1]);
});

test('a request that failed does not hold up its session, but a log without content does', async () => {
  const { traces, sink } = memoryTraces();
  await instrument(() => Promise.reject(new Error('outage')), { sinks: [sink] })().catch(() => {});
  const warned = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warned.mockRestore());
  const file = scratch();
  const log = sessionSink(file);
  const { ran, agent } = direct({ sinks: [log] });
  await agent.continuing(traces)(1);
  await log.flush();
  expect(await agent.continuing(await loadTraces(file))(1)).toBe('DeniedError');
  expect(ran).toEqual([1]);
});

test('an instrumented agent enforces its rules inside a harness, on its own calls alone', async () => {
  const { ran, tools, agent } = direct();
  const run = await harness(
    async () => [await agent(9), await agent(4), await agent(4), await tools.lookup({ id: 8 })],
    { tools },
  ).run('');
  expect(ran).toEqual([4, 4, 8]);
  expect(run.toolCalls[0].status).toBe('denied');
});

test('a call after the end of its run is denied, and a later run in that context is a run of its own', async () => {
  const { ran, tools, agent } = direct();
  const later = Promise.withResolvers<unknown[]>();
  const leaveWork = () =>
    void setTimeout(() => later.resolve(Promise.all([tools.lookup({ id: 1 }).catch(String), agent(2)])));
  instrument(leaveWork, { rules: [cap], enforce: true, tools })();
  const warned = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warned.mockRestore());
  expect((await later.promise)[0]).toContain('came after its run had ended');
  expect(ran).toEqual([2]);
});

test('a denial reaches logs, spans, metrics and sinks of your own, without its values', async () => {
  const events: any[] = [];
  const registry = new Registry();
  const { tracer, spans } = tracing();
  const file = scratch();
  const own = { onDenial: vi.fn(), onViolation: vi.fn() };
  const log = sessionSink(file);
  const sinks = [
    logSink({ info: (event) => events.push(event) }),
    prometheusSink(registry),
    otelSink(tracer),
    log,
    own,
  ];
  await direct({ sinks }).agent(987654);
  await log.flush();

  expect(events).toMatchObject([
    { event: 'tool_call_completed', status: 'denied' },
    { event: 'tool_call_denied', rule: 'cap', tool_name: 'lookup' },
  ]);
  const metrics = await registry.metrics();
  expect(metrics).toContain('agent_rule_denials_total{rule="cap"} 1');
  expect(metrics).toContain('agent_rule_violations_total{rule="cap"} 0');
  const written = (await spans()).map(({ attributes, events: all, status }) => ({ attributes, all, status }));
  expect(written[0].attributes['tracespec.tool.denied_by']).toEqual(['cap']);
  expect(written[1].all).toMatchObject([{ name: 'tool_call_denied' }]);
  expect((await loadTraces(file))[0].rules[0].prevented).toHaveLength(1);
  expect(JSON.stringify([events, written]) + readFileSync(file, 'utf8')).not.toContain('987654');
  expect(own.onDenial.mock.calls[0][0].reason).toContain('987654');
  expect(own.onViolation).not.toHaveBeenCalled();
});

test.each([rule.never('lokup'), rule.every('pay').notAfter('look_up'), rule.never({ name: 'Lookup' })])(
  'a slip for a declared tool is refused before anything runs: $description',
  (slip) => {
    const { tools } = bodies();
    expect(() => instrument(() => {}, { tools, rules: [slip], enforce: true })).toThrow('Did you mean "lookup"?');
    expect(() => instrument(() => {}, { tools, rules: [slip.reportOnly()], enforce: true })).not.toThrow();
  },
);

test('a name that is written with absent() is no slip, and is enforced', async () => {
  const { lookups } = traceTools({ lookups: async () => 'all' });
  const agent = instrument(() => lookups(), {
    tools: bodies().tools,
    rules: [rule.never(absent('lookups'))],
    enforce: true,
  });
  await expect(agent()).rejects.toThrow('never call');
});

test('a slip for a tool that only a run shows is told once, even where the run has a gap', async () => {
  const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warning.mockRestore());
  const { lookup } = traceTools(bodies().tools);
  const { traces, sink } = memoryTraces();
  const work = () => {
    record({ type: 'gap', missing: 'usage', reason: 'a model is not seen.' });
    return lookup({ id: 1 });
  };
  const agent = instrument(work, { rules: [rule.never('lokup')], enforce: true, sinks: [sink] });
  await agent();
  await agent();
  expect(traces[1].rules[0].undecided).toContain('Did you mean "lookup"?');
  expect(warning.mock.calls.map(([text]) => text)).toEqual([
    expect.stringContaining(
      '"never call lokup" is not enforced as it was meant. There is no tool "lokup". Did you mean "lookup"?',
    ),
  ]);
});
