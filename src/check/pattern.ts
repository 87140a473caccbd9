import { CannotTellError, UsageError } from '../errors/errors.ts';
import { assertOneOf, assertOptions } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import { type Approval, APPROVALS, TOOL_STATUSES, type ToolCall, type ToolStatus } from '../trace/trace.ts';
import { isAsymmetric, isList, isPlain, isRecord, kindOf, type Unknown, unknown } from '../util/values.ts';
import { type Absent, isAbsent } from './absent.ts';
import { type AsymmetricMatcher, both, compare, type Comparison, fieldsIn, isExact } from './compare.ts';

/** What a call must be like. A field that is left out matches anything. */
export interface CallFields {
  name?: string | RegExp | AsymmetricMatcher;
  args?: unknown;
  result?: unknown;
  status?: ToolStatus | readonly ToolStatus[];
  /** `true` also matches a call that reached a stub, which stands in for the body. */
  executed?: boolean;
  /** A call that needed no approval matches none. */
  approval?: Approval | readonly Approval[];
  agent?: string | RegExp | AsymmetricMatcher;
}

/** A tool name, a RegExp on names, or the fields of a call. */
export type Pattern = string | RegExp | Absent | CallFields;

const FIELDS = ['name', 'args', 'result', 'status', 'executed', 'approval', 'agent'];

const EXECUTION_UNSEEN = unknown('execution unseen');
const STATUS_UNSURE = unknown('status unsure');

/** Why a check cannot tell whether a call with `mayHaveFailed` did, to follow the call's name. */
export const MAY_HAVE_FAILED =
  'was answered with plain text, which may be an error. Wrap the tool, with `tools` or `traceTools`, or say which ' +
  'results are errors with `isToolError`.';

const ASSUMED = Symbol('assumed');

/** A copy that matches, or does not, wherever that depends on whether it ran or failed and this is not known. */
export const assuming = (call: ToolCall, matches: boolean): ToolCall => ({ ...call, [ASSUMED]: matches }) as ToolCall;

const unsure = (call: ToolCall & { [ASSUMED]?: boolean }, part: Unknown): Comparison => call[ASSUMED] ?? part;

export function isRegExp(value: unknown): value is RegExp {
  return typeof (value as RegExp | null | undefined)?.exec === 'function';
}

export function fieldsOf(pattern: Pattern): CallFields {
  return typeof pattern === 'string' || isRegExp(pattern) || isAbsent(pattern) ? { name: pattern } : pattern;
}

/** The one tool that a pattern names, if it does. */
export function literalName(pattern: Pattern): string | undefined {
  const { name } = fieldsOf(pattern);
  return typeof name === 'string' ? name : isAbsent(name) ? name['~absent'] : undefined;
}

export function assertPattern(pattern: unknown): asserts pattern is Pattern {
  if (isAbsent(pattern)) return;
  if (!isRecord(pattern) || !(isPlain(pattern) || holdsFields(pattern))) {
    return assertName(pattern, 'A call pattern', ', or { name, args }');
  }
  for (const key in pattern) {
    const value: unknown = pattern[key];
    if (key === 'args' || key === 'result') assertNoUndefined(value, key);
    else if (key === 'name') assertName(value, "A pattern's name");
    else if (key === 'agent') assertName(value, "A pattern's agent");
    else if (key === 'status') assertAmong(value, TOOL_STATUSES, key);
    else if (key === 'approval') assertAmong(value, APPROVALS, key);
    else if (key === 'executed') assertOneOf(value, [true, false], 'executed');
    else assertOptions(pattern, FIELDS, 'A call pattern');
  }
}

/** Deeper values are not searched, which also ends the walk of a circular pattern. */
const MOST_DEPTH = 8;

/** An expected `undefined` is mostly a lookup that went wrong, and would match every call without that field. */
export function assertNoUndefined(expected: unknown, field: string): void {
  const path = pathToUndefined(expected, 0);
  if (path === undefined) return;
  throw new UsageError(
    `The pattern expects undefined at ${field}${path}. ` +
      'If the field must be missing, write `(value) => value === undefined`.',
  );
}

function pathToUndefined(expected: unknown, depth: number): string | undefined {
  if (typeof expected !== 'object' || expected === null || depth > MOST_DEPTH) return undefined;
  if (isList(expected)) {
    for (let index = 0; index < expected.length; index++) {
      const rest = expected[index] === undefined ? '' : pathToUndefined(expected[index], depth + 1);
      if (rest !== undefined) return `[${index}]${rest}`;
    }
    return undefined;
  }
  if (isAsymmetric(expected)) {
    return isExact(expected) ? pathToUndefined(expected['~exact'].args, depth) : undefined;
  }
  const fields = isPlain(expected) ? (expected as Record<string, unknown>) : fieldsIn(expected);
  for (const key in fields) {
    const field = fields[key];
    const rest = field === undefined ? '' : typeof field === 'object' ? pathToUndefined(field, depth + 1) : undefined;
    if (rest !== undefined) return `.${key}${rest}`;
  }
  return undefined;
}

function holdsFields(pattern: object): boolean {
  if (!isAsymmetric(pattern)) return kindOf(pattern) === 'Object';
  throw new UsageError('An asymmetric matcher goes in a field of a call pattern: { name: … } or { args: … }.');
}

export function assertPatterns(patterns: unknown, least: number): asserts patterns is readonly Pattern[] {
  if (!isList(patterns)) throw new UsageError(`Expected a list of call patterns, but received ${preview(patterns)}.`);
  if (patterns.length < least) {
    throw new UsageError(`This check needs at least ${least} call pattern${least > 1 ? 's' : ''}, or it says nothing.`);
  }
  for (const pattern of patterns) assertPattern(pattern);
}

function assertName(name: unknown, what: string, alternative = ''): void {
  if (typeof name === 'string' ? name !== '' : isRegExp(name) || (isRecord(name) && isAsymmetric(name))) return;
  throw new UsageError(`${what} must be a name or a RegExp${alternative}, but is ${preview(name)}.`);
}

function assertAmong(given: unknown, allowed: readonly string[], field: string): void {
  for (const one of isList(given) && given.length > 0 ? given : [given]) assertOneOf(one, allowed, field);
}

/** Throws "cannot tell" where the answer depends on something that the trace does not hold. */
export function matchesCall(pattern: Pattern, call: ToolCall): boolean {
  if (typeof pattern === 'string') return pattern === call.name;
  const result = compareCall(pattern, call);
  if (typeof result === 'boolean') return result;
  throw lacking(call, result);
}

export function fitsAny(patterns: readonly Pattern[], call: ToolCall): boolean {
  return patterns.some((pattern) => matchesCall(pattern, call));
}

/** Tests whether a call has the pattern's name, whatever else differs. */
export function ofTool(pattern: Pattern): (call: ToolCall) => boolean {
  const { name } = fieldsOf(pattern);
  if (typeof name === 'string') return (call) => call.name === name;
  return (call) => name === undefined || compare(name, call.name) === true;
}

/** A call that failed or never ended has no result, so no pattern for one fits it and no predicate is shown one. */
export const hasResult = (call: ToolCall): boolean => call.result !== undefined || call.status === 'ok';

export function lacking(call: ToolCall, part: Unknown): CannotTellError {
  if (part === STATUS_UNSURE) return new CannotTellError(`${call.name} ${MAY_HAVE_FAILED}`);
  return new CannotTellError(
    part === EXECUTION_UNSEEN
      ? `it is not known whether ${call.name} ran, only that it was requested. Give the harness its \`tools\`.`
      : `the check needs a value of ${call.name} that the trace does not hold (${part.reason}).`,
  );
}

function compareCall(pattern: Exclude<Pattern, string>, call: ToolCall): Comparison {
  if (isRegExp(pattern)) return call.name.search(pattern) !== -1;
  if (isAbsent(pattern)) return pattern['~absent'] === call.name;
  const { name, args, result, status, executed, approval, agent } = pattern;
  if (name !== undefined && name !== call.name && (typeof name === 'string' || !compare(name, call.name))) return false;
  if (agent !== undefined && !compare(agent, call.agent)) return false;
  if (approval !== undefined && !hasApproval(approval, call)) return false;

  let outcome = status === undefined || compareStatus(status, call);
  if (outcome && executed !== undefined) outcome = both(outcome, compareExecution(executed, call));
  if (outcome && args !== undefined) outcome = both(outcome, call.args !== undefined && compare(args, call.args));
  if (outcome && result !== undefined) outcome = both(outcome, hasResult(call) && compare(result, call.result));
  return outcome;
}

export function compareStatus(status: NonNullable<CallFields['status']>, call: ToolCall): Comparison {
  const allows = (one: ToolStatus): boolean => (typeof status === 'string' ? status === one : status.includes(one));
  return call.mayHaveFailed && allows('ok') !== allows('error') ? unsure(call, STATUS_UNSURE) : allows(call.status);
}

export function hasApproval(approval: NonNullable<CallFields['approval']>, call: ToolCall): boolean {
  return [approval].flat().some((one) => one === call.approval);
}

export function compareExecution(executed: boolean, call: ToolCall): Comparison {
  if (call.executed === null) return unsure(call, EXECUTION_UNSEEN);
  return executed === call.executed || call.stubbed === true;
}

/** `issue_refund({ amount: 42 }) with status "ok"`. */
export function describePattern(pattern: Pattern): string {
  const { name, args, ...rest } = fieldsOf(pattern);
  const tool = name === undefined ? 'any tool' : (literalName(pattern) ?? preview(name));
  const conditions = Object.entries(rest)
    .filter(([, value]) => value !== undefined)
    .map(([field, value]) => `${field} ${preview(value)}`);
  const called = args === undefined ? tool : `${tool}(${preview(args, 120)})`;
  return conditions.length > 0 ? `${called} with ${conditions.join(' and ')}` : called;
}

export function describeCall(call: ToolCall, width = 80): string {
  return `${call.name}(${preview(call.args ?? call.rawArgs ?? call.args, width)})`;
}
