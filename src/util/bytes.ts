/** Reads bytes as UTF-8, without copying them first. */
export function toText(body: string | Uint8Array): string {
  return typeof body === 'string' ? body : Buffer.from(body.buffer, body.byteOffset, body.byteLength).toString();
}

export const toBytes = (body: string | Uint8Array): Uint8Array => (typeof body === 'string' ? Buffer.from(body) : body);

/** How a body begins, without white space or a byte order mark. */
export const startOf = (body: Uint8Array): string => toText(body.subarray(0, 4096)).trimStart();

const LINE_FEED = 10;

/** About how much of a stream is handled at a time. Short strings are freed much sooner than one of megabytes. */
export const BATCH_BYTES = 16_384;

/** A body's text, some whole lines at a time. */
export function* textInBatches(body: Uint8Array): Generator<string> {
  for (let start = 0, end; start < body.length; start = end) {
    // A line feed is never part of another character.
    end = body.indexOf(LINE_FEED, start + BATCH_BYTES) + 1 || body.length;
    yield toText(body.subarray(start, end));
  }
}
