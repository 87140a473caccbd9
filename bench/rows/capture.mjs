import { AsyncLocalStorage } from 'node:async_hooks';
import { context } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import { harness } from 'tracespec';
import { compare } from '../measure.mjs';
import { label } from '../traces.mjs';

const payload = (id) => ({
  orderId: `order-${id}`,
  customer: { id: 'customer-1042', tier: 'gold' },
  items: ['lamp', 'desk', 'chair'],
  note: 'The parcel arrived with one corner crushed and the lamp broken',
  amount: 42.5,
});
const [args, result] = [payload(1), payload(2)];
const lookup = () => result;

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
const exporter = new InMemorySpanExporter();
const provider = new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] });
const tracer = provider.getTracer('bench');

// Like the wrapper, it keeps the arguments and the result, and is the parent of whatever the tool does.
function inSpan(given) {
  const attributes = { 'gen_ai.tool.name': 'lookup', 'gen_ai.tool.call.arguments': JSON.stringify(given) };
  return tracer.startActiveSpan('execute_tool lookup', { attributes }, (span) => {
    const answer = lookup(given);
    span.setAttribute('gen_ai.tool.call.result', JSON.stringify(answer));
    span.end();
    return answer;
  });
}

const agent = harness(
  (times, { tools }) => {
    for (let call = 0; call < times; call++) tools.lookup(args);
  },
  { tools: { lookup }, limits: { toolCalls: Infinity } },
);

for (const times of [10, 1000, 100_000]) {
  await compare({
    work: `One wrapped tool call, in a run of ${label(times)}`,
    per: times,
    ours: () => agent.run(times),
    peers: {
      async 'OpenTelemetry span'() {
        for (let call = 0; call < times; call++) inSpan(args);
        await provider.forceFlush();
        exporter.reset();
      },
    },
  });
}

// The least that any collector can do: two copies of a known shape, two readings of the clock, and a scope.
const storage = new AsyncLocalStorage();
const copy = (value) => ({ ...value, customer: { ...value.customer }, items: [...value.items] });
function atLeast(calls) {
  const call = { args: copy(args), startedAt: performance.now(), result: undefined, durationMs: 0 };
  call.result = copy(storage.run(call, lookup));
  call.durationMs = performance.now() - call.startedAt;
  calls.push(call);
}
await compare({
  work: 'One wrapped tool call, in a run of 1,000, beside the floor',
  per: 1000,
  ours: () => agent.run(1000),
  peers: {
    'copies, clock and scope': () =>
      storage.run([], () => {
        for (let call = 0; call < 1000; call++) atLeast(storage.getStore());
      }),
  },
});
