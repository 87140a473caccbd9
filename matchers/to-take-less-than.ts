import { type Aggregate, checkBudget } from '../src/check/budget.ts';
import { assertKnownNames } from '../src/check/known-names.ts';
import { runTime, toolTime } from '../src/check/measures.ts';
import { assertPattern, describePattern } from '../src/check/pattern.ts';
import { asTraceOrList } from '../src/check/receiver.ts';
import type { CallPattern } from '../src/check/typed.ts';
import { assertOptions } from '../src/errors/options.ts';
import { defineMatcher } from './bridge.ts';

export interface ToTakeLessThan<R, Tools> {
  /** The run, or each call of `tool`, took strictly less than this many milliseconds. On a list of traces, pass `of`. */
  toTakeLessThan(ms: number, options?: { tool?: CallPattern<Tools>; of?: Aggregate }): R;
}

export const toTakeLessThan = defineMatcher('toTakeLessThan', (received, ms, options) => {
  const runs = asTraceOrList(received);
  assertOptions(options, ['tool', 'of'], 'toTakeLessThan');
  const { tool, of } = (options ?? {}) as { tool?: unknown; of?: unknown };
  if (tool === undefined) return checkBudget(runs, runTime, ms, of);
  assertPattern(tool);
  assertKnownNames([tool], [runs].flat());
  return checkBudget(runs, toolTime(tool, describePattern(tool)), ms, of);
});
