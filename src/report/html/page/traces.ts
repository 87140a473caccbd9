import { fromStored } from '../../../trace/stored.ts';
import type { Trace } from '../../../trace/trace.ts';
import type { PageData } from '../page-data.ts';
import { runHolds } from './query.ts';

export const data = JSON.parse(document.querySelector('#data')!.textContent) as PageData;
const blocks = document.querySelectorAll('script.traces');

/** A block's traces, as one line of JSON each. */
async function unpack(block: number): Promise<string[]> {
  const text = atob(blocks[block]!.textContent);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  const stream = new Response(bytes).body!.pipeThrough(new DecompressionStream('gzip'));
  return (await new Response(stream).text()).split('\n');
}

export async function loadTrace(run: number): Promise<Trace> {
  const block = data.blockStarts.findLastIndex((start) => start <= run);
  const lines = await unpack(block);
  return fromStored(JSON.parse(lines[run - data.blockStarts[block]!]!) as Trace);
}

/** The runs whose messages, calls, input or output hold some lower-case text. It gives up once `signal` aborts. */
export async function searchTraces(text: string, signal: AbortSignal): Promise<Set<number>> {
  const found = new Set<number>();
  const asJson = JSON.stringify(text).slice(1, -1);
  for (const [block, start] of data.blockStarts.entries()) {
    if (signal.aborted) break;
    // A damaged block is reported when one of its runs is opened.
    const lines = await unpack(block).catch(() => []);
    for (const [offset, line] of lines.entries()) {
      // Most lines can be ruled out without parsing them.
      if (line.toLowerCase().includes(asJson) && runHolds(JSON.parse(line) as Trace, text)) {
        found.add(start + offset);
      }
    }
  }
  return found;
}
