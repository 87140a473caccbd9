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

/** The fields of a reply for which the latest chunk that fills them counts. */
const REPLY_FIELDS = new Set(['id', 'model', 'error', 'service_tier', ...SOURCE_FIELDS]);

export function readStream(events: Iterable<unknown>, request?: ModelRequest): ModelReply {
  const calls = new CallDrafts();
  const reply: Record<string, unknown> = {};
  const [texts, unread] = [[] as string[], new Set<string>()];
  const [executed, annotations] = [[] as unknown[], [] as unknown[]];
  let [isKnown, hasOtherCalls] = [false, false];
  let first: unknown;
  let last: unknown;
  let ending: Fields | undefined;
  let error = null;
  let [latestUsage, finalUsage]: unknown[] = [];
  for (last of events) {
    if (first === undefined) first = last;
    const chunk = fieldsOf(last);
    isKnown ||= Boolean(chunk.choices ?? chunk.error);
    for (const key in chunk) if (REPLY_FIELDS.has(key) && isFilled(chunk[key])) reply[key] = chunk[key];
    const choices = listOf(chunk.choices);
    hasOtherCalls ||= choices.some(isOtherCall);
    const choice = firstChoice(choices);
    const delta = fieldsOf(choice.delta);
    texts.push(contentText(delta.content, '') || contentText(delta.refusal));
    if (!isPlain(delta)) {
      for (const fragment of optionalList(delta.tool_calls, '`tool_calls`')) calls.add(fieldsOf(fragment));
      if (delta.function_call) calls.add({ index: 0, function: delta.function_call });
      executed.push(...listOf(delta.executed_tools));
      annotations.push(...listOf(delta.annotations));
      for (const what of unreadIn(delta)) unread.add(what);
    }
    if (textOf(choice.finish_reason)) ending = choice;
    error ??= errorIn(chunk, choice);
    // Some servers send a running count with every chunk, which is not the bill until the reply has ended.
    const usage = chunk.usage ?? fieldsOf(chunk.x_groq).usage ?? choice.usage;
    latestUsage = usage ?? latestUsage;
    if (ending !== undefined || error !== null) finalUsage = usage ?? finalUsage;
  }
  if (first !== undefined && !isKnown) throw wrongShape('an event', 'a chunk with `choices`', first);

  const hasEnded = ending ? ending.finish_reason !== 'error' : error === null && last === DONE;
  reply.usage = last === DONE ? latestUsage : finalUsage;
  const offered = new Set(request?.tools.map(({ name }) => name));
  const toolCalls = calls.toolCalls(hasEnded, offered);
  const message = { content: texts.join(''), tool_calls: toolCalls, executed_tools: executed, annotations };
  return {
    ...readCompletion(reply, message, ending ?? {}, error, !hasEnded || error !== null),
    unread: [...unread],
    hasOtherCalls,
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
