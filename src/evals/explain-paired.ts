import { percent } from '../check/statistics/causes.ts';
import { differenceInterval, differenceOf, type PairCounts, pairsIn } from '../check/statistics/paired.ts';
import { hasPassed } from '../check/statistics/trial.ts';
import { type Explanation, firstFew } from '../check/verdict.ts';
import { CannotTellError } from '../errors/errors.ts';
import { count, dollars } from '../util/format.ts';
import { addTo } from '../util/values.ts';
import { figuresOf } from './result.ts';
import { reasonOf, type Sample } from './sampler.ts';

export type Claim = 'toBeNoWorseThan' | 'toBeBetterThan';

/** The runs of both agents on one case. */
export interface Pair {
  readonly id: string;
  readonly candidate: Sample;
  readonly reference: Sample;
}

export const gainOf = ({ candidate, reference }: Pair): number =>
  Number(hasPassed(candidate)) - Number(hasPassed(reference));

const points = (share: number): string => `${share > 0 ? '+' : ''}${Number((share * 100).toFixed(1))}`;

function describeDifference(counts: PairCounts): string {
  const [low, high] = differenceInterval(counts).map(points);
  return `${points(differenceOf(counts))} points, with a 95% interval of ${low} to ${high}`;
}

export function undecided({ reason }: CannotTellError, counts: PairCounts): CannotTellError {
  if (pairsIn(counts) === 0) return new CannotTellError(reason);
  const done = `${count(pairsIn(counts), 'pair')} of runs`;
  return new CannotTellError(`${reason}\nAfter ${done}, the candidate's difference is ${describeDifference(counts)}.`);
}

export function explainPaired(
  { claim, margin, pass }: { claim: Claim; margin: number; pass: boolean },
  pairs: readonly Pair[],
  counts: PairCounts,
): Explanation {
  const isNoWorse = claim === 'toBeNoWorseThan';
  const byMargin = `${Number((margin * 100).toPrecision(3))} points`;
  const expected = isNoWorse ? (pass ? 'to be worse' : 'to be no worse') : pass ? 'to be no better' : 'to be better';
  const subject = isNoWorse === pass ? `${byMargin} ${isNoWorse ? 'worse' : 'better'}` : 'equal';

  const side = (variant: 'candidate' | 'reference'): string => {
    const { passRate, costUsd } = figuresOf(
      pairs.map((pair) => pair[variant]),
      [],
    );
    const cost =
      costUsd === null ? 'its cost is unknown' : `cost ${dollars(costUsd)} (${dollars(costUsd / pairs.length)} a run)`;
    return `The ${variant} passed ${percent(passRate!)} of ${count(pairs.length, 'run')}, and ${cost}.`;
  };

  const byCase = new Map<string, Pair[]>();
  for (const pair of pairs) addTo(byCase, pair.id, pair);
  const changes = Array.from(byCase.values(), (own) => ({
    own,
    gain: own.reduce((sum, pair) => sum + gainOf(pair), 0),
  }));
  const changed = (sign: number): Pair[][] =>
    changes
      .filter(({ gain }) => gain * sign > 0)
      .sort((a, b) => sign * (b.gain - a.gain))
      .map(({ own }) => own);
  const listed = (title: string, cases: Pair[][]): string[] =>
    cases.length === 0
      ? []
      : [
          '',
          `${title} on ${count(cases.length, 'case')}:`,
          ...firstFew(cases, describeCase, 10).map((line) => `  ${line}`),
        ];

  const example = pass ? undefined : changed(-1)[0]?.find((pair) => gainOf(pair) < 0);
  return {
    summary: `Expected the candidate ${expected} than the reference, but the difference in pass rate is ${describeDifference(counts)}.`,
    details: [
      side('candidate'),
      side('reference'),
      `A candidate that is ${subject} ${pass ? 'passes' : 'fails'} this test at most 5% of the time.`,
      ...listed('Worse', changed(-1)),
      ...listed('Better', changed(1)),
    ],
    views: example && [
      { trace: example.reference.trace, label: `Reference, ${example.reference.label}` },
      { trace: example.candidate.trace, label: `Candidate, ${example.candidate.label}` },
    ],
  };
}

function describeCase(pairs: readonly Pair[]): string {
  const passed = (variant: 'candidate' | 'reference'): number =>
    pairs.filter((pair) => hasPassed(pair[variant])).length;
  const lost = passed('candidate') < passed('reference') && pairs.find((pair) => gainOf(pair) < 0);
  const tally = `${pairs[0]!.id}: passed ${passed('candidate')} of ${pairs.length}, against ${passed('reference')}`;
  return lost ? `${tally}. ${reasonOf(lost.candidate)}` : tally;
}
