import { toolStatus } from './own.ts';
import type { Node } from './tree.ts';

/** A span beginning, or a tool's span ending. */
interface Moment {
  node: Node;
  isEnd: boolean;
  time: number;
  /** Orders the moments of one instant. */
  order: number;
}

export const byStart = (a: Node, b: Node): number => a.start - b.start || a.rank - b.rank;

/**
 * What happened, in time order. `nodes` are in the order begun.
 *
 * Many tracers round a start down to the millisecond, so a quick tool seems to overlap the model request that carried
 * its result. An agent waits for its tools, so one that ends within that millisecond is taken to have ended first.
 */
export function momentsOf(nodes: readonly Node[]): Moment[] {
  const nextModel = new Map<Node | undefined, Node>();
  const ends = new Map<Node | undefined, Moment>();
  for (const node of nodes.toReversed()) {
    if (node.kind === 'model') nextModel.set(node.within, node);
    if (node.kind !== 'tool' || node.end === null || toolStatus(node.attributes) === 'unfinished') continue;
    const next = nextModel.get(node.within);
    const time = Math.max(node.start, node.end);
    const isRounded = next && time >= next.start && time <= next.start + (isWhole(next.start) ? 0.999 : 0);
    const place = isRounded
      ? { time: next.start, order: next.rank - 0.5 }
      : { time, order: time > node.start ? 0 : Number.MAX_SAFE_INTEGER };
    ends.set(node, { node, isEnd: true, ...place });
  }
  const starts = nodes.map((node) => ({ node, isEnd: false, time: node.start, order: node.rank }));
  return [...starts, ...ends.values()].sort((a, b) => a.time - b.time || a.order - b.order);
}

/** Nanoseconds since 1970 lose their last digits in a JSON number. */
const isWhole = (ms: number): boolean => Math.abs(ms - Math.round(ms)) < 0.0005;
