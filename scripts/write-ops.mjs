// Writes ops/ from the alert table. Run it after changing src/check/alerts.ts: node scripts/write-ops.mjs
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { ALERTS } from '../src/check/alerts.ts';

const { ToolErrorRateHigh: errors, ToolLatencyHigh: latency } = ALERTS;
const { WriteToolUnexpectedCallSpike: spike, AgentRuleViolated: violated } = ALERTS;

const DESTRUCTIVE_TOOLS = '(delete|drop|remove|destroy|purge|truncate)(_.*|[A-Z].*)?';
const WATCHED_ERROR_SHARE = 0.05;

const rate = (series, by, window) => `sum by (${by}) (rate(${series}[${window}]))`;
const increase = (series, by, window) => `sum by (${by}) (increase(${series}[${window}]))`;

// The two counters have different labels, so each is summed by tool before they are divided.
const errorShare = (window) =>
  `${rate('agent_tool_call_errors_total', 'tool_name', window)} / ${rate('agent_tool_calls_total', 'tool_name', window)}`;
const slowest = (window) =>
  `histogram_quantile(${latency.percentile / 100}, ${rate('agent_tool_call_latency_seconds_bucket', 'tool_name, le', window)})`;

function alert(name, expression, summary, description) {
  const { windowMinutes, forMinutes, severity } = ALERTS[name];
  return {
    alert: name,
    expr: expression(`${windowMinutes}m`),
    ...(forMinutes > 0 && { for: `${forMinutes}m` }),
    labels: { severity },
    annotations: { summary, description },
  };
}

const rules = [
  alert(
    'ToolErrorRateHigh',
    (window) => `${errorShare(window)} > ${errors.share}`,
    `Over ${100 * errors.share}% of the calls of {{ $labels.tool_name }} fail`,
    `{{ $value | humanizePercentage }} failed in the last ${errors.windowMinutes}m.`,
  ),
  alert(
    'ToolLatencyHigh',
    (window) => `${slowest(window)} > ${latency.seconds}`,
    `The p${latency.percentile} of {{ $labels.tool_name }} is over ${latency.seconds} s`,
    `It was {{ $value | humanizeDuration }} in the last ${latency.windowMinutes}m.`,
  ),
  alert(
    'WriteToolUnexpectedCallSpike',
    (window) =>
      `${rate(`agent_tool_calls_total{tool_name=~"${spike.tools}"}`, 'tool_name', window)} > ${spike.perSecond}`,
    `{{ $labels.tool_name }} is called over ${spike.perSecond} times a second`,
    `It had {{ $value | humanize }} calls a second in the last ${spike.windowMinutes}m.`,
  ),
  alert(
    'AgentRuleViolated',
    (window) => `${increase('agent_rule_violations_total', 'rule', window)} > 0`,
    'An agent broke the rule: {{ $labels.rule }}',
    `Look for rule_violated events in the last ${violated.windowMinutes}m of the logs.`,
  ),
];

const WINDOW = `${errors.windowMinutes}m`;
const BY_TOOL = '{{tool_name}}';
const datasource = { type: 'prometheus', uid: '${datasource}' };

/** Title, unit, and a legend for each query. */
const panels = [
  ['Calls by tool', 'ops', { [BY_TOOL]: rate('agent_tool_calls_total', 'tool_name', WINDOW) }],
  [
    'Errors by tool',
    'ops',
    { '{{tool_name}} {{error_type}}': rate('agent_tool_call_errors_total', 'tool_name, error_type', WINDOW) },
  ],
  [`p${latency.percentile} latency by tool`, 's', { [BY_TOOL]: slowest(WINDOW) }],
  [
    `Tools over ${100 * WATCHED_ERROR_SHARE}% errors`,
    'percentunit',
    { [BY_TOOL]: `${errorShare(WINDOW)} > ${WATCHED_ERROR_SHARE}` },
  ],
  [
    `Calls of destructive tools in ${WINDOW}`,
    'short',
    { [BY_TOOL]: `${increase(`agent_tool_calls_total{tool_name=~"${DESTRUCTIVE_TOOLS}"}`, 'tool_name', WINDOW)} > 0` },
  ],
  [`Rule violations in ${WINDOW}`, 'short', { '{{rule}}': increase('agent_rule_violations_total', 'rule', WINDOW) }],
  [`Calls denied by rules in ${WINDOW}`, 'short', { '{{rule}}': increase('agent_rule_denials_total', 'rule', WINDOW) }],
  [
    'Iterations per request',
    'short',
    {
      mean: `sum(rate(agent_iterations_per_request_sum[${WINDOW}])) / sum(rate(agent_iterations_per_request_count[${WINDOW}]))`,
      p95: `histogram_quantile(0.95, ${rate('agent_iterations_per_request_bucket', 'le', WINDOW)})`,
    },
  ],
  ['Active sessions', 'short', { sessions: 'sum(agent_active_sessions)' }],
  ['Tokens a second', 'short', { '{{model}} {{type}}': rate('agent_tokens_total', 'model, type', WINDOW) }],
  ['Cost an hour', 'currencyUSD', { '{{model}}': `${rate('agent_cost_usd_total', 'model', WINDOW)} * 3600` }],
  [
    `Unpriced model calls in ${WINDOW}`,
    'short',
    { '{{model}}': increase('agent_unpriced_model_calls_total', 'model', WINDOW) },
  ],
  [`Dropped records in ${WINDOW}`, 'short', { '{{sink}}': increase('agent_sink_dropped_total', 'sink', WINDOW) }],
];

const dashboard = {
  uid: 'tracespec-agents',
  title: 'Agents',
  tags: ['tracespec'],
  schemaVersion: 39,
  refresh: '30s',
  time: { from: 'now-6h', to: 'now' },
  templating: { list: [{ name: 'datasource', label: 'Data source', type: 'datasource', query: 'prometheus' }] },
  panels: panels.map(([title, unit, queries], place) => ({
    id: place + 1,
    type: 'timeseries',
    title,
    datasource,
    gridPos: { x: 8 * (place % 3), y: 8 * Math.floor(place / 3), w: 8, h: 8 },
    fieldConfig: { defaults: { unit, min: 0 }, overrides: [] },
    targets: Object.entries(queries).map(([legendFormat, expr], index) => ({
      refId: 'AB'[index],
      datasource,
      expr,
      legendFormat,
    })),
  })),
};

/** The text of each file in ops/. */
export const files = {
  'alerts.yml': `# Written by scripts/write-ops.mjs.\n${stringify({ groups: [{ name: 'tracespec', rules }] }, { lineWidth: 0 })}`,
  'dashboard.json': `${JSON.stringify(dashboard, null, 2)}\n`,
};

if (process.argv[1] === import.meta.filename) {
  const folder = join(import.meta.dirname, '../ops');
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
}
