import { UsageError } from '../../errors/errors.ts';
import { assertOptions } from '../../errors/options.ts';
import { preview } from '../../redact/preview.ts';
import { shared } from '../../util/shared.ts';
import { isList } from '../../util/values.ts';
import { Losses, type SinkOptions } from './losses.ts';
import { AgentMetrics } from './prometheus-metrics.ts';
import { assertClient, type Sink, toSink } from './sink.ts';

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
  metrics.expect('tools', tools);
  return toSink({
    target: registry,
    losses: new Losses('prometheusSink', options),
    expect: (kind, names) => metrics.expect(kind, names),
    start: (run) => metrics.start(run),
    toolCall: (call, run) => metrics.toolCall(call, run),
    rules: (trace) => metrics.rules(trace),
  });
}

function metricsIn(registry: Registry): AgentMetrics {
  // By a metric, not by the registry, since `registry.clear()` calls for new ones.
  const owners = shared('prometheus', () => new WeakMap<object, AgentMetrics>());
  const existing = owners.get(registry.getSingleMetric('agent_active_sessions') as object);
  if (existing) return existing;

  const made = new AgentMetrics();
  const all = Object.values(made.metrics);
  const taken = all.find(({ name }) => registry.getSingleMetric(name));
  if (taken) throw new UsageError(`The registry has its own ${taken.name}. Remove it, or use another registry.`);
  for (const metric of all) registry.registerMetric(metric as never);
  owners.set(made.metrics.sessions, made);
  return made;
}
