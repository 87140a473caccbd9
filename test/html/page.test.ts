import { rule, toTrace } from 'tracespec';
import { expect, test } from 'vitest';
import { evaluateRules } from '../../src/check/rules/evaluate.ts';
import { renderHtml } from '../../src/report/html/index.ts';
import { traceFrom } from '../support/traces.ts';
import { describeInChromium, settled, texts } from './browser.ts';
import { isOnScreen, measureLook } from './look.ts';
import { profile, resultsFrom, runFrom, testFrom, timedRun } from './results.ts';

const rules = [rule.every('issue_refund').after('verify_identity'), rule.every('close_account').atMost(1)];
const checked = (trace) => ({ ...trace, rules: evaluateRules([trace], rules)[0] });
const refund = { name: 'issue_refund', args: { amount: 42 }, result: { refunded: true } };
const careful = checked(timedRun('Order 1042 broke', [{ name: 'verify_identity' }, refund]));
const hasty = checked(timedRun('Order 1042 broke', [{ name: 'get_order', result: 'Teapot' }, refund]));
const lookup = checked(timedRun('Where is my lamp?', [{ name: 'get_order', error: new Error('No such order') }]));

const trial = (trace, verdict) => runFrom(trace, { verdict, judgedBy: 'run' });
const results = resultsFrom([
  testFrom('finds an order', [runFrom(lookup)]),
  testFrom('refunds', [trial(careful, 'passed'), trial(hasty, 'failed')], {
    status: 'failed',
    failure: 'Too few runs passed.\nOne broke a rule.',
  }),
  testFrom('later', [], { status: 'skipped' }),
]);
const compared = (name, more) => ({ file: 'refund.spec.ts', name, regressions: [], notes: [], ...more });
const html = renderHtml(results, {
  tests: [
    compared('finds an order', { baseline: null, current: profile() }),
    compared('refunds', {
      baseline: profile(),
      current: profile({ failed: 1, costUsd: { measured: 2, mean: 0.015, p90: 0.02 }, paths: [['issue_refund']] }),
      regressions: ['The pass rate fell.'],
    }),
    compared('deleted', { baseline: profile(), current: null }),
  ],
});
const only = (trace, more?) => renderHtml(resultsFrom([testFrom('one', [runFrom(trace)], more)]));
const NAMES = '.test > span:first-of-type';

/** Each bar's ends, in hundredths of its track. */
async function bars(page) {
  await page.waitForSelector('.track i');
  return page.$$eval('.track i', (all) =>
    all.map((bar) => {
      const [own, track] = [bar.getBoundingClientRect(), bar.parentElement.getBoundingClientRect()];
      return [own.left, own.right - 3].map((x) => Math.round((100 * (x - track.left)) / (track.width - 4)));
    }),
  );
}

describeInChromium('the report page', (open) => {
  test('opens on the figures, and on the run that broke a rule', async () => {
    const page = await open(html);
    await texts(page, 'header .badge, .tiles > div').toEqual([
      'Failed',
      'Tests 3 1 failed, 1 passed, 1 skipped',
      'Runs 3 1 failed, 2 passed',
      'Cost $0.01 $0.003333 a run',
      'Tokens 5,500 1,833 a run',
      'Agent time 2 s 667 ms a run',
      'Violations 1 1 rule never exercised',
      'Regressed 1 of 3 tests',
    ]);
    await texts(page, NAMES).toEqual(['refunds', 'finds an order', 'later']);
    const [{ reason }] = hasty.rules[0].violations;
    await texts(page, '.row summary').toEqual([
      'user Order 1042 broke',
      'step 1 gpt-4o · 1,000 in, 100 out 300 ms $0.002',
      '1 get_order {} 100 ms',
      'step 2 gpt-4o · 1,000 in, 100 out 300 ms $0.002',
      `2 issue_refund breaks a rule { amount: 42 } 100 ms ${reason}`,
    ]);
    expect(await bars(page)).toEqual([
      [0, expect.closeTo(37.5, -0.1)],
      [expect.closeTo(37.5, -0.1), 50],
      [50, expect.closeTo(87.5, -0.1)],
      [expect.closeTo(87.5, -0.1), 100],
    ]);

    await page.getByRole('button', { name: 'Call 2, issue_refund' }).click();
    await texts(page, '.row[open] pre').toEqual(['{ amount: 42 }', '{ refunded: true }']);
    await page.getByRole('button', { name: 'Conversation' }).click();
    await texts(page, '.bubble, .conversation b').toEqual(['user Order 1042 broke', 'get_order', 'issue_refund']);
  });

  test('filters by status, tool and text, alone and together', async () => {
    const page = await open(html);
    await page.getByLabel('Status').selectOption('passed');
    await texts(page, NAMES).toEqual(['finds an order']);
    await page.getByLabel('Tool').selectOption({ label: 'verify_identity' });
    await texts(page, NAMES).toEqual([]);
    await page.getByRole('link', { name: 'Clear the filters' }).click();
    await page.getByLabel('Tool').selectOption({ label: 'verify_identity' });
    await texts(page, '.card h4').toContain('1 of 2 runs match');
    await texts(page, '.call b').toEqual(['verify_identity', 'issue_refund']);
    await texts(page, '.match b').toEqual(['verify_identity']);
    await page.getByLabel('Tool').selectOption('');

    const searches = {
      LATER: ['later'],
      'my lamp': ['finds an order'],
      teapot: ['refunds'],
      'no such order': ['finds an order'],
      'too few': ['refunds'],
      // A field of the stored form, which is no part of what the run said or did.
      requestedTick: [],
    };
    for (const [text, names] of Object.entries(searches)) {
      await page.getByLabel('Search').fill(text);
      await texts(page, NAMES).toEqual(names);
    }
  });

  test('works by keyboard alone', async () => {
    const page = await open(html, { hash: '#view=costs' });
    const press = async (...keys) => {
      for (const key of keys) {
        await page.keyboard.press(key);
        await settled(page);
      }
    };
    await press('/', 'Tab', 'Tab', 'Tab', 'Tab', 'End');
    await texts(page, '.card h2').toEqual(['later']);
    await press('ArrowUp');
    await texts(page, '.call b').toEqual(['get_order']);
    // Past the baseline and the four panes.
    await press('Tab', 'Tab', 'Tab', 'Tab', 'Tab', 'Tab', 'ArrowDown', 'ArrowDown', 'Enter');
    await texts(page, '.row[open] pre').toEqual(['{}', 'No such order']);

    await press('/', 'Tab', 'Tab', 'Tab', 'Tab', 'Home', 'Tab', 'Tab', 'Tab', 'ArrowLeft');
    await texts(page, '.call b').toEqual(['verify_identity', 'issue_refund']);
    expect(new URL(page.url()).hash).toBe('#test=2&run=1');
  });

  test('plots cost and time, with links to the runs that outlast a filter', async () => {
    const page = await open(html);
    await page.getByLabel('Status').selectOption('skipped');
    await page.getByRole('link', { name: 'Cost and time' }).click();
    await texts(page, '.card dl').toEqual([
      'Mean $0.003333 Median $0.004 p95 $0.004 Highest $0.004',
      'Mean 667 ms Median 800 ms p95 800 ms Highest 800 ms',
    ]);
    expect(await page.$$eval('.bins [title]', (bins) => bins.map((bin) => bin.title))).toEqual([
      '$0.002 to $0.0022: 1 run',
      '$0.004 to $0.0042: 2 runs, 1 failed',
      '400 ms to 450 ms: 1 run',
      '800 ms to 850 ms: 2 runs, 1 failed',
    ]);
    await page.getByRole('link', { name: 'refunds (run 1)' }).first().click();
    await texts(page, '.call b').toEqual(['verify_identity', 'issue_refund']);
    await page.goBack();
    await texts(page, '.card h2').toEqual(['Cost per run', 'Time per run']);
  });

  test('sets the baseline beside the current figures', async () => {
    const page = await open(html, { hash: '#view=baseline' });
    await texts(page, 'tbody tr').toEqual([
      'refunds refund.spec.ts The pass rate fell. 1/1 → 1/2 $0.01 → $0.015 +50% 1,000 unknown',
      'finds an order refund.spec.ts new none → 1/1 none → $0.01 none → 1,000 none → unknown',
      'deleted refund.spec.ts no runs now 1/1 → none $0.01 → none 1,000 → none unknown → none',
    ]);
    await page.getByRole('link', { name: 'refunds' }).click();
    await page.locator('summary', { hasText: 'Baseline' }).click();
    await texts(page, '.fold pre').toEqual(['get_order → verify + quote', 'issue_refund']);
  });

  test('shows the path from an injected call to one that a rule prevented', async () => {
    const prevented = [{ index: 1, reason: 'it was denied', path: [0] }];
    const run = runFrom({ ...hasty, rules: [{ rule: 'cap', triggered: 1, violations: [], prevented }] });
    const page = await open(renderHtml(resultsFrom([testFrom('injected', [run])])));
    await texts(page, '.notice p').toEqual(['Injected: Call 1, get_order → Call 2, issue_refund it was denied']);
  });

  test('lists rules never exercised, and errors by tool', async () => {
    await texts(await open(html, { hash: '#view=rules' }), 'tbody tr').toEqual([
      `${rules[0].description} 2 1 violation`,
      `${rules[1].description} 0 never exercised`,
      'get_order 2 1 error',
      'issue_refund 2 0',
      'verify_identity 1 0',
    ]);
  });

  test('draws an untimed run by its order, and calls nothing unknown 0', async () => {
    const call = (id) => ({ id, type: 'function', function: { name: `tool_${id}`, arguments: '{}' } });
    const imported = toTrace([
      { role: 'user', content: 'Hello' },
      { role: 'assistant', tool_calls: [call('a'), call('b')] },
      { role: 'tool', tool_call_id: 'a', content: 'A' },
      { role: 'tool', tool_call_id: 'b', content: 'B' },
      { role: 'assistant', content: 'Done' },
    ]);
    const page = await open(only({ ...imported, gaps: [{ missing: 'calls', reason: 'A stream was not read.' }] }));
    expect(await bars(page)).toEqual([
      [0, 25],
      [25, 50],
      [25, 75],
      [75, 100],
    ]);
    await texts(page, '.head, .notice, .run > dl').toEqual([
      'Cost unknown Time unknown Tokens in unknown Tokens out unknown Steps ≥ 2 Tool calls ≥ 2 Source imported',
      'Some calls were not recorded A stream was not read.',
      'Call in order, not to scale',
    ]);
    await texts(page, '.tiles > div').toContain('Cost unknown measured in no run');

    await open(renderHtml(resultsFrom([testFrom('mixed', [runFrom(imported), runFrom(lookup)])])));
    await texts(page, '.tiles > div').toContain('Cost ≥ $0.002 unknown for 1 run');
  });

  test('shows values that JSON lacks, and long text a part at a time', async () => {
    const args = { on: new Date(0), ids: new Set([1n]), bytes: new Uint8Array(3), 'a key': 'x'.repeat(60) };
    const trace = timedRun('Hi', [{ name: 'save', args, result: `${'y'.repeat(10_000)}END` }]);
    const page = await open(only(trace));
    await page.locator('.call summary').click();
    await page.getByRole('button', { name: 'Show more (3 characters left)' }).click();
    await texts(page, '.call pre').toEqual([
      `{ on: Date(1970-01-01T00:00:00.000Z), ids: Set(1n), bytes: <3 bytes>, "a key": "${'x'.repeat(60)}" }`,
      `${'y'.repeat(10_000)}END`,
    ]);
  });

  test('never calls a suite passed that has a problem, or that nothing judged', async () => {
    const page = await open(renderHtml(resultsFrom([], { problems: ['Shard 2 of 3 is missing.'] })));
    await texts(page, 'header .badge, .notice, .empty').toEqual([
      'Failed',
      'Shard 2 of 3 is missing.',
      'These results hold no tests.',
    ]);
    await open(only(traceFrom([]), { status: 'unchecked' }));
    await texts(page, 'header .badge, .empty').toEqual([
      'Nothing was checked',
      'This run recorded no calls or messages.',
    ]);
  });

  test('says so when a run in the file is damaged', async () => {
    const page = await open(html.replace(/(?<=class="traces">.{40}).{8}/, 'AAAAAAAA'));
    await texts(page, '.run strong').toEqual(['This run could not be read']);
    await page.getByLabel('Search').fill('later');
    await texts(page, NAMES).toEqual(['later']);
  });

  test('marks figures that are lower bounds, and lists imported runs by their first message', async () => {
    const trace = {
      ...lookup,
      source: 'imported',
      gaps: [{ missing: 'usage', reason: 'The output is undercounted.' }],
    };
    const page = await open(renderHtml(resultsFrom([testFrom('session 7', [trial(trace, null)])])));
    await texts(page, '.test > span, .test > small, .run > dl, .step summary').toEqual([
      'Where is my lamp?',
      'session 7 · 1 run · ≥ $0.002 · refund.spec.ts',
      'Cost ≥ $0.002 Time 400 ms Tokens in ≥ 1,000 Tokens out ≥ 100 Steps 1 Tool calls 1 Source imported',
      'step 1 gpt-4o · 1,000 in, ≥ 100 out 300 ms ≥ $0.002',
    ]);
    await texts(page, '.tiles strong').toEqual(['1', '1', '≥ $0.002', '≥ 1,100', '400 ms', '0']);
    await page.getByRole('link', { name: 'Cost and time' }).click();
    await texts(page, '.bars > div').toEqual(['Where is my lamp? ≥ $0.002', 'Where is my lamp? 400 ms']);
  });

  test('a jump to a call shows its arguments as text, which the arrow keys scroll', async () => {
    const note = Array.from({ length: 80 }, (_, line) => `"line" ${line}`).join('\n');
    const calls = [...Array.from({ length: 40 }, () => ({ name: 'get_order' })), { ...refund, args: { note } }];
    const page = await open(only(checked(timedRun('Go', [...calls, ...calls.slice(0, 20)]))));
    await page.getByRole('button', { name: 'Call 41, issue_refund' }).click();
    await texts(page, ':focus .number').toEqual(['41']);
    const args = page.locator('.row[open] pre').first();
    expect(await isOnScreen(args)).toBe(true);
    expect(await args.textContent()).toContain('note:\n    ""line" 0\n     "line" 1\n');
    await page.keyboard.press('Tab');
    await page.keyboard.press('ArrowDown');
    await expect.poll(() => args.evaluate((box) => box === document.activeElement && box.scrollTop > 0)).toBe(true);
  });

  test.each(['light', 'dark'])('fits a phone, and all text has a contrast of 4.5, in %s', async (colorScheme) => {
    const page = await open(html, { width: 390, colorScheme });
    const views = ['', 'search=order&pane=conversation', 'test=1&pane=rules', 'test=2&folds=baseline+failure&open=5'];
    for (const hash of [...views, 'view=compare&test=2', 'view=costs', 'view=baseline', 'view=rules']) {
      await page.evaluate((to) => (location.hash = to), hash);
      await settled(page);
      const { lowest, isDark, tooWide } = await page.evaluate(measureLook);
      expect(lowest.contrast, `${hash}: ${lowest.text}`).toBeGreaterThanOrEqual(4.5);
      expect({ hash, isDark, tooWide }).toEqual({ hash, isDark: colorScheme === 'dark', tooWide: 0 });
    }
  });
});
