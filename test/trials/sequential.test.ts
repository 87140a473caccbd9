import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { sequentialTest } from 'tracespec';
import { expect, test } from 'vitest';
import { clopperPearson, fisherDrop } from '../../src/check/statistics/distributions.ts';
import { intervalAfterStopping, runsStillNeeded } from '../../src/check/statistics/stopping.ts';
import { seededRandom } from './agents.ts';

const standard = sequentialTest({ rate: 0.9, unacceptable: 0.7 });

/** Walks every sequence of results, one by one. */
function everyPath(decide, rate, passed = 0, failed = 0) {
  const pass = decide(passed, failed);
  if (pass !== undefined)
    return [{ pass, passed, runs: passed + failed, chance: rate ** passed * (1 - rate) ** failed }];
  return [...everyPath(decide, rate, passed + 1, failed), ...everyPath(decide, rate, passed, failed + 1)];
}
const total = (paths, amount) => paths.reduce((sum, path) => sum + path.chance * amount(path), 0);

test('90% against 70% takes 2.5 times fewer runs than 41 at 98%, and 4 times fewer at 50%', () => {
  expect(standard.fixedRuns).toBe(41);
  expect(41 / standard.at(0.98).meanRuns).toBeGreaterThanOrEqual(2.5);
  expect(41 / standard.at(0.5).meanRuns).toBeGreaterThanOrEqual(4);
  expect(standard.at(0.9).passChance).toBeGreaterThanOrEqual(0.95);
  expect(standard.at(0.7).passChance).toBeLessThanOrEqual(0.05);
});

test.each([0.5, 0.7, 0.8, 0.9, 0.98])('a seeded simulation agrees with the calculation at %d', (rate) => {
  const [random, repeats] = [seededRandom(7), 40_000];
  let [passes, runs] = [0, 0];
  for (let repeat = 0; repeat < repeats; repeat++) {
    let [passed, failed] = [0, 0];
    while (standard.decide(passed, failed) === undefined) {
      if (random() < rate) passed++;
      else failed++;
    }
    passes += Number(standard.decide(passed, failed));
    runs += passed + failed;
  }
  const { passChance, meanRuns } = standard.at(rate);
  expect(Math.abs(passes / repeats - passChance)).toBeLessThan(0.008);
  expect(Math.abs(runs / repeats - meanRuns)).toBeLessThan(0.3);
});

test.each([
  [0.9, 0.4],
  [0.6, 0.1],
  [1, 0.8],
  [0.99, 0.01],
])('the calculation equals a walk of every path, for %d against %d', (rate, unacceptable) => {
  const design = sequentialTest({ rate, unacceptable });
  for (const trueRate of [0, 0.3, unacceptable, rate, 1]) {
    const paths = everyPath(design.decide, trueRate);
    expect(design.at(trueRate).passChance).toBeCloseTo(
      total(paths, ({ pass }) => Number(pass)),
      10,
    );
    expect(design.at(trueRate).meanRuns).toBeCloseTo(
      total(paths, ({ runs }) => runs),
      9,
    );
    expect(Math.max(...paths.map(({ runs }) => runs))).toBeLessThanOrEqual(design.maxRuns);
    expect(runsStillNeeded(design.decide, { passed: 0, runs: 0 })).toBe(Math.min(...paths.map(({ runs }) => runs)));
  }
});

test('any design keeps both errors, and needs fewer runs than a fixed sample', async () => {
  const hundredths = (min, max) => fc.integer({ min, max }).map((value) => value / 100);
  const targets = fc
    .record({
      rate: hundredths(10, 100),
      unacceptable: hundredths(1, 94),
      falseFail: hundredths(1, 20),
      falsePass: hundredths(1, 20),
    })
    .filter(({ rate, unacceptable }) => rate - unacceptable > 0.06);
  await fc.assert(
    fc.property(targets, (target) => {
      const design = sequentialTest(target);
      const [good, bad] = [design.at(target.rate), design.at(target.unacceptable)];
      expect(1 - good.passChance).toBeLessThanOrEqual(target.falseFail);
      expect(bad.passChance).toBeLessThanOrEqual(target.falsePass);
      expect((good.meanRuns + bad.meanRuns) / 2).toBeLessThanOrEqual(design.fixedRuns);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('the interval after stopping covers every true rate at least 95% of the time', () => {
  const { decide } = sequentialTest({ rate: 0.9, unacceptable: 0.4 });
  const intervals = new Map();
  for (const stop of everyPath(decide, 0.5)) {
    const key = `${stop.passed}/${stop.runs}`;
    if (!intervals.has(key)) intervals.set(key, intervalAfterStopping(decide, stop));
  }
  for (let rate = 0; rate <= 1; rate += 1 / 64) {
    const covered = total(everyPath(decide, rate), ({ passed, runs }) => {
      const [low, high] = intervals.get(`${passed}/${runs}`);
      return Number(low <= rate && rate <= high);
    });
    expect(covered).toBeGreaterThanOrEqual(0.95);
  }
  // Where only one sequence leads to the stop, the usual interval is right too.
  const straight = { passed: 12, runs: 12 };
  expect(intervalAfterStopping(standard.decide, straight)[0]).toBeCloseTo(clopperPearson(straight)[0], 5);
});

test('the interval and the p-value match their textbook values', () => {
  expect(clopperPearson({ passed: 8, runs: 10 })).toEqual([expect.closeTo(0.443905, 5), expect.closeTo(0.974789, 5)]);
  expect(clopperPearson({ passed: 0, runs: 10 })).toEqual([0, expect.closeTo(1 - 0.025 ** 0.1, 6)]);
  // The lady tasting tea.
  expect(fisherDrop({ passed: 4, runs: 4 }, { passed: 0, runs: 4 })).toBeCloseTo(1 / 70, 10);
  expect(fisherDrop({ passed: 3, runs: 4 }, { passed: 1, runs: 4 })).toBeCloseTo(17 / 70, 10);
  expect(fisherDrop({ passed: 0, runs: 4 }, { passed: 4, runs: 4 })).toBe(1);
});

test.each([
  [{ rate: 90 }, 'rate must be above 0 and at most 1, such as 0.9 for 90%, but is 90.'],
  [{ rate: NaN }, 'rate must be above 0'],
  [{ rate: 1 }, 'Give an `unacceptable` below the rate of 1'],
  [{ rate: 0.8, unacceptable: 0.9 }, 'Give an `unacceptable` below the rate of 0.8'],
  [{ rate: 0.5, unacceptable: 0.4999 }, 'takes over 2,000 runs'],
  [{ falsePass: 0 }, 'falsePass must be at least 0.000001 and below 0.5, but is 0.'],
  [{ unaceptable: 0.5 }, 'Did you mean "unacceptable"?'],
])('%j is refused', (options, message) => {
  expect(() => sequentialTest(options)).toThrow(message);
});

test('the tables in the docs are current', () => {
  const page = readFileSync(new URL('../../docs/trials.md', import.meta.url), 'utf8').replace(/ +/g, ' ');
  const percent = (share) => `${(share * 100).toFixed(2)}%`;
  const byTrueRate = [1, 0.98, 0.95, 0.9, 0.8, 0.7, 0.5, 0].map((rate) => {
    const { passChance, meanRuns } = standard.at(rate);
    return [`${Math.round(rate * 100)}%`, percent(passChance), meanRuns.toFixed(1)];
  });
  const targets = [{ rate: 0.5 }, { rate: 0.8 }, { rate: 0.9 }, { rate: 0.95 }, { rate: 0.99 }];
  const byTarget = [...targets, { rate: 0.9, unacceptable: 0.5 }, { rate: 1, unacceptable: 0.9 }].map((target) => {
    const design = sequentialTest(target);
    const { rate, unacceptable, fixedRuns, maxRuns } = design;
    const at = (trueRate) => design.at(trueRate);
    const errors = [1 - at(rate).passChance, at(unacceptable).passChance].map(percent);
    return [rate, unacceptable, ...errors, at(1).meanRuns, at(rate).meanRuns.toFixed(1), maxRuns, fixedRuns];
  });
  for (const rows of [byTrueRate, byTarget])
    expect(page).toContain(rows.map((row) => `| ${row.join(' | ')} |`).join('\n'));
});
