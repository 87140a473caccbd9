import { partsOf, readParts } from '../../formats/ai-sdk/messages.ts';
import { isCallShaped, parsedIfJson } from '../../formats/content.ts';
import { type Fields, fieldsOf, listOf, readEach, textOf } from '../../formats/fields.ts';
import {
  anthropic,
  bedrockConverse,
  cohere,
  gemini,
  geminiInteractions,
  openaiChat,
  openaiResponses,
} from '../../formats/index.ts';
import { KNOWN_CALLS } from '../../formats/openai-responses/items.ts';
import { preview } from '../../redact/preview.ts';
import { memoized } from '../../util/memoized.ts';
import { isList, isRecord } from '../../util/values.ts';
import { isInspect, readInspect } from './inspect.ts';
import { isLangChain, readLangChain } from './langchain.ts';
import { ABOUT_CALLS, findCall, foreign, isEmpty } from './stray-calls.ts';
import type { Turn } from './turn.ts';

const READERS = {
  'OpenAI chat': openaiChat,
  'OpenAI Responses': openaiResponses,
  Anthropic: anthropic,
  Gemini: gemini,
  Bedrock: bedrockConverse,
  Cohere: cohere,
  'AI SDK': { readConversation: readParts },
  Inspect: { readConversation: readInspect },
  LangChain: { readConversation: readLangChain },
};

type Dialect = keyof typeof READERS;

const RESPONSES_ITEM =
  /_call$|_output$|_call_result$|^(reasoning|program|item_reference|compaction|mcp_\w+|additional_tools)$/;

export function isMessage(record: Fields): boolean {
  return (
    typeof record.role === 'string' || isList(record.parts) || isItem(record) || isStep(record) || isLangChain(record)
  );
}

/** Reads messages in whichever dialect their shape shows. */
export function readMessages(messages: readonly unknown[]): Turn[] {
  // Its calls and outputs resemble the items of OpenAI Responses.
  if (messages.some(isStep)) return geminiInteractions.readConversation(messages);

  let found: Dialect | undefined;
  readEach(messages, 'message', (message) => {
    const dialect = dialectOf(message);
    if (!dialect || dialect === found) return;
    // LangChain takes chat messages among its own.
    if ([dialect, found].every((each) => each === 'LangChain' || each === 'OpenAI chat')) found = 'LangChain';
    else if (found) throw new Error(`it is in ${dialect} form, and others in ${found} form`);
    else found = dialect;
  });
  found ??= messages.every(hasUntypedBlocks) ? 'Bedrock' : 'OpenAI chat';
  const turns: Turn[] = READERS[found].readConversation(messages);
  return startsCompacted(messages.map(fieldsOf)) ? [{ role: 'system', text: '', isSummary: true }, ...turns] : turns;
}

/** Whether the first thing that the model gave is a compaction, so that what it stands for is gone. */
function startsCompacted(messages: readonly Fields[]): boolean {
  const first = messages.find(({ role }) => role === undefined || role === 'assistant');
  return [first, listOf(first?.content)[0]].some((each) => fieldsOf(each).type === 'compaction');
}

const isStep = (step: unknown): boolean =>
  /^(user_input|model_output|function_result)$/.test(String(fieldsOf(step).type));

function hasUntypedBlocks(message: unknown): boolean {
  const { content } = fieldsOf(message);
  return isList(content) && content.every((block) => isRecord(block) && !block.type);
}

/** Cohere's SDK gives chat messages their keys in camel case. */
const isCohereKey = (key: string, { role, toolCalls }: Fields): boolean =>
  key === 'toolCalls'
    ? listOf(toolCalls).every((call) => fieldsOf(call).function) && isList(toolCalls)
    : key === 'toolCallId' && role === 'tool';

const isAboutCalls = memoized((key) => ABOUT_CALLS.test(key));

const isItem = ({ type }: Fields): boolean => typeof type === 'string' && RESPONSES_ITEM.test(type);

/** Nothing for plain text, which is the same in several. A call in no known form is an error, never overlooked. */
function dialectOf(message: Fields): Dialect | undefined {
  if (isLangChain(message)) return 'LangChain';
  if (isInspect(message)) return 'Inspect';
  if (isItem(message)) return itemDialect(message.type as string);

  const parts = partsOf(message);
  let dialect = parts ? partsDialect(parts) : undefined;
  for (const key in message) {
    if (key === 'role' || key === 'content' || key === 'parts' || isEmpty(message[key])) continue;
    if (!isAboutCalls(key) && !listOf(message[key]).some(isCallShaped)) continue;
    // The AI SDK's older UI messages repeat their parts here.
    if (parts && key === 'toolInvocations') continue;
    const isChat = /^(tool_calls|function_call|tool_call_ids?)$/.test(key);
    if (parts || !(isChat || isCohereKey(key, message))) throw foreign(`\`${key}\``);
    dialect = isChat ? 'OpenAI chat' : 'Cohere';
  }
  for (const block of parts ? [] : listOf(message.content)) dialect = blockDialect(fieldsOf(block), dialect) ?? dialect;
  if ((message.role ?? 'user') === 'user' && dialect && holdsOwnCall(message))
    throw foreign("a call in the user's message");
  if (!dialect) assertPlain(message);
  return dialect;
}

function itemDialect(type: string): Dialect {
  if (type.endsWith('_call') && !KNOWN_CALLS.test(type)) throw foreign(`a ${preview(type)} item`);
  return 'OpenAI Responses';
}

function holdsOwnCall(message: Fields): boolean {
  const isCall = (part: Fields): boolean =>
    Boolean(part.functionCall ?? part.function_call ?? part.toolUse) ||
    /(tool_use|tool[-_]call)$/.test(String(part.type));
  return (
    !isEmpty(message.tool_calls) ||
    listOf(partsOf(message) ?? message.content)
      .map(fieldsOf)
      .some(isCall)
  );
}

function assertPlain(message: Fields): void {
  const { role, content, refusal, audio } = message;
  if (!('content' in message) && role !== 'model' && !refusal && !audio) {
    throw new Error(`it has no \`content\`: ${preview(message)}`);
  }
  if (role !== 'assistant' && role !== 'model') return;
  // A database may keep the blocks as JSON text.
  const stray = findCall(message) ?? (textOf(content)?.startsWith('[{') && findCall(parsedIfJson(content)));
  if (stray) throw foreign(`${preview(stray)} in this place`);
}

function partsDialect(given: unknown): Dialect {
  if (textOf(given)?.startsWith('[{')) throw foreign('`parts` as JSON text');
  const parts = [given].flat().map(fieldsOf);
  if (parts.some((part) => part.type)) return 'AI SDK';
  const isForeign = ([key, value]: [string, unknown]): boolean =>
    (ABOUT_CALLS.test(key) || isCallShaped(value)) && !/^(function|tool)_?(call|response)$/i.test(key);
  const [key] = parts.flatMap((part) => Object.entries(part)).find(isForeign) ?? [];
  if (key) throw foreign(`a part with \`${key}\``);
  return 'Gemini';
}

function blockDialect(block: Fields, outer: Dialect | undefined): Dialect | undefined {
  const type = textOf(block.type) ?? Object.keys(block).join();
  if (!ABOUT_CALLS.test(type) && !isCallShaped(block)) return undefined;
  if (!block.type && /^tool(Use|Result)$/.test(type) && (outer ?? 'Bedrock') === 'Bedrock') return 'Bedrock';
  const dialect = /^tool-(call|result)$/.test(type) ? 'AI SDK' : /tool_(use|result)$/.test(type) && 'Anthropic';
  if (block.type && dialect && dialect === (outer ?? dialect)) return dialect;
  throw new Error(`a ${preview(type)} block is not part of ${outer ? `${outer} messages` : 'any supported format'}`);
}
