import { readJson } from '../../util/values.ts';
import { textOf } from '../fields.ts';
import type { ReplyDraft } from '../format.ts';
import { CREATED, writeUsage } from '../openai.ts';

type Event = { type: string } & Record<string, unknown>;

/** An output item when it is done, when it begins, and the events between. */
interface Item {
  done: { id: string } & Record<string, unknown>;
  begun: object;
  events: Event[];
}

export function writeReply(draft: ReplyDraft): object {
  return {
    id: draft.id,
    object: 'response',
    created_at: CREATED,
    status: 'completed',
    error: null,
    incomplete_details: null,
    model: draft.model,
    output: itemsOf(draft).map(({ done }) => done),
    usage: writeUsage(draft, 'input', 'output'),
  };
}

export function writeStream(draft: ReplyDraft): object[] {
  const response = writeReply(draft);
  const begun = { ...response, status: 'in_progress', output: [], usage: null };
  const events: Event[] = [
    { type: 'response.created', response: begun },
    { type: 'response.in_progress', response: begun },
    ...itemsOf(draft).flatMap((item, output_index) => [
      {
        type: 'response.output_item.added',
        output_index,
        item: { ...item.done, ...item.begun, status: 'in_progress' },
      },
      ...item.events.map((event) => ({ ...event, output_index, item_id: item.done.id })),
      { type: 'response.output_item.done', output_index, item: item.done },
    ]),
    { type: 'response.completed', response },
  ];
  return events.map((event, index) => ({ ...event, sequence_number: index }));
}

function itemsOf(draft: ReplyDraft): Item[] {
  const calls = draft.toolCalls.map(callItem);
  return draft.text || calls.length === 0 ? [messageItem(draft), ...calls] : calls;
}

function messageItem({ id, text }: ReplyDraft): Item {
  const part = { type: 'output_text', text, annotations: [], logprobs: [] };
  return {
    done: { type: 'message', id: `msg_${id}`, status: 'completed', role: 'assistant', content: [part] },
    begun: { content: [] },
    events: [
      { type: 'response.content_part.added', content_index: 0, part: { ...part, text: '' } },
      { type: 'response.output_text.delta', content_index: 0, delta: text, logprobs: [] },
      { type: 'response.output_text.done', content_index: 0, text, logprobs: [] },
      { type: 'response.content_part.done', content_index: 0, part },
    ],
  };
}

function callItem({ id, name, argsText, offered }: ReplyDraft['toolCalls'][number]): Item {
  const call = { status: 'completed', call_id: id, name, namespace: offered?.namespace };
  if (offered?.takesText) {
    const input = textOf(readJson(argsText)) ?? argsText;
    return {
      done: { type: 'custom_tool_call', id: `ctc_${id}`, ...call, input },
      begun: { input: '' },
      events: [
        { type: 'response.custom_tool_call_input.delta', delta: input },
        { type: 'response.custom_tool_call_input.done', input },
      ],
    };
  }
  return {
    done: { type: 'function_call', id: `fc_${id}`, ...call, arguments: argsText },
    begun: { arguments: '' },
    events: [
      { type: 'response.function_call_arguments.delta', delta: argsText },
      { type: 'response.function_call_arguments.done', name, arguments: argsText },
    ],
  };
}
