// Signs that the spans of a run do not show all of its calls.
import { parsedIfJson } from '../../formats/content.ts';
import { fieldsOf } from '../../formats/fields.ts';
import { preview } from '../../redact/preview.ts';
import type { RequestedCall } from '../../trace/events.ts';
import { type Call, endedWithCalls, endedWithoutCalls, type Reply } from './calls.ts';
import { replyOf } from './content.ts';
import type { Node } from './tree.ts';

/** Why calls may be missing, if they may. */
export function missingCalls(
  tree: readonly Node[],
  replies: Map<Node, Reply>,
  calls: Map<Node, Call>,
): string | undefined {
  if (tree.some(({ isFromPage, parentId, parent }) => isFromPage && parentId && !parent)) {
    return 'the export is one page of several, and part of this run is on another. Join the `data` of all pages in one list.';
  }
  if ([...replies.values()].some((reply) => hidesCalls(reply, calls.size > 0))) {
    return 'the spans record neither what a model asked for nor the tools that then ran.';
  }
  const found = [...calls.values(), ...[...replies.values()].flatMap((reply) => reply.calls)];
  const names = new Set(found.map(({ request }) => request.name));
  const unseen = mentionedCalls(tree, replies).find(({ name }) => !names.has(name));
  return unseen && `the spans mention a call of ${preview(unseen.name)}, but no model's or tool's span records it.`;
}

/** Where only the model client is traced, and without content, a run with tools looks like one without. */
function hidesCalls(reply: Reply, areToolsTraced: boolean): boolean {
  if (reply.calls.length > 0 || reply.isFollowedByTool) return false;
  return endedWithCalls(reply) || (!reply.isRecorded && !areToolsTraced && !endedWithoutCalls(reply));
}

/** Calls in the output of spans of other kinds, and those that a prompt shows to have been made just before it. */
function mentionedCalls(tree: readonly Node[], replies: Map<Node, Reply>): RequestedCall[] {
  const others = tree.filter(({ kind }) => kind !== 'model' && kind !== 'tool');
  // The first prompt may go on from an earlier run.
  const prompts = [...replies.values()].slice(1).map(({ prompt = [] }) => prompt);
  return [
    ...others.map((node) => replyOf(node.attributes, ownOutput(node))),
    ...prompts.map(
      (prompt) => prompt.at(-1)?.role === 'tool' && prompt.findLast((entry) => entry.role === 'assistant'),
    ),
  ].flatMap((said) => (said ? said.toolCalls : []));
}

/** A span's output, if that is one reply. A conversation may reach back to earlier runs. */
function ownOutput({ attributes, children }: Node): unknown {
  const output = fieldsOf(children.length === 0 && parsedIfJson(attributes['output.value']));
  return (output.role ?? output.choices) ? output : null;
}
