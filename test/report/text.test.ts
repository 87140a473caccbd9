import { expect, test } from 'vitest';
import { renderMarkdown } from '../../src/report/markdown.ts';
import { renderTerminal } from '../../src/report/terminal.ts';
import { baselineOf, compareWith, resultsOf, runOf, testOf, traceOf, trialsOf } from './make.ts';

function judgedWith(name: string, tool: string) {
  const trace = traceOf('look', tool);
  const failing = {
    ...trace,
    toolCalls: trace.toolCalls.map((call) => (call.name === tool ? { ...call, status: 'error' } : call)),
    rules: [
      { rule: `never call ${tool}s`, triggered: 0, violations: [] },
      { rule: 'refund cap', triggered: 0, violations: [] },
      { rule: 'unchecked', triggered: 0, violations: [], undecided: 'calls were missed' },
    ],
  };
  const search = {
    runs: 200,
    costUsd: { total: null, unmeasured: 200 },
    rules: [{ rule: 'refund cap', triggered: 3 }],
  };
  const results = resultsOf(
    testOf(name, [runOf({ trace: failing, costUsd: null })]),
    testOf('varies', trialsOf(18, 20, { trace }), { search }),
    testOf('broken', [], { status: 'failed', failure: `Expected ${tool}\nto be called` }),
  );
  return {
    results,
    comparison: compareWith(results, baselineOf(testOf(name, [runOf()]), testOf('varies', trialsOf(19, 20)))),
  };
}

test('the terminal summary', () => {
  expect(renderTerminal(judgedWith('refund', 'pay'), ['.tracespec/report.html'])).toMatchInlineSnapshot(`
    "
    tracespec
      Runs                   21 in 2 tests (20 live, 1 scripted)
      Passed                 19 of 21 (90%)
      Cost                   ≥ $0.20, 1 run not measured ($0.20 live)
      Tokens                 21,000
      Time                   10.5 s
      Searches               200 runs, cost not measured
      Tool errors            pay 1 of 21
      Rules never exercised  never call pays
      Baseline               2 tests compared, 1 regressed
      Reports                .tracespec/report.html

    Lowest pass rates
      18 of 20 (90%)  agent.test.ts > varies

    Changes
      - agent.test.ts > varies
          A new tool pay.
          A new transition look -> pay.

    FAILED: tests
      - agent.test.ts > broken
          Expected pay

    FAILED: regressions
      - agent.test.ts > refund
          Cost can no longer be measured.
          The tool path changed from [look] to [look, pay].
          A new tool pay.
          A new transition look -> pay.
    "
  `);
});

test('the Markdown', () => {
  expect(renderMarkdown(judgedWith('refund', 'pay'))).toMatchInlineSnapshot(`
    "## tracespec: failed

    ### Regressions

    - \` agent.test.ts > refund \`
      - \` Cost can no longer be measured. \`
      - \` The tool path changed from [look] to [look, pay]. \`
      - \` A new tool pay. \`
      - \` A new transition look -> pay. \`

    ### Failed tests

    - \` agent.test.ts > broken \`
      - \` Expected pay \`

    ### Changes

    - \` agent.test.ts > varies \`
      - \` A new tool pay. \`
      - \` A new transition look -> pay. \`

    ### Suite

    - Runs: \` 21 in 2 tests (20 live, 1 scripted) \`
    - Passed: \` 19 of 21 (90%) \`
    - Cost: \` ≥ $0.20, 1 run not measured ($0.20 live) \`
    - Tokens: \` 21,000 \`
    - Time: \` 10.5 s \`
    - Searches: \` 200 runs, cost not measured \`
    - Tool errors: \` pay 1 of 21 \`
    - Rules never exercised: \` never call pays \`
    - Baseline: \` 2 tests compared, 1 regressed \`

    <details><summary>2 tests</summary>

    | Test | Passed | Cost | Tokens | Time |
    | --- | --- | --- | --- | --- |
    | \` agent.test.ts > varies \` | 18 of 20 (90%) | $0.20 | 20,000 | 10 s |
    | \` agent.test.ts > refund \` | 1 of 1 (100%) | not measured | 1,000 | 500 ms |

    </details>
    "
  `);
});

test('markup, escapes and credentials in names stay inert', () => {
  const hostile = 'EVIL`` </details><img src=x> [a](b) @team \\| | \u001B[2J\r\n::error::EVIL sk-ABCDEFGHIJKLMNOP1234';
  const judged = judgedWith(hostile, hostile);
  const [terminal, markdown] = [renderTerminal(judged), renderMarkdown(judged)];
  for (const text of [terminal, markdown]) {
    expect(text).toContain('EVIL');
    expect(text.replaceAll('\n', '')).not.toMatch(/\p{Cc}|sk-ABC/u);
    expect(text).not.toMatch(/^\s*(::|EVIL)/m);
  }
  const outsideCode = markdown.replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '');
  expect(outsideCode).not.toMatch(/EVIL|img|@team|`/);
  const row = markdown.split('\n').find((line) => line.startsWith('|') && line.includes('EVIL'))!;
  expect(row.replace(/\\./g, '').split('|')).toHaveLength(7);
});

test('the Markdown of a huge failing suite fits a comment', () => {
  const suite = (steps: number, more = {}) =>
    Array.from({ length: 1000 }, (_, place) =>
      testOf(`${'long '.repeat(40)}${place}`, [runOf({ steps, tokens: 9000 / steps })], more),
    );
  const results = resultsOf(...suite(9, { status: 'failed', failure: 'x'.repeat(5000) }));
  const markdown = renderMarkdown({ results, comparison: compareWith(results, baselineOf(...suite(2))) });
  expect(markdown.length).toBeLessThan(65_536);
  expect(markdown).toMatch(/… and 9\d\d more/);
});

test('the Markdown says "passed" only where some run was checked', () => {
  const heading = (...tests) => renderMarkdown({ results: resultsOf(...tests) }).split('\n')[0];
  const imported = testOf('imported', [runOf({ verdict: null })], { status: 'unchecked' });
  expect(heading(imported, testOf('no agent', []))).toBe('## tracespec: nothing was checked');
  expect(heading(imported, testOf('checked', [runOf()]))).toBe('## tracespec: passed');
});

test('a total is marked as a lower bound where a run understates its usage', () => {
  const trace = { ...traceOf('look'), gaps: [{ missing: 'usage', reason: 'its output tokens are too few.' }] };
  const markdown = renderMarkdown({ results: resultsOf(testOf('low', [runOf({ trace }), runOf()])) });
  expect(markdown).toContain('- Tokens: ` ≥ 2,000 `');
  expect(markdown).toContain('| ≥ $0.02 | ≥ 2,000 | 1 s |');
});
