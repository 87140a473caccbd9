// An application that uses each library that tracespec loads late. It throws unless all of them work.
import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import { harness, instrument, loadTraces, logSink, rule, sessionSink, traceTools } from 'tracespec';
import { matchers } from 'tracespec/matchers';
import { otelSink } from 'tracespec/otel';

const tools = traceTools({ verify_identity: async () => ({ verified: true }) });
const parameters = { type: 'object', properties: { customerId: { type: 'number' } } };

/** Streams a compressed reply, and then runs the tool that it asks for. */
async function* agent(question) {
  const response = await fetch(`${process.env.COMPAT_PROVIDER}/gzip/v1/chat/completions`, {
    method: 'POST',
    body: JSON.stringify({
      model: 'gpt-4o',
      stream: true,
      messages: [{ role: 'user', content: question }],
      tools: [{ type: 'function', function: { name: 'verify_identity', parameters } }],
    }),
  });
  yield await response.text();
  await tools.verify_identity({ customerId: 'c1' });
}

function assertWhole({ status, toolCalls, metrics }) {
  assert.deepEqual(
    [status, toolCalls.map((call) => `${call.name} ${call.status}`), metrics.inputTokens, metrics.costUsd],
    ['completed', ['verify_identity ok'], 100, 0.00035],
  );
}

async function inProduction() {
  const events = [];
  const log = ({ event }) => events.push(event);
  const exporter = new InMemorySpanExporter();
  const tracing = new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] });
  const file = `sessions-${process.pid}.jsonl`;
  const sessions = sessionSink(file);
  const sinks = [logSink({ info: log, warn: log }), otelSink(tracing.getTracer('app')), sessions];

  assert.match(await text(instrument(agent, { sinks, rules: [rule.never('verify_identity')] })('Hi')), /\[DONE\]/);
  await Promise.all([sessions.flush(), tracing.forceFlush()]);

  assertWhole((await loadTraces(file))[0]);
  assert.deepEqual(events, ['tool_call_completed', 'rule_violated']);
  const spans = exporter.getFinishedSpans().map(({ name }) => name);
  assert.deepEqual(spans.sort(), ['chat gpt-4o', 'execute_tool verify_identity', 'invoke_agent']);
}

async function inHarness() {
  const run = await harness(agent).run('Hi');
  assertWhole(run);
  assert.deepEqual(run.gaps, []);
  const valid = matchers.toHaveValidToolCalls.call({}, run);
  assert.equal(valid.pass, false);
  assert.match(valid.message(), /customerId/);
  assert.match(matchers.toPassAtRate.call({}, [run], 1, () => false).message(), /97\.5%/);
}

process.on('warning', assert.ifError);
void inProduction()
  .then(inHarness)
  .then(() => console.log('The bundle works.'));
