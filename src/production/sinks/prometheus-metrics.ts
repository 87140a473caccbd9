import { redactText } from '../../redact/redactor.ts';
import { tracedNames } from '../../runtime/tools.ts';
import { isFailure, type ToolCall, type Trace, type Usage } from '../../trace/trace.ts';
import { clip } from '../../util/format.ts';
import { droppedByKind } from './losses.ts';
import { errorType } from './masker.ts';
import { Metric, type Series } from './prometheus-metric.ts';
import type { RunView } from './sink.ts';

const LATENCY_BUCKETS = [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
const ITERATION_BUCKETS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];

/** Stands for a name that the model made up, or that is not known. */
const UNKNOWN = '(unknown)';
/** Stands for the names past a label's limit. */
const OTHER = '(other)';

/** The values of one label. Each makes series that stay for good, so there is a limit to them. */
class Labels {
  private readonly known = new Map<string, string>();
  private readonly limit: number;

  constructor(limit: number) {
    this.limit = limit;
  }

  has(name: string): boolean {
    return this.known.has(name);
  }

  of(name: string): string {
    let label = this.known.get(name);
    if (label !== undefined) return label;
    if (this.known.size >= this.limit) return OTHER;
    label = clip(redactText(name), 128).replace(/\p{Cc}|\p{Cs}/gu, ' ');
    this.known.set(name, label);
    return label;
  }
}

interface ToolSeries {
  label: string;
  succeeded: Series;
  failed: Series;
  latency: Series;
}

/** The metrics of one registry. */
export class AgentMetrics {
  readonly metrics = {
    calls: new Metric('counter', 'agent_tool_calls_total', 'Finished tool calls.', ['tool_name', 'success']),
    errors: new Metric('counter', 'agent_tool_call_errors_total', 'Tool calls that failed or were invalid.', [
      'tool_name',
      'error_type',
    ]),
    latency: new Metric(
      'histogram',
      'agent_tool_call_latency_seconds',
      'How long tool calls took.',
      ['tool_name'],
      LATENCY_BUCKETS,
    ),
    iterations: new Metric('histogram', 'agent_iterations_per_request', 'Model calls in a run.', [], ITERATION_BUCKETS),
    sessions: new Metric('gauge', 'agent_active_sessions', 'Sessions with a run under way.'),
    tokens: new Metric('counter', 'agent_tokens_total', 'Tokens. Input includes cached ones, output reasoning.', [
      'model',
      'type',
    ]),
    cost: new Metric('counter', 'agent_cost_usd_total', 'The cost of priced model calls, in dollars.', ['model']),
    unpriced: new Metric('counter', 'agent_unpriced_model_calls_total', 'Model calls whose cost is not known.', [
      'model',
    ]),
    violations: new Metric('counter', 'agent_rule_violations_total', 'Tool calls that broke a rule.', ['rule']),
    undecided: new Metric('counter', 'agent_rule_undecided_total', 'Runs in which a rule could not be checked.', [
      'rule',
    ]),
    dropped: new Metric('counter', 'agent_sink_dropped_total', 'Records that a sink has lost.', ['sink']),
  };

  private readonly toolNames = new Labels(200);
  /** Names that have only ever failed, where nothing says which tools exist. They must not crowd real tools out. */
  private readonly doubtfulNames = new Labels(20);
  private readonly errorTypes = new Labels(20);
  private readonly modelNames = new Labels(50);
  private readonly ruleNames = new Labels(200);
  private readonly tools = new Map<string, ToolSeries>();
  private readonly models = new Map<string, Record<'input' | 'output' | 'cost' | 'unpriced', Series>>();
  private readonly iterations = this.metrics.iterations.series();
  /** Runs under way by session id. A run without one is a session of its own. */
  private readonly active = new Map<unknown, number>();

  constructor() {
    const { calls, errors, latency, sessions, dropped } = this.metrics;
    this.tool(UNKNOWN);
    // Tools may be wrapped after the sink is made.
    for (const metric of [calls, errors, latency]) metric.collect = () => this.expect('tools', [...tracedNames()]);
    sessions.collect = () => (sessions.series().value = this.active.size);
    dropped.collect = () => droppedByKind().forEach((count, kind) => (dropped.series(kind).value = count));
  }

  /** Starts series at zero, so that a first call shows as an increase. */
  expect(kind: 'tools' | 'rules', names: readonly string[]): void {
    for (const name of names) {
      if (kind === 'tools') this.tool(this.toolNames.of(name));
      else
        for (const metric of [this.metrics.violations, this.metrics.undecided]) metric.series(this.ruleNames.of(name));
    }
  }

  start(run: RunView): (trace: Trace) => void {
    const session = run.metadata.sessionId ?? run;
    this.active.set(session, (this.active.get(session) ?? 0) + 1);
    return (trace) => {
      const left = this.active.get(session)! - 1;
      if (left === 0) this.active.delete(session);
      else this.active.set(session, left);
      if (trace.metrics.steps !== null) this.iterations.observe(trace.metrics.steps);
      this.countSpend(trace);
    };
  }

  toolCall(call: ToolCall, run: RunView): void {
    const { label, succeeded, failed, latency } = this.tool(this.labelOf(call, run));
    (call.status === 'ok' ? succeeded : failed).value++;
    if (call.durationMs !== null && call.executed !== false) latency.observe(call.durationMs / 1000);
    if (!isFailure(call)) return;
    const type = call.status === 'error' && call.error ? this.errorTypes.of(errorType(call.error, call)) : call.status;
    this.metrics.errors.series(label, type).value++;
  }

  rules(trace: Trace): void {
    for (const { rule, violations, undecided } of trace.rules) {
      const label = this.ruleNames.of(rule);
      this.metrics.violations.series(label).value += violations.length;
      this.metrics.undecided.series(label).value += undecided === undefined ? 0 : 1;
    }
  }

  private labelOf({ name, status }: ToolCall, run: RunView): string {
    if (this.toolNames.has(name) || run.hasTool(name) || status === 'ok') return this.toolNames.of(name);
    return status === 'invalid' ? UNKNOWN : this.doubtfulNames.of(name);
  }

  private tool(label: string): ToolSeries {
    let series = this.tools.get(label);
    if (series) return series;
    const { calls, errors, latency } = this.metrics;
    for (const type of ['Error', 'invalid']) errors.series(label, type);
    series = {
      label,
      succeeded: calls.series(label, 'true'),
      failed: calls.series(label, 'false'),
      latency: latency.series(label),
    };
    this.tools.set(label, series);
    return series;
  }

  private countSpend({ modelCalls, metrics }: Trace): void {
    let { inputTokens, outputTokens, costUsd } = metrics;
    for (const { model, usage, costUsd: cost } of modelCalls) {
      // Where the run's own total gives the cost, its calls need no price.
      this.spend(model, usage, cost ?? (metrics.costUsd === null ? null : 0));
      if (inputTokens) inputTokens -= usage?.inputTokens ?? 0;
      if (outputTokens) outputTokens -= usage?.outputTokens ?? 0;
      if (costUsd) costUsd -= cost ?? 0;
    }
    // Some frameworks report only totals, at the end of a run.
    if (!inputTokens && !outputTokens && (costUsd ?? 0) < 1e-9) return;
    const models = new Set(modelCalls.map(({ model }) => model));
    const rest = costUsd === null && modelCalls.length === 0 ? null : Math.max(costUsd ?? 0, 0);
    this.spend(models.size === 1 ? modelCalls[0]!.model : null, { inputTokens, outputTokens }, rest);
  }

  private spend(
    model: string | null,
    usage: Pick<Usage, 'inputTokens' | 'outputTokens'> | null,
    costUsd: number | null,
  ): void {
    const label = model === null ? UNKNOWN : this.modelNames.of(model);
    let series = this.models.get(label);
    if (!series) {
      const { tokens, cost, unpriced } = this.metrics;
      const [input, output] = [tokens.series(label, 'input'), tokens.series(label, 'output')];
      this.models.set(label, (series = { input, output, cost: cost.series(label), unpriced: unpriced.series(label) }));
    }
    series.input.value += usage?.inputTokens ?? 0;
    series.output.value += usage?.outputTokens ?? 0;
    if (costUsd === null) series.unpriced.value++;
    else series.cost.value += costUsd;
  }
}
