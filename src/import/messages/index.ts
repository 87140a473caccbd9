import { blocksText } from '../../formats/bedrock/read.ts';
import { contentText } from '../../formats/content.ts';
import { type Fields, fieldsOf, listOf, textOf } from '../../formats/fields.ts';
import type { TraceEvent } from '../../trace/events.ts';
import { isList } from '../../util/values.ts';
import { buildTrace } from '../build.ts';
import type { SpreadSource, WholeSource } from '../source.ts';
import { readTools } from '../tool-definitions.ts';
import { isMessage, readMessages } from './dialects.ts';
import { findCall } from './stray-calls.ts';
import { conversationEvents } from './turn.ts';

const SESSION_KEYS = ['session', 'conversation', 'thread', 'chat'].flatMap((noun) => [`${noun}Id`, `${noun}_id`]);
/** Where a log may keep replies or calls that its messages lack. */
const BESIDE_MESSAGES =
  /^((tool|function)_?calls|responses?|outputs?|choices|candidates|completion|reply|result|steps)$/i;

/** A table of messages holds many conversations, and a check in one must not count for another. */
function sessionOf(message: Fields): string | null {
  const id = message[SESSION_KEYS.find((key) => message[key] != null) ?? ''];
  return typeof id === 'number' ? String(id) : textOf(id);
}

/** A list of messages, or a file with one on each line. */
export const messageList: SpreadSource<Fields> = {
  noun: 'a message',
  noRuns: 'there are no messages',
  recognises: isMessage,
  accepts: (record) => typeof record.type === 'string',
  split: (record) => [[sessionOf(record), record]],
  read(messages, context) {
    const label = messages.map(sessionOf).find(Boolean) ?? context.label;
    return buildTrace(conversationEvents(readMessages(messages)), { ...context, label });
  },
};

/** Messages in an object, as in a request body, a fine-tuning example or a LangGraph state. */
export const conversation: WholeSource = {
  recognises: (record) => isList(record.messages ?? record.contents) && record.role === undefined,
  read(record, context) {
    const apart = Object.keys(record).find((key) => BESIDE_MESSAGES.test(key) && findCall({ [key]: record[key] }));
    if (apart)
      throw new Error(`\`${apart}\` holds tool calls beside the messages. Pass one whole list of messages to toTrace`);

    const turns = readMessages(listOf(record.messages ?? record.contents));
    if (turns.length === 0) throw new Error(messageList.noRuns);
    const system = contentText(record.system) || blocksText(record.system);
    const offered = record.tools ?? fieldsOf(record.toolConfig).tools;
    const tools = readTools(offered);
    const events: TraceEvent[] = [
      { type: 'run-start', id: textOf(record.id) ?? undefined, metadata: fieldsOf(record.metadata) },
      // A list that could be read only in part would make real calls look made up.
      { type: 'tools', tools: tools.length === listOf(offered).length ? tools : [] },
      ...conversationEvents(system ? [{ role: 'system', text: system }, ...turns] : turns),
    ];
    return [buildTrace(events, context)];
  },
};
