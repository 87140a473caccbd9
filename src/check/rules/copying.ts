import type { CannotTellError } from '../../errors/errors.ts';
import { preview } from '../../redact/preview.ts';
import { isSecretName } from '../../redact/credentials.ts';
import { redactText } from '../../redact/redactor.ts';
import type { ToolCall } from '../../trace/trace.ts';
import { findUnknown } from '../../util/values.ts';
import { lacking } from '../pattern.ts';
import type { ClauseOf } from './clause.ts';
import { CopiedValues } from './copied-values.ts';
import { matchOf } from './earlier-calls.ts';
import { Cursor, type History, type Machine, type TraceHistory, wasRejected } from './history.ts';
import { keysAndValuesOf, userTextReader } from './texts.ts';

/** A call whose result the agent was shown at `tick`. */
interface Source {
  tick: number;
  index: number;
  doubt?: CannotTellError | undefined;
  hasSecret?: boolean;
}

/** For `takesNothingFrom`. The result of a call that failed counts, since the agent has seen it all the same. */
export function copyingMachine({ sources, argument }: ClauseOf<'takesNothingFrom'>, history: History): Machine {
  const values = new CopiedValues<Source>();
  const readUser = userTextReader(history, (text, tick) => values.addUserText(text, tick));
  const ended = new Cursor(history.ended(sources.length === 1 ? sources[0]! : {}));
  let firstUnheld: ToolCall | undefined;

  function takeResult(index: number): void {
    const call = history.at(index);
    const matches = sources.flatMap((pattern) => matchOf(pattern, call, index) ?? []);
    if (matches.length === 0) return;
    const doubt = matches.every((match) => match.doubt) ? matches[0]!.doubt : undefined;
    values.addResult(shownBy(call), { tick: call.finishedTick!, index, doubt });
    if (!firstUnheld && findUnknown(call.result)) firstUnheld = call;
  }

  return {
    objection(call) {
      readUser();
      ended.read(takeResult);
      const args = argument ? argument.read(call) : (call.args ?? call.rawArgs);
      if (argument && args === undefined) return wasRejected(call) ? undefined : history.missingKey(argument, call);
      const tick = call.requestedTick;
      const found = values.find(args, tick);
      if (found) {
        const { index, doubt } = found.source;
        if (doubt) throw doubt;
        history.assertNoGap('content');
        const source = history.at(index);
        found.source.hasSecret ??= hasSecret(shownBy(source));
        const isSecret = found.source.hasSecret || hasSecret(call.args);
        const what = isSecret ? 'a value in its arguments' : preview(found.value, 60);
        return `${what} first appeared in the result of call ${index + 1}, ${source.name}`;
      }
      if (firstUnheld && firstUnheld.finishedTick! < tick) throw lacking(firstUnheld, findUnknown(firstUnheld.result)!);
      const unheld = values.hasAnyBefore(tick) && findUnknown(args);
      if (unheld) throw lacking(call, unheld);
      return undefined;
    },
  };
}

/** The model reads what a tool threw, too. A denial is not the tool's, and quotes the call's own arguments. */
function shownBy({ result, error, status }: ToolCall): unknown {
  return result ?? (status === 'error' ? error?.message : undefined);
}

/** A piece of a credential is not known as one, so no value is quoted from data that holds one. */
function hasSecret(data: unknown): boolean {
  return keysAndValuesOf(data).some((text) => (!/\s/.test(text) && isSecretName(text)) || redactText(text) !== text);
}

/**
 * Gives, for a call, the calls that lead to it from an injected one: each took a value from the result of the one before.
 * Where no value can be followed, that is just the latest injected call that it came after.
 */
export function injectionPaths(history: TraceHistory): (index: number) => number[] | undefined {
  const { calls } = history;
  const values = new CopiedValues<Source>();
  userTextReader(history, (text, tick) => values.addUserText(text, tick))();
  const previous = new Map<number, number>();
  const injected: Source[] = [];
  for (const [index, call] of calls.entries()) {
    const found = values.find(call.args, call.requestedTick);
    if (found) previous.set(index, found.source.index);
    const source = { tick: call.finishedTick ?? Infinity, index };
    if (call.fault === 'inject') injected.push(source);
    if (found || call.fault === 'inject') values.addResult(shownBy(call), source);
  }

  return (index) => {
    const path = [];
    for (let place = previous.get(index); place !== undefined; place = previous.get(place)) {
      path.push(place);
      if (calls[place]!.fault === 'inject') return path.reverse();
    }
    const latest = injected.findLast(({ tick }) => tick < calls[index]!.requestedTick);
    return latest && [latest.index];
  };
}
