import { type Fields, fieldsOf, listOf, readEach, textOf } from '../../formats/fields.ts';
import { anthropic, gemini, openaiChat, openaiResponses } from '../../formats/index.ts';
import { preview } from '../../trace/preview.ts';
import { isList } from '../../trace/values.ts';
import { isLangChain, readLangChain } from './langchain.ts';
import { readParts } from './parts.ts';
import type { Turn } from './turn.ts';

const READERS = {
  'OpenAI chat': openaiChat,
  'OpenAI Responses': openaiResponses,
  Anthropic: anthropic,
  Gemini: gemini,
  'AI SDK': { readConversation: readParts },
  LangChain: { readConversation: readLangChain },
};

type Dialect = keyof typeof READERS;

const RESPONSES_ITEM =
  /_call$|_output$|_call_result$|^(reasoning|program|item_reference|compaction|mcp_\w+|additional_tools)$/;
const ABOUT_CALLS = /(tool|function)[-_]?(call|use|invoc|res)/i;

export function isMessage(record: Fields): boolean {
  return typeof record.role === 'string' || isList(record.parts) || isItem(record) || isLangChain(record);
}

/** Reads messages in whichever dialect their shape shows. */
export function readMessages(messages: readonly unknown[]): Turn[] {
  let found: Dialect | undefined;
  readEach(messages, 'message', (message) => {
    const dialect = dialectOf(message);
    if (!dialect || dialect === found) return;
    // LangChain takes chat messages among its own.
    if ([dialect, found].every((each) => each === 'LangChain' || each === 'OpenAI chat')) found = 'LangChain';
    else if (found) throw new Error(`it is in ${dialect} form, and others in ${found} form`);
    else found = dialect;
  });
  return READERS[found ?? 'OpenAI chat'].readConversation(messages);
}

const isItem = ({ type }: Fields): boolean => typeof type === 'string' && RESPONSES_ITEM.test(type);

/** Nothing for plain text, which is the same in several. A call in no known form is an error, never overlooked. */
function dialectOf(message: Fields): Dialect | undefined {
  if (isLangChain(message)) return 'LangChain';
  if (isItem(message)) return 'OpenAI Responses';
  if (message.parts) return partsDialect(listOf(message.parts).map(fieldsOf));

  let dialect: Dialect | undefined;
  for (const key in message) {
    if (key === 'role' || key === 'content' || !ABOUT_CALLS.test(key) || isEmpty(message[key])) continue;
    if (/^(tool_calls|function_call|tool_call_ids?)$/.test(key)) dialect = 'OpenAI chat';
    else throw new Error(`\`${key}\` is not part of any supported format`);
  }
  for (const block of listOf(message.content)) dialect = blockDialect(fieldsOf(block), dialect) ?? dialect;
  if (!dialect && !('content' in message) && message.role !== 'model' && !message.refusal && !message.audio) {
    throw new Error(`it has no \`content\`: ${preview(message)}`);
  }
  return dialect;
}

function partsDialect(parts: readonly Fields[]): Dialect {
  if (parts.some((part) => part.type)) return 'AI SDK';
  const isForeign = (key: string): boolean => ABOUT_CALLS.test(key) && !/^(function|tool)_?(call|response)$/i.test(key);
  const foreign = parts.flatMap((part) => Object.keys(part)).find(isForeign);
  if (foreign) throw new Error(`a part with \`${foreign}\` is not part of any supported format`);
  return 'Gemini';
}

function blockDialect(block: Fields, outer: Dialect | undefined): Dialect | undefined {
  const type = textOf(block.type) ?? Object.keys(block).join();
  if (!ABOUT_CALLS.test(type)) return undefined;
  const dialect = /^tool-(call|result)$/.test(type) ? 'AI SDK' : /tool_(use|result)$/.test(type) && 'Anthropic';
  if (block.type && dialect && dialect === (outer ?? dialect)) return dialect;
  throw new Error(`a ${preview(type)} block is not part of ${outer ? `${outer} messages` : 'any supported format'}`);
}

const isEmpty = (value: unknown): boolean => !value || (isList(value) && value.length === 0);
