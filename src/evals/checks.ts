import { checkPassRate, findUnsafe } from '../check/statistics/pass-rate.ts';
import { assertRate } from '../check/statistics/sequential.ts';
import { type Explanation, firstFew, type Verdict } from '../check/verdict.ts';
import { CannotTellError, UsageError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import { count, score as shown } from '../util/format.ts';
import { meanOfKnown } from '../util/mean.ts';
import { didYouMean } from '../util/near-miss.ts';
import { isRecord, isThenable } from '../util/values.ts';
import { type CaseResult, type Evaluation, evidenceOf } from './result.ts';

/** Whether this is the result of `evaluate`, or of `compare`. */
export const isEvaluation = (value: unknown): boolean =>
  isRecord(value) && [value, ...Object.values(value)].some(evidenceOf);

/** Refuses anything but the result of an evaluation. */
function assertEvaluation(value: unknown): asserts value is Evaluation {
  if (evidenceOf(value)) return;
  const variants = isRecord(value) ? Object.keys(value).filter((name) => evidenceOf(value[name])) : [];
  if (variants.length > 0)
    throw new UsageError(`Expected the result of one variant. Pick one: ${variants.join(', ')}.`);
  const stranger = isThenable(value) ? 'a promise. Did you forget `await`?' : `${preview(value, 60)}.`;
  throw new UsageError(`Expected the result of \`evaluate\`, but received ${stranger}`);
}

/** Whether an evaluation's runs passed its own check at this rate. */
export function checkCasePassRate(result: unknown, rate: unknown, surplus: unknown): Verdict {
  assertEvaluation(result);
  assertRate(rate, 'The rate');
  const { samples, hasCheck } = evidenceOf(result)!;
  if (surplus !== undefined) {
    throw new UsageError('An evaluation has its check already. For another one, assert on `result.runs`.');
  }
  if (!hasCheck) throw new UsageError('This evaluation has no `check`. Give it one, or use toScoreAtLeast.');
  return checkPassRate(samples, rate, result.interval);
}

/** Whether a scorer's mean is at least `least`. Unknown scores matter only where they could change that. */
export function checkScore(result: unknown, name: unknown, least: unknown): Verdict {
  assertEvaluation(result);
  const names = Object.keys(result.scores);
  if (typeof name !== 'string' || !names.includes(name)) {
    const known = names.length > 0 ? `It has: ${names.join(', ')}.` : 'It has no `scorers`.';
    throw new UsageError(`The evaluation has no scorer ${preview(name)}.${didYouMean(String(name), names)} ${known}`);
  }
  assertRate(least, 'The least score');
  const { samples } = evidenceOf(result)!;
  const unsafe = findUnsafe(samples);
  if (unsafe) return unsafe;

  const meanWith = (unknown: number): number =>
    meanOfKnown(samples.map(({ scoring }) => scoring.scores[name] ?? unknown))!;
  const unknown = result.unknownScores[name]!;
  const pass = meanWith(0) >= least;
  if (!pass && meanWith(1) >= least) {
    const { label, scoring } = samples.find((sample) => sample.scoring.scores[name] === null)!;
    throw new CannotTellError(
      `in ${label}, ${scoring.doubts!.get(name)}\nOf ${count(samples.length, 'run')}, ${unknown} had no ${preview(name)} ` +
        `score, so the mean is between ${shown(meanWith(0))} and ${shown(meanWith(1))}.`,
    );
  }
  // A rule that could not be checked may have been broken, which would fail the whole evaluation.
  for (const { label, trace } of pass ? samples : []) {
    const doubt = trace.rules.find(({ undecided }) => undecided !== undefined)?.undecided;
    if (doubt) throw new CannotTellError(`in ${label}, ${doubt}`);
  }
  return { pass, explain: () => explainScore(result, name, least, pass) };
}

function explainScore(result: Evaluation, name: string, least: number, pass: boolean): Explanation {
  const [mean, [low, high], unknown] = [
    result.scores[name]!,
    result.scoreIntervals[name]!,
    result.unknownScores[name]!,
  ];
  const expected = `Expected a mean ${preview(name)} score ${pass ? 'under' : 'of at least'} ${least}`;
  // Rounding must not show a mean that missed as one that met the bar.
  const found = shown(mean) === shown(least) ? mean : shown(mean);
  const others = unknown > 0 ? ` ${count(unknown, 'run')} had no score.` : '';
  const summary = `${expected}, but it is ${found}, with a 95% interval of ${shown(low)} to ${shown(high)}.${others}`;
  if (pass) return { summary };

  const scoreOf = ({ scores }: CaseResult): number => scores[name] ?? Infinity;
  const lowest = result.cases.filter((one) => scoreOf(one) < least).sort((a, b) => scoreOf(a) - scoreOf(b));
  const describe = (one: CaseResult): string => {
    const { text, status } = worstRunOf(one);
    const expected = one.case.expected === undefined ? '' : `, expected ${preview(one.case.expected, 60)}`;
    const outcome = status === 'completed' ? `answered ${preview(text, 60)}${expected}` : one.reason;
    return `${shown(scoreOf(one))}  ${one.id}: ${outcome}`;
  };
  const scores = new Map(evidenceOf(result)!.samples.map(({ trace, scoring }) => [trace, scoring.scores[name] ?? 1]));
  const worstRunOf = ({ runs }: CaseResult): CaseResult['runs'][number] =>
    runs.reduce((worst, run) => (scores.get(run)! < scores.get(worst)! ? run : worst));
  return {
    summary,
    details: ['The lowest cases:', ...firstFew(lowest, describe, 10).map((line) => `  ${line}`)],
    views: lowest.slice(0, 1).map((one) => ({ trace: worstRunOf(one), label: `Case ${preview(one.id)}` })),
  };
}
