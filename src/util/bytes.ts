/** Reads bytes as UTF-8, without copying them first. */
export function toText(body: string | Uint8Array): string {
  return typeof body === 'string' ? body : Buffer.from(body.buffer, body.byteOffset, body.byteLength).toString();
}

export const toBytes = (body: string | Uint8Array): Uint8Array => (typeof body === 'string' ? Buffer.from(body) : body);

/** How a body begins, without white space or a byte order mark. */
export const startOf = (body: Uint8Array): string => toText(body.subarray(0, 4096)).trimStart();
