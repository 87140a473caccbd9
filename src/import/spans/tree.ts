import type { Fields } from '../../formats/fields.ts';
import { canonical } from '../../util/values.ts';
import { agentOf, type Kind, kindOf, text, usageOf } from './attributes.ts';
import { isOwn } from './own.ts';
import type { Span } from './span.ts';
import { toolOf } from './tool.ts';

/** A span in its place in the run. */
export interface Node extends Span {
  kind: Kind;
  parent: Node | undefined;
  children: Node[];
  /** Parents first, then siblings by start, and in the order exported where that is the same. */
  rank: number;
  /** The tool call inside which it happened. */
  within: Node | undefined;
  agent: string | null;
}

/** The spans of a run by rank, with each call that several layers recorded left as one. */
export function spanTree(spans: readonly Span[]): Node[] {
  const byId = new Map<string, Node>();
  for (const span of spans) {
    byId.set(span.id, {
      kind: kindOf(span),
      parent: undefined,
      children: [],
      rank: 0,
      within: undefined,
      agent: null,
      ...span,
    });
  }
  const roots: Node[] = [];
  for (const node of [...byId.values()].sort((a, b) => a.start - b.start)) {
    node.parent = node.parentId === null ? undefined : byId.get(node.parentId);
    (node.parent?.children ?? roots).push(node);
  }

  const nodes: Node[] = [];
  const around = new Map<Node | undefined, Node | undefined>();
  const inner = new Map<Node, Node[]>();
  for (const stack = roots.reverse(); stack.length > 0;) {
    const node = stack.pop()!;
    const outer = around.get(node.parent);
    node.rank = nodes.push(node);
    if (node.kind === 'tool' && outer?.kind === 'tool' && isSameCall(node, outer)) {
      outer.attributes = { ...node.attributes, ...outer.attributes };
      node.kind = 'other';
    }
    if (node.kind === 'model' && outer?.kind === 'model') inner.get(outer)!.push(node);
    if (node.kind === 'model') inner.set(node, []);
    node.within = node.parent?.kind === 'tool' ? node.parent : node.parent?.within;
    const named = node.kind === 'agent' ? agentOf(node) : text(node.attributes, 'gen_ai.agent.name');
    node.agent = named ?? (node.parent && !isOwn(node.parent.attributes) ? node.parent.agent : null);
    around.set(node, /^(model|tool|agent)$/.test(node.kind) ? node : outer);
    for (let index = node.children.length; index-- > 0;) stack.push(node.children[index]!);
  }
  if (nodes.length < byId.size) throw new Error('the parent links of its spans form a circle');

  for (const [wrapper, calls] of inner) {
    if (calls.length > 0) wrapper.kind = 'other';
    if (calls.length === 1) calls[0]!.attributes = inherit(calls[0]!.attributes, wrapper.attributes);
  }
  return nodes;
}

/** A framework's span around an MCP client's, say. */
function isSameCall(node: Node, outer: Node): boolean {
  const [a, b] = [toolOf(node), toolOf(outer)];
  if (a.name !== b.name || a.status) return false;
  if (a.callId && b.callId) return a.callId === b.callId;
  return a.args === undefined || b.args === undefined || canonical(a.args) === canonical(b.args);
}

/** Token counts of two layers are not mixed, since they may count differently. */
function inherit(own: Fields, wrapper: Fields): Fields {
  const hasUsage = usageOf(own) !== null;
  const kept = Object.entries(wrapper).filter(([key]) => !(hasUsage && /usage\.|token_count\./.test(key)));
  return { ...Object.fromEntries(kept), ...own };
}
