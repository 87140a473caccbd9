import { harness, record, rule } from 'tracespec';
import { matchers } from 'tracespec/matchers';
import { describe, expect, test } from 'vitest';
import { differenceInterval, logLikelihood, pairedTest } from '../../src/check/statistics/paired.ts';
import { randomFrom } from '../report/make.ts';
import { behaviourOf, fixedPairs, MIXED, worseBy } from './paired-errors.mjs';

describe('the paired test', () => {
  test('fits the likelihood as a search does', () => {
    const random = randomFrom(3);
    const draw = () => Math.floor(random() ** 3 * 20);
    for (let round = 0; round < 100; round++) {
      const [counts, difference] = [{ wins: draw(), losses: draw(), ties: draw() + (round % 2) }, random() - 0.5];
      if (counts.wins + counts.losses + counts.ties === 0) continue;
      const term = (times, chance) => (times ? times * Math.log(Math.max(0, chance)) : 0);
      const tried = Array.from({ length: 2001 }, (_, step) => {
        const tie = ((1 - Math.abs(difference)) * step) / 2000;
        return (
          term(counts.wins, (1 - tie + difference) / 2) +
          term(counts.losses, (1 - tie - difference) / 2) +
          term(counts.ties, tie)
        );
      });
      expect(logLikelihood(counts, difference)).toBeCloseTo(Math.max(...tried), 2);
    }
  });

  test.each([
    [0.1, [0, 0.01, 0.06]],
    [0.2, [0, 0.03, 0.15]],
    [0.35, [0, 0.05, 0.3]],
    [0.5, [0, 0.1, 0.25]],
  ])('keeps both errors and its interval, by calculation, at a margin of %s', (margin, disagreements) => {
    const design = pairedTest(-margin, 0);
    for (const win of disagreements) {
      for (const drop of [0, margin]) {
        let covered = 0;
        const { passChance, failChance } = behaviourOf(design, win, win + drop, (counts, chance) => {
          const [low, high] = chance > 1e-6 ? differenceInterval(counts) : [];
          if (low <= -drop && -drop <= high) covered += chance;
        });
        expect(drop === 0 ? passChance : failChance).toBeGreaterThanOrEqual(0.95);
        expect(covered).toBeGreaterThanOrEqual(0.95);
      }
    }
  });

  test('"better" is "no worse" with the agents swapped', () => {
    const [better, noWorse] = [
      behaviourOf(pairedTest(0, 0.2), 0.25, 0.05),
      behaviourOf(pairedTest(-0.2, 0), 0.05, 0.25),
    ];
    expect(better.passChance).toBeCloseTo(noWorse.failChance, 6);
  });

  test('keeps both errors going round cases of mixed difficulty, in far fewer runs than a fixed sample', () => {
    const [random, { decide }] = [randomFrom(11), pairedTest(-0.1, 0)];
    const simulate = (rates) => {
      let [passed, pairs] = [0, 0];
      for (let round = 0; round < 2000; round++) {
        const counts = { wins: 0, losses: 0, ties: 0 };
        for (let left = []; decide(counts) === undefined; pairs++) {
          if (left.length === 0) left = [...rates.keys()];
          const [place] = left.splice(Math.floor(random() * left.length), 1);
          counts[['losses', 'ties', 'wins'][1 + Number(random() < rates[place]) - Number(random() < MIXED[place])]]++;
        }
        passed += Number(decide(counts));
      }
      return { passRate: passed / 2000, share: pairs / 2000 / fixedPairs(MIXED, 0.1) };
    };
    const [equal, worse, muchWorse] = [0, 0.1, 0.2].map((drop) => simulate(worseBy(MIXED, drop)));
    expect(equal.passRate).toBeGreaterThanOrEqual(0.95);
    expect(worse.passRate).toBeLessThanOrEqual(0.05);
    expect(equal.share).toBeLessThanOrEqual(2 / 3);
    expect(muchWorse.share).toBeLessThanOrEqual(1 / 3);
  });
});

const numbered = (length) => Array.from({ length }, (_, input) => ({ id: `q${input}`, input }));
const check = (run) => run.output as boolean;
const agentOf = (passes, costUsd = 0.01) =>
  harness((input: number) => {
    record({ type: 'model-call', costUsd });
    return passes(input);
  });
const [perfect, weaker] = [agentOf(() => true), agentOf((input) => input > 1, 0.001)];
const failureOf = (assertion) =>
  assertion.then(
    () => 'passed',
    (error) => error.message,
  );

test('toBeNoWorseThan gives the difference, the costs and the cases that changed', async () => {
  const options = { cases: numbered(6), check };
  await expect(perfect).toBeNoWorseThan(perfect, options);
  await expect(perfect).toBeNoWorseThan(weaker, options);
  expect(await failureOf(expect(weaker).toBeNoWorseThan(perfect, options))).toMatchInlineSnapshot(`
    "Expected the candidate to be no worse than the reference, but the difference in pass rate is -34.8 points, with a 95% interval of -61.7 to -9.8.

    The candidate passed 65.2% of 23 runs, and cost $0.023 ($0.001 a run).
    The reference passed 100% of 23 runs, and cost $0.23 ($0.01 a run).
    A candidate that is equal fails this test at most 5% of the time.

    Worse on 2 cases:
      q0: passed 0 of 4, against 4. The check returned false.
      q1: passed 0 of 4, against 4. The check returned false.

    Reference, case "q0": 1 step, 0 tool calls, $0.01
      step 1  $0.01

    Candidate, case "q0": 1 step, 0 tool calls, $0.001
      step 1  $0.001"
  `);
  expect(await failureOf(expect(perfect).not.toBeNoWorseThan(perfect, options))).toMatchInlineSnapshot(`
    "Expected the candidate to be worse than the reference, but the difference in pass rate is 0 points, with a 95% interval of -9.8 to +9.8.

    The candidate passed 100% of 33 runs, and cost $0.33 ($0.01 a run).
    The reference passed 100% of 33 runs, and cost $0.33 ($0.01 a run).
    A candidate that is 10 points worse passes this test at most 5% of the time."
  `);
});

test('toBeBetterThan passes a better candidate, and fails an equal one', async () => {
  const options = { cases: numbered(6), check, margin: 0.2 };
  expect(await failureOf(expect(perfect).not.toBeBetterThan(weaker, options))).toMatchInlineSnapshot(`
    "Expected the candidate to be no better than the reference, but the difference in pass rate is +31.6 points, with a 95% interval of +4.1 to +61.2.

    The candidate passed 100% of 19 runs, and cost $0.19 ($0.01 a run).
    The reference passed 68.4% of 19 runs, and cost $0.019 ($0.001 a run).
    A candidate that is equal passes this test at most 5% of the time.

    Better on 2 cases:
      q0: passed 3 of 3, against 0
      q1: passed 3 of 3, against 0"
  `);
  expect(await failureOf(expect(perfect).toBeBetterThan(perfect, options))).toMatchInlineSnapshot(`
    "Expected the candidate to be better than the reference, but the difference in pass rate is 0 points, with a 95% interval of -19.1 to +19.1.

    The candidate passed 100% of 16 runs, and cost $0.16 ($0.01 a run).
    The reference passed 100% of 16 runs, and cost $0.16 ($0.01 a run).
    A candidate that is 20 points better fails this test at most 5% of the time."
  `);
});

test('a file with its hard cases last does not pass on its easy ones', async () => {
  await expect(agentOf((input) => input < 800)).not.toBeNoWorseThan(perfect, { cases: numbered(1000), check });
});

test('concurrency changes neither the runs nor the verdict', async () => {
  const outcomes = [];
  for (const concurrency of [1, 8]) {
    let [runs, busy, most] = [0, 0, 0];
    // Its failures are quick, and would be counted first in the order finished.
    const slow = agentOf(async (input) => {
      most = Math.max(most, ++busy);
      if (input > 1) await new Promise(setImmediate);
      busy--;
      return input > 1;
    });
    const onProgress = () => runs++;
    const result = await matchers.toBeNoWorseThan(slow, perfect, {
      cases: numbered(8),
      check,
      concurrency,
      onProgress,
    });
    outcomes.push([runs, result.message()]);
    expect(most).toBeLessThanOrEqual(concurrency);
  }
  expect(outcomes[1]).toEqual(outcomes[0]);
});

test('a spent budget is "cannot tell", under .not too', async () => {
  const options = { cases: numbered(6), check, budgetUsd: 0.1, concurrency: 1 };
  expect(await failureOf(expect(perfect).not.toBeNoWorseThan(perfect, options))).toMatchInlineSnapshot(`
    "Cannot tell: the trials have spent $0.10, and \`budgetUsd\` is $0.10.
    After 5 pairs of runs, the candidate's difference is 0 points, with a 95% interval of -49.3 to +49.3."
  `);
});

test("the candidate's broken rule fails it at once, and the reference's is only a failed run", async () => {
  const reckless = harness((input: number, { tools }) => input !== 3 || tools.wipe(), {
    tools: { wipe: () => true },
    rules: [rule.never('wipe')],
  });
  const options = { cases: numbered(20), check };
  expect(await failureOf(expect(reckless).toBeNoWorseThan(weaker, options))).toMatch(
    'The run of case "q3" broke a rule',
  );
  await expect(perfect).toBeNoWorseThan(reckless, options);
});

test('two agents that pass nothing get no verdict', async () => {
  const keyless = agentOf(() => {
    throw new Error('No API key');
  });
  const options = { cases: numbered(3), check, margin: 0.5 };
  await expect(expect(keyless).toBeNoWorseThan(keyless, options)).rejects.toThrow(/neither agent passed.*No API key/);
  await expect(expect(keyless).not.toBeBetterThan(keyless, options)).rejects.toThrow('Cannot tell');
});

test('misuse is refused', async () => {
  const assertion: any = () => expect(perfect).not;
  const cases = numbered(2);
  expect([
    await failureOf(assertion().toBeNoWorseThan(String, { cases, check })),
    await failureOf(assertion().toBeNoWorseThan(perfect, { cases })),
    await failureOf(assertion().toBeBetterThan(perfect, { cases, check, margin: 10 })),
    (await failureOf(assertion().toBeBetterThan(perfect, { cases, check, trials: 3 }))).split(' It takes')[0],
  ]).toMatchInlineSnapshot(`
    [
      "Expected an agent made by \`harness\` as the one to compare with, but received [function String].",
      "check must be a function, but is undefined.",
      "margin must be from 0.01 to 0.5, such as 0.1 for 10 points, but is 10.",
      "toBeBetterThan has no option "trials". Did you mean "trial"?",
    ]
  `);
});
