import type { Format } from '../format.ts';
import { writeError } from '../openai.ts';
import { readConversation, readReply, readRequest } from './read.ts';
import { readStream } from './stream.ts';
import { writeReply, writeStream } from './write.ts';

/** OpenAI Chat Completions, and the providers that copy it. */
export const openaiChat: Format = {
  name: 'openai-chat',
  provider: 'openai',
  serves: (method, pathname) => method === 'POST' && /\/chat\/completions\/?$/.test(pathname),
  readRequest,
  readConversation,
  readReply,
  readStream,
  writeReply,
  writeStream,
  writeError,
};
