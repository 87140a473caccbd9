import { CannotTellError, isCannotTell } from '../errors/errors.ts';
import { excerpt } from '../redact/preview.ts';
import { callsOf, isFailure, type ToolCall, type Trace } from '../trace/trace.ts';
import { clip, count } from '../util/format.ts';
import { canonical, findUnknown } from '../util/values.ts';
import { listCalls } from './called.ts';
import { nameCall } from './closest.ts';
import { assertKnownNames } from './known-names.ts';
import { describePattern, lacking, MAY_HAVE_FAILED, type Pattern } from './pattern.ts';
import { matchingAny } from './sequence/candidates.ts';
import { assertNoGap, type Verdict } from './verdict.ts';

interface CallTest {
  /** "to fail", as in "Expected no call to fail". */
  fault: string;
  /** The mark on the timeline. */
  note: string;
  /** What is wrong with a call, if anything. */
  objection(call: ToolCall, index: number): string | undefined;
}

/** Passes when no call draws an objection. One offender settles it, whatever cannot be told of the others. */
export function checkEveryCall(trace: Trace, { fault, note, ...test }: CallTest): Verdict {
  const objections = new Map<number, string>();
  let doubt: unknown;
  callsOf(trace).forEach((call, index) => {
    try {
      const objection = test.objection(call, index);
      if (objection !== undefined) objections.set(index, objection);
    } catch (error) {
      if (!isCannotTell(error)) throw error;
      doubt ??= error;
    }
  });
  const pass = objections.size === 0;
  if (pass && doubt) throw doubt;
  if (pass) assertNoGap(trace, 'calls');

  const offenders = [...objections.keys()];
  return {
    pass,
    explain: () => ({
      summary: pass
        ? `Expected some call ${fault}, but none of ${count(trace.toolCalls.length, 'call')} did.`
        : `Expected no call ${fault}, but ${offenders.length} of ${count(trace.toolCalls.length, 'call')} did.`,
      details: listCalls(trace, offenders, (index) => objections.get(index)!),
      views: [{ trace, marks: offenders.map((call) => ({ call, note })) }],
    }),
  };
}

export function checkNoErrors(trace: Trace): Verdict {
  const open = trace.toolCalls.find((call) => call.status === 'unfinished' && call.executed !== false);
  const unsure = trace.toolCalls.find((call) => call.mayHaveFailed);
  return checkEveryCall(trace, {
    fault: 'to fail',
    note: 'failed',
    objection(call, index) {
      if (call === open) {
        throw new CannotTellError(`${nameCall(trace, index)}, of ${call.name}, has no result, so it may have failed.`);
      }
      if (call === unsure) throw new CannotTellError(`${nameCall(trace, index)}, of ${call.name}, ${MAY_HAVE_FAILED}`);
      return isFailure(call) ? describeFailure(call) : undefined;
    },
  });
}

/** "failed: card declined", "was denied" and so on, for a call that did not end ok. */
export function describeFailure({ status, error, rawArgs }: ToolCall): string {
  if (status === 'unfinished') return 'never finished';
  const what = status === 'error' ? 'failed' : `was ${status}`;
  const why = rawArgs !== undefined && status === 'invalid' ? 'its arguments are not valid JSON' : error?.message;
  return why ? `${what}: ${excerpt(why, 160)}` : what;
}

export function checkOnlyCalled(trace: Trace, patterns: readonly Pattern[]): Verdict {
  assertKnownNames(patterns, [trace], patterns);
  const isAllowed = matchingAny(patterns, trace.toolCalls);
  return checkEveryCall(trace, {
    fault: `to fall outside [${clip(patterns.slice(0, 20).map(describePattern).join(', '), 200)}]`,
    note: 'not allowed',
    objection: (_, index) => (isAllowed(index) ? undefined : 'is not allowed'),
  });
}

/** Calls of tools in `except`, such as a status poll, may repeat. */
export function checkNoRepeats(trace: Trace, except: readonly Pattern[]): Verdict {
  assertKnownNames(except, [trace], except);
  const mayRepeat = matchingAny(except, trace.toolCalls);
  const firstWith = new Map<string, number>();
  const callsOf = new Map<string, number>();
  for (const { name } of trace.toolCalls) callsOf.set(name, (callsOf.get(name) ?? 0) + 1);

  return checkEveryCall(trace, {
    fault: 'to repeat an earlier one',
    note: 'repeat',
    objection(call, index) {
      if (callsOf.get(call.name) === 1 || mayRepeat(index)) return undefined;
      const unheld = findUnknown(call.args);
      if (unheld) throw lacking(call, unheld);
      const key = canonical([call.name, call.args ?? call.rawArgs]);
      const first = firstWith.get(key);
      if (first === undefined) firstWith.set(key, index);
      return first === undefined ? undefined : `repeats call ${first + 1}`;
    },
  });
}
