import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { logSink } from 'tracespec';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { serve } from '../../examples/production/server.ts';
import { files } from '../../scripts/write-ops.mjs';
import { scratch } from './support.ts';

const ops = (name) => join(import.meta.dirname, '../../ops', name);
const read = (name) => parse(readFileSync(ops(name), 'utf8'));

function need(program, skip) {
  if (!spawnSync(program, ['--version']).error) return;
  console.warn(`Skipped: ${program} is not on the PATH. Debian has it in the package prometheus.`);
  skip(`${program} is not on the PATH`);
}

function promtool(args, input?) {
  const { status, stdout, stderr } = spawnSync('promtool', args, { encoding: 'utf8', input });
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

test.each(Object.keys(files))('ops/%s is current; scripts/write-ops.mjs writes it', (name) => {
  expect(read(name)).toEqual(parse(files[name]));
});

/** A counter that grows by this much each minute, for `minutes` and then no more. */
const growing = (series, perMinute, minutes = 15) => ({
  series,
  values: `0+${perMinute}x${minutes} ${perMinute * minutes}+0x15`,
});
const calls = (tool, perMinute, success = true, minutes?) =>
  growing(`agent_tool_calls_total{tool_name="${tool}",success="${success}"}`, perMinute, minutes);
const failing = (tool, percent) => [
  calls(tool, 100 - percent),
  calls(tool, percent, false),
  ...['Error', 'TypeError'].map((type) =>
    growing(`agent_tool_call_errors_total{tool_name="${tool}",error_type="${type}"}`, percent / 2),
  ),
];
const slow = (tool, percent) =>
  Object.entries({ 2.5: 0, 5: 100 - percent, 10: 100, '+Inf': 100 }).map(([le, count]) =>
    growing(`agent_tool_call_latency_seconds_bucket{tool_name="${tool}",le="${le}"}`, count),
  );
const violations = (rule, values) => ({ series: `agent_rule_violations_total{rule="${rule}"}`, values });

// Each case has series that must fire and series that must not, and the minutes at which it is quiet and firing.
const CASES = [
  [
    'ToolErrorRateHigh',
    [...failing('loud', 12), ...failing('quiet', 8)],
    'tool_name="loud",severity="warning"',
    [2, 3, 25],
  ],
  ['ToolLatencyHigh', [...slow('loud', 6), ...slow('quiet', 4)], 'tool_name="loud",severity="warning"', [3, 4, 25]],
  [
    'WriteToolUnexpectedCallSpike',
    [
      calls('delete_user', 660),
      calls('update_user', 540),
      calls('undelete_user', 6000),
      calls('create_once', 6000, true, 1),
    ],
    'tool_name="delete_user",severity="critical"',
    [1, 2, 25],
  ],
  [
    'AgentRuleViolated',
    [violations('loud', '0 0 1+0x30'), violations('quiet', '3+0x30')],
    'rule="loud",severity="critical"',
    [1, 2, 25],
  ],
] as const;

test('promtool accepts the rules, and shows each alert firing and staying quiet', ({ skip }) => {
  need('promtool', skip);
  expect(promtool(['check', 'rules', ops('alerts.yml')])).toContain(`${CASES.length} rules found`);

  const tests = CASES.map(([name, input_series, labels, [before, during, after]]) => {
    const expr = `ALERTS{alertname="${name}",alertstate="firing"}`;
    const firing = [{ labels: expr.replace('}', `,${labels}}`), value: 1 }];
    const at = (minute, exp_samples) => ({ expr, eval_time: `${minute}m`, exp_samples });
    return {
      name,
      interval: '1m',
      input_series,
      promql_expr_test: [at(before, []), at(during, firing), at(after, [])],
    };
  });
  const path = scratch('alerts.test.yml');
  writeFileSync(path, stringify({ rule_files: [ops('alerts.yml')], evaluation_interval: '1m', tests }));
  expect(promtool(['test', 'rules', path])).toContain('SUCCESS');
});

test('a real Prometheus scrapes the example agent, and every dashboard query returns data', async ({ skip }) => {
  need('prometheus', skip);
  need('promtool', skip);
  const server = serve(0, [logSink({ info() {} })]);
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const agent = `127.0.0.1:${(server.address() as any).port}`;

  const config = scratch('prometheus.yml');
  const global = { scrape_interval: '100ms', evaluation_interval: '100ms' };
  const scrape_configs = [{ job_name: 'agent', static_configs: [{ targets: [agent] }] }];
  writeFileSync(config, stringify({ global, rule_files: [ops('alerts.yml')], scrape_configs }));
  const prometheus = spawn('prometheus', [
    `--config.file=${config}`,
    `--storage.tsdb.path=${join(dirname(config), 'data')}`,
    '--web.listen-address=127.0.0.1:0',
    '--scrape.discovery-reload-interval=50ms',
  ]);
  const exited = once(prometheus, 'exit');
  onTestFinished(async () => {
    prometheus.kill('SIGKILL');
    await exited;
  });
  const address = await new Promise<string>((resolve, reject) => {
    createInterface(prometheus.stderr).on(
      'line',
      (line) => /Listening on.*address=(\S+)/.test(line) && resolve(RegExp.$1),
    );
    void exited.then(() => reject(new Error('Prometheus exited.')));
  });

  const queries = read('dashboard.json').panels.flatMap(({ targets }) => targets.map(({ expr }) => expr));
  expect(queries).toHaveLength(14);
  await vi.waitFor(
    async () => {
      for (const q of ['Where is 1042?', 'Where is it?', 'Cancel 1042 now'])
        await (await fetch(`http://${agent}/ask?q=${q}`)).text();
      for (const query of [
        ...queries,
        'ALERTS{alertname="AgentRuleViolated",alertstate="firing"}',
        'ALERTS{alertname="ToolErrorRateHigh"}',
      ]) {
        const { data }: any = await (
          await fetch(`http://${address}/api/v1/query?query=${encodeURIComponent(query)}`)
        ).json();
        expect(
          data.result.filter(({ value }) => value[1] !== 'NaN'),
          query,
        ).not.toEqual([]);
      }
    },
    { timeout: 40_000, interval: 300 },
  );
  promtool(['check', 'metrics'], await (await fetch(`http://${agent}/metrics`)).text());
});
