import { contentText, errorText, modelReply, readArgs } from '../content.ts';
import { type Fields, fieldsOf, listOf, optionalList, textOf, wrongShape } from '../fields.ts';
import type { ModelReply } from '../format.ts';
import { readSpend } from '../openai.ts';
import { DONE } from '../framing/sse.ts';
import { firstChoice, innerOf, isOtherCall, readAssistant } from './read.ts';

interface Draft {
  id: string | null;
  name: string | null;
  text: string;
  isCustom: boolean;
}

export function readStream(events: readonly unknown[]): ModelReply {
  const chunks = events.map(fieldsOf);
  if (events.length > 0 && !chunks.some((chunk) => chunk.choices ?? chunk.error)) {
    throw wrongShape('an event', 'a chunk with `choices`', events[0]);
  }

  const calls = new CallDrafts();
  let content = '';
  let finishReason = null;
  let error = null;
  let usage;
  for (const chunk of chunks) {
    const choice = firstChoice(listOf(chunk.choices));
    const delta = fieldsOf(choice.delta);
    content += contentText(delta.content, '') || contentText(delta.refusal);
    for (const fragment of optionalList(delta.tool_calls, '`tool_calls`')) calls.add(fieldsOf(fragment));
    if (delta.function_call) calls.add({ index: 0, function: delta.function_call });
    finishReason = textOf(choice.finish_reason) ?? finishReason;
    error ??= errorText(chunk.error ?? choice.error);
    // Some servers send a running count with every chunk, which is not the bill until the reply has ended.
    const isFinal = finishReason !== null || error !== null || events.at(-1) === DONE;
    if (isFinal) usage = chunk.usage ?? fieldsOf(chunk.x_groq).usage ?? choice.usage ?? usage;
  }

  const hasEnded = finishReason !== null || (error === null && events.at(-1) === DONE);
  const latest = (key: string): string | null => textOf(chunks.findLast((chunk) => textOf(chunk[key]))?.[key]);
  return modelReply(readAssistant({ content, tool_calls: calls.toolCalls(hasEnded) }, !hasEnded), {
    id: latest('id'),
    model: latest('model'),
    ...readSpend(usage),
    billing: { serviceTier: latest('service_tier') ?? undefined },
    finishReason,
    error,
    hasOtherCalls: chunks.some(({ choices }) => listOf(choices).some(isOtherCall)),
    state: hasEnded || error ? 'whole' : 'cut',
  });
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
    if (!draft || (name && draft.name && isAnother(draft, id, text))) {
      draft = { id, name, text: '', isCustom: Boolean(fragment.custom) };
      this.drafts.push(draft);
      this.byIndex.set(fragment.index, draft);
    }
    draft.id ??= id;
    draft.name = name ?? draft.name;
    draft.text += text;
  }

  toolCalls(hasEnded: boolean): object[] {
    return this.drafts
      .filter((draft) => hasEnded || draft.name)
      .map(({ id, name, text, isCustom }) =>
        isCustom ? { id, custom: { name, input: text } } : { id, function: { name, arguments: text } },
      );
  }
}

/** Some providers give every call the same index, or none. */
function isAnother(draft: Draft, id: string | null, text: string): boolean {
  if (id && draft.id) return id !== draft.id;
  return text.startsWith('{') && draft.text.endsWith('}') && readArgs(draft.text).rawArgs === undefined;
}
