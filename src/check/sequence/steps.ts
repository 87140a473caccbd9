import { UsageError } from '../../errors/errors.ts';
import { preview } from '../../redact/preview.ts';
import { isList, isRecord } from '../../util/values.ts';
import { assertNoSurplus } from '../arity.ts';
import { type Range, readRange } from '../called.ts';
import { assertPattern, type Pattern } from '../pattern.ts';
import type { CallPattern, CommonFields } from '../typed.ts';

/** A step made by `anyOf`, `anyOrder`, `repeat` or `optional`. */
export interface Combined<Call> {
  readonly '~step': StepNode;
  /** Never set: it carries the patterns' types to the matcher. */
  readonly '~calls'?: readonly Step<Call>[];
}

/** One step of a sequence: a call pattern, a list of steps, or a combination. */
export type Step<Call = CallPattern> = Call | readonly Step<Call>[] | Combined<Call>;

/** A checked step. */
export type StepNode =
  | { kind: 'call'; pattern: Pattern }
  | { kind: 'list' | 'anyOf' | 'anyOrder'; steps: readonly StepNode[] }
  | { kind: 'repeat'; step: StepNode; min: number; max: number };

/** The call patterns inside a step. Lists are opened only so deep, since `Step` itself has no bottom. */
type CallsIn<Given, Depth extends unknown[] = []> = Given extends readonly (infer Inner)[]
  ? Depth['length'] extends 8
    ? never
    : CallsIn<Inner, [...Depth, unknown]>
  : Given extends Combined<infer Call>
    ? Call
    : Given;

// Inside a matcher on a typed trace, `Call` is inferred from the result's place, and steps are checked as they are
// written. Elsewhere a combination keeps the types of its own steps, to be checked where it is used.
type StepFor<Call, Given> = string extends Call ? Given : NoInfer<Step<Call>>;
type StepsFor<Call, Given extends readonly unknown[]> = string extends Call ? Given : readonly NoInfer<Step<Call>>[];
type Combination<Call, Given> = Combined<string extends Call ? NoInfer<CallsIn<Given>> : Call>;

/** Any one call. */
export const anyCall: CommonFields = Object.freeze({});

/** Any one of these steps. */
export function anyOf<const Given extends readonly Step[], Call = string>(
  ...steps: StepsFor<Call, Given>
): Combination<Call, Given> {
  return { '~step': { kind: 'anyOf', steps: readSome(steps, 'anyOf') } };
}

/** All of these steps, one after another in any order. */
export function anyOrder<const Given extends readonly Step[], Call = string>(
  ...steps: StepsFor<Call, Given>
): Combination<Call, Given> {
  return { '~step': { kind: 'anyOrder', steps: readSome(steps, 'anyOrder') } };
}

/** A step from `min` (by default 0) to `max` (by default any number of) times in a row. */
export function repeat<const Given extends Step, Call = string>(
  step: StepFor<Call, Given>,
  range?: Range,
): Combination<Call, Given> {
  assertNoSurplus(arguments, 2, 'repeat');
  return { '~step': { kind: 'repeat', step: readStep(step), ...readRange(range, 'repeat') } };
}

/** A step, or nothing. */
export function optional<const Given extends Step, Call = string>(
  step: StepFor<Call, Given>,
): Combination<Call, Given> {
  assertNoSurplus(arguments, 1, 'optional');
  return repeat<Given, Call>(step, { max: 1 });
}

export function readSteps(steps: unknown): StepNode {
  if (!isList(steps)) throw new UsageError(`Expected a list of steps, but received ${preview(steps)}.`);
  return readStep(steps);
}

function readSome(steps: readonly unknown[], owner: string): StepNode[] {
  if (steps.length === 0) throw new UsageError(`${owner} needs at least one step.`);
  return steps.map(readStep);
}

function readStep(step: unknown): StepNode {
  if (isList(step)) return { kind: 'list', steps: Array.from(step, readStep) };
  if (isRecord(step) && '~step' in step) return step['~step'] as StepNode;
  assertPattern(step);
  return { kind: 'call', pattern: step };
}

/** Each pattern of a step, with shared parts visited once. */
export function patternsIn(node: StepNode, seen = new Set<StepNode>()): Pattern[] {
  if (node.kind === 'call') return [node.pattern];
  if (seen.has(node)) return [];
  seen.add(node);
  return (node.kind === 'repeat' ? [node.step] : node.steps).flatMap((step) => patternsIn(step, seen));
}
