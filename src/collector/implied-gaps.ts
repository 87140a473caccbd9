import { toTraceError } from '../errors/errors.ts';
import type { RunEndEvent } from '../trace/events.ts';
import { type Attempt, type Gap, type Trace, unseenPart } from '../trace/trace.ts';

interface RunSoFar {
  source: Trace['source'];
  end: RunEndEvent | undefined;
  sawCalls: boolean;
  hasOtherGaps: boolean;
  /** The last model request that failed, if no reply came after it. */
  unanswered: Attempt | undefined;
  hasRequestInFlight: boolean;
  /** Whether a call would have been seen, so that seeing none is evidence. */
  canConfirmNoCalls: boolean;
}

const NOTHING_CAPTURED =
  "no model call and no tool call was captured. Return or await the agent's work, give the harness its `tools`, or " +
  'report its events with `record`. If the agent is meant to call nothing, say so with `script: []`.';

const CUT_SHORT = {
  unanswered: 'the last model request',
  failed: 'the run failed before any call was captured',
  inFlight: 'the run ended while a model request was under way',
};

/** Whether a gap says only that the agent might have gone on to more calls, and not that any ran unseen. */
export const isCutShort = ({ reason }: Gap): boolean =>
  Object.values(CUT_SHORT).some((start) => reason.startsWith(start));

/** The gaps that no event states, but that follow from the run as a whole. */
export function impliedGaps(run: RunSoFar): Gap[] {
  const reason = whyCallsAreMissing(run);
  const gaps: Gap[] = reason === undefined ? [] : [{ missing: 'calls', reason }];
  if (!run.end || !run.hasRequestInFlight) return gaps;
  return [...gaps, ...unseenPart(`${CUT_SHORT.inFlight}. Await it in the agent.`)];
}

/** The last of these attempts, unless one of the replies came after it. */
export function lastUnanswered(
  attempts: readonly Attempt[],
  replies: readonly { answeredTick: number }[],
): Attempt | undefined {
  const last = attempts.at(-1);
  return last && !replies.some(({ answeredTick }) => answeredTick > last.tick) ? last : undefined;
}

function whyCallsAreMissing({ source, end, sawCalls, unanswered, ...run }: RunSoFar): string | undefined {
  // A scripted outage is part of the test, and a stopped run had its last request refused by tracespec itself.
  const isIntended = sawCalls && (source === 'scripted' || end?.status === 'aborted');
  if (unanswered && !isIntended) {
    const cause = unanswered.status === null ? 'got no reply' : `was refused with HTTP ${unanswered.status}`;
    return `${CUT_SHORT.unanswered} ${cause}: ${unanswered.message}`;
  }
  if (sawCalls) return undefined;
  if (end?.error) return `${CUT_SHORT.failed}: ${toTraceError(end.error).message}`;
  return run.hasOtherGaps || run.canConfirmNoCalls ? undefined : NOTHING_CAPTURED;
}
