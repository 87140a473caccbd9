import { type Fields, fieldsOf, listOf, textOf } from '../fields.ts';
import type { ModelReply } from '../format.ts';
import { knownKinds } from '../known.ts';
import { failureIn } from './common.ts';
import { replyOf } from './read.ts';

const EVENTS = knownKinds('event', {
  read: 'contentBlockStart contentBlockDelta contentBlockStop messageStop metadata',
  harmless: 'messageStart',
});

type Block = Record<string, unknown>;

export function readStream(given: readonly unknown[]): ModelReply {
  const events = given.map(fieldsOf).filter(({ event }) => event !== undefined);
  const blocks = new Map<unknown, Block>();
  const ended = new Set<Fields | undefined>();
  let facts: Fields = {};
  for (const { event, data } of events) {
    const { contentBlockIndex: index, start, delta } = fieldsOf(data);
    if (event === 'contentBlockStart') blocks.set(index, { ...fieldsOf(start) });
    else if (event === 'contentBlockDelta') blocks.set(index, withDelta(blocks.get(index) ?? {}, fieldsOf(delta)));
    else if (event === 'contentBlockStop') ended.add(blocks.get(index));
    else if (event === 'messageStop' || event === 'metadata') facts = { ...facts, ...fieldsOf(data) };
  }

  const hasEnded = 'stopReason' in facts;
  const isCut = (block: Fields): boolean => !hasEnded && !ended.has(block);
  const reply = replyOf([...blocks.values()].map(withInput), facts, isCut);
  const error = failureIn(given);
  const unread = [...reply.unread, ...EVENTS.unread(events.map(({ event }) => event))];
  return { ...reply, error, unread, state: hasEnded || error ? 'whole' : 'cut' };
}

/** Only calls, results and images have a start. Any other block begins with its first delta. */
function withDelta(block: Block, { text, toolUse, toolResult, ...others }: Fields): Block {
  const [call, result] = [fieldsOf(block.toolUse), fieldsOf(block.toolResult)];
  if (text !== undefined) block.text = joined(block.text, text);
  if (toolUse) block.toolUse = { ...call, input: joined(call.input, fieldsOf(toolUse).input) };
  if (toolResult) block.toolResult = { ...result, content: [...listOf(result.content), ...listOf(toolResult)] };
  return Object.assign(block, others);
}

const joined = (before: unknown, more: unknown): string => (textOf(before) ?? '') + (textOf(more) ?? '');

/** A call that has had no delta has empty text for its arguments, which are unknown if the stream stops there. */
function withInput(block: Block): Block {
  if (block.toolUse) block.toolUse = { input: '', ...fieldsOf(block.toolUse) };
  return block;
}
