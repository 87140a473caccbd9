import { readReply, readRequest } from '../anthropic/read.ts';
import { readStream } from '../anthropic/stream.ts';
import { writeReply, writeStream } from '../anthropic/write.ts';
import { hasRoles } from '../content.ts';
import { defineFormat } from '../define-format.ts';
import { fieldsOf } from '../fields.ts';
import type { ModelReply } from '../format.ts';
import { framings } from '../framing/index.ts';
import { failureIn, modelIn, writeError } from './common.ts';

/** Every maker's models are invoked here, each with a body of its own. */
export const INVOKE_PATH = /\/model\/.+\/invoke(-with-response-stream)?$/;

/** Anthropic Messages through Bedrock's InvokeModel. */
export const bedrockAnthropic = defineFormat({
  name: 'bedrock-anthropic',
  provider: 'aws',
  matchesPath: (method, pathname) => method === 'POST' && INVOKE_PATH.test(pathname) && pathname.includes('anthropic.'),
  matchesRequest: ({ url, body }) =>
    INVOKE_PATH.test(url.pathname) && 'anthropic_version' in body && hasRoles(body.messages),
  readRequest: (body, url) => ({
    ...readRequest(body, url),
    model: modelIn(url),
    streamed: url.pathname.endsWith('-stream'),
  }),
  readReply: (body) => withBedrockModel(readReply(body)),
  writeReply,
  writeError,
  stream: {
    framings: [framings.awsEventStream],
    read(events) {
      const chunks = events.map(fieldsOf).filter(({ event }) => event === 'chunk');
      const error = failureIn(events);
      return withBedrockModel(
        readStream([...chunks.map(({ data }) => data), ...(error ? [{ type: 'error', error }] : [])]),
      );
    },
    write: (draft) => writeStream(draft).map((data) => ({ event: 'chunk', data })),
  },
});

/** A reply has Anthropic's name for the model. The request's id is used instead, since its region decides the price. */
const withBedrockModel = (reply: ModelReply): ModelReply =>
  reply.model?.startsWith('claude-') ? { ...reply, model: null } : reply;
