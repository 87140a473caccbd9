// The predicates of `satisfies` and `where`, and what to say when one fails.
import { CannotTellError, toTraceError } from '../../errors/errors.ts';
import { excerpt, previewField } from '../../redact/preview.ts';
import { isSecretName } from '../../redact/credentials.ts';
import type { ToolCall, ToolStatus, Trace } from '../../trace/trace.ts';
import { isList, isLiteral } from '../../util/values.ts';
import { ask, isFailedAssertion } from '../answer.ts';
import { MAY_HAVE_FAILED } from '../pattern.ts';
import { trapUnknownInCall, trapUnknownInCalls } from '../placeholders.ts';
import { firstFew } from '../verdict.ts';
import type { ClauseOf } from './clause.ts';
import type { History, Machine } from './history.ts';

type Predicate = (...calls: ToolCall[]) => unknown;

export function holds(subject: string, predicate: Predicate, calls: readonly ToolCall[]): boolean {
  return ask(subject, () => predicate(...calls)).pass;
}

/** Why a predicate fails, if it does: its failing assertion, or else the values that it read of each of `names`. */
export function whyNot(
  subject: string,
  predicate: Predicate,
  calls: readonly ToolCall[],
  names: readonly string[],
): string | undefined {
  const answer = ask(subject, () => predicate(...calls));
  if (answer.pass) return undefined;
  if (answer.how === 'threw') {
    const message = excerpt(toTraceError(answer.error).message, 160);
    return isFailedAssertion(answer.error) ? message : `the predicate threw: ${message}`;
  }

  const read = new Set<string>();
  const watchedCalls = calls.map((call, place) =>
    watched(call, [], (path, value) => {
      const shown = previewField(path.find(isSecretName) ?? path.at(-1)!, value, 60);
      read.add(`${path.join('.')} is ${shown}${calls.length > 1 ? ` in ${names[place]}` : ''}`);
    }),
  );
  ask(subject, () => predicate(...watchedCalls));
  return `the predicate returned false${read.size > 0 ? `: ${firstFew([...read], String).join(', ')}` : ''}`;
}

/** A view of plain data that tells of each value read from it. It wraps an empty object, since a call is frozen. */
function watched<Data extends object>(
  data: Data,
  path: string[],
  onRead: (path: string[], value: unknown) => void,
): Data {
  return new Proxy(isList(data) ? [...data] : {}, {
    has: (_, key) => key in data,
    ownKeys: () => Reflect.ownKeys(data),
    getOwnPropertyDescriptor: (target, key) =>
      Reflect.getOwnPropertyDescriptor(target, key) ??
      (Object.hasOwn(data, key) ? { configurable: true, enumerable: true } : undefined),
    get(_, key) {
      const value: unknown = Reflect.get(data, key);
      if (typeof key === 'symbol' || typeof value === 'function') return value;
      if (typeof value === 'object' && value !== null && (isList(value) || isLiteral(value))) {
        return watched(value, [...path, key], onRead);
      }
      if (key !== 'toJSON') onRead([...path, key], value);
      return value;
    },
  }) as Data;
}

export function satisfiesMachine({ predicate }: ClauseOf<'satisfies'>, history: History): Machine {
  // The trace takes time to make and to trap, which a predicate of the call alone does not need.
  const takesTrace = predicate.length !== 1;
  const read = new Set<ToolCall>();
  let views: { of: Trace; asOk: Trace; asFailed: Trace } | undefined;
  const asOk = (call: ToolCall): ToolStatus => {
    read.add(call);
    return 'ok';
  };

  function objectionIn(view: 'asOk' | 'asFailed', given: ToolCall, index: number): string | undefined {
    const run = views?.[view];
    const isInTrace = run && !history.isOpen(index);
    const call = isInTrace
      ? run.toolCalls[index]!
      : withStatus(trapUnknownInCall(given), view === 'asOk' ? asOk : () => 'error');
    // The predicate may look for its call in the trace, so both hold the same object.
    const withCall = (one: ToolCall): Trace => (run!.toolCalls[index] === one ? run! : lazilyWith(run!, index, one));
    return whyNot('The predicate of satisfies', (one) => predicate(one, run ? withCall(one) : undefined!), [call], []);
  }

  return {
    objection(call, index) {
      const trace = takesTrace ? history.trace() : undefined;
      if (trace && views?.of !== trace) {
        const trapped = trapUnknownInCalls(trace);
        views = { of: trace, asOk: withStatuses(trapped, asOk), asFailed: withStatuses(trapped, () => 'error') };
      }
      // A predicate that reads the status of a call that may have failed is asked again, as if it had.
      read.clear();
      const reason = objectionIn('asOk', call, index);
      const [unsure] = read;
      if (!unsure || (reason === undefined) === (objectionIn('asFailed', call, index) === undefined)) return reason;
      throw new CannotTellError(`${unsure.name} ${MAY_HAVE_FAILED}`);
    },
  };
}

function lazilyWith(trace: Trace, index: number, call: ToolCall): Trace {
  let calls: readonly ToolCall[] | undefined;
  return {
    ...trace,
    get toolCalls() {
      return (calls ??= trace.toolCalls.with(index, call));
    },
  };
}

function withStatuses(trace: Trace, statusOf: (call: ToolCall) => ToolStatus): Trace {
  if (!trace.toolCalls.some((call) => call.mayHaveFailed)) return trace;
  return { ...trace, toolCalls: trace.toolCalls.map((call) => withStatus(call, statusOf)) };
}

function withStatus(call: ToolCall, statusOf: (call: ToolCall) => ToolStatus): ToolCall {
  if (!call.mayHaveFailed) return call;
  const status = { enumerable: true, get: () => statusOf(call) };
  return Object.defineProperties({}, { ...Object.getOwnPropertyDescriptors(call), status }) as ToolCall;
}
