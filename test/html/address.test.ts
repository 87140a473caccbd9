import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { renderHtml } from '../../src/report/html/index.ts';
import { traceFrom } from '../support/traces.ts';
import { describeInChromium, settled, texts } from './browser.ts';
import { isOnScreen } from './look.ts';
import { profile, resultsFrom, runFrom, testFrom, timedRun } from './results.ts';

const RULE = 'refund & verify #1';

/** The second run of a test fails a tool, the third books flight HAT, and the fourth breaks the rule. */
function runOf(task, run) {
  const calls = [
    { name: 'find', args: { task, run }, ...(run === 2 ? { error: new Error('No seat') } : { result: 'found' }) },
    ...(run === 3 ? [{ name: 'book', args: { flight: 'HAT' }, result: `${'seat\n'.repeat(2100)}HAT` }] : []),
    ...(run === 4 ? Array.from({ length: 5 }, () => ({ name: 'refund' })) : []),
  ];
  const violations = run === 4 ? [1, 2, 3, 4, 5].map((index) => ({ index, reason: 'nobody was verified' })) : [];
  const trace = { ...timedRun(`Task ${task}, run ${run}`, calls), rules: [{ rule: RULE, triggered: 1, violations }] };
  return runFrom(trace, { verdict: run % 2 === 0 ? 'failed' : 'passed', judgedBy: 'run' });
}

const taskOf = (task, runs, more) =>
  testFrom(
    `task ${task}`,
    Array.from({ length: runs }, (_, run) => runOf(task, run + 1)),
    more,
  );
const failed = { status: 'failed', failure: 'Too few passed.' };
const html = renderHtml(resultsFrom([taskOf(1, 4, failed), taskOf(2, 2, failed), taskOf(3, 4, {}), taskOf(4, 0, {})]), {
  tests: [{ ...taskOf(1, 0, {}), baseline: profile(), current: profile(), regressions: [], notes: [] }],
});

const OPENING = '.message .rest';

/** Runs in the page: all that it shows, apart from the focus and how far it is scrolled. */
function screen() {
  const all = (selector, read) =>
    [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility()).map(read);
  return {
    address: location.hash,
    text: document.body.innerText,
    controls: all('input, select', (each) => (each.type === 'radio' ? each.checked : each.value)),
    marked: all(
      'mark, .match, .current, [aria-selected], [aria-current], [aria-pressed=true]',
      (each) => each.innerText,
    ),
    open: all('details', (each) => each.open),
    links: all('a', (each) => each.hash),
  };
}

/** Each kind of control, so that the many rows do not crowd out the few buttons. */
const CLICKED = ['nav a', 'main a', '.test', '.runs input', '.fold summary', 'summary', '[aria-pressed]'].concat([
  '.stepper button',
  '.notice button',
  'pre button',
]);
const STARTS = ['', 'test=1&run=4', 'test=3&run=3&open=5', 'search=hat', 'view=rules', 'view=compare&test=1&other=4'];
const action = fc.oneof(
  { weight: 16, arbitrary: fc.record({ click: fc.constantFrom(...CLICKED), nth: fc.nat(60) }) },
  { weight: 3, arbitrary: fc.record({ type: fc.constantFrom('', 'HAT', 'run 2', 'task 3', 'verif', ' & ', 'zz') }) },
  { weight: 3, arbitrary: fc.record({ select: fc.nat(2), nth: fc.nat(8) }) },
  { weight: 2, arbitrary: fc.record({ key: fc.constantFrom('ArrowDown', 'ArrowUp', 'Home') }) },
  { weight: 2, arbitrary: fc.record({ travel: fc.constantFrom('back', 'back', 'forward') }) },
);

/** Runs in the page, where an action takes a fraction of the time that driving the mouse does. */
async function act(actions) {
  const pick = (selector, at) => {
    const all = [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
    return all[at % all.length];
  };
  const enter = (control, change, event) => {
    if (control) Object.assign(control, change(control)).dispatchEvent(new Event(event));
  };
  for (const { address, click, nth, type, select, key, travel } of actions) {
    if (address !== undefined) location.hash = address;
    if (click) pick(click, nth)?.click();
    if (type !== undefined) enter(pick('[type=search]', 0), () => ({ value: type }), 'input');
    if (select !== undefined)
      enter(pick('select', select), ({ length }) => ({ selectedIndex: nth % length }), 'change');
    if (key) pick('.tests', 0)?.dispatchEvent(new KeyboardEvent('keydown', { key }));
    if (travel) {
      const entry = navigation.entries()[navigation.currentEntry.index + (travel === 'back' ? -1 : 1)];
      if (entry?.url.split('#')[0] === location.href.split('#')[0]) await navigation[travel]().finished;
    }
    do await new Promise((resolve) => setTimeout(resolve));
    while (document.querySelector('[aria-busy]'));
  }
}

describeInChromium("the report's address", (open) => {
  test('after any actions, reloading shows the same thing', { timeout: 60_000 }, async () => {
    const page = await open(html);
    const seen = new Set();
    const visit = fc.tuple(fc.constantFrom(...STARTS), fc.array(action, { minLength: 4, maxLength: 10 }));
    // Controls that few screens have, which chance may miss.
    const examples = [
      [
        'search=hat&test=1&run=3&open=5',
        [
          { click: 'pre button', nth: 0 },
          { click: '.fold summary', nth: 0 },
        ],
      ],
      [
        'test=1&run=4',
        [
          { select: 0, nth: 3 },
          { click: '.notice > button', nth: 0 },
          { click: '[aria-pressed]', nth: 1 },
        ],
      ],
      [
        'view=compare&test=1&other=4',
        [
          { select: 0, nth: 2 },
          { click: 'summary', nth: 1 },
        ],
      ],
    ];
    for (const [start, actions] of await fc.sample(visit, { seed: 7, numRuns: 20, examples })) {
      await page.evaluate(act, [{ address: start }, ...actions]);
      await settled(page);
      const before = await page.evaluate(screen);
      await page.reload();
      await settled(page);
      expect(await page.evaluate(screen), JSON.stringify([start, actions])).toEqual(before);
      for (const key of new URLSearchParams(before.address.slice(1)).keys()) seen.add(key);
    }
    const keys = ['view', 'search', 'status', 'test', 'run', 'other', 'pane', 'match', 'open', 'folds', 'more'];
    expect(keys.filter((key) => !seen.has(key))).toEqual([]);
  });

  test('it names the run that a search chose, and Back retraces the way there', async () => {
    const page = await open(html, { hash: '#view=costs' });
    await page.getByRole('link', { name: 'Tests' }).click();
    await texts(page, OPENING).toEqual(['Task 1, run 4']);
    await page.getByLabel('Search').pressSequentially('hat');
    await texts(page, OPENING).toEqual(['Task 1, run 3']);
    await page.getByRole('listbox').press('ArrowDown');
    await texts(page, OPENING).toEqual(['Task 3, run 3']);
    expect(new URL(page.url()).hash).toBe('#search=hat&test=3&run=3&match=1&open=5');

    await page.getByRole('link', { name: 'Cost and time' }).click();
    await page.getByRole('link', { name: 'task 3 (run 4)' }).first().click();
    await texts(page, OPENING).toEqual(['Task 3, run 4']);
    await page.goBack();
    for (const opening of ['Task 3, run 3', 'Task 1, run 3', 'Task 1, run 4']) {
      await page.goBack();
      await texts(page, OPENING).toEqual([opening]);
    }
    expect(await page.getByLabel('Search').inputValue()).toBe('');
  });

  test('Back returns to where the page was scrolled', async () => {
    const page = await open(html, { hash: '#test=1&run=4&open=3+5+7+9+11' });
    await settled(page);
    await page.$eval('.chosen', (card) => (card.scrollTop = 123));
    await page.getByRole('option', { name: 'task 2' }).click();
    await texts(page, OPENING).toEqual(['Task 2, run 2']);
    await page.goBack();
    await expect.poll(() => page.$eval('.chosen', (card) => card.scrollTop)).toBe(123);
  });

  test('one that names nothing says so, and shows no other run', async () => {
    const page = await open(html);
    const reasons = {
      'test=9': 'This report has no test 9. It has 4 tests.',
      'test=2&run=3': '"task 2" has no run 3. It has 2 runs.',
      'test=2&run=0': '"task 2" has no run 0. It has 2 runs.',
      'run=1': 'The address names run 1, but no test.',
      'tool=fly': 'This report has no tool "fly".',
      'pane=toString': 'A run has no pane "toString".',
      'view=%': 'This report has no tab "%".',
      'view=compare&test=2&other=7': 'This report has no runs 1 and 7 of test 2.',
    };
    for (const [hash, reason] of Object.entries(reasons)) {
      await page.evaluate((to) => (location.hash = to), hash);
      await texts(page, '.notice p, .row, [aria-selected]').toEqual([reason]);
    }
    await page.evaluate(() => (location.hash = 'search=HAT&test=2&run=1'));
    await texts(page, `.notice strong, ${OPENING}`).toEqual(['The filters leave this out', 'Task 2, run 1']);
  });

  test('a status, a rule and a tool error each lead to the runs that have it', async () => {
    const page = await open(html, { hash: '#test=1&run=2' });
    await page.getByLabel('Status').selectOption('violation');
    await texts(page, `${OPENING}, .current .number`).toEqual(['Task 1, run 4', '2']);
    for (const [name, shown] of [
      ['10 violations', ['2 of 4 tests', 'Task 1, run 4', 'refund']],
      ['3 errors', ['3 of 4 tests', 'Task 1, run 2', 'find']],
    ]) {
      await page.getByRole('link', { name: 'Rules and tools' }).click();
      await page.getByRole('link', { name }).click();
      await texts(page, `aside h4, ${OPENING}, .current[open] b`).toEqual(shown);
    }
  });

  test.each([1280, 390])('stepping scrolls to each match and crosses runs, at %i pixels', async (width) => {
    const page = await open(html, { hash: '#search=run+2', width });
    const expectAt = async (tally) => {
      await texts(page, '.stepper small').toEqual([tally]);
      expect(await isOnScreen(page.locator('.run pre mark').last())).toBe(true);
    };
    await expectAt('Match 1 of 2 · 1 of 3 runs');
    for (const [name, tally] of [
      ['Next', 'Match 2 of 2 · 1 of 3 runs'],
      ['Next', 'Match 1 of 2 · 2 of 3 runs'],
      ['Previous', 'Match 2 of 2 · 1 of 3 runs'],
      ['Previous', 'Match 1 of 2 · 1 of 3 runs'],
      ['Previous', 'Match 2 of 2 · 3 of 3 runs'],
    ]) {
      await page.getByRole('button', { name: `${name} match` }).click();
      await expectAt(tally);
    }
  });

  test('search finds and highlights each text of a run, wherever it is shown', { timeout: 60_000 }, async () => {
    const words = [];
    const word = () => words[words.push(`w${words.length}z`) - 1];
    const id = word();
    const args = { [word()]: `"quoted"\n${word()}`, isPaid: false, on: new Date(0) };
    const trace = traceFrom([
      { type: 'run-start', input: word(), metadata: { [word()]: 1 } },
      ...['system', 'user'].map((role) => ({ type: 'message', role, text: word() })),
      { type: 'model-error', message: word() },
      { type: 'model-call', model: word(), provider: word(), finishReason: word(), text: word() },
      { type: 'tool-start', id, name: word(), args },
      { type: 'tool-end', id, result: `${'long\n'.repeat(5000)}${word()}` },
      { type: 'handoff', to: word() },
      { type: 'gap', missing: 'usage', reason: word() },
      { type: 'run-end', output: word(), error: new Error(word()) },
    ]);
    const rules = [
      { rule: word(), triggered: 1, violations: [{ index: 0, reason: word() }] },
      { rule: word(), triggered: 1, violations: [], prevented: [{ index: 0, reason: word() }], undecided: word() },
    ];
    const tests = [
      taskOf(1, 1, {}),
      testFrom('all', [runFrom({ ...runFrom(trace).trace, rules })], { failure: `First\n${word()}` }),
    ];
    const page = await open(renderHtml(resultsFrom(tests)));
    for (const text of [...words, 'isPaid: false', '"quoted"', 'Date(1970']) {
      await page.evaluate(act, [{ type: text.toUpperCase() }]);
      const isSeen = await page.$$eval('.chosen mark', (marks) =>
        marks.some((mark) => {
          const { left, top } = mark.getBoundingClientRect();
          return document.elementFromPoint(left + 2, top + 2) === mark;
        }),
      );
      expect({ text, isSeen }).toEqual({ text, isSeen: true });
    }
  });
});
