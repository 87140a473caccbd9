export { uninstall } from './util/patches.ts';
export { record } from './runtime/record.ts';
export { traceTools } from './runtime/tools.ts';
export { type Tool, type ToolSet } from './runtime/tool-set.ts';
export { type Absent, absent } from './check/absent.ts';
export type { Aggregate } from './check/budget.ts';
export { exact } from './check/compare.ts';
export { type Violation, violations } from './check/rules/evaluate.ts';
export type { Key, Same } from './check/rules/keys.ts';
export type { AfterOptions, RuleBuilder, Rules } from './check/rules/builder.ts';
export { type Rule, rule } from './check/rules/rule.ts';
export { type ToolCallScore, scoreToolCalls } from './check/sequence/score.ts';
export { anyCall, anyOf, anyOrder, optional, repeat, type Step } from './check/sequence/steps.ts';
export type { CallPattern } from './check/typed.ts';
export type { CollectorOptions } from './collector/collector.ts';
export type { Prices, Rates } from './collector/prices.ts';
export { TraceCollector } from './collector/trace-collector.ts';
export type { Fault, FaultKind } from './doubles/faults.ts';
export type { RecordingOption } from './doubles/recording/index.ts';
export type { Script, ScriptStep } from './doubles/script.ts';
export { outcomes, type Stubs } from './doubles/stubs.ts';
export { type Case, type FileCase, loadCases } from './evals/cases.ts';
export { compare, evaluate, type EvaluationOptions } from './evals/evaluate.ts';
export type { ComparisonOptions } from './evals/paired.ts';
export type { CaseResult, Evaluation } from './evals/result.ts';
export type { Scorer, ScorerArguments } from './evals/scorers.ts';
export type { AgentContext } from './harness/context.ts';
export type { Conversation, SimulatedUser } from './harness/conversation.ts';
export { type Harness, harness } from './harness/harness.ts';
export type { Judge, JudgeOptions } from './harness/judge/judge.ts';
export { rubrics } from './harness/judge/prompt.ts';
export { LimitError, type Limits } from './harness/limits.ts';
export type { HarnessOptions } from './harness/options.ts';
export { RuleError, type RunError } from './harness/outcome.ts';
export { personas, simulatedUser, type SimulatedUserOptions } from './harness/simulated-user.ts';
export type { ReliabilityOptions } from './harness/trials/reliability.ts';
export type { TrialOptions, TrialProgress } from './harness/trials/series.ts';
export { outline } from './render/outline.ts';
export { CannotTellError, DeniedError, UsageError } from './errors/errors.ts';
export type { TraceEvent } from './trace/events.ts';
export type {
  Approval,
  Attempt,
  Denial,
  Finding,
  FileChange,
  Gap,
  Handoff,
  Message,
  Metadata,
  Metrics,
  ModelCall,
  RuleOutcome,
  ToolCall,
  ToolDefinition,
  ToolStatus,
  Trace,
  TraceError,
  Usage,
} from './trace/trace.ts';

export * from './adapters/public.ts';
export * from './check/statistics/index.ts';
export * from './production/instrument.ts';
export * from './formats/public.ts';
export * from './import/index.ts';
export * from './production/index.ts';
