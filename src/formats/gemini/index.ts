import { defineFormat } from '../define-format.ts';
import { fieldsOf } from '../fields.ts';
import type { Format, HttpRequest, LogReaders } from '../format.ts';
import { framings } from '../framing/index.ts';
import { oneOrMany, readConversation } from './parts.ts';
import { readReply, readStream } from './reply.ts';
import { readRequest } from './request.ts';
import { writeError, writeReply } from './write.ts';

const matchesPath = (method: string, pathname: string): boolean =>
  method === 'POST' && /(:|%3A)(streamG|g)enerateContent$/.test(pathname);

function matchesRequest({ method, url, body }: HttpRequest): boolean {
  if (matchesPath(method, url.pathname)) return 'contents' in body;
  return oneOrMany(body.contents).some((content) =>
    oneOrMany(fieldsOf(content).parts).some((part) => 'text' in fieldsOf(part)),
  );
}

const format = defineFormat({
  name: 'gemini',
  provider: 'google',
  matchesPath,
  matchesRequest,
  readRequest,
  readReply,
  writeReply,
  writeError,
  stream: {
    framings: [framings.sse, framings.jsonArray],
    framingFor: (url) => (url.searchParams.get('alt') === 'sse' ? framings.sse : framings.jsonArray),
    read: readStream,
    write: (draft) => [writeReply(draft)],
  },
});

/** Gemini's `generateContent`, on Google AI and on Vertex AI. */
export const gemini: Format & LogReaders = { ...format, readConversation, readReply };
