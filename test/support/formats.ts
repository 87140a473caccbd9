import { builtInFormats } from '../../src/formats/index.ts';

const url = new URL('http://127.0.0.1/?alt=sse');

export const formatFor = (method, path) => builtInFormats.find((format) => format.matchesPath(method, path));

export const readBody = (format, text, contentType = '') => format.decodeReply(Buffer.from(text), contentType);

/** The body of a reply, as JSON text or as server-sent events. */
export const writeBody = (format, draft, streamed = false): string => format.encodeReply(draft, { url, streamed }).body;

/** Each event with its blank line. */
export const writeEvents = (format, draft) => writeBody(format, draft, true).split(/(?<=\n\n)/);
