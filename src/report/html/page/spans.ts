import type { Row } from '../../../render/rows.ts';
import type { ModelCall, ToolCall } from '../../../trace/trace.ts';

/** Where a bar lies on the axis, each end from 0 to 1. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

export interface Axis {
  /** `null` where the bars show order only. */
  readonly totalMs: number | null;
  /** For each row, or `null` where it has no bar. */
  readonly spans: readonly (Span | null)[];
}

export function callOf(row: Row): ModelCall | ToolCall | undefined {
  return row.kind === 'step' ? row.step : row.kind === 'call' ? row.call : undefined;
}

/** Lays the calls out by the clock where most of them were timed, and otherwise by their order. */
export function axisOf(rows: readonly Row[]): Axis {
  const timed = rows.map(byClock);
  const calls = rows.filter(callOf);
  const { spans, extent } = scaled(timed);
  if (extent > 0 && timed.filter(Boolean).length * 2 > calls.length) return { totalMs: extent, spans };
  return { totalMs: null, spans: scaled(byOrder(rows)).spans };
}

function byClock(row: Row): Span | null {
  const call = callOf(row);
  if (!call || call.startedAt === null || call.durationMs === null) return null;
  return { from: call.startedAt, to: call.startedAt + call.durationMs };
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
