import { hasRoles } from '../content.ts';
import { defineSinglePassFormat } from '../define-format.ts';
import { textOf } from '../fields.ts';
import type { Format, HttpRequest, LogReaders } from '../format.ts';
import { framings } from '../framing/index.ts';
import { writeError } from '../openai.ts';
import { readConversation, readReply, readRequest } from './read.ts';
import { readStream } from './stream.ts';
import { writeReply, writeStream } from './write.ts';

const matchesPath = (method: string, pathname: string): boolean =>
  method === 'POST' && /\/chat\/completions\/?$/.test(pathname);

/** Azure names the model in the path, and a local server may have only one. */
function matchesRequest({ method, url, body }: HttpRequest): boolean {
  if (matchesPath(method, url.pathname)) return 'messages' in body;
  return textOf(body.model) !== null && hasRoles(body.messages);
}

const format = defineSinglePassFormat({
  name: 'openai-chat',
  provider: 'openai',
  matchesPath,
  matchesRequest,
  readRequest,
  readReply,
  writeReply,
  writeError,
  stream: { framings: [framings.sse, framings.jsonArray], read: readStream, write: writeStream },
});

/** OpenAI Chat Completions, and the providers that copy it. */
export const openaiChat: Format & LogReaders = { ...format, readConversation, readReply };
