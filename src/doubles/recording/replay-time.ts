// How long a replayed run would have taken live. Its recorded calls return at once, and the rest of it runs anew.
import type { HttpExchange } from './recording.ts';

/** A call in the replay: when it ran there, and how long it takes live. */
export interface TimedCall {
  start: number;
  end: number;
  liveMs: number;
}

/** Loading an SDK or a busy machine can add this much outside the calls, though the agent has not changed. */
const JITTER_MS = 250;

/** A request that a recording answered. */
export interface ReplayedRequest {
  exchange: HttpExchange;
  servedAt: number;
  isInTool: boolean;
}

export interface Replay {
  requests: readonly ReplayedRequest[];
  tools: readonly TimedCall[];
  elapsedMs: number;
}

/** Never less than the recorded time. `recordedMs` is absent for a run that has left its recording. */
export function liveDurationMs({ requests, tools, elapsedMs }: Replay, recordedMs: number | undefined): number {
  const timed = timeRequests(requests);
  const inTools = timed.reduce((sum, request) => sum + (request.isInTool ? request.liveMs : 0), 0);
  const inCalls = inTools + longestChain([...tools, ...timed.filter((request) => !request.isInTool)]);
  const outsideCalls = elapsedMs - longestChain(tools.map((call) => ({ ...call, liveMs: call.end - call.start })));
  const estimate = Math.max(elapsedMs, inCalls + outsideCalls);
  if (recordedMs === undefined || estimate > recordedMs + JITTER_MS) return estimate;
  // The start of a request is stored to the millisecond.
  return inCalls > recordedMs + 1 ? inCalls : recordedMs;
}

/** Time in which recorded requests overlapped counts once. */
function timeRequests(requests: readonly ReplayedRequest[]): (TimedCall & { isInTool: boolean })[] {
  const startOf = ({ exchange }: ReplayedRequest): number => Date.parse(exchange.at);
  let reached = -Infinity;
  return requests
    .toSorted((a, b) => startOf(a) - startOf(b))
    .map((request) => {
      const { exchange, servedAt, isInTool } = request;
      const from = Math.max(startOf(request), reached);
      reached = Math.max(reached, startOf(request) + exchange.durationMs);
      return { start: servedAt, end: servedAt, liveMs: reached - from, isInTool };
    });
}

/** The most live time of any calls that ran one after another. */
function longestChain(calls: readonly TimedCall[]): number {
  const byEnd = calls.toSorted((a, b) => a.end - b.end || a.start - b.start);
  const best = [0];
  for (const [place, { start, liveMs }] of byEnd.entries()) {
    let earlier = place;
    while (earlier > 0 && byEnd[earlier - 1]!.end > start) earlier--;
    best.push(Math.max(best[place]!, best[earlier]! + liveMs));
  }
  return best.at(-1)!;
}
