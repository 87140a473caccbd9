import { toTraceError } from '../errors/errors.ts';
import type { TraceError } from '../trace/trace.ts';
import { isError, isLiteral, isRecord } from '../util/values.ts';

/** Decides whether a result that was returned, not thrown, is a failure. */
export type IsToolError = (result: unknown, call: { name: string; args: unknown }) => boolean;

/** Whether a result says that its call failed. An `error` that is a number or is empty is data, as in a fit's error. */
export function reportsFailure(result: unknown): boolean {
  if (!isRecord(result)) return false;
  const { isError: flag, success, ok, error } = result;
  if (flag === true || success === false || ok === false || error === true) return true;
  if (typeof error === 'string') return error !== '';
  return typeof error === 'object' && error !== null && (isError(error) || Object.keys(error).length > 0);
}

/** The same for an instance of a class, whose getters a copy leaves out. They are the user's code, and may throw. */
export function inheritsFailure(result: unknown): boolean {
  try {
    return isRecord(result) && !isLiteral(result) && reportsFailure(result);
  } catch {
    return false;
  }
}

/** The error that a failed result stands for. */
export function errorInResult(result: unknown): TraceError {
  if (!isRecord(result)) return toTraceError(result);
  const [block] = Array.isArray(result.content) ? (result.content as unknown[]) : [];
  const cause = result.error === true ? undefined : result.error;
  return toTraceError(cause || result.message || (isRecord(block) && block.text) || result);
}

/** The error of a call for which `isToolError` gave no answer. */
export const brokenIsToolError = (how: string): TraceError => ({ name: 'UsageError', message: `isToolError ${how}` });

export const isBrokenIsToolError = ({ name, message }: TraceError): boolean =>
  name === 'UsageError' && message.startsWith('isToolError ');
