import { CannotTellError, toTraceError } from '../../errors/errors.ts';
import { excerpt, preview } from '../../redact/preview.ts';
import type { Message } from '../../trace/trace.ts';
import { ask } from '../answer.ts';
import { compare } from '../compare.ts';
import { guarded, withGuardedCalls } from '../guarded.ts';
import { countBelow } from '../search.ts';
import { assertNoGap } from '../verdict.ts';
import { groundingJudge } from './grounding.ts';
import { describeKey, identityOf } from './keys.ts';
import { pairJudge } from './pairs.ts';
import type { Clause } from './rule.ts';
import { type Judge, type Subject, wasRejected } from './subject.ts';

type ClauseOf<Kind> = Extract<Clause, { kind: Kind }>;

export function judgeFor(clause: Clause, subject: Subject): Judge {
  switch (clause.kind) {
    case 'never':
      return () => 'it is forbidden';
    case 'atMost':
      return countJudge(clause, subject);
    case 'afterUserSaid':
      return consentJudge(clause, subject);
    case 'groundedIn':
      return groundingJudge(clause.argument, subject);
    case 'satisfies':
      return predicateJudge(clause, subject);
    default:
      return pairJudge(clause, subject);
  }
}

function countJudge({ limit, per }: ClauseOf<'atMost'>, subject: Subject): Judge {
  const seen = new Map<unknown, number>();
  return (call) => {
    const key = identityOf(per, call);
    if (key === undefined) return wasRejected(call) ? undefined : subject.missingKey(per, call);
    const nth = (seen.get(key) ?? 0) + 1;
    seen.set(key, nth);
    return nth > limit ? `it is number ${nth}${per.label && ` with ${describeKey(per, call)}`}` : undefined;
  };
}

function consentJudge({ said }: ClauseOf<'afterUserSaid'>, { trace }: Subject): Judge {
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

function predicateJudge({ predicate }: ClauseOf<'satisfies'>, subject: Subject): Judge {
  // Guarding the whole trace reads every value in it, which a predicate of the call alone does not need.
  const trace = predicate.length === 1 ? subject.trace : withGuardedCalls(subject.trace);
  return (call, index) => {
    const shown = trace === subject.trace ? guarded(call) : trace.toolCalls[index]!;
    const answer = ask('The predicate of satisfies', () => predicate(shown, trace));
    if (answer.pass) return undefined;
    if (answer.how === 'returned false') return 'the predicate returned false';
    return `the predicate threw: ${excerpt(toTraceError(answer.error).message, 160)}`;
  };
}
