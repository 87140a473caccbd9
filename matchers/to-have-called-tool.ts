import { checkCalled, type Range, readTimes } from '../src/check/called.ts';
import { type CallFields, fieldsOf, requirePattern } from '../src/check/pattern.ts';
import { asTrace } from '../src/check/receiver.ts';
import type { ArgsOf, CallPattern, CommonFields, Expected, ResultOf, ToolName } from '../src/check/typed.ts';
import { requireOptions } from '../src/trace/options.ts';
import { matcher } from './bridge.ts';

export interface ToHaveCalledTool<R, Tools> {
  /** Some call matches, whatever its status; or, with `times`, that many do. Objects match partially. */
  toHaveCalledTool<Name extends ToolName<Tools>>(
    name: Name | RegExp | (Exclude<CallPattern<Tools>, string | RegExp> & { name?: Name | object }),
    args?: Expected<ArgsOf<Tools, Name>>,
    options?: CommonFields & {
      times?: number | Range;
      result?: Expected<ResultOf<Tools, Name>>;
    },
  ): R;
}

export const toHaveCalledTool = matcher((received, name, args, options) => {
  const trace = asTrace(received);
  requirePattern(name);
  requireOptions(options, ['times', 'status', 'result', 'executed', 'agent'], 'toHaveCalledTool');
  const { times, ...fields } = (options ?? {}) as CallFields & { times?: unknown };
  const pattern = { ...fieldsOf(name), ...(args !== undefined && { args }), ...fields };
  requirePattern(pattern);
  return checkCalled(trace, pattern, readTimes(times));
});
