import type { TestComparison } from '../../results.ts';
import { idOf } from '../../test-names.ts';
import type { PageRun, PageTest } from '../page-data.ts';
import { data } from './traces.ts';
import type { Tone } from './widgets.ts';

export interface Test extends PageTest {
  /** Its place in the results, counted from 1. */
  readonly number: number;
  readonly comparison: TestComparison | undefined;
  readonly regressed: boolean;
  readonly isRetried: boolean;
}

export const TONES: Record<Test['status'], Tone> = {
  passed: 'good',
  failed: 'bad',
  skipped: 'quiet',
  unchecked: 'quiet',
};

const comparisons = new Map(data.comparisons?.map((comparison) => [idOf(comparison), comparison]));

export const tests = data.tests.map((test, place): Test => {
  const comparison = comparisons.get(idOf(test));
  const isRetried = test.runs.some((run) => run.attempt > 1);
  return { ...test, isRetried, number: place + 1, comparison, regressed: Boolean(comparison?.regressions.length) };
});

export const needsALook = (run: PageRun): boolean => run.verdict === 'failed' || run.brokenRules.length > 0;

/** Counted from 1. */
export const placeOfRun = (test: Test, run: PageRun): number => run.number - test.runs[0]!.number + 1;

/** "Run 3, failed", or for a run of an evaluation "Run 3, refund, cheaper, failed". */
export function labelOfRun(test: Test, run: PageRun): string {
  const words = [
    `Run ${placeOfRun(test, run)}`,
    run.case?.id,
    test.cases && test.cases.variants.length > 1 && run.case?.variant,
    test.isRetried && `try ${run.attempt}`,
    run.verdict,
    run.brokenRules.length > 0 && 'broke a rule',
  ];
  return words.filter(Boolean).join(', ');
}
