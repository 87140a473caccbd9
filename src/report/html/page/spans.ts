import type { Row } from '../../../render/rows.ts';
import type { ModelCall, ToolCall, Trace } from '../../../trace/trace.ts';

/** Where a bar lies on the axis, each end from 0 to 1. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

interface Axis {
  /** `null` where the bars show order only. */
  readonly totalMs: number | null;
  /** For each row, or `null` where it has no bar. */
  readonly spans: readonly (Span | null)[];
}

const TIMING_SLACK = 1.1;

export function callOf(row: Row): ModelCall | ToolCall | undefined {
  return row.kind === 'step' ? row.step : row.kind === 'call' ? row.call : undefined;
}

/** Lays the calls out by time where most of them were timed, and otherwise by their order. */
export function axisOf(rows: readonly Row[], { source, metrics }: Trace): Axis {
  const isReplay = source === 'replayed';
  const { spans, extent } = scaled(isReplay ? endToEnd(rows) : rows.map(byClock));
  const isTimed = extent > 0 && spans.filter(Boolean).length * 2 > rows.filter(callOf).length;
  // Steps that take longer end to end than their run did must have overlapped, and a replay cannot say how.
  const overlapped = isReplay && extent > (metrics.durationMs ?? 0) * TIMING_SLACK;
  return isTimed && !overlapped ? { totalMs: extent, spans } : { totalMs: null, spans: scaled(byOrder(rows)).spans };
}

function byClock(row: Row): Span | null {
  const call = callOf(row);
  if (!call || call.startedAt === null || call.durationMs === null) return null;
  return { from: call.startedAt, to: call.startedAt + call.durationMs };
}

/** A replay starts each call at once but keeps its recorded duration, so each bar begins where those before it end. */
function endToEnd(rows: readonly Row[]): (Span | null)[] {
  const spans = rows.map((): Span | null => null);
  const moments = rows.flatMap((row, place) => [
    { row, place, tick: row.tick },
    ...(row.kind === 'call' && row.call.finishedTick !== null ? [{ row, place, tick: row.call.finishedTick }] : []),
  ]);
  let finished = 0;
  /** How far the work inside each tool call, or outside all of them, has got. */
  const reached = new Map<string | null, number>();
  for (const { row, place } of moments.sort((a, b) => a.tick - b.tick)) {
    const call = callOf(row);
    if (call?.durationMs == null) continue;
    const begun = spans[place];
    if (begun && row.kind === 'call') {
      const to = Math.max(begun.to, reached.get(row.call.id)!);
      spans[place] = { ...begun, to };
      finished = Math.max(finished, to);
      reached.set(call.parentId, finished);
      continue;
    }
    const from = Math.max(finished, reached.get(call.parentId) ?? 0);
    spans[place] = { from, to: from + call.durationMs };
    if (row.kind === 'call') reached.set(row.call.id, from);
    else reached.set(call.parentId, from + call.durationMs);
  }
  return spans;
}

/** Each tick at which a call began or ended gets one slot, so concurrent calls overlap and others do not. */
function byOrder(rows: readonly Row[]): (Span | null)[] {
  const stepTicks = new Set(rows.filter((row) => row.kind === 'step').map((row) => row.tick));
  const callTicks = rows.flatMap((row) => (row.kind === 'call' ? [row.tick, row.call.finishedTick ?? row.tick] : []));
  const ticks = [...new Set([...stepTicks, ...callTicks])].sort((a, b) => a - b);
  const slots = new Map(ticks.map((tick, slot) => [tick, slot]));

  return rows.map((row) => {
    const slot = slots.get(row.tick)!;
    if (row.kind === 'step') return { from: slot, to: slot + 1 };
    if (row.kind !== 'call') return null;
    // A call shares its tick with the step that asked for it, but begins after that step.
    const from = stepTicks.has(row.tick) ? slot + 1 : slot;
    const { finishedTick } = row.call;
    return { from, to: Math.max(from, finishedTick === null ? ticks.length : slots.get(finishedTick)! + 1) };
  });
}

function scaled(spans: readonly (Span | null)[]): { spans: (Span | null)[]; extent: number } {
  const start = spans.reduce((least, span) => Math.min(least, span?.from ?? Infinity), Infinity);
  const extent = spans.reduce((most, span) => Math.max(most, span?.to ?? -Infinity), -Infinity) - start;
  const share = (place: number): number => (place - start) / (extent || 1);
  return { spans: spans.map((span) => span && { from: share(span.from), to: share(span.to) }), extent };
}
