import { defineFormat } from '../define-format.ts';
import type { Format, LogReaders } from '../format.ts';
import { framings } from '../framing/index.ts';
import { writeError } from './common.ts';
import { readConversation, readReply, readRequest } from './read.ts';
import { readStream } from './stream.ts';
import { writeReply, writeStream } from './write.ts';

const matchesPath = (method: string, pathname: string): boolean =>
  method === 'POST' && /\/model\/.+\/converse(-stream)?$/.test(pathname);

const format = defineFormat({
  name: 'bedrock-converse',
  provider: 'aws',
  matchesPath,
  matchesRequest: ({ method, url, body }) =>
    matchesPath(method, url.pathname) && ('messages' in body || 'promptVariables' in body),
  readRequest,
  readReply,
  writeReply,
  writeError,
  stream: { framings: [framings.awsEventStream], read: readStream, write: writeStream },
});

/** Amazon Bedrock's Converse and ConverseStream. */
export const bedrockConverse: Format & LogReaders = { ...format, readConversation, readReply };
