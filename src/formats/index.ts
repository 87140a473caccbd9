import { aiGateway } from './ai-gateway/index.ts';
import { anthropic } from './anthropic/index.ts';
import { bedrockAnthropic } from './bedrock/anthropic.ts';
import { bedrockConverse } from './bedrock/converse.ts';
import { cohere } from './cohere/index.ts';
import type { Format } from './format.ts';
import { gemini } from './gemini/index.ts';
import { geminiInteractions } from './gemini-interactions/index.ts';
import { ollama } from './ollama.ts';
import { openaiChat } from './openai-chat/index.ts';
import { openaiResponses } from './openai-responses/index.ts';

export { type ReplyContext, replyEvents, resultEvent } from './events.ts';
export type * from './format.ts';
export {
  aiGateway,
  anthropic,
  bedrockAnthropic,
  bedrockConverse,
  cohere,
  gemini,
  geminiInteractions,
  ollama,
  openaiChat,
  openaiResponses,
};

/** Several APIs' requests also have the shape of an Anthropic or a chat request, so the particular ones are asked first. */
export const builtInFormats: readonly Format[] = [
  aiGateway,
  bedrockConverse,
  bedrockAnthropic,
  ollama,
  cohere,
  geminiInteractions,
  anthropic,
  openaiChat,
  openaiResponses,
  gemini,
];
