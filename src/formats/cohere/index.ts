import { hasRoles } from '../content.ts';
import { defineFormat } from '../define-format.ts';
import type { Format, LogReaders } from '../format.ts';
import { framings } from '../framing/index.ts';
import { readConversation, readReply, readRequest, readStream } from './read.ts';
import { writeReply, writeStream } from './write.ts';

const matchesPath = (method: string, pathname: string): boolean => method === 'POST' && pathname.endsWith('/v2/chat');

const format = defineFormat({
  name: 'cohere',
  matchesPath,
  matchesRequest: ({ method, url, body }) =>
    matchesPath(method, url.pathname) && 'model' in body && hasRoles(body.messages),
  readRequest,
  readReply,
  writeReply,
  writeError: (_status, message) => ({ message }),
  stream: { framings: [framings.namedSse], read: readStream, write: writeStream },
});

/** Version 2 of Cohere's chat API. */
export const cohere: Format & LogReaders = { ...format, readConversation, readReply };
