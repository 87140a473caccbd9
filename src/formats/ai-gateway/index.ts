import { hasRoles } from '../content.ts';
import { defineFormat } from '../define-format.ts';
import { framings } from '../framing/index.ts';
import { HEADERS, readReply, readRequest, readStream } from './read.ts';
import { writeError, writeReply, writeStream } from './write.ts';

const matchesPath = (method: string, pathname: string): boolean =>
  method === 'POST' && pathname.endsWith('/ai/language-model');

/** Vercel's AI Gateway, which the AI SDK uses for a model that is given as a string. */
export const aiGateway = defineFormat({
  name: 'ai-gateway',
  provider: 'vercel',
  headers: Object.values(HEADERS),
  matchesPath,
  matchesRequest: ({ method, url, headers, body }) =>
    hasRoles(body.prompt) && (HEADERS.model in headers || matchesPath(method, url.pathname)),
  readRequest,
  readReply,
  writeReply,
  writeError,
  stream: { framings: [framings.sse], read: readStream, write: writeStream },
});
