import {
  type Attempt,
  callsOf,
  type Handoff,
  type Message,
  type ModelCall,
  type ToolCall,
  type Trace,
} from '../trace/trace.ts';
import { addTo } from '../util/values.ts';

/** One line of a timeline. `depth` counts the tool calls around it. */
export type Row = { tick: number; depth: number } & (
  | { kind: 'step'; step: ModelCall }
  | { kind: 'message'; message: Message }
  | { kind: 'call'; call: ToolCall; index: number }
  | { kind: 'attempt'; attempt: Attempt }
  | { kind: 'handoff'; handoff: Handoff }
);

/** What happened, in order, with what a tool did inside itself placed right beneath it. */
export function rowsOf(trace: Trace): Row[] {
  // The sort is stable, so a reply's step, text and calls, which share a tick, keep this order.
  const rows: Row[] = [
    ...trace.modelCalls.map((step) => ({ kind: 'step' as const, step, tick: step.tick, depth: 0 })),
    ...trace.messages.map((message) => ({ kind: 'message' as const, message, tick: message.tick, depth: 0 })),
    ...callsOf(trace).map((call, index) => ({
      kind: 'call' as const,
      call,
      index,
      tick: call.requestedTick,
      depth: 0,
    })),
    ...trace.attempts.map((attempt) => ({ kind: 'attempt' as const, attempt, tick: attempt.tick, depth: 0 })),
    ...trace.handoffs.map((handoff) => ({ kind: 'handoff' as const, handoff, tick: handoff.tick, depth: 0 })),
  ].sort((a, b) => a.tick - b.tick);
  return rows.some((row) => parentIdOf(row) !== null) ? nested(rows) : rows;
}

function parentIdOf(row: Row): string | null {
  return row.kind === 'call' ? row.call.parentId : row.kind === 'step' ? row.step.parentId : null;
}

function nested(rows: Row[]): Row[] {
  const latestWithId = new Map<string | null, Row>();
  const childrenOf = new Map<Row | undefined, Row[]>();
  for (const row of rows) {
    const parent = latestWithId.get(parentIdOf(row));
    row.depth = parent ? parent.depth + 1 : 0;
    addTo(childrenOf, parent, row);
    if (row.kind === 'call') latestWithId.set(row.call.id, row);
  }

  const ordered = [];
  const stack = childrenOf.get(undefined)!.reverse();
  for (let row = stack.pop(); row; row = stack.pop()) {
    ordered.push(row);
    for (const child of childrenOf.get(row)?.reverse() ?? []) stack.push(child);
  }
  return ordered;
}
