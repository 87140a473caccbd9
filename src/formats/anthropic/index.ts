import type { Format } from '../format.ts';
import { readConversation, readReply, readRequest } from './read.ts';
import { readStream } from './stream.ts';
import { writeError, writeReply, writeStream } from './write.ts';

// Chat and mail services also post to ".../messages", so what comes before it counts. The second is Vertex AI's.
const PATHS =
  /(^|\/v1|\/anthropic)\/messages\/?$|\/publishers\/anthropic\/models\/(?!count-tokens)[^/]+:(streamR|r)awPredict$/;

/** Anthropic Messages. */
export const anthropic: Format = {
  name: 'anthropic',
  provider: 'anthropic',
  serves: (method, pathname) => method === 'POST' && PATHS.test(pathname),
  readRequest,
  readConversation,
  readReply,
  readStream,
  writeReply,
  writeStream,
  writeError,
};
