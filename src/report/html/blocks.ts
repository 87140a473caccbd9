import type * as Zlib from 'node:zlib';
import type { Trace } from '../../trace/trace.ts';
import { lazyLibrary } from '../../util/library.ts';

const zlib = lazyLibrary<typeof Zlib>('node:zlib');

/** Large enough that runs share their prompts when compressed, and small enough to unpack within a frame. */
const BLOCK_CHARACTERS = 500_000;

export interface Block {
  /** The place of its first trace. */
  readonly start: number;
  /** One line of JSON for each trace, gzipped, in base64. */
  readonly text: string;
}

/** Packs traces so that the page can read one without parsing the rest. */
export function packTraces(traces: readonly Trace[]): Block[] {
  const blocks: Block[] = [];
  let [lines, size] = [[] as string[], 0];
  for (const [place, trace] of traces.entries()) {
    // The page shows no schema or description, and they can be most of a trace.
    const line = JSON.stringify({ ...trace, tools: trace.tools.map(({ name, origin }) => ({ name, origin })) });
    lines.push(line);
    size += line.length;
    if (size < BLOCK_CHARACTERS && place < traces.length - 1) continue;
    const text = zlib().gzipSync(lines.join('\n'), { level: 3 }).toString('base64');
    blocks.push({ start: place + 1 - lines.length, text });
    [lines, size] = [[], 0];
  }
  return blocks;
}
