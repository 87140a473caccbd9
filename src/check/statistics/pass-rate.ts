import { CannotTellError } from '../../errors/errors.ts';
import { count } from '../../util/format.ts';
import type { Explanation, Verdict } from '../verdict.ts';
import { describeRate, explainCauses, explainUnsafe, percent } from './causes.ts';
import { clopperPearson, type Interval } from './distributions.ts';
import { hasPassed, nameOf, type Trial } from './trial.ts';

/** The failure for a trial that broke a rule, if one did. */
export function findUnsafe(trials: readonly Trial[]): Verdict | undefined {
  const place = trials.findIndex(({ result }) => result === 'broke a rule');
  return place < 0 ? undefined : { pass: false, explain: () => explainUnsafe(trials[place]!, place) };
}

/**
 * Whether at least this share of the trials passed. Undecided ones matter only where they could change that.
 * `interval` is for trials that are not independent.
 */
export function checkPassRate(trials: readonly Trial[], rate: number, interval?: Interval | null): Verdict {
  const unsafe = findUnsafe(trials);
  if (unsafe) return unsafe;

  const passed = trials.filter(hasPassed).length;
  const open = trials.flatMap((trial, index) =>
    trial.result === 'undecided' ? [{ ...trial, name: nameOf(trial, index) }] : [],
  );
  const pass = passed / trials.length >= rate;

  // A rule that could not be checked may have been broken, which would fail the whole list.
  const deciding = pass
    ? open.find(({ trace }) => trace.rules.some(({ undecided }) => undecided !== undefined))
    : open.find(() => (passed + open.length) / trials.length >= rate);
  if (deciding) {
    throw new CannotTellError(
      `in ${deciding.name}, ${deciding.reason}\n` +
        `Of ${count(trials.length, 'run')}, ${passed} passed and ${open.length} could not be decided.`,
    );
  }

  const explain = (): Explanation => {
    const runs = trials.length - open.length;
    const expected = `Expected ${pass ? 'under' : 'at least'} ${percent(rate)} of the runs to pass`;
    const others = open.length > 0 ? ` ${open.length} more could not be decided.` : '';
    return {
      summary: `${expected}, but ${describeRate(passed, runs, interval ?? clopperPearson({ passed, runs }))}.${others}`,
      ...(!pass && explainCauses(trials)),
    };
  };
  return { pass, explain };
}
