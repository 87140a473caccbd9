import { anthropic } from './anthropic/index.ts';
import type { Format } from './format.ts';
import { gemini } from './gemini/index.ts';
import { openaiChat } from './openai-chat/index.ts';
import { openaiResponses } from './openai-responses/index.ts';

export { type ReplyContext, replyEvents, resultEvent } from './events.ts';
export type * from './format.ts';
export { anthropic, gemini, openaiChat, openaiResponses };

/** A plain Anthropic request also has the shape of a chat request, so Anthropic is asked first. */
export const builtInFormats: readonly Format[] = [anthropic, openaiChat, openaiResponses, gemini];
