import { isList } from '../../util/values.ts';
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
const REPLY_FIELDS = ['id', 'model', 'error', 'service_tier', ...SOURCE_FIELDS];
/** Beside `choices`, the fields of a chunk that are read. */
const READ_FIELDS = new Set([...REPLY_FIELDS, 'usage', 'x_groq']);

export function readStream(events: Iterable<unknown>, request?: ModelRequest): ModelReply {
  const reader = new StreamReader();
  reader.addAll(events);
  return reader.reply(request);
}

class StreamReader {
  private readonly calls = new CallDrafts();
  private readonly fields: Record<string, unknown> = {};
  private readonly texts: string[] = [];
  private readonly executed: unknown[] = [];
  private readonly annotations: unknown[] = [];
  private readonly unread = new Set<string>();
  private first: unknown;
  private last: unknown;
  private isKnown = false;
  private hasOtherCalls = false;
  private ending: Fields | undefined;
  private error: string | null = null;
  private latestUsage: unknown;
  private finalUsage: unknown;

  addAll(events: Iterable<unknown>): void {
    for (const event of events) {
      if (this.first === undefined) this.first = event;
      this.last = event;
      const text = this.isKnown ? this.onlyTextIn(fieldsOf(event)) : undefined;
      if (text === undefined) this.add(fieldsOf(event));
      else this.texts.push(text);
    }
  }

  reply(request: ModelRequest | undefined): ModelReply {
    const { ending, error, first } = this;
    if (first !== undefined && !this.isKnown) throw wrongShape('an event', 'a chunk with `choices`', first);
    const isDone = this.last === DONE;
    const hasEnded = ending ? ending.finish_reason !== 'error' : error === null && isDone;
    const reply = { ...this.fields, usage: isDone ? this.latestUsage : this.finalUsage };
    const message = {
      content: this.texts.join(''),
      tool_calls: this.calls.toolCalls(hasEnded, new Set(request?.tools.map(({ name }) => name))),
      executed_tools: this.executed,
      annotations: this.annotations,
    };
    return {
      ...readCompletion(reply, message, ending ?? {}, error, !hasEnded || error !== null),
      unread: [...this.unread],
      hasOtherCalls: this.hasOtherCalls,
      state: hasEnded || error ? 'whole' : 'cut',
    };
  }

  /** The text of a chunk that says nothing else that is new. Nearly every chunk of a long stream is like that. */
  private onlyTextIn(chunk: Fields): string | undefined {
    const { choices } = chunk;
    if (!isList(choices) || choices.length !== 1) return undefined;
    const { index, finish_reason: reason, usage, error, delta } = fieldsOf(choices[0]);
    const { content } = fieldsOf(delta);
    if (index || reason || usage != null || error || typeof content !== 'string') return undefined;
    for (const key in fieldsOf(delta)) if (key !== 'content') return undefined;
    for (const key in chunk) {
      if (READ_FIELDS.has(key) && chunk[key] != null && chunk[key] !== this.fields[key]) return undefined;
    }
    return content;
  }

  private add(chunk: Fields): void {
    this.isKnown ||= Boolean(chunk.choices ?? chunk.error);
    for (const key of REPLY_FIELDS) if (isFilled(chunk[key])) this.fields[key] = chunk[key];
    const choices = listOf(chunk.choices);
    this.hasOtherCalls ||= choices.some(isOtherCall);
    const choice = firstChoice(choices);
    const delta = fieldsOf(choice.delta);
    this.texts.push(contentText(delta.content, '') || contentText(delta.refusal));
    for (const fragment of optionalList(delta.tool_calls, '`tool_calls`')) this.calls.add(fieldsOf(fragment));
    if (delta.function_call) this.calls.add({ index: 0, function: delta.function_call });
    this.executed.push(...listOf(delta.executed_tools));
    this.annotations.push(...listOf(delta.annotations));
    for (const what of unreadIn(delta)) this.unread.add(what);
    if (textOf(choice.finish_reason)) this.ending = choice;
    this.error ??= errorIn(chunk, choice);
    // Some servers send a running count with every chunk, which is not the bill until the reply has ended.
    const usage = chunk.usage ?? fieldsOf(chunk.x_groq).usage ?? choice.usage;
    this.latestUsage = usage ?? this.latestUsage;
    if (this.ending !== undefined || this.error !== null) this.finalUsage = usage ?? this.finalUsage;
  }
}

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
