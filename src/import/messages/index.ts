import { contentText } from '../../formats/content.ts';
import { type Fields, fieldsOf, listOf, textOf } from '../../formats/fields.ts';
import type { TraceEvent } from '../../trace/events.ts';
import { isList } from '../../trace/values.ts';
import { buildTrace } from '../build.ts';
import type { SpreadSource, WholeSource } from '../source.ts';
import { readTools } from '../tool-definitions.ts';
import { isMessage, readMessages } from './dialects.ts';
import { conversationEvents } from './turn.ts';

/** A list of messages, or a file with one on each line. */
export const messageList: SpreadSource<Fields> = {
  noun: 'a message',
  noRuns: 'there are no messages',
  recognises: isMessage,
  accepts: (record) => typeof record.type === 'string',
  split: (record) => [[null, record]],
  read: (messages, context) => buildTrace(conversationEvents(readMessages(messages)), context),
};

/** Messages in an object, as in a request body, a fine-tuning example or a LangGraph state. */
export const conversation: WholeSource = {
  recognises: (record) => isList(record.messages ?? record.contents) && record.role === undefined,
  read(record, context) {
    // Such a log keeps its calls apart from its messages, where they would be missed.
    const apart = Object.keys(record).find(
      (key) => /^(tool|function)_?calls$/i.test(key) && listOf(record[key]).length,
    );
    if (apart) throw new Error(`\`${apart}\` beside \`messages\` is not part of any supported format`);

    const turns = readMessages(listOf(record.messages ?? record.contents));
    if (turns.length === 0) throw new Error(messageList.noRuns);
    const system = contentText(record.system);
    const tools = readTools(record.tools);
    const events: TraceEvent[] = [
      { type: 'run-start', id: textOf(record.id) ?? undefined, metadata: fieldsOf(record.metadata) },
      // A list that could be read only in part would make real calls look made up.
      { type: 'tools', tools: tools.length === listOf(record.tools).length ? tools : [] },
      ...conversationEvents(system ? [{ role: 'system', text: system }, ...turns] : turns),
    ];
    return [buildTrace(events, context)];
  },
};
