import { totalSpend } from '../../collector/metrics.ts';
import type { RunEndEvent } from '../../trace/events.ts';
import type { Usage } from '../../trace/trace.ts';
import { addTo } from '../../util/values.ts';
import { costOf, usageOf } from './attributes.ts';
import type { Node } from './tree.ts';

interface Spend {
  usage: Usage | null;
  costUsd: number | null;
}

/** What a run spent. A parent repeats its children's figures, so it counts only where it says more than they do. */
export function totalsOf(nodes: readonly Node[]): Pick<RunEndEvent, 'usage' | 'costUsd'> {
  const below = new Map<Node | undefined, Spend[]>();
  const add = (parent: Node | undefined, spend: Spend): void => {
    addTo(below, parent, spend);
  };
  for (const node of nodes.toReversed()) {
    if (node.kind === 'embedding') continue;
    const own = { usage: usageOf(node.attributes), costUsd: costOf(node.attributes) || null };
    const children = below.get(node);
    if (node.kind === 'model') add(node.parent, sum([own, ...(children ?? [])]));
    else if (children) add(node.parent, larger(own, sum(children)));
    else if (own.usage || own.costUsd) add(node.parent, own);
  }
  return sum(below.get(undefined) ?? []);
}

function sum(parts: readonly Spend[]): Spend {
  const { costUsd, ...usage } = totalSpend(parts);
  return { usage: usage.inputTokens === null && usage.outputTokens === null ? null : usage, costUsd };
}

function larger(own: Spend, children: Spend): Spend {
  const size = ({ usage }: Spend): number => (usage ? (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0) : -1);
  if (size(own) > size(children)) return own;
  const isCovered = size(own) === size(children) || own.usage === null;
  return { usage: children.usage, costUsd: children.costUsd ?? (isCovered ? own.costUsd : null) };
}
