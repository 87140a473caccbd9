// The tools that Gemini ran. Unless the request asks for them as parts, only a candidate's metadata shows them.
import type { Billing } from '../../trace/events.ts';
import { type Fields, fieldsOf, listOf } from '../fields.ts';
import type { AssistantEntry } from '../format.ts';

/** Adds the calls that the metadata shows, and gives their fees. */
export function addGrounding(said: AssistantEntry, candidates: readonly Fields[], model: string | null): Billing {
  const all = (metadata: string, key: string): unknown[] =>
    [...new Set(candidates.flatMap((each) => listOf(fieldsOf(each[metadata])[key])))].filter(Boolean);
  const chunks = all('groundingMetadata', 'groundingChunks').map(fieldsOf);
  const sources = (kind: string): unknown[] => chunks.flatMap((chunk) => chunk[kind] ?? []);
  const queries = [...all('groundingMetadata', 'webSearchQueries'), ...all('groundingMetadata', 'imageSearchQueries')];
  const pages = all('urlContextMetadata', 'urlMetadata').map(fieldsOf);
  const inParts = said.toolCalls.filter((call) => call.executedBy === 'provider').map((call) => call.name);

  const add = (name: string, key: string, asked: unknown[], result: unknown[]): boolean => {
    if (asked.length + result.length === 0) return false;
    if (inParts.some((other) => other.startsWith(name))) return true;
    said.toolCalls.push({ id: null, name, args: { [key]: asked }, executedBy: 'provider' });
    said.results.push({ id: null, name, result, isError: false });
    return true;
  };
  // Pages that were fetched are listed among the web's sources too.
  const isFetchOnly = queries.length === 0 && pages.length > 0;
  const hasSearched = add('google_search', 'queries', queries, isFetchOnly ? [] : sources('web'));
  const usedMaps = add('google_maps', 'queries', [], sources('maps'));
  const retrievals = all('groundingMetadata', 'retrievalQueries');
  add('file_search', 'queries', retrievals, sources('retrievedContext'));
  add('url_context', 'urls', [...new Set(pages.map((page) => page.retrievedUrl))], pages);

  // Up to Gemini 2.5 a grounded prompt is billed once; since then, each query is.
  const searches = /gemini-[12]\./.test(model ?? '') ? 1 : Math.max(queries.length, 1);
  return {
    units: { web_searches: hasSearched ? searches : 0 },
    unpriced: usedMaps || retrievals.length > 0 ? ['grounding in maps or in your own data'] : [],
  };
}
