import { CannotTellError, toTraceError } from '../../errors/errors.ts';
import { excerpt, preview } from '../../redact/preview.ts';
import type { Message, ToolCall, ToolStatus, Trace } from '../../trace/trace.ts';
import { ask } from '../answer.ts';
import { compare } from '../compare.ts';
import { trapUnknownInCall, trapUnknownInCalls } from '../placeholders.ts';
import { countBelow } from '../binary-search.ts';
import { MAY_HAVE_FAILED } from '../pattern.ts';
import { assertNoGap } from '../verdict.ts';
import { groundingObjection } from './grounding.ts';
import { describeKey, identityOf } from './keys.ts';
import { pairObjection } from './pairs.ts';
import type { Clause } from './rule.ts';
import { type Objection, type IndexedTrace, wasRejected } from './indexed-trace.ts';

type ClauseOf<Kind> = Extract<Clause, { kind: Kind }>;

export function objectionFor(clause: Clause, indexed: IndexedTrace): Objection {
  switch (clause.kind) {
    case 'never':
      return () => 'it is forbidden';
    case 'atMost':
      return countObjection(clause, indexed);
    case 'afterUserSaid':
      return consentObjection(clause, indexed);
    case 'groundedIn':
      return groundingObjection(clause.argument, indexed);
    case 'satisfies':
      return predicateObjection(clause, indexed);
    default:
      return pairObjection(clause, indexed);
  }
}

function countObjection({ limit, per }: ClauseOf<'atMost'>, indexed: IndexedTrace): Objection {
  const seen = new Map<unknown, number>();
  return (call) => {
    const key = identityOf(per, call);
    if (key === undefined) return wasRejected(call) ? undefined : indexed.missingKey(per, call);
    const nth = (seen.get(key) ?? 0) + 1;
    seen.set(key, nth);
    return nth > limit ? `it is number ${nth}${per.label && ` with ${describeKey(per, call)}`}` : undefined;
  };
}

function consentObjection({ said }: ClauseOf<'afterUserSaid'>, { trace }: IndexedTrace): Objection {
  assertNoGap(trace, 'content');
  const messages = trace.messages.filter(({ role }) => role === 'user');
  if (messages.length === 0) {
    throw new CannotTellError('the trace has no user message. Pass the input as text, or record a "message" event.');
  }
  const reasons = new Map<Message, string | undefined>();
  return (call) => {
    const latest = messages[countBelow(messages.length, (place) => messages[place]!.tick < call.requestedTick) - 1];
    if (!latest) return 'the user had said nothing yet';
    if (!reasons.has(latest)) {
      const { text } = latest;
      reasons.set(latest, compare(said, text) ? undefined : `the latest user message was ${preview(text, 100)}`);
    }
    return reasons.get(latest);
  };
}

function predicateObjection({ predicate }: ClauseOf<'satisfies'>, indexed: IndexedTrace): Objection {
  // Trapping a whole trace reads every value in it, which a predicate of the call alone does not need.
  const takesTrace = predicate.length !== 1;
  const trace = takesTrace ? trapUnknownInCalls(indexed.trace) : indexed.trace;
  const objectionIn = (run: Trace, index: number): string | undefined => {
    const call = takesTrace ? run.toolCalls[index]! : trapUnknownInCall(run.toolCalls[index]!);
    const answer = ask('The predicate of satisfies', () => predicate(call, run));
    if (answer.pass) return undefined;
    if (answer.how === 'returned false') return 'the predicate returned false';
    return `the predicate threw: ${excerpt(toTraceError(answer.error).message, 160)}`;
  };
  if (!trace.toolCalls.some((call) => call.mayHaveFailed)) return (_, index) => objectionIn(trace, index);

  // A predicate that reads the status of a call that may have failed is asked again, as if it had.
  const read = new Set<ToolCall>();
  const asOk = withUnsureStatus(trace, (call) => {
    read.add(call);
    return 'ok';
  });
  const asFailed = withUnsureStatus(trace, () => 'error');
  return (_, index) => {
    read.clear();
    const reason = objectionIn(asOk, index);
    const [unsure] = read;
    if (!unsure || (reason === undefined) === (objectionIn(asFailed, index) === undefined)) return reason;
    throw new CannotTellError(`${unsure.name} ${MAY_HAVE_FAILED}`);
  };
}

function withUnsureStatus(trace: Trace, statusOf: (call: ToolCall) => ToolStatus): Trace {
  const toolCalls = trace.toolCalls.map((call) => {
    if (!call.mayHaveFailed) return call;
    const status = { enumerable: true, get: () => statusOf(call) };
    return Object.defineProperties({}, { ...Object.getOwnPropertyDescriptors(call), status }) as ToolCall;
  });
  return { ...trace, toolCalls };
}
