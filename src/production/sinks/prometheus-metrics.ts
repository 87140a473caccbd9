import type * as PromClient from 'prom-client';
import { excerpt } from '../../redact/preview.ts';
import { tracedNames } from '../../runtime/tools.ts';
import { isFailure, type ToolCall, type Trace, type Usage } from '../../trace/trace.ts';
import { droppedBySink } from './drop-counter.ts';
import { errorClass, UNKNOWN_NAME } from './shape.ts';
import type { RunInfo } from './sink.ts';

/** What the two clients have in common. */
export type Client = Pick<typeof PromClient, 'Counter' | 'Gauge' | 'Histogram' | 'Registry'>;

const LATENCY_BUCKETS = [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
const ITERATION_BUCKETS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];

/** The values of one label. Each makes series that stay for good, so there is a limit to them. */
class LabelValues {
  private readonly known = new Map<string, string>();
  private readonly limit: number;

  constructor(limit: number) {
    this.limit = limit;
  }

  has(name: string): boolean {
    return this.known.has(name);
  }

  of(name: string): string {
    if (!this.known.has(name) && this.known.size < this.limit) {
      this.known.set(name, excerpt(name, 128).replace(/\p{Cc}|\p{Cs}/gu, ' '));
    }
    return this.known.get(name) ?? '(other)';
  }
}

function createMetrics({ Counter, Gauge, Histogram }: Client) {
  const counter = (name: string, help: string, ...labelNames: string[]) =>
    new Counter({ name, help, labelNames, registers: [] });
  const histogram = (name: string, help: string, buckets: number[], ...labelNames: string[]) =>
    new Histogram({ name, help, buckets, labelNames, registers: [] });
  return {
    calls: counter('agent_tool_calls_total', 'Finished tool calls.', 'tool_name', 'success'),
    errors: counter('agent_tool_call_errors_total', 'Failed and invalid tool calls.', 'tool_name', 'error_type'),
    latency: histogram('agent_tool_call_latency_seconds', 'How long tool calls took.', LATENCY_BUCKETS, 'tool_name'),
    iterations: histogram('agent_iterations_per_request', 'Model calls in a run.', ITERATION_BUCKETS),
    sessions: new Gauge({ name: 'agent_active_sessions', help: 'Sessions with a run under way.', registers: [] }),
    tokens: counter('agent_tokens_total', 'Tokens. Input includes cached ones, output reasoning.', 'model', 'type'),
    cost: counter('agent_cost_usd_total', 'The cost of priced model calls, in dollars.', 'model'),
    unpriced: counter('agent_unpriced_model_calls_total', 'Model calls whose cost is not known.', 'model'),
    violations: counter('agent_rule_violations_total', 'Tool calls that broke a rule.', 'rule'),
    denials: counter('agent_rule_denials_total', 'Tool calls that an enforced rule denied.', 'rule'),
    undecided: counter('agent_rule_undecided_total', 'Runs in which a rule could not be checked.', 'rule'),
    dropped: counter('agent_sink_dropped_total', 'Records that a sink has lost.', 'sink'),
  };
}

/** What one run used, by model. Adding it up first is quicker than a counter's lookup of its labels for each call. */
type Spend = Map<string | null, { input: number; output: number; costUsd: number; unpriced: number }>;

function addSpend(
  spend: Spend,
  model: string | null,
  usage: Pick<Usage, 'inputTokens' | 'outputTokens'> | null,
  costUsd: number | null,
): void {
  const sum = spend.get(model) ?? { input: 0, output: 0, costUsd: 0, unpriced: 0 };
  spend.set(model, sum);
  // A run's total may be less than the sum of its calls, and a counter cannot fall.
  sum.input += Math.max(usage?.inputTokens ?? 0, 0);
  sum.output += Math.max(usage?.outputTokens ?? 0, 0);
  if (costUsd === null) sum.unpriced++;
  else sum.costUsd += costUsd;
}

/** The metrics of one registry. */
export class AgentMetrics {
  readonly metrics: ReturnType<typeof createMetrics>;
  private readonly toolNames = new LabelValues(200);
  /** Names that have only ever failed, where nothing says which tools exist. They must not crowd real tools out. */
  private readonly failedNames = new LabelValues(20);
  private readonly errorTypes = new LabelValues(20);
  private readonly modelNames = new LabelValues(50);
  private readonly ruleNames = new LabelValues(200);
  private readonly startedTools = new Set<string>();
  private readonly active = new Set<RunInfo>();

  constructor(client: Client) {
    const { calls, errors, latency, sessions, dropped } = (this.metrics = createMetrics(client));
    const onScrape = (metric: object, collect: () => void): void => void Object.assign(metric, { collect });
    this.startTool(UNKNOWN_NAME);
    // Tools may be wrapped after the sink is made.
    for (const metric of [calls, errors, latency]) onScrape(metric, () => this.startAtZero('tools', tracedNames()));
    // A run without a session id is a session of its own.
    onScrape(sessions, () => sessions.set(new Set([...this.active].map((run) => run.metadata.sessionId ?? run)).size));
    onScrape(dropped, () => {
      dropped.reset();
      for (const [sink, count] of droppedBySink()) dropped.inc({ sink }, count);
    });
  }

  /** So that a first call or violation shows as an increase. */
  startAtZero(kind: 'tools' | 'rules', names: Iterable<string>): void {
    for (const name of names) {
      if (kind === 'tools') this.startTool(this.toolNames.of(name));
      else for (const metric of ['violations', 'denials', 'undecided'] as const) this.countRule(metric, name, 0);
    }
  }

  countStart(run: RunInfo): void {
    this.active.add(run);
  }

  countCall(call: ToolCall, run: RunInfo): void {
    const { calls, errors, latency } = this.metrics;
    const tool = { tool_name: this.labelOf(call, run) };
    this.startTool(tool.tool_name);
    calls.inc({ tool_name: tool.tool_name, success: call.status === 'ok' ? 'true' : 'false' });
    if (call.durationMs !== null && call.executed !== false) latency.observe(tool, call.durationMs / 1000);
    if (!isFailure(call)) return;
    const type = call.status === 'error' && call.error ? this.errorTypes.of(errorClass(call.error, call)) : call.status;
    errors.inc({ ...tool, error_type: type });
  }

  countRule(metric: 'violations' | 'denials' | 'undecided', rule: string, times = 1): void {
    this.metrics[metric].inc({ rule: this.ruleNames.of(rule) }, times);
  }

  countEnd({ modelCalls, metrics }: Trace, run: RunInfo): void {
    this.active.delete(run);
    if (metrics.steps !== null) this.metrics.iterations.observe(metrics.steps);

    let { inputTokens, outputTokens, costUsd } = metrics;
    const spend: Spend = new Map();
    for (const { model, usage, costUsd: cost } of modelCalls) {
      // Where the run's own total gives the cost, its calls need no price.
      addSpend(spend, model, usage, cost ?? (metrics.costUsd === null ? null : 0));
      if (inputTokens) inputTokens -= usage?.inputTokens ?? 0;
      if (outputTokens) outputTokens -= usage?.outputTokens ?? 0;
      if (costUsd) costUsd -= cost ?? 0;
    }
    // Some frameworks report only totals, at the end of a run.
    if (inputTokens || outputTokens || (costUsd ?? 0) >= 1e-9) {
      const rest = costUsd === null && modelCalls.length === 0 ? null : Math.max(costUsd ?? 0, 0);
      addSpend(spend, spend.size === 1 ? modelCalls[0]!.model : null, { inputTokens, outputTokens }, rest);
    }
    this.countSpend(spend);
  }

  private countSpend(spend: Spend): void {
    const { tokens, cost, unpriced } = this.metrics;
    for (const [name, sum] of spend) {
      const model = name === null ? UNKNOWN_NAME : this.modelNames.of(name);
      tokens.inc({ model, type: 'input' }, sum.input);
      tokens.inc({ model, type: 'output' }, sum.output);
      cost.inc({ model }, sum.costUsd);
      unpriced.inc({ model }, sum.unpriced);
    }
  }

  private labelOf({ name, status }: ToolCall, run: RunInfo): string {
    if (this.toolNames.has(name) || status === 'ok' || run.hasTool(name)) return this.toolNames.of(name);
    return status === 'invalid' ? UNKNOWN_NAME : this.failedNames.of(name);
  }

  /** Only once, since `zero` wipes a histogram's series. */
  private startTool(label: string): void {
    if (this.startedTools.has(label)) return;
    this.startedTools.add(label);
    const { calls, errors, latency } = this.metrics;
    for (const success of ['true', 'false']) calls.inc({ tool_name: label, success }, 0);
    for (const type of ['Error', 'invalid']) errors.inc({ tool_name: label, error_type: type }, 0);
    latency.zero({ tool_name: label });
  }
}
