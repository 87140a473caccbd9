import { asTrace } from '../src/check/receiver.ts';
import { checkWithJudge, type JudgeOptions } from '../src/harness/judge/judge.ts';
import { defineMatcher } from './bridge.ts';

export interface ToSatisfyJudge<_R> {
  /** Your own model, given the run, finds that it meets the rubric. Await it. */
  toSatisfyJudge(rubric: string, options: JudgeOptions): Promise<void>;
}

export const toSatisfyJudge = defineMatcher('toSatisfyJudge', async (received, rubric, options) =>
  checkWithJudge(asTrace(received), rubric, options as JudgeOptions | undefined),
);
