import { fromStored } from '../../../trace/stored.ts';
import type { Trace } from '../../../trace/trace.ts';
import { TAG } from '../../../util/values.ts';
import type { PageData } from '../page-data.ts';
import { textHits } from './hits.ts';
import type { Search } from './search.ts';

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

const blockOf = (run: number): number => data.blockStarts.findLastIndex((start) => start <= run);

/** The run on screen is drawn again at each move within it. */
let loaded: { run: number; trace: Trace } | undefined;

export async function loadTrace(run: number): Promise<Trace> {
  if (loaded?.run === run) return loaded.trace;
  const block = blockOf(run);
  const lines = await unpack(block);
  loaded = { run, trace: fromStored(JSON.parse(lines[run - data.blockStarts[block]!]!) as Trace) };
  return loaded.trace;
}

let searched: { text: string; found: ReadonlySet<number> } | undefined;

/** The runs that show the text. It gives up once `signal` aborts. */
export async function searchTraces(search: Search, signal: AbortSignal): Promise<ReadonlySet<number>> {
  const { text } = search;
  if (searched?.text === text) return searched.found;
  // Letters are matched in the text as stored, but escapes are written only when it is shown.
  const hasEscape = text.includes('\\');
  // As a word is typed, only the runs that held its start need a look.
  const candidates = !hasEscape && searched && text.includes(searched.text) ? searched.found : undefined;
  const wanted = candidates && new Set([...candidates].map(blockOf));
  const words = (hasEscape ? [] : (text.match(/[\p{L}\p{N}_]+/gu) ?? [])).map((word) => new RegExp(word, 'i'));
  const holds = (line: string): boolean => {
    // Most lines can be ruled out without parsing them, unless they hold a value that is not shown as it is stored.
    const isPlain = !line.includes(TAG);
    if (isPlain && !words.every((word) => word.test(line))) return false;
    const stored = JSON.parse(line) as Trace;
    return !textHits(isPlain ? stored : fromStored(stored), search).next().done;
  };

  const found = new Set<number>();
  for (const [block, start] of data.blockStarts.entries()) {
    if (wanted && !wanted.has(block)) continue;
    // A damaged block is reported when one of its runs is opened.
    const lines = await unpack(block).catch(() => []);
    if (signal.aborted) return found;
    for (const [offset, line] of lines.entries()) {
      if ((candidates?.has(start + offset) ?? true) && holds(line)) found.add(start + offset);
    }
  }
  searched = { text, found };
  return found;
}
