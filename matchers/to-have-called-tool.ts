import type { Absent } from '../src/check/absent.ts';
import { checkCalled, type Range, readTimes } from '../src/check/called.ts';
import { assertPattern, type CallFields, fieldsOf } from '../src/check/pattern.ts';
import { asTrace } from '../src/check/receiver.ts';
import type { ArgsOf, CallPattern, CommonFields, Expected, ResultOf, ToolName } from '../src/check/typed.ts';
import { UsageError } from '../src/errors/errors.ts';
import { assertOptions } from '../src/errors/options.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveCalledTool<R, Tools> {
  /** Some call matches, whatever its status; or, with `times`, that many do. Objects match partially. */
  toHaveCalledTool<Name extends ToolName<Tools> | Absent>(
    name: Name | RegExp | (Exclude<CallPattern<Tools>, string | RegExp | Absent> & { name?: Name | object }),
    args?: Expected<ArgsOf<Tools, Name>>,
    options?: CommonFields & {
      times?: number | Range;
      result?: Expected<ResultOf<Tools, Name>>;
    },
  ): R;
}

export const toHaveCalledTool = defineMatcher('toHaveCalledTool', (received, name, args, options) => {
  const trace = asTrace(received);
  assertPattern(name);
  assertOptions(options, ['times', 'status', 'result', 'executed', 'approval', 'agent'], 'toHaveCalledTool');
  const { times, ...fields } = (options ?? {}) as CallFields & { times?: unknown };
  const given = fieldsOf(name);
  const added = { ...(args !== undefined && { args }), ...fields };
  const twice = Object.keys(added).find((key) => key in given);
  if (twice) throw new UsageError(`${twice} is given both in the pattern and beside it. Give it once.`);
  const pattern = { ...given, ...added };
  assertPattern(pattern);
  return checkCalled(trace, pattern, readTimes(times));
});
