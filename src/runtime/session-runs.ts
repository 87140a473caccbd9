// The runs of one session that are missing from each other's earlier traces, because they overlapped.
import { isCutShort } from '../collector/implied-gaps.ts';
import type { Trace } from '../trace/trace.ts';
import { setTimeout } from '../util/timers.ts';

/** A run may end while the next request is loading the session's traces, or before its own is stored. */
const KEPT_MS = 60_000;

export type Calls = Pick<Trace, 'toolCalls' | 'gaps'>;

export interface SessionRun {
  /** What it has done so far. */
  calls: () => Calls;
  /** The runs of its session that it was not given. The set grows. */
  readonly others: Set<SessionRun>;
  /** Set when it has ended. */
  traceId?: string;
  end(trace: Trace): void;
}

export class SessionRuns {
  private readonly bySession = new Map<unknown, Set<SessionRun>>();

  /** Adds a run that was given the traces with these ids. */
  open(sessionId: unknown, given: ReadonlySet<string | undefined>): SessionRun {
    const runs = this.bySession.get(sessionId) ?? new Set();
    const forget = (): void => {
      runs.delete(run);
      if (runs.size === 0) this.bySession.delete(sessionId);
    };
    const run: SessionRun = {
      calls: () => ({ toolCalls: [], gaps: [] }),
      others: new Set([...runs].filter(({ traceId }) => !given.has(traceId))),
      end({ id, toolCalls, gaps }) {
        run.traceId = id;
        run.calls = () => ({ toolCalls, gaps: gaps.filter((gap) => !isCutShort(gap)) });
        run.others.clear();
        setTimeout(forget, KEPT_MS).unref();
      },
    };
    for (const other of runs) if (other.traceId === undefined) other.others.add(run);
    this.bySession.set(sessionId, runs.add(run));
    return run;
  }
}
