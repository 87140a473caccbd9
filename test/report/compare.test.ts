import { describe, expect, test } from 'vitest';
import { baselineOf, randomFrom, compareWith, resultsOf, runOf, testOf, traceOf, trialsOf } from './make.ts';

const diff = (before, after, options?) =>
  compareWith(resultsOf(testOf('refund', after)), baselineOf(testOf('refund', before)), options).tests[0]!;

describe('scripted and replayed runs', () => {
  test('may grow by the tolerance, and no more', () => {
    expect(diff([runOf()], [runOf({ source: 'replayed', costUsd: 0.0105, tokens: 1050 })]).regressions).toEqual([]);
    const grown = [runOf({ costUsd: 0.0106, tokens: 1051, steps: 3 })];
    expect(diff([runOf()], grown).regressions).toMatchInlineSnapshot(`
      [
        "Cost per run rose from $0.01 to $0.0106 (+6%).",
        "Tokens per run rose from 1,000 to 1,051 (+5.1%).",
        "Steps per run rose from 2 to 3 (+50%).",
      ]
    `);
    expect(diff([runOf()], grown, { tolerance: { costUsd: 0.1, tokens: 0.1, steps: 0.5 } }).regressions).toEqual([]);
    expect(diff(grown, [runOf({ tokens: 500 })])).toMatchObject({ regressions: [], notes: { length: 3 } });
  });

  test('regress on one lost pass, a lost measure or lost runs', () => {
    expect([
      diff([runOf(), runOf()], [runOf(), runOf({ verdict: 'failed' })]).regressions,
      diff([runOf(), runOf()], [runOf(), runOf({ costUsd: null })]).regressions,
      diff([runOf({ costUsd: 0 })], [runOf()]).regressions,
      diff([runOf()], []).regressions,
    ]).toMatchInlineSnapshot(`
      [
        [
          "The pass rate fell from 2 of 2 to 1 of 2.",
        ],
        [
          "Cost can no longer be measured.",
        ],
        [
          "Cost per run rose from $0.00 to $0.01.",
        ],
        [
          "It passed without a run; the baseline has 1.",
        ],
      ]
    `);
  });

  test('regress on any change of path, but not on the order of concurrent calls', () => {
    const along = (...stages) => [runOf({ trace: traceOf(...stages) })];
    expect(diff(along(['a', 'b'], 'c'), along(['b', 'a'], 'c')).regressions).toEqual([]);
    expect([
      diff(along('verify', 'refund'), along('refund')).regressions,
      diff(along(...'abcdefg'.split('')), along(...'abcde'.split(''), ['x', 'f'])).regressions,
    ]).toMatchInlineSnapshot(`
      [
        [
          "The tool path changed from [verify, refund] to [refund].",
        ],
        [
          "The tool path changed from […, c, d, e, f, g] to […, c, d, e, f + x].",
          "A new tool x.",
          "A new transition e -> x.",
        ],
      ]
    `);
  });

  test('are compared exactly with the live run that was recorded', () => {
    const recorded = [runOf({ source: 'live' })];
    expect(diff(recorded, [runOf({ source: 'replayed' })]).regressions).toEqual([]);
    expect(diff(recorded, [runOf({ source: 'replayed', trace: traceOf('wipe') })]).regressions).toContain(
      'A new tool wipe.',
    );
  });

  test('are not compared where the test skipped itself halfway', () => {
    const halfway = resultsOf(testOf('refund', [runOf({ trace: traceOf() })], { status: 'skipped' }));
    expect(compareWith(halfway, baselineOf(testOf('refund', [runOf()]))).tests).toMatchObject([
      { current: null, regressions: [] },
    ]);
  });

  test('count only the last try', () => {
    const retried = [runOf({ verdict: 'failed', costUsd: 9 }), runOf({ attempt: 2 })];
    expect(diff([runOf()], retried).regressions).toEqual([]);
  });
});

describe('live runs', () => {
  test('regress on a significant drop or rise, and only name a new tool', () => {
    expect(diff(trialsOf(19, 20), trialsOf(16, 20)).regressions).toEqual([]);
    const worse = diff(trialsOf(19, 20), trialsOf(6, 20, { costUsd: 0.02, trace: traceOf('look', 'wipe') }));
    expect([worse.regressions, worse.notes]).toMatchInlineSnapshot(`
      [
        [
          "The pass rate fell from 19 of 20 to 6 of 20 (p = 0.000020).",
          "Cost per run rose from $0.01 to $0.02 (+100%): 20 of 20 runs went past the baseline's 90th percentile (p = 1.7e-9).",
        ],
        [
          "A new tool wipe.",
          "A new transition look -> wipe.",
        ],
      ]
    `);
  });

  test('say when they are too few to test', () => {
    expect(diff(trialsOf(1, 1), trialsOf(0, 1, { costUsd: 9 }))).toMatchObject({
      regressions: [],
      notes: ['Too few live trials to test the pass rate.'],
    });
  });

  test('count the turns of a try as one verdict, and every try', () => {
    const turns = (attempt: number, passed: number) => trialsOf(passed, 20, { judgedBy: 'test', attempt });
    const { current, regressions } = diff(turns(1, 20), [...turns(1, 0), ...turns(2, 20)]);
    expect(current).toMatchObject({ runs: 40, passed: 1, failed: 1 });
    expect(regressions).toEqual([]);
  });

  test('one test that collapses is not hidden by nine that hold, or by many single runs', () => {
    const suite = (passed: number) => [
      ...Array.from({ length: 9 }, (_, place) => testOf(`steady ${place}`, trialsOf(10, 10))),
      ...Array.from({ length: 500 }, (_, place) => testOf(`single ${place}`, trialsOf(1, 1))),
      testOf('tenth', trialsOf(passed, 10)),
    ];
    for (const passed of [0, 3]) {
      const { tests } = compareWith(resultsOf(...suite(passed)), baselineOf(...suite(10)));
      expect(tests.filter((one) => one.regressions.length > 0).map((one) => one.name)).toEqual(['tenth']);
    }
  });
});

describe('a seeded simulation of 50 live tests with 20 trials each', { timeout: 600_000 }, () => {
  const BUILDS = Number(process.env.TRACESPEC_SIMULATED_BUILDS ?? 100);
  const trace = runOf({ trace: traceOf() }).trace;

  /** The share of builds in which a chosen test regresses. Each build has a fresh baseline. */
  function alarms(seed: number, before: (test: number) => number, after = before, chosen = (_name: string) => true) {
    const random = randomFrom(seed);
    const trial = (rate: number) => {
      // Steps are skewed, and tokens have a long tail.
      const steps = 2 + Math.floor(-1.5 * Math.log(random()));
      const inputTokens = Math.round((steps * 800) / random() ** 0.4);
      const metrics = { inputTokens, outputTokens: 0, steps, costUsd: inputTokens * 2e-6 };
      const verdict = random() < rate ? 'passed' : 'failed';
      return { trace: { source: 'live', toolCalls: trace.toolCalls, metrics }, verdict, judgedBy: 'run', attempt: 1 };
    };
    const suite = (rate: (test: number) => number) =>
      Array.from({ length: 50 }, (_, place) =>
        testOf(
          `${place}`,
          Array.from({ length: 20 }, () => trial(rate(place))),
        ),
      );
    let failed = 0;
    for (let build = 0; build < BUILDS; build++) {
      const { tests } = compareWith(resultsOf(...suite(after)), baselineOf(...suite(before)));
      if (tests.some((one) => chosen(one.name) && one.regressions.length > 0)) failed++;
    }
    return failed / BUILDS;
  }

  test('raises a false alarm in at most 5% of builds', async ({ annotate }) => {
    const share = alarms(11, (place) => 0.5 + place / 100);
    await annotate(`false alarms: ${share}`);
    expect(share).toBeLessThanOrEqual(0.05);
  });

  test('catches one test falling from 95% to 30% in at least 80% of builds', async ({ annotate }) => {
    const share = alarms(
      12,
      () => 0.95,
      (place) => (place === 0 ? 0.3 : 0.95),
      (name) => name === '0',
    );
    await annotate(`caught: ${share}`);
    expect(share).toBeGreaterThanOrEqual(0.8);
  });
});
