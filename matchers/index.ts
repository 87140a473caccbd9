import type { ToolsOf } from '../src/check/typed.ts';
import { type ToBeBetterThan, toBeBetterThan } from './to-be-better-than.ts';
import { type ToBeNoWorseThan, toBeNoWorseThan } from './to-be-no-worse-than.ts';
import { toCostLessThan, type ToCostLessThan } from './to-cost-less-than.ts';
import { toFollow, type ToFollow } from './to-follow.ts';
import { toHaveAnswered, type ToHaveAnswered } from './to-have-answered.ts';
import { type ToHaveCalledToolTimes, toHaveCalledToolTimes } from './to-have-called-tool-times.ts';
import { toHaveCalledTool, type ToHaveCalledTool } from './to-have-called-tool.ts';
import { type ToHaveCalledToolsInOrder, toHaveCalledToolsInOrder } from './to-have-called-tools-in-order.ts';
import { type ToHaveCalledToolsInParallel, toHaveCalledToolsInParallel } from './to-have-called-tools-in-parallel.ts';
import { type ToHaveCalledTools, toHaveCalledTools } from './to-have-called-tools.ts';
import { toHaveChangedFiles, type ToHaveChangedFiles } from './to-have-changed-files.ts';
import { toHaveHandedOffTo, type ToHaveHandedOffTo } from './to-have-handed-off-to.ts';
import { toHaveNoNovelToolSequences, type ToHaveNoNovelToolSequences } from './to-have-no-novel-tool-sequences.ts';
import { toHaveNoRepeatedToolCalls, type ToHaveNoRepeatedToolCalls } from './to-have-no-repeated-tool-calls.ts';
import { toHaveNoToolErrors, type ToHaveNoToolErrors } from './to-have-no-tool-errors.ts';
import { toHaveOnlyCalledTools, type ToHaveOnlyCalledTools } from './to-have-only-called-tools.ts';
import { toHaveSentToModel, type ToHaveSentToModel } from './to-have-sent-to-model.ts';
import { toHaveValidToolCalls, type ToHaveValidToolCalls } from './to-have-valid-tool-calls.ts';
import { toHaveWellDescribedTools, type ToHaveWellDescribedTools } from './to-have-well-described-tools.ts';
import { toKeepPromptCache, type ToKeepPromptCache } from './to-keep-prompt-cache.ts';
import { toMatchToolSequence, type ToMatchToolSequence } from './to-match-tool-sequence.ts';
import { toPassAtRate, type ToPassAtRate } from './to-pass-at-rate.ts';
import { type ToPassReliably, toPassReliably } from './to-pass-reliably.ts';
import { toRaiseNoAlerts, type ToRaiseNoAlerts } from './to-raise-no-alerts.ts';
import { type ToSatisfyJudge, toSatisfyJudge } from './to-satisfy-judge.ts';
import { type ToScoreAtLeast, toScoreAtLeast } from './to-score-at-least.ts';
import { type ToTakeFewerStepsThan, toTakeFewerStepsThan } from './to-take-fewer-steps-than.ts';
import { toTakeLessThan, type ToTakeLessThan } from './to-take-less-than.ts';
import { type ToUseFewerTokensThan, toUseFewerTokensThan } from './to-use-fewer-tokens-than.ts';

export { findCalls } from '../src/check/called.ts';
export { asTrace, asTraces } from '../src/check/receiver.ts';
export { assertNoGap, type Explanation, type Mark, type Verdict, type View } from '../src/check/verdict.ts';
export { assertOptions } from '../src/errors/options.ts';
export { traceSerializer } from '../src/render/outline.ts';
export { defineMatcher, type Matcher, type MatcherContext, type MatcherOptions, type MatcherResult } from './bridge.ts';

/** The matchers' signatures, for a runner whose assertions return `R` and whose value under test is a `T`. */
export interface TraceMatchers<R = void, T = unknown>
  extends
    ToBeBetterThan<R, T>,
    ToBeNoWorseThan<R, T>,
    ToCostLessThan<R>,
    ToFollow<R>,
    ToHaveAnswered<R>,
    ToHaveCalledTool<R, ToolsOf<T>>,
    ToHaveCalledToolTimes<R, ToolsOf<T>>,
    ToHaveCalledTools<R, ToolsOf<T>>,
    ToHaveCalledToolsInOrder<R, ToolsOf<T>>,
    ToHaveCalledToolsInParallel<R, ToolsOf<T>>,
    ToHaveChangedFiles<R>,
    ToHaveHandedOffTo<R>,
    ToHaveNoNovelToolSequences<R>,
    ToHaveNoRepeatedToolCalls<R, ToolsOf<T>>,
    ToHaveNoToolErrors<R>,
    ToHaveOnlyCalledTools<R, ToolsOf<T>>,
    ToHaveSentToModel<R>,
    ToHaveValidToolCalls<R>,
    ToHaveWellDescribedTools<R>,
    ToKeepPromptCache<R>,
    ToMatchToolSequence<R, ToolsOf<T>>,
    ToPassAtRate<R, T>,
    ToPassReliably<R, T>,
    ToRaiseNoAlerts<R>,
    ToSatisfyJudge<R>,
    ToScoreAtLeast<R, T>,
    ToTakeFewerStepsThan<R>,
    ToTakeLessThan<R, ToolsOf<T>>,
    ToUseFewerTokensThan<R> {}

/** Every matcher, for `expect.extend`. */
export const matchers = {
  toBeBetterThan,
  toBeNoWorseThan,
  toCostLessThan,
  toFollow,
  toHaveAnswered,
  toHaveCalledTool,
  toHaveCalledToolTimes,
  toHaveCalledTools,
  toHaveCalledToolsInOrder,
  toHaveCalledToolsInParallel,
  toHaveChangedFiles,
  toHaveHandedOffTo,
  toHaveNoNovelToolSequences,
  toHaveNoRepeatedToolCalls,
  toHaveNoToolErrors,
  toHaveOnlyCalledTools,
  toHaveSentToModel,
  toHaveValidToolCalls,
  toHaveWellDescribedTools,
  toKeepPromptCache,
  toMatchToolSequence,
  toPassAtRate,
  toPassReliably,
  toRaiseNoAlerts,
  toSatisfyJudge,
  toScoreAtLeast,
  toTakeFewerStepsThan,
  toTakeLessThan,
  toUseFewerTokensThan,
};
