import { type Fields, fieldsOf, listOf, textOf, wrongShape } from '../fields.ts';
import type { ModelReply } from '../format.ts';
import { readMessage } from './read.ts';

const EVENT_TYPES = /^(message_|content_block_|ping$|error$)/;

export function readStream(events: Iterable<unknown>): ModelReply {
  const blocks = new Map<unknown, Record<string, unknown>>();
  const open = new Set<Record<string, unknown>>();
  let message: Fields = {};
  let usage: Fields = {};
  let hasEnded = false;
  let first: unknown;
  let isKnown = false;
  for (const given of events) {
    const event = fieldsOf(given);
    if (first === undefined) first = given;
    isKnown ||= EVENT_TYPES.test(textOf(event.type) ?? '');
    const block = blocks.get(event.index);
    switch (event.type) {
      case 'message_start':
        message = fieldsOf(event.message);
        // Until the reply has ended, its output count is only that of the first tokens.
        usage = { ...fieldsOf(message.usage), ...(!message.stop_reason && { output_tokens: null }) };
        listOf(message.content).forEach((whole, index) => blocks.set(index, { ...fieldsOf(whole) }));
        break;
      case 'content_block_start':
        blocks.set(event.index, { ...fieldsOf(event.content_block) });
        open.add(blocks.get(event.index)!);
        break;
      case 'content_block_delta':
        if (block) addDelta(block, fieldsOf(event.delta));
        break;
      case 'content_block_stop':
        if (block) open.delete(block);
        // The provider leaves such a block out of the message, and tells clients not to run it.
        if (event.incomplete === true) blocks.delete(event.index);
        break;
      case 'message_delta':
        // Counts are cumulative: each replaces the one before, and one left out keeps its value.
        usage = {
          ...usage,
          ...Object.fromEntries(Object.entries(fieldsOf(event.usage)).filter(([, n]) => n !== null)),
        };
        message = { ...message, ...fieldsOf(event.delta) };
        hasEnded ||= Boolean(message.stop_reason);
        break;
      case 'message_stop':
        hasEnded = true;
        break;
      case 'error':
        message = { ...message, error: event.error };
    }
  }
  if (first !== undefined && !isKnown) throw wrongShape('the first event', 'a `message_start`', first);

  if (hasEnded) open.clear();
  for (const block of open) if (typeof block.input === 'object') block.input = '';
  const reply = readMessage({ ...message, usage: hasEnded ? usage : null }, [...blocks.values()], (at) => open.has(at));
  return { ...reply, state: hasEnded || reply.error ? 'whole' : 'cut' };
}

/** A call's `input` is an object at its start, and becomes text with the first fragment. */
function addDelta(block: Record<string, unknown>, delta: Fields): void {
  const [text, json] = [textOf(delta.text), textOf(delta.partial_json)];
  if (text) block.text = (textOf(block.text) ?? '') + text;
  if (json) block.input = (textOf(block.input) ?? '') + json;
}
