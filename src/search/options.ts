import type * as fc from 'fast-check';
import { isRegExp } from '../check/pattern.ts';
import type { Fault } from '../doubles/faults.ts';
import type { Script } from '../doubles/script.ts';
import type { Stubs } from '../doubles/stubs.ts';
import { UsageError } from '../errors/errors.ts';
import { assertFunction, assertInteger, assertOneOf, assertOptions } from '../errors/options.ts';
import { assertLimits, type Limits } from '../harness/limits.ts';
import { preview } from '../redact/preview.ts';
import { isTrace, type Trace } from '../trace/trace.ts';
import { isList, isRecord } from '../util/values.ts';
import type { MayThrow } from './allowed-errors.ts';
import { assertBudget, type Budget } from './budget.ts';
import type { Counterexample } from './counterexample.ts';
import { assertOrder } from './finish-order.ts';
import { guidanceOf } from './source.ts';

/** A value for every attempt, or an arbitrary to draw one from. */
export type Given<Value> = Value | fc.Arbitrary<Value>;

/** What `checkAgent` varies, and how far it goes. */
export interface CheckOptions<Input = unknown> {
  input: Given<Input>;
  script?: Given<Script> | undefined;
  faults?: Given<readonly Fault[]> | undefined;
  /** Each stub may also be an arbitrary of its own. */
  stubs?: Given<Stubs> | undefined;
  /** Makes each attempt a conversation of up to this many turns. `input` is the first message. */
  turns?: number | undefined;
  /** Recorded or imported runs, whose calls a generated model starts from. */
  from?: Trace | readonly Trace[] | undefined;
  /** How many attempts. Defaults to 200. */
  runs?: number | undefined;
  seed?: number | undefined;
  /** How many distinct failures to look for. Defaults to 3, and to 1 with a `budget`. */
  maxFailures?: number | undefined;
  /** Without one, no request reaches a real model. */
  budget?: Budget | undefined;
  /** For each attempt, over those of the harness. Defaults to 150 model calls, 250 tool calls and 10 seconds. */
  limits?: Limits | undefined;
  mayThrow?: MayThrow | undefined;
  /** `false` leaves the order in which tools finish alone. */
  reorder?: boolean | undefined;
  /** Resets whatever the agent and its tools keep between runs. */
  beforeEach?: (() => unknown) | undefined;
  /** Ends the search, which then does not pass. */
  signal?: AbortSignal | undefined;
}

/** One case, as a failure prints it. */
export interface CaseOptions<Input = unknown>
  extends Counterexample<Input>, Pick<CheckOptions, 'budget' | 'mayThrow'> {}

const COMMON = ['input', 'script', 'faults', 'stubs', 'budget', 'limits', 'mayThrow'];
const NAMES = {
  checkAgent: [...COMMON, 'turns', 'from', 'runs', 'seed', 'maxFailures', 'reorder', 'beforeEach', 'signal'],
  checkCase: [...COMMON, 'followUps', 'order', 'async'],
};

export function assertSearch(owner: keyof typeof NAMES, agent: unknown, options: unknown, check: unknown): void {
  if (!isRecord(agent) || typeof agent.tryRun !== 'function') {
    throw new UsageError(`${owner} takes what \`harness\` returns, but received ${preview(agent)}.`);
  }
  assertOptions(options ?? null, NAMES[owner], owner);
  const { runs = 1, seed = 0, budget, limits, mayThrow = false, reorder = true, beforeEach } = options as CheckOptions;
  assertInteger(runs, 'runs', 1);
  if (!Number.isInteger(seed)) throw new UsageError(`seed must be a whole number, but is ${preview(seed)}.`);
  assertBudget(budget);
  assertLimits(limits);
  if (mayThrow !== false && !isRegExp(mayThrow) && typeof mayThrow !== 'function') {
    throw new UsageError(`mayThrow must be false, a RegExp or a function, but is ${preview(mayThrow)}.`);
  }
  assertOneOf(reorder, [true, false], 'reorder');
  if (beforeEach !== undefined) assertFunction(beforeEach, 'beforeEach');
  const { signal } = options as CheckOptions;
  if (signal !== undefined && typeof signal?.aborted !== 'boolean') {
    throw new UsageError(`signal must be an AbortSignal, but is ${preview(signal)}.`);
  }
  const { turns = 1, maxFailures = 1, from, script } = options as CheckOptions;
  assertInteger(turns, 'turns', 1);
  assertInteger(maxFailures, 'maxFailures', 1);
  if (from !== undefined) assertStartingRuns(from, script);
  const { order, async = [], followUps = [] } = options as CaseOptions;
  if (!isList(followUps)) throw new UsageError(`followUps must be a list of inputs, but is ${preview(followUps)}.`);
  if (order !== undefined) assertOrder(order);
  if (!isList(async) || async.some((name) => typeof name !== 'string')) {
    throw new UsageError(`async must be a list of tool names, but is ${preview(async)}.`);
  }
  if (check !== undefined) assertFunction(check, 'The check');
}

function assertStartingRuns(from: unknown, script: unknown): void {
  const runs = [from].flat();
  if (runs.length === 0 || !runs.every(isTrace)) {
    throw new UsageError(`from must be a trace or a list of at least one, but is ${preview(from)}.`);
  }
  if (guidanceOf(script).model) return;
  throw new UsageError(
    '`from` needs `script: modelScripts(...)`, with no `map` or `filter` after it, to make the calls.',
  );
}
