import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { printBaseline, readBaseline } from '../../src/report/gate/baseline.ts';
import { applyGate, fails } from '../../src/report/gate/gate.ts';
import { testScore } from '../../src/report/gate/scores.ts';
import { alignCalls } from '../../src/report/html/page/align.ts';
import { renderHtml } from '../../src/report/html/index.ts';
import { renderMarkdown } from '../../src/report/markdown.ts';
import { reportable } from '../../src/report/reportable.ts';
import { renderTerminal } from '../../src/report/terminal.ts';
import { seeded } from '../checks/rule-oracle.ts';
import { describeInChromium, texts } from '../html/browser.ts';
import { baselineOf, compareWith, resultsOf, runOf, testOf, traceOf } from '../report/make.ts';

const root = mkdtempSync(join(tmpdir(), 'tracespec-gate-'));
afterAll(() => rmSync(root, { recursive: true }));
afterEach(() => void vi.unstubAllEnvs());

function caseRun(id, passed, { variant = 'agent', scores = {}, note = {}, ...more }: any = {}) {
  const reason = passed ? undefined : 'Wrong answer.';
  const verdict = passed === null ? null : passed ? 'passed' : 'failed';
  return runOf({
    verdict,
    case: { id, variant, column: Number(variant === 'cheaper'), scores, reason, ...note },
    ...more,
  });
}
const evaluation = (...runs) => testOf('answers', runs.flat());
const change = (before, now, options?) =>
  compareWith(resultsOf(evaluation(now)), baselineOf(evaluation(before)), options).tests[0];

test('a case that breaks is a regression by name, though another is mended', () => {
  const { regressions, notes } = change(
    [caseRun('a', true), caseRun('b', false)],
    [caseRun('b', true), caseRun('a', false)],
  );
  expect(regressions).toEqual(['Case "a" passed, and now fails. Wrong answer.']);
  expect(notes).toEqual(['1 case passed more often: "b".']);
});

test('a replayed case is compared exactly, beside a live one, and an undecided one has not passed', () => {
  const before = [caseRun('a', true), caseRun('b', true), caseRun('c', true)];
  const now = [caseRun('a', null), caseRun('b', false, { source: 'live' }), caseRun('c', true)];
  const { regressions, notes } = change(before, now);
  expect(regressions).toEqual(['Case "a" passed, and is now undecided. Wrong answer.']);
  expect(notes).toContain('1 case passed less often in live runs: "b".');
});

test('a live case regresses where its trials show it', () => {
  const trials = (id, passed) => Array.from({ length: 10 }, () => caseRun(id, passed, { source: 'live' }));
  const { regressions } = change(
    [...trials('a', true), ...trials('b', false)],
    [...trials('a', false), ...trials('b', true)],
  );
  expect(regressions).toEqual([expect.stringMatching(/^Case "a" fell from 10 of 10 to 0 of 10 \(p = /)]);
});

test('a score may not fall or be lost, unless it is tolerated or a live judge gave it', () => {
  const scored = (close, note?) => [caseRun('a', true, { scores: { close }, note })];
  expect(change(scored(0.8), scored(0.7)).regressions).toEqual(['Case "a": its close score fell from 0.8 to 0.7.']);
  expect(change(scored(0.8), scored(null)).regressions).toEqual([
    'Case "a": its close score was 0.8, and can no longer be measured.',
  ]);
  expect(change(scored(0.8), scored(0.7), { tolerance: { score: 0.1 } }).regressions).toEqual([]);
  expect(change(scored(0.8), scored(0.7, { hasLiveJudge: true })).regressions).toEqual([]);
  expect(change(scored(null), scored(0)).regressions).toEqual([]);
});

const live = (scores, trials = 1, more: any = { source: 'live' }) =>
  scores.flatMap((close, id) =>
    Array.from({ length: trials }, () => caseRun(`q${id}`, true, { scores: { close }, ...more })),
  );
const all = (score, cases = 8) => Array.from({ length: cases }, () => score);

test('a live score regresses where many cases, or many trials, show its fall', () => {
  const fell = 'The mean close score fell from 0.80 to 0.70, and is lower in 8 of 8 cases (p = 0.0078).';
  expect(change(live(all(0.8)), live(all(0.7))).regressions).toEqual([fell]);
  const judged = { note: { hasLiveJudge: true } };
  expect(change(live(all(0.8), 1, judged), live(all(0.7), 1, judged)).regressions).toEqual([fell]);
  expect(change(live([0.9], 20), live([0.2], 10)).regressions).toHaveLength(1);
  expect(change(live(all(0.8)), live(all(null))).regressions).toEqual([
    'The mean close score can no longer be measured.',
  ]);

  expect(change(live(all(0.8)), live(all(0.7)), { tolerance: { score: 0.1 } }).regressions).toEqual([]);
  expect(change(live([0.8, 0.8]), live([0.8, null])).regressions).toEqual([]);
  const few = change(live([0.8, 0.8]), live([0.1, 0.1]));
  expect([few.regressions, few.notes]).toEqual([[], expect.arrayContaining([expect.stringMatching(/may be chance/)])]);
});

test.each([1, 10])('an unchanged live score seldom alarms, against a baseline of %i trials', (trials) => {
  const random = seeded(trials);
  // Most single trials of such a case fall below its mean.
  const mean = (runs) => Array.from({ length: runs }, () => Number(random(10) < 2)).reduce((a, b) => a + b) / runs;
  const cases = () => Array.from({ length: 40 }, () => ({ was: mean(trials), now: mean(1), trials: [trials, 1] }));
  const alarms = Array.from({ length: 1000 }, () => testScore('', cases() as any, 0)).filter(({ p }) => p <= 0.05);
  expect(alarms.length).toBeLessThanOrEqual(50);
});

test('a renamed case fails in CI, but one that a sequential test did not draw does not', () => {
  writeFileSync(join(root, 'gone.json'), printBaseline(baselineOf(evaluation(caseRun('a', true), caseRun('b', true)))));
  const judge = (...runs) =>
    applyGate(resultsOf(evaluation(runs)), { root, baseline: 'gone.json', files: [], update: false });
  vi.stubEnv('CI', '');
  expect(fails(judge(caseRun('a', true), caseRun('c', true)))).toBe(false);
  vi.stubEnv('CI', '1');
  expect(judge(caseRun('a', true), caseRun('c', true)).results.problems).toEqual([
    expect.stringMatching(/has 1 case that .* Gone: agent.test.ts > answers > "b"$/),
  ]);
  expect(fails(judge(caseRun('a', true, { note: { isDrawn: true } })))).toBe(false);
});

test('the baseline has a line for each case, and one without cases asks for an update', () => {
  const baseline = baselineOf(evaluation(caseRun('b', false), caseRun('a', true, { scores: { close: 0.5 } })));
  const [path, text] = [join(root, 'lines.json'), printBaseline(baseline)];
  expect(text).toContain(
    '\n      {"id":"a","variant":"agent","runs":1,"passed":1,"failed":0,"scores":{"close":0.5}},\n',
  );
  writeFileSync(path, text);
  expect(readBaseline(path)).toEqual(baseline);
  writeFileSync(path, text.replace('"id":"b"', '"id":"a"'));
  expect(() => readBaseline(path)).toThrow('the case "a" of agent.test.ts > answers is in it twice');

  expect(change([runOf()], [caseRun('a', true)])).toMatchObject({
    regressions: [],
    notes: ['The baseline has none of its cases. Update it, so that each is compared.'],
  });
});

const HOSTILE = '::error::<b>|x';
const both = (id, passed, close, trace?) => [
  caseRun(id, passed, { variant: 'cheaper', scores: { close }, trace }),
  caseRun(id, true, { variant: 'current', scores: { close: 1 }, trace: reportable(traceOf('look', 'verify', 'pay')) }),
];
const results = resultsOf(
  evaluation(
    both('fine', true, 1),
    both(HOSTILE, true, null),
    both('refund', false, 0.25, reportable(traceOf('look', 'pay'))),
  ),
);

test('the terminal and Markdown show cases by variants, with the worst first', () => {
  expect(/Cases of[^]*/.exec(renderTerminal({ results }))[0]).toMatchInlineSnapshot(`
    "Cases of agent.test.ts > answers
      | Variant | Passed        | 95% interval | close            | Cost  | Tokens | Time  |
      | current | 3 of 3 (100%) | 29% to 100%  | 1.00             | $0.03 | 3,000  | 1.5 s |
      | cheaper | 2 of 3 (66%)  | 9% to 100%   | 0.63 (1 unknown) | $0.03 | 3,000  | 1.5 s |

      | Case           | current            | cheaper               |
      | refund         | passed, close 1.00 | FAILED, close 0.25    |
      | ::error::<b>|x | passed, close 1.00 | passed, close unknown |
      | fine           | passed, close 1.00 | passed, close 1.00    |
    "
  `);
  expect(/### Cases[^]*?(?=<details>)/.exec(renderMarkdown({ results }))[0]).toMatchInlineSnapshot(`
    "### Cases

    \` agent.test.ts > answers \`

    | \` Variant \` | \` Passed \` | \` 95% interval \` | \` close \` | \` Cost \` | \` Tokens \` | \` Time \` |
    | --- | --- | --- | --- | --- | --- | --- |
    | \` current \` | \` 3 of 3 (100%) \` | \` 29% to 100% \` | \` 1.00 \` | \` $0.03 \` | \` 3,000 \` | \` 1.5 s \` |
    | \` cheaper \` | \` 2 of 3 (66%) \` | \` 9% to 100% \` | \` 0.63 (1 unknown) \` | \` $0.03 \` | \` 3,000 \` | \` 1.5 s \` |

    | \` Case \` | \` current \` | \` cheaper \` |
    | --- | --- | --- |
    | \` refund \` | \` passed, close 1.00 \` | \` FAILED, close 0.25 \` |
    | \` ::error::<b>\\|x \` | \` passed, close 1.00 \` | \` passed, close unknown \` |
    | \` fine \` | \` passed, close 1.00 \` | \` passed, close 1.00 \` |


    "
  `);
});

test('the summary of thousands of broken cases names the first, and fits a comment', () => {
  const all = (passed) =>
    evaluation(Array.from({ length: 2000 }, (_, place) => caseRun(`case ${place} `.repeat(9), passed)));
  const now = resultsOf(all(false));
  const markdown = renderMarkdown({ results: now, comparison: compareWith(now, baselineOf(all(true))) });
  expect(markdown).toMatch(/Case "case 0 .*now fails[^]*### Cases[^]*FAILED/);
  expect(markdown.length).toBeLessThan(65_536);
});

test('calls are aligned by tool, and then by arguments', () => {
  const aligned = (left, right) => {
    const calls = (text): any =>
      text
        .split(' ')
        .filter(Boolean)
        .map(([name, args]) => ({ name, args }));
    const show = (call) => (call ? call.name + (call.args ?? '') : '-');
    return alignCalls(calls(left), calls(right))
      .map((line) => `${show(line.left)}${line.difference ? '≠' : '='}${show(line.right)}`)
      .join(' ');
  };
  expect(aligned('a b c', 'a c')).toBe('a=a b≠- c=c');
  expect(aligned('a b c', 'a x c d')).toBe('a=a b≠x c=c -≠d');
  expect(aligned('a2', 'a1 a2')).toBe('-≠a1 a2=a2');
  expect(aligned('a1 b', 'a2 b')).toBe('a1≠a2 b=b');
  expect(aligned('', 'a')).toBe('-≠a');
});

describeInChromium('the page', (open) => {
  test('leads from the worst case to its runs side by side', async () => {
    const page = await open(renderHtml(results), { hash: '#view=cases' });
    await texts(page, '.scrolls:last-of-type tbody tr').toEqual([
      'refund Wrong answer. passed close 1.00 FAILED close 0.25 Side by side',
      `${HOSTILE} passed close 1.00 passed close unknown Side by side`,
      'fine passed close 1.00 passed close 1.00 Side by side',
    ]);
    await page.getByText('Side by side').first().click();
    await texts(page, '.aligned .first').toEqual(['First difference: the calls differ verify({}) → "ok" no such call']);
    await texts(page, '.aligned .pair').toHaveLength(3);
    await page.getByLabel('Right run').selectOption({ label: 'Run 2, fine, current, passed' });
    await texts(page, 'h4:has-text("Tool calls")').toEqual(['Tool calls: 0 differences']);
  });
});
