import { awsEventStream } from './aws-event-stream.ts';
import { jsonArray } from './json.ts';
import { ndjson } from './ndjson.ts';
import { namedSse, sse } from './sse.ts';

/** The built-in framings of a streamed reply, for `defineFormat`. */
export const framings = { sse, namedSse, jsonArray, ndjson, awsEventStream } as const;
