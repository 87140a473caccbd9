// Watches a child's pipes without reading from them, since a listener would take data from their real reader.
import type { Readable, Writable } from 'node:stream';
import { toText } from '../../util/bytes.ts';
import { type Around, replaceProperty, withAround } from '../../util/patches.ts';

/** `patch` would take the method for done if its prototype's has been patched. */
function watch<Chunk>(stream: object, key: string, around: Around<unknown, [Chunk]>): void {
  replaceProperty(stream, key, withAround(Reflect.get(stream, key) as object, around));
}

export function onLines(stream: Readable | null, listener: (line: string) => void): void {
  if (!stream) return;
  const decoder = new TextDecoder();
  let rest = '';
  watch<Uint8Array | null>(stream, 'push', (proceed, [chunk]) => {
    const lines = (chunk ? decoder.decode(chunk, { stream: true }) : '\n').split('\n');
    lines[0] = rest + lines[0]!;
    rest = lines.pop()!;
    for (const line of lines) listener(line);
    return proceed();
  });
}

export function onWrites(stream: Writable | null, listener: (text: string) => void): void {
  if (!stream) return;
  watch<unknown>(stream, 'write', (proceed, [chunk]) => {
    if (typeof chunk === 'string' || ArrayBuffer.isView(chunk)) listener(toText(chunk as Uint8Array));
    return proceed();
  });
}
