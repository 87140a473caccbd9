import { UsageError } from '../../trace/errors.ts';
import { preview } from '../../trace/preview.ts';
import { isList, isRecord } from '../../trace/values.ts';
import { type Range, readRange } from '../called.ts';
import { type CallFields, type Pattern, requirePattern } from '../pattern.ts';

/** A step made by `anyOf`, `anyOrder`, `repeat` or `optional`. */
export interface Combined<Call> {
  readonly '~step': StepNode;
  /** Never set: it carries the patterns' types to the matcher. */
  readonly '~calls'?: readonly Step<Call>[];
}

/** One step of a sequence: a call pattern, a list of steps, or a combination. */
export type Step<Call = Pattern> = Call | readonly Step<Call>[] | Combined<Call>;

/** A checked step. */
export type StepNode =
  | { kind: 'call'; pattern: Pattern }
  | { kind: 'list' | 'anyOf' | 'anyOrder'; steps: readonly StepNode[] }
  | { kind: 'repeat'; step: StepNode; min: number; max: number };

/** The call patterns inside a step. */
type CallsIn<Given> = Given extends readonly (infer Inner)[]
  ? CallsInFlat<Inner>
  : Given extends Combined<infer Call>
    ? Call
    : Given;
type CallsInFlat<Given> = Given extends readonly unknown[] ? never : Given extends Combined<infer Call> ? Call : Given;

/** Any one call. */
export const anyCall: Omit<CallFields, 'name'> = Object.freeze({});

/** Any one of these steps. */
export function anyOf<const Steps extends readonly Step[]>(...steps: Steps): Combined<CallsIn<Steps[number]>> {
  return { '~step': { kind: 'anyOf', steps: readSome(steps, 'anyOf') } };
}

/** All of these steps, one after another in any order. */
export function anyOrder<const Steps extends readonly Step[]>(...steps: Steps): Combined<CallsIn<Steps[number]>> {
  return { '~step': { kind: 'anyOrder', steps: readSome(steps, 'anyOrder') } };
}

/** A step from `min` (by default 0) to `max` (by default any number of) times in a row. */
export function repeat<const Given extends Step>(step: Given, range?: Range): Combined<CallsIn<Given>> {
  return { '~step': { kind: 'repeat', step: readStep(step), ...readRange(range, 'repeat') } };
}

/** A step, or nothing. */
export function optional<const Given extends Step>(step: Given): Combined<CallsIn<Given>> {
  return repeat(step, { max: 1 });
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
  requirePattern(step);
  return { kind: 'call', pattern: step };
}

/** Each pattern of a step, with shared parts visited once. */
export function patternsIn(node: StepNode, seen = new Set<StepNode>()): Pattern[] {
  if (node.kind === 'call') return [node.pattern];
  if (seen.has(node)) return [];
  seen.add(node);
  return (node.kind === 'repeat' ? [node.step] : node.steps).flatMap((step) => patternsIn(step, seen));
}
