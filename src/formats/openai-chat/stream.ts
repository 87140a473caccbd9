import { contentText, readArgs } from '../content.ts';
import { type Fields, fieldsOf, listOf, optionalList, textOf, wrongShape } from '../fields.ts';
import type { ModelReply, ModelRequest } from '../format.ts';
import { DONE } from '../framing/sse.ts';
import { isFilled } from '../known.ts';
import { SOURCE_FIELDS } from './hosted.ts';
import { errorIn, firstChoice, innerOf, isOtherCall, readCompletion, unreadIn } from './read.ts';

interface Draft {
  id: string | null;
  /** Each different name, or piece of one, that came for it. */
  names: string[];
  text: string;
  isCustom: boolean;
}

export function readStream(events: readonly unknown[], request?: ModelRequest): ModelReply {
  const chunks = events.map(fieldsOf);
  if (events.length > 0 && !chunks.some((chunk) => chunk.choices ?? chunk.error)) {
    throw wrongShape('an event', 'a chunk with `choices`', events[0]);
  }

  const calls = new CallDrafts();
  let content = '';
  const [executed, annotations, unread] = [[] as unknown[], [] as unknown[], new Set<string>()];
  let ending: Fields | undefined;
  let error = null;
  let usage;
  for (const chunk of chunks) {
    const choice = firstChoice(listOf(chunk.choices));
    const delta = fieldsOf(choice.delta);
    content += contentText(delta.content, '') || contentText(delta.refusal);
    for (const fragment of optionalList(delta.tool_calls, '`tool_calls`')) calls.add(fieldsOf(fragment));
    if (delta.function_call) calls.add({ index: 0, function: delta.function_call });
    executed.push(...listOf(delta.executed_tools));
    annotations.push(...listOf(delta.annotations));
    if (!isPlain(delta)) for (const what of unreadIn(delta)) unread.add(what);
    if (textOf(choice.finish_reason)) ending = choice;
    error ??= errorIn(chunk, choice);
    // Some servers send a running count with every chunk, which is not the bill until the reply has ended.
    const isFinal = ending !== undefined || error !== null || events.at(-1) === DONE;
    if (isFinal) usage = chunk.usage ?? fieldsOf(chunk.x_groq).usage ?? choice.usage ?? usage;
  }

  const hasEnded = ending ? ending.finish_reason !== 'error' : error === null && events.at(-1) === DONE;
  const latest = (key: string): [string, unknown] => [key, chunks.findLast((chunk) => isFilled(chunk[key]))?.[key]];
  const reply = {
    ...Object.fromEntries(['id', 'model', 'error', 'service_tier', ...SOURCE_FIELDS].map(latest)),
    usage,
  };
  const offered = new Set(request?.tools.map(({ name }) => name));
  const message = { content, tool_calls: calls.toolCalls(hasEnded, offered), executed_tools: executed, annotations };
  return {
    ...readCompletion(reply, message, ending ?? {}, error, !hasEnded || error !== null),
    unread: [...unread],
    hasOtherCalls: chunks.some(({ choices }) => listOf(choices).some(isOtherCall)),
    state: hasEnded || error ? 'whole' : 'cut',
  };
}

/** Nearly every piece of a long stream is only text. */
const isPlain = (delta: Fields): boolean => typeof delta.content === 'string' && Object.keys(delta).length === 1;

/** Joins the fragments of tool calls, which may interleave. */
class CallDrafts {
  private readonly drafts: Draft[] = [];
  private readonly byIndex = new Map<unknown, Draft>();

  add(fragment: Fields): void {
    const inner = innerOf(fragment);
    const [id, name] = [textOf(fragment.id), textOf(inner.name)];
    const given = inner.arguments ?? inner.input ?? '';
    const text = typeof given === 'string' ? given : JSON.stringify(given);

    let draft = this.byIndex.get(fragment.index);
    if (!draft || (name && draft.names.length > 0 && isAnother(draft, id, name, text))) {
      draft = { id, names: [], text: '', isCustom: Boolean(fragment.custom) };
      this.drafts.push(draft);
      this.byIndex.set(fragment.index, draft);
    }
    draft.id ??= id;
    if (name && name !== draft.names.at(-1)) draft.names.push(name);
    draft.text += text;
  }

  toolCalls(hasEnded: boolean, offered: ReadonlySet<string>): object[] {
    return this.drafts
      .filter((draft) => hasEnded || draft.names.length > 0)
      .map((draft) => ({ ...draft, name: nameOf(draft.names, offered) }))
      .map(({ id, name, text, isCustom }) =>
        isCustom ? { id, custom: { name, input: text } } : { id, function: { name, arguments: text } },
      );
  }
}

/** A later name is the rest of the name or replaces it. The tools on offer show which. */
function nameOf(names: readonly string[], offered: ReadonlySet<string>): string | undefined {
  return [names.join(''), ...names.toReversed()].find((name) => offered.has(name)) ?? names.at(-1);
}

/** Some providers give every call the same index, or none. Others give each fragment of one call a new id. */
function isAnother(draft: Draft, id: string | null, name: string, text: string): boolean {
  const isComplete = draft.text.trimEnd().endsWith('}') && readArgs(draft.text).rawArgs === undefined;
  if (!id || !draft.id) return isComplete && text.startsWith('{');
  return id !== draft.id && (isComplete || name !== draft.names.at(-1));
}
