import type { ToolsOf } from '../src/check/typed.ts';
import { type ToCostLessThan, toCostLessThan } from './to-cost-less-than.ts';
import { type ToFollow, toFollow } from './to-follow.ts';
import { type ToHaveCalledTool, toHaveCalledTool } from './to-have-called-tool.ts';
import { type ToHaveCalledToolTimes, toHaveCalledToolTimes } from './to-have-called-tool-times.ts';
import { type ToHaveCalledTools, toHaveCalledTools } from './to-have-called-tools.ts';
import { type ToHaveCalledToolsInOrder, toHaveCalledToolsInOrder } from './to-have-called-tools-in-order.ts';
import { type ToHaveCalledToolsInParallel, toHaveCalledToolsInParallel } from './to-have-called-tools-in-parallel.ts';
import { type ToHaveHandedOffTo, toHaveHandedOffTo } from './to-have-handed-off-to.ts';
import { type ToHaveNoNovelToolSequences, toHaveNoNovelToolSequences } from './to-have-no-novel-tool-sequences.ts';
import { type ToHaveNoRepeatedToolCalls, toHaveNoRepeatedToolCalls } from './to-have-no-repeated-tool-calls.ts';
import { type ToHaveNoToolErrors, toHaveNoToolErrors } from './to-have-no-tool-errors.ts';
import { type ToHaveOnlyCalledTools, toHaveOnlyCalledTools } from './to-have-only-called-tools.ts';
import { type ToHaveValidToolCalls, toHaveValidToolCalls } from './to-have-valid-tool-calls.ts';
import { type ToMatchToolSequence, toMatchToolSequence } from './to-match-tool-sequence.ts';
import { type ToPassAtRate, toPassAtRate } from './to-pass-at-rate.ts';
import { type ToPassReliably, toPassReliably } from './to-pass-reliably.ts';
import { type ToRaiseNoAlerts, toRaiseNoAlerts } from './to-raise-no-alerts.ts';
import { type ToSatisfyJudge, toSatisfyJudge } from './to-satisfy-judge.ts';
import { type ToTakeFewerStepsThan, toTakeFewerStepsThan } from './to-take-fewer-steps-than.ts';
import { type ToTakeLessThan, toTakeLessThan } from './to-take-less-than.ts';
import { type ToUseFewerTokensThan, toUseFewerTokensThan } from './to-use-fewer-tokens-than.ts';

export { traceSerializer } from '../src/render/outline.ts';

/** The matchers' signatures, for a runner whose assertions return `R` and whose value under test is a `T`. */
export interface TraceMatchers<R = void, T = unknown>
  extends
    ToCostLessThan<R>,
    ToFollow<R>,
    ToHaveCalledTool<R, ToolsOf<T>>,
    ToHaveCalledToolTimes<R, ToolsOf<T>>,
    ToHaveCalledTools<R, ToolsOf<T>>,
    ToHaveCalledToolsInOrder<R, ToolsOf<T>>,
    ToHaveCalledToolsInParallel<R, ToolsOf<T>>,
    ToHaveHandedOffTo<R>,
    ToHaveNoNovelToolSequences<R>,
    ToHaveNoRepeatedToolCalls<R, ToolsOf<T>>,
    ToHaveNoToolErrors<R>,
    ToHaveOnlyCalledTools<R, ToolsOf<T>>,
    ToHaveValidToolCalls<R>,
    ToMatchToolSequence<R, ToolsOf<T>>,
    ToPassAtRate<R, T>,
    ToPassReliably<R, T>,
    ToRaiseNoAlerts<R>,
    ToSatisfyJudge<R>,
    ToTakeFewerStepsThan<R>,
    ToTakeLessThan<R, ToolsOf<T>>,
    ToUseFewerTokensThan<R> {}

/** Every matcher, for `expect.extend`. */
export const matchers = {
  toCostLessThan,
  toFollow,
  toHaveCalledTool,
  toHaveCalledToolTimes,
  toHaveCalledTools,
  toHaveCalledToolsInOrder,
  toHaveCalledToolsInParallel,
  toHaveHandedOffTo,
  toHaveNoNovelToolSequences,
  toHaveNoRepeatedToolCalls,
  toHaveNoToolErrors,
  toHaveOnlyCalledTools,
  toHaveValidToolCalls,
  toMatchToolSequence,
  toPassAtRate,
  toPassReliably,
  toRaiseNoAlerts,
  toSatisfyJudge,
  toTakeFewerStepsThan,
  toTakeLessThan,
  toUseFewerTokensThan,
};
