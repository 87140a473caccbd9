import { hasRoles } from '../content.ts';
import { defineSinglePassFormat } from '../define-format.ts';
import { fieldsOf, listOf, textOf } from '../fields.ts';
import type { Format, HttpRequest, LogReaders } from '../format.ts';
import { framings } from '../framing/index.ts';
import { readConversation, readReply, readRequest } from './read.ts';
import { readStream } from './stream.ts';
import { writeError, writeReply, writeStream } from './write.ts';

// The second is Vertex AI's.
const PATHS =
  /(^|\/v1|\/anthropic)\/messages\/?$|\/publishers\/anthropic\/models\/(?!count-tokens)[^/]+:(streamR|r)awPredict$/;

const matchesPath = (method: string, pathname: string): boolean => method === 'POST' && PATHS.test(pathname);

/** On another path, something must set it apart from a chat request. */
function matchesRequest({ method, url, headers, body }: HttpRequest): boolean {
  if (!hasRoles(body.messages)) return false;
  if ('anthropic-version' in headers || 'anthropic_version' in body) return true;
  const isMarked = 'system' in body || listOf(body.tools).some((tool) => fieldsOf(tool).input_schema);
  return textOf(body.model) !== null && (isMarked || matchesPath(method, url.pathname));
}

const format = defineSinglePassFormat({
  name: 'anthropic',
  matchesPath,
  matchesRequest,
  readRequest,
  readReply,
  writeReply,
  writeError,
  stream: { framings: [framings.namedSse], read: readStream, write: writeStream },
});

/** Anthropic Messages. */
export const anthropic: Format & LogReaders = { ...format, readConversation, readReply };
