import type { Format } from '../format.ts';
import { readConversation } from './parts.ts';
import { readReply, readStream } from './reply.ts';
import { readRequest } from './request.ts';
import { writeError, writeReply, writeStream } from './write.ts';

/** Gemini's `generateContent`, on Google AI and on Vertex AI. */
export const gemini: Format = {
  name: 'gemini',
  provider: 'google',
  serves: (method, pathname) => method === 'POST' && /(:|%3A)(streamG|g)enerateContent$/.test(pathname),
  readRequest,
  readConversation,
  readReply,
  readStream,
  writeReply,
  writeStream,
  writeError,
};
