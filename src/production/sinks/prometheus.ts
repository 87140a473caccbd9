import { UsageError } from '../../errors/errors.ts';
import { assertOptions } from '../../errors/options.ts';
import { preview } from '../../redact/preview.ts';
import { shared } from '../../util/shared.ts';
import { isList } from '../../util/values.ts';
import { defineSink } from './define-sink.ts';
import clients from './prometheus-clients.cjs';
import { AgentMetrics, type Client } from './prometheus-metrics.ts';
import { assertClient, type Sink, type SinkOptions } from './sink.ts';

/** A registry of `prom-client` or `@prometheus-io/client`. */
export interface Registry {
  registerMetric(metric: never): void;
  getSingleMetric(name: string): unknown;
}

/** Options of `prometheusSink`. */
export interface PrometheusOptions extends SinkOptions {
  /** Tools whose series start at zero before any run. Those of `traceTools` do so anyway. */
  tools?: readonly string[] | undefined;
}

/** Counts tool calls, errors, latency, iterations, tokens, cost and broken rules. Sinks on one registry add up. */
export function prometheusSink(registry: Registry, options: PrometheusOptions = {}): Sink {
  assertClient(registry, 'registerMetric', 'prometheusSink takes a Registry of prom-client or @prometheus-io/client');
  assertOptions(options, ['tools', 'onError'], 'prometheusSink');
  const { tools = [] } = options;
  if (!isList(tools) || !tools.every((name) => typeof name === 'string')) {
    throw new UsageError(`prometheusSink's tools must be a list of names, but is ${preview(tools)}.`);
  }
  const metrics = metricsIn(registry);
  metrics.startAtZero('tools', tools);
  return defineSink({
    name: 'prometheusSink',
    target: registry,
    unredacted: true,
    onError: options.onError,
    onNames: (kind, names) => metrics.startAtZero(kind, names),
    onRunStart: (run) => metrics.countStart(run),
    onToolCall: (call, run) => metrics.countCall(call, run),
    onViolation: ({ rule }) => metrics.countRule('violations', rule),
    onDenial: ({ rule }) => metrics.countRule('denials', rule),
    onUndecided: (rule) => metrics.countRule('undecided', rule),
    onTrace: (trace, run) => metrics.countEnd(trace, run),
  });
}

function metricsIn(registry: Registry): AgentMetrics {
  // By a metric, not by the registry, since `registry.clear()` calls for new ones.
  const owners = shared('prometheus', () => new WeakMap<object, AgentMetrics>());
  const existing = owners.get(registry.getSingleMetric('agent_active_sessions') as object);
  if (existing) return existing;

  const made = new AgentMetrics(clientOf(registry));
  const all = Object.values(made.metrics) as object[] as { name: string }[];
  const taken = all.find(({ name }) => registry.getSingleMetric(name));
  if (taken) throw new UsageError(`The registry has its own ${taken.name}. Remove it, or use another registry.`);
  for (const metric of all) registry.registerMetric(metric as never);
  owners.set(made.metrics.sessions, made);
  return made;
}

/** The registry's own client, or else any that is installed, since a registry of either takes the metrics of both. */
function clientOf(registry: Registry): Client {
  let other: Client | undefined;
  for (const load of clients) {
    const client = load() as Client | undefined;
    if (client && Object.prototype.isPrototypeOf.call(client.Registry.prototype, registry)) return client;
    other ??= client;
  }
  if (other) return other;
  throw new UsageError(
    'prometheusSink can load neither prom-client nor @prometheus-io/client. Install one of them beside tracespec.',
  );
}
