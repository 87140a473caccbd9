import type { Format } from '../format.ts';
import { writeError } from '../openai.ts';
import { readConversation } from './items.ts';
import { readReply, readRequest, readStream } from './read.ts';
import { writeReply, writeStream } from './write.ts';

/** OpenAI Responses. A GET, which has no body, polls or resumes a background response. */
export const openaiResponses: Format = {
  name: 'openai-responses',
  provider: 'openai',
  serves: (method, pathname) =>
    method === 'GET'
      ? /\/responses\/resp_[^/]+$/.test(pathname)
      : method === 'POST' && /\/responses(\/compact)?\/?$/.test(pathname),
  readRequest,
  readConversation,
  readReply,
  readStream,
  writeReply,
  writeStream,
  writeError,
};
