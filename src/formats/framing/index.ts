import { jsonArray } from './json.ts';
import { namedSse, sse } from './sse.ts';

/** The built-in framings of a streamed reply, for `defineFormat`. */
export const framings = { sse, namedSse, jsonArray } as const;
