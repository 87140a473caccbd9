// What each sink adds to a run, against what the same output adds when it is written by hand.
import { createWriteStream, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { context, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { BatchSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import { pino } from 'pino';
import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { instrument, logSink, record, rule, sessionSink, traceTools } from 'tracespec';
import { otelSink } from 'tracespec/otel';
import { prometheusSink } from 'tracespec/prometheus';
import { median, report } from '../measure.mjs';

const NAMES = ['get_order', 'verify_identity', 'get_policy', 'issue_refund', 'send_receipt'];
const args = { orderId: 'order-1042', customerId: 'customer-7', amount: 42.5 };
const result = { status: 'shipped', items: ['lamp', 'desk'], note: 'The parcel arrived with one corner crushed' };
const usage = { inputTokens: 400, outputTokens: 30 };
const metadata = { sessionId: 's1', userId: 'u1', agentType: 'support' };
const prices = { 'gpt-4o': { input: 2.5, output: 10 } };
const costUsd = () => (usage.inputTokens * 2.5 + usage.outputTokens * 10) / 1e6;

const plainTools = Object.fromEntries(NAMES.map((name) => [name, async () => result]));
const tracedTools = traceTools(plainTools);

/** Five model calls and five tool calls. `byHand` gives one run's own telemetry calls. */
const agentWith = (byHand, tools = tracedTools) =>
  async function agent(question) {
    const own = byHand?.(question);
    for (const [place, name] of NAMES.entries()) {
      record({ type: 'model-call', model: 'gpt-4o', provider: 'openai', finishReason: 'tool_calls', usage });
      own?.model?.(place + 1);
      const started = own && performance.now();
      await tools[name](args);
      own?.tool(name, place + 1, started, performance.now() - started);
    }
    own?.end?.();
    return 'Refunded.';
  };

const logger = pino({}, { write() {} });
const logByHand = () => ({
  tool(name, step, started, ms) {
    const event = {
      event: 'tool_call_completed',
      event_id: crypto.randomUUID(),
      session_id: metadata.sessionId,
      user_id: metadata.userId,
      tool_call_id: `call_${step}`,
      tool_name: name,
      argument_keys: Object.keys(args).sort(),
      started_at: new Date(performance.timeOrigin + started).toISOString(),
      latency_ms: ms,
      success: true,
      error_type: null,
      error_message: null,
      result_keys: Object.keys(result).sort(),
      result_size_bytes: Buffer.byteLength(JSON.stringify(result)),
      iteration: step,
      model: 'gpt-4o',
      agent_type: metadata.agentType,
    };
    logger.info(event, 'tool_call_completed');
  },
});

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
const exporter = { export: (_, done) => done({ code: 0 }), shutdown: async () => {} };
const tracer = new TracerProvider({ spanProcessors: [new BatchSpanProcessor({ exporter })] }).getTracer('bench');
function spansByHand(question) {
  const run = tracer.startSpan('invoke_agent support', {
    attributes: {
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': metadata.agentType,
      'gen_ai.conversation.id': metadata.sessionId,
      'user.id': metadata.userId,
      input_length: question.length,
    },
  });
  const inside = trace.setSpan(context.active(), run);
  const span = (name, attributes) => tracer.startSpan(name, { attributes }, inside).end();
  return {
    model: () =>
      span('chat gpt-4o', {
        'gen_ai.operation.name': 'chat',
        'gen_ai.provider.name': 'openai',
        'gen_ai.request.model': 'gpt-4o',
        'gen_ai.response.model': 'gpt-4o',
        'gen_ai.response.finish_reasons': ['tool_calls'],
        'gen_ai.usage.input_tokens': usage.inputTokens,
        'gen_ai.usage.output_tokens': usage.outputTokens,
        tool_calls_requested: 1,
        cost_usd: costUsd(),
      }),
    tool: (name, step) =>
      span(`execute_tool ${name}`, {
        'gen_ai.operation.name': 'execute_tool',
        'gen_ai.tool.name': name,
        'gen_ai.tool.call.id': `call_${step}`,
        'gen_ai.tool.type': 'function',
        argument_keys: Object.keys(args).sort(),
        status: 'ok',
      }),
    end: () => run.setAttribute('iterations', NAMES.length).end(),
  };
}

const metric = (Kind, name, labelNames, more) => new Kind({ name, help: name, labelNames, registers: [], ...more });
const calls = metric(Counter, 'calls', ['tool_name', 'success']);
const latency = metric(Histogram, 'latency', ['tool_name'], { buckets: [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10] });
const iterations = metric(Histogram, 'iterations', [], { buckets: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10] });
const tokens = metric(Counter, 'tokens', ['model', 'type']);
const cost = metric(Counter, 'cost', ['model']);
const active = metric(Gauge, 'active', []);
function metricsByHand() {
  active.inc();
  return {
    model() {
      tokens.inc({ model: 'gpt-4o', type: 'input' }, usage.inputTokens);
      tokens.inc({ model: 'gpt-4o', type: 'output' }, usage.outputTokens);
      cost.inc({ model: 'gpt-4o' }, costUsd());
    },
    tool(name, _step, _started, ms) {
      calls.inc({ tool_name: name, success: 'true' });
      latency.observe({ tool_name: name }, ms / 1000);
    },
    end: () => (iterations.observe(NAMES.length), active.dec()),
  };
}

const folder = mkdtempSync(join(tmpdir(), 'tracespec-bench-'));
const file = createWriteStream(join(folder, 'by-hand.jsonl'), { flags: 'a' });
const withheld = (value) => ({
  $tracespec: 'unknown',
  reason: `withheld, ${Buffer.byteLength(JSON.stringify(value))} bytes`,
});
function withheldFields(value) {
  const fields = {};
  for (const key in value) fields[key] = withheld(value[key]);
  return fields;
}

/** The same line, since no other can be loaded and checked. */
function sessionByHand(question) {
  const now = () => performance.timeOrigin + performance.now();
  const [startedAt, toolCalls, modelCalls] = [now(), [], []];
  const tokens = (times) => ({
    inputTokens: times * usage.inputTokens,
    outputTokens: times * usage.outputTokens,
    cacheReadTokens: null,
    cacheWriteTokens: null,
    reasoningTokens: null,
  });
  return {
    model: (step) =>
      modelCalls.push({
        model: 'gpt-4o',
        provider: 'openai',
        usage: tokens(1),
        costUsd: costUsd(),
        finishReason: 'tool_calls',
        error: null,
        step,
        turn: 1,
        parentId: null,
        agent: null,
        startedAt: now(),
        durationMs: null,
        tick: 4 * step,
      }),
    tool: (name, step, started, durationMs) =>
      toolCalls.push({
        id: `call_${step}`,
        name,
        args: withheldFields(args),
        result: withheldFields(result),
        error: null,
        status: 'ok',
        executed: true,
        executedBy: 'client',
        step,
        turn: 1,
        parentId: null,
        agent: null,
        startedAt: performance.timeOrigin + started,
        durationMs,
        requestedTick: 4 * step + 2,
        finishedTick: 4 * step + 3,
      }),
    end() {
      const steps = modelCalls.length;
      const run = {
        version: 1,
        id: crypto.randomUUID(),
        source: 'live',
        input: withheld(question),
        output: withheld('Refunded.'),
        metadata,
        status: 'completed',
        error: null,
        startedAt,
        messages: [{ role: 'user', text: `[withheld, ${question.length} characters]`, turn: 1, tick: 1 }],
        tools: NAMES.map((name) => ({ name, origin: 'observed' })),
        toolCalls,
        modelCalls,
        attempts: [],
        handoffs: [],
        metrics: { ...tokens(steps), costUsd: steps * costUsd(), durationMs: now() - startedAt, steps },
        gaps: [{ missing: 'content', reason: 'the session log does not hold the messages.' }],
        rules: [],
      };
      file.write(`${JSON.stringify(run)}\n`);
    },
  };
}

const SINKS = [
  { name: 'logSink', sink: logSink(logger), library: 'pino', byHand: logByHand },
  { name: 'otelSink', sink: otelSink(tracer), library: 'OpenTelemetry', byHand: spansByHand },
  { name: 'prometheusSink', sink: prometheusSink(new Registry()), library: 'prom-client', byHand: metricsByHand },
  {
    name: 'sessionSink',
    sink: sessionSink(join(folder, 'sink.jsonl')),
    library: 'a write stream',
    byHand: sessionByHand,
  },
];

/** A server's event loop turns between requests, which is when files are written and spans exported. */
async function repeat(agent, runs) {
  for (let run = 1; run <= runs; run++) {
    await agent('Order 1042 arrived broken');
    if (run % 20 === 0) await nextTurn();
  }
}

async function cpuPerRun(agent, runs = 2000) {
  const before = process.cpuUsage();
  await repeat(agent, runs);
  await Promise.all([...SINKS.map(({ sink }) => sink.flush()), new Promise((done) => file.write('', done))]);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000 / runs;
}

/** The median of what each agent takes beyond the first, in alternating rounds. */
async function beyond(...agents) {
  const rounds = [];
  for (let round = 0; round < 13; round++) {
    const times = [];
    for (const agent of agents) times.push(await cpuPerRun(agent));
    rounds.push(times.slice(1).map((time) => time - times[0]));
  }
  return rounds[0].map((_, place) => median(rounds.slice(2).map((added) => added[place])));
}

const live = (byHand, more) => instrument(agentWith(byHand), { metadata, prices, ...more });

const [capture] = await beyond(agentWith(undefined, plainTools), live());
report({ work: '`instrument` without sinks: added to a run of 5 model and 5 tool calls', ours: capture });

for (const { name, sink, library, byHand } of SINKS) {
  const [ours, peer] = await beyond(live(), live(undefined, { sinks: [sink] }), live(byHand));
  report({
    work: `\`${name}\`: added to that run`,
    ours,
    peers: { [`${library} by hand`]: peer },
    goal: { within: 1.5 },
  });
}

const sinks = SINKS.map(({ sink }) => sink);
const everything = live(undefined, { sinks, rules: [rule.every('issue_refund').after('verify_identity')] });
async function heapAfter(runs) {
  await repeat(everything, runs);
  await Promise.all(sinks.map((sink) => sink.flush()));
  globalThis.gc();
  return process.memoryUsage().heapUsed / 1024 ** 2;
}
const warm = await heapAfter(5000);
const growth = Math.max(0, (await heapAfter(100_000)) - warm);
report({
  work: 'Heap growth over 100,000 runs, with all four sinks and a rule',
  ours: growth,
  unit: 'MB',
  goal: { under: 2 },
});

file.end();
rmSync(folder, { recursive: true });
if (sinks.some(({ dropped }) => dropped > 0)) throw new Error('A sink dropped records, so its figure is too low.');
