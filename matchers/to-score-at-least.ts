import { checkScore } from '../src/evals/checks.ts';
import { defineMatcher } from './bridge.ts';

type ScorerOf<Result> = 0 extends 1 & Result
  ? string
  : Awaited<Result> extends { readonly scores: infer Scores }
    ? keyof Scores & string
    : string;

export interface ToScoreAtLeast<R, T> {
  /** The mean of this scorer over an evaluation is at least `least`, and no run broke a rule. */
  toScoreAtLeast(scorer: ScorerOf<T>, least: number): R;
}

export const toScoreAtLeast = defineMatcher('toScoreAtLeast', checkScore);
