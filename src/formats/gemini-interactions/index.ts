import { defineFormat } from '../define-format.ts';
import type { Format, HttpRequest, LogReaders } from '../format.ts';
import { sseNamedBy } from '../framing/sse.ts';
import { writeError } from '../gemini/write.ts';
import { readReply, readRequest, readStream } from './read.ts';
import { readConversation } from './steps.ts';
import { writeReply, writeStream } from './write.ts';

// Vertex AI has a project and a location before it. A GET polls or resumes a background interaction.
const PATH = /\/v1\w*\/(projects\/[^/]+\/locations\/[^/]+\/)?interactions(\/[^/]+)?$/;

function matchesPath(method: string, pathname: string): boolean {
  const match = PATH.exec(pathname);
  return match !== null && method === (match[2] ? 'GET' : 'POST');
}

function matchesRequest({ method, url, headers, body }: HttpRequest): boolean {
  if (!matchesPath(method, url.pathname)) return false;
  // A poll has no body, and other services have interactions too.
  if (method === 'GET') return 'x-goog-api-key' in headers || 'x-goog-api-client' in headers;
  return ('model' in body || 'agent' in body) && ('input' in body || 'previous_interaction_id' in body);
}

const format = defineFormat({
  name: 'gemini-interactions',
  provider: 'google',
  matchesPath,
  matchesRequest,
  readRequest,
  readReply,
  writeReply,
  writeError,
  stream: { framings: [sseNamedBy('event_type')], read: readStream, write: writeStream },
});

/** Gemini's Interactions API. */
export const geminiInteractions: Format & LogReaders = { ...format, readConversation, readReply };
