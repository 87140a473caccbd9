import { expect, test } from 'vitest';
import { renderHtml } from '../../src/report/html/index.ts';
import { traceFrom } from '../support/traces.ts';
import { describeInChromium, settled, texts } from './browser.ts';
import { profile, resultsFrom, runFrom, testFrom, timedRun } from './results.ts';
import { unpacked } from './unpack.ts';

const MARKUP = `</script><!--<script><u id="x">&amp;$&'\u001b[31m\u202e\u2028`;
const SHOWN = `</script><!--<script><u id="x">&amp;$&'\\u001b[31m\\u202e\\u2028`;

function reportWith(text) {
  const trace = traceFrom([
    { type: 'run-start', input: text, metadata: { [text]: text } },
    ...['system', 'user'].map((role) => ({ type: 'message', role, text })),
    { type: 'model-error', message: text },
    { type: 'model-call', model: text, provider: text, agent: text, text, finishReason: text, costUsd: 1 },
    { type: 'tool-start', id: text, name: text, args: { [text]: text } },
    { type: 'tool-end', id: text, result: text },
    { type: 'handoff', to: text },
    { type: 'gap', missing: 'usage', reason: text },
    { type: 'run-end', output: text, error: new Error(text) },
  ]);
  const rules = [{ rule: text, triggered: 1, violations: [{ index: 0, reason: text }] }];
  const tests = [testFrom(text, [runFrom({ ...trace, rules })], { file: text, status: 'failed', failure: text })];
  const side = profile({ paths: [[text]] });
  return renderHtml(resultsFrom(tests, { problems: [text] }), {
    tests: [{ file: text, name: text, baseline: side, current: side, regressions: [text], notes: [text] }],
  });
}

test('the page is under 100 kB, and its script cannot end its own element', () => {
  const html = renderHtml(resultsFrom([]));
  expect(Buffer.byteLength(html)).toBeLessThan(100_000);
  expect(html.match(/<!--|<\/?script/gi)).toEqual(['<script', '</script', '<script', '</script']);
});

test("users' text adds no tag to the file", () => {
  const tags = (html) => html.match(/<[!/\w]+/g);
  expect(tags(reportWith(MARKUP))).toEqual(tags(reportWith('plain')));
});

test('the same results give the same file, which holds every run', () => {
  const results = resultsFrom([testFrom('one', [runFrom(timedRun('a needle', [{ name: 'find' }]))])]);
  expect(renderHtml(results)).toBe(renderHtml(results));
  expect(unpacked(renderHtml(results))).toContain('a needle');
});

describeInChromium('the report page at its limits', (open) => {
  test('markup and terminal escapes stay text in every view', async () => {
    const page = await open(reportWith(MARKUP));
    const expectOnlyText = async () => {
      await settled(page);
      await page.$$eval('details', (all) => all.forEach((each) => (each.open = true)));
      await page.waitForFunction(() => !document.querySelector('details:not(:has(.detail))'));
      const text = await page.locator('main').textContent();
      expect(text).toContain(SHOWN);
      expect(text).not.toMatch(/[^\P{Cc}\n]|[\u202e\u2028]/u);
      expect(await page.locator('u, header script, main script').count()).toBe(0);
    };
    await texts(page, '.card h2, .call b, .reason').toEqual([SHOWN, SHOWN, SHOWN]);
    for (const name of ['Waterfall', 'Conversation', 'Input and output', 'Rules']) {
      await page.getByRole('button', { name, exact: true }).click();
      await expectOnlyText();
    }
    for (const name of ['Cost and time', 'Baseline', 'Rules and tools']) {
      await page.getByRole('link', { name }).click();
      await texts(page, '[aria-current]').toEqual([name]);
      await expectOnlyText();
    }

    // Through the address, as a filter, as a highlight and as something that is not there.
    await page.locator('td a').first().click();
    await page.getByLabel('Search').fill(SHOWN);
    await settled(page);
    await page.reload();
    await texts(page, 'h2 mark').toEqual([SHOWN]);
    await expectOnlyText();
    await page.evaluate((text) => (location.hash = `test=${encodeURIComponent(text)}`), MARKUP);
    await texts(page, 'main strong').toEqual(['Nothing is at this address']);
    await expectOnlyText();
  });

  test('10,000 runs build only what is on screen, and any of them can be found', async () => {
    const run = runFrom(timedRun('Hello', [{ name: 'find' }]));
    const tests = Array.from({ length: 10_000 }, (_, n) =>
      testFrom(`case ${n}`, [{ ...run, trace: { ...run.trace, input: `input-${n}-"é"` } }]),
    );
    const page = await open(renderHtml(resultsFrom(tests)));
    await page.getByRole('button', { name: 'Input and output' }).click();
    await page.getByRole('listbox').press('End');
    await texts(page, '.run pre').toContain('input-9999-"é"');
    await page.$eval('.tests', (list) => (list.scrollTop = list.scrollHeight / 2));
    await texts(page, '.test > span').toContain('case 5000');
    expect(await page.locator('.test').count()).toBeLessThanOrEqual(250);

    await page.getByLabel('Search').fill('input-7777-"É');
    await texts(page, '.test > span').toEqual(['case 7777']);
    await texts(page, '.run pre').toContain('input-7777-"é"');
  });

  test('a test of many runs puts those that failed first', async () => {
    const run = runFrom(timedRun('Hello', [{ name: 'find' }]));
    const runs = Array.from({ length: 500 }, (_, n) => ({ ...run, verdict: n === 400 ? 'failed' : 'passed' }));
    const page = await open(renderHtml(resultsFrom([testFrom('many', runs)])));
    await texts(page, '.runs label:nth-child(-n + 2)').toEqual(['✕ 401', '1']);
    await page.getByRole('button', { name: 'Show more (440 left)' }).click();
    expect(await page.getByRole('radio').count()).toBe(300);
  });

  test('a run of 10,000 calls builds only what is on screen, and goes straight to a violation or a match', async () => {
    const calls = Array.from({ length: 10_000 }, (_, n) => ({ name: 'find', args: { n } }));
    const rules = [{ rule: 'not 8000', triggered: 10_000, violations: [{ index: 8000, reason: 'it is 8000' }] }];
    const page = await open(
      renderHtml(resultsFrom([testFrom('long', [runFrom({ ...timedRun('Go', calls), rules })])])),
    );
    await page.getByRole('button', { name: 'Call 8001, find' }).click();
    await texts(page, '.row[open] pre').toEqual(['{ n: 8000 }']);
    const { y } = await page.locator(':focus').boundingBox();
    expect(y).toBeGreaterThan(150);
    expect(y).toBeLessThan(900);
    await page.keyboard.press('End');
    await texts(page, ':focus .number').toEqual(['10000']);
    expect(await page.locator('.row').count()).toBeLessThanOrEqual(300);

    await page.getByLabel('Search').fill('555');
    await texts(page, '.stepper small, .row[open] pre').toEqual(['Match 1 of 19 · 1 of 1 runs', '{ n: 555 }']);
    await page.getByRole('button', { name: 'Next match' }).click();
    await page.keyboard.press('Enter');
    await texts(page, '.stepper small, .row[open] pre').toEqual(['Match 3 of 19 · 1 of 1 runs', '{ n: 2555 }']);
  });
});
