import { stripVTControlCharacters } from 'node:util';
import type { Fault } from '../doubles/faults.ts';
import type { Script } from '../doubles/script.ts';
import type { Stubs } from '../doubles/stubs.ts';
import { attachToError } from '../errors/attach.ts';
import { CannotTellError, toTraceError } from '../errors/errors.ts';
import type { Limits } from '../harness/limits.ts';
import { preview, SHOW } from '../redact/preview.ts';
import { REDACTED } from '../redact/credentials.ts';
import { redactText } from '../redact/redactor.ts';
import { printableLines } from '../render/text.ts';
import { renderTimeline } from '../render/timeline.ts';
import type { Trace } from '../trace/trace.ts';
import { count } from '../util/format.ts';
import { isList } from '../util/values.ts';
import { isCrash } from './allowed-errors.ts';
import { mapLeaves } from './args/leaves.ts';
import type { Failure, CaseResult } from './evaluator.ts';
import type { CheckOptions } from './options.ts';

/** A failing case as plain values. `checkCase` runs it again. */
export interface Counterexample<Input = unknown> {
  input: Input;
  /** The user's later messages, in a conversation. */
  followUps?: readonly Input[];
  script?: Script;
  faults?: readonly Fault[];
  stubs?: Stubs;
  /** The call numbers in the order in which they finish. Set only where the failure depends on it. */
  order?: readonly number[];
  /** Tools that return a promise without being `async` functions, so that their faults and stubs must too. */
  async?: readonly string[];
  limits?: Limits;
}

export interface Finding {
  result: CaseResult;
  counterexample: Counterexample;
  seed: number;
  attempts: number;
  options: CheckOptions;
  hasCheck: boolean;
  notes: readonly string[];
}

/** A search found a run that fails. */
export class CounterexampleError extends Error {
  override name = 'CounterexampleError';
  /** Of the smallest failing run. */
  declare readonly trace: Trace;
  declare readonly counterexample: Counterexample;
  declare readonly seed: number;
  /** How many it took to find this failure. */
  declare readonly attempts: number;
  /** The search's other distinct failures. */
  declare readonly others: readonly CounterexampleError[];
}

/** The first error, with the accounts of the others below its own. */
export function withOthers([first, ...others]: readonly Error[]): Error {
  const rest = others.map(({ message }, place) => `Failure ${place + 2} of ${others.length + 1}. ${message}`);
  const more =
    others.length > 0
      ? ` Below it ${others.length > 1 ? `are ${others.length} more failures` : 'is one more failure'}.`
      : '';
  first!.message = [first!.message.replace('\n', `${more}\n`), ...rest].join('\n\n\n');
  return attachToError(first!, { others });
}

export function errorFor(finding: Finding): Error {
  const { result, counterexample, seed, attempts, notes } = finding;
  const { trace, failure } = result;
  const isDoubt = failure!.kind === 'doubt';
  const size = count(trace.toolCalls.length, 'tool call');
  const heading = isDoubt
    ? `attempt ${attempts} may have failed (seed ${seed}). The smallest such run has ${size}.`
    : `Attempt ${attempts} failed (seed ${seed}). The smallest failing run has ${size}.`;
  const account = describeFailure(result);
  const code = printableLines(asCode(finding));
  const hidden = code.includes(REDACTED) ? ["The error's `counterexample` has the values that are redacted here."] : [];
  const message = [heading, account, ...notes, ...hidden, `To keep it as a test:\n\n${code}`].join('\n\n');
  const error = isDoubt ? new CannotTellError(message) : new CounterexampleError(message, causeOf(failure!));
  return attachToError(error, { trace, counterexample, seed, attempts, others: [] });
}

/** A cause's stack points into the agent or the check. That of a rule or a limit would only repeat the message. */
export function causeOf({ kind, error }: Failure): ErrorOptions {
  return kind === 'error' || kind === 'check' ? { cause: error } : {};
}

/** What comes from the harness is left out, and so are the search's own limits. */
export function counterexampleOf(
  { drawn, trace, inputs }: CaseResult,
  { script, faults, stubs, limits }: CheckOptions,
  promiseTools: ReadonlySet<string>,
): Counterexample {
  const doubled = trace.toolCalls.filter((call) => call.fault ?? call.stubbed).map(({ name }) => name);
  const async = [...promiseTools].filter((name) => doubled.includes(name));
  const finished = [...trace.toolCalls.entries()].filter(([, call]) => call.finishedTick !== null);
  const order = finished.sort(([, a], [, b]) => a.finishedTick! - b.finishedTick!).map(([index]) => index + 1);
  return {
    input: drawn.input.value,
    ...(inputs.length > 1 && { followUps: inputs.slice(1) }),
    ...(script && { script: drawn.script.model?.script() ?? drawn.script.value! }),
    ...(faults && { faults: drawn.faults.value! }),
    ...(stubs && { stubs: drawn.stubs.value! }),
    ...(drawn.order.value && { order }),
    ...(async.length > 0 && { async }),
    ...(limits && { limits }),
  };
}

export function describeFailure({ trace, failure }: CaseResult): string {
  const { name, message } = toTraceError(failure!.error);
  const reason = {
    rule: message,
    doubt: message,
    limit: `The agent did not stop. ${message}`,
    error: `The agent threw ${name}: ${message}`,
    check: `The check failed. ${message}`,
  }[failure!.kind];

  const timeline = /^Timeline: /m.test(message) ? [] : [renderTimeline({ trace })];
  const advice = failure!.kind === 'error' && !isCrash({ name }) ? [mayThrowAdvice(message)] : [];
  return [printableLines(stripVTControlCharacters(reason)), ...advice, ...timeline].join('\n\n');
}

/** Suggests the longest stretch of plain words in the message, which needs no escaping and seldom varies. */
function mayThrowAdvice(message: string): string {
  const words = (redactText(message).match(/[a-z][a-z ]*[a-z]/gi) ?? []).toSorted((a, b) => b.length - a.length)[0];
  return `If the agent is right to throw this, allow it with \`mayThrow${words ? `: /${words.slice(0, 60)}/` : ''}\`.`;
}

function asCode({ counterexample, options: { budget, mayThrow }, hasCheck }: Finding): string {
  const parts = {
    ...counterexample,
    ...(counterexample.script && { script: mapLeaves(counterexample.script, asMadeUp) }),
    budget,
    mayThrow,
  };
  const lines = Object.entries(parts).flatMap(([name, value]) => {
    if (value === undefined && name !== 'input') return [];
    if (typeof value === 'function') return `${name},`;
    if (!isList(value) || value.length < 2 || name === 'order' || name === 'async')
      return `${name}: ${preview(value, Infinity)},`;
    return [`${name}: [`, ...value.map((item) => `  ${preview(item, Infinity)},`), '],'];
  });
  const body = lines.map((line) => `    ${line}`);
  return ['  await checkCase(agent, {', ...body, hasCheck ? '  }, check);' : '  });'].join('\n');
}

/** A value that was shrunk to one letter is no credential, even in an argument called `token`. */
function asMadeUp(leaf: unknown): unknown {
  return typeof leaf === 'string' && leaf.length <= 1 ? { [SHOW]: () => JSON.stringify(leaf) } : leaf;
}
