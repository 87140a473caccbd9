import { isList, isRecord } from '../../util/values.ts';
import { defineSinglePassFormat } from '../define-format.ts';
import { fieldsOf, textOf } from '../fields.ts';
import type { Format, HttpRequest, LogReaders } from '../format.ts';
import { framings } from '../framing/index.ts';
import { writeError } from '../openai.ts';
import { readConversation } from './items.ts';
import { readReply, readRequest, readStream } from './read.ts';
import { writeReply, writeStream } from './write.ts';

/** A GET polls or resumes a background response. */
const matchesPath = (method: string, pathname: string): boolean =>
  method === 'GET'
    ? /\/responses\/resp_[^/]+$/.test(pathname)
    : method === 'POST' && /\/responses(\/compact)?\/?$/.test(pathname);

/** What a request has, if it has no `input`. */
const IN_PLACE_OF_INPUT = ['prompt', 'previous_response_id', 'conversation', 'instructions'];

function matchesRequest({ method, url, body }: HttpRequest): boolean {
  const isOwnPath = matchesPath(method, url.pathname);
  // A poll has no body. The provider's id in its path is all the shape that it has.
  if (method === 'GET') return isOwnPath;
  const { model, prompt, input } = body;
  if (!textOf(model)) return isOwnPath && textOf(fieldsOf(prompt).id) !== null;
  if (isOwnPath) return 'input' in body || IN_PLACE_OF_INPUT.some((key) => key in body);
  return typeof input === 'string' || (isList(input) && input.some(isItem));
}

const isItem = (item: unknown): boolean => isRecord(item) && ('role' in item || 'call_id' in item);

const format = defineSinglePassFormat({
  name: 'openai-responses',
  provider: 'openai',
  matchesPath,
  matchesRequest,
  readRequest,
  readReply,
  writeReply,
  writeError,
  stream: { framings: [framings.namedSse], read: readStream, write: writeStream },
});

/** OpenAI Responses. */
export const openaiResponses: Format & LogReaders = { ...format, readConversation, readReply };
