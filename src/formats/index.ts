import { anthropic } from './anthropic/index.ts';
import type { Format } from './format.ts';
import { gemini } from './gemini/index.ts';
import { openaiChat } from './openai-chat/index.ts';
import { openaiResponses } from './openai-responses/index.ts';

export { readBody } from './body.ts';
export { type ReplyContext, replyEvents, resultEvent } from './events.ts';
export type * from './format.ts';
export { anthropic, gemini, openaiChat, openaiResponses };

export const formats: readonly Format[] = [openaiChat, openaiResponses, anthropic, gemini];

/** The format that a request asks for. Other services use such paths too; `readRequest` refuses their bodies. */
export function formatFor(method: string, pathname: string): Format | undefined {
  return formats.find((format) => format.serves(method.toUpperCase(), pathname));
}
