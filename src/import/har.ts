// HTTP Archives, as browsers, proxies and Polly write them.
import { AwaitedResults } from '../formats/awaited-results.ts';
import { errorText } from '../formats/content.ts';
import { addressOf } from '../formats/endpoint-options.ts';
import { Endpoints } from '../formats/endpoints.ts';
import { type Fields, fieldsOf, listOf, numberOf, readEach, textOf } from '../formats/fields.ts';
import {
  type Entry,
  type Format,
  type ModelReply,
  type ModelRequest,
  replyEvents,
  resultEvent,
} from '../formats/index.ts';
import { droppedCallIn } from '../formats/known.ts';
import { providerAt, statedCost } from '../formats/providers.ts';
import { offersTools } from '../formats/tool-choice.ts';
import type { TraceEvent } from '../trace/events.ts';
import { heldHistoryId } from '../trace/sent.ts';
import type { Gap } from '../trace/trace.ts';
import { toText } from '../util/bytes.ts';
import { decompress } from '../util/decompress.ts';
import { isList, readJson } from '../util/values.ts';
import { buildTrace } from './build.ts';
import { isSummary } from './messages/turn.ts';
import type { WholeSource } from './source.ts';
import { timeOf } from './time.ts';

interface Exchange {
  entry: Fields;
  url: URL;
  format: Format;
  request: ModelRequest;
  /** The reply or conversation that it continues, where the server holds the history. */
  continues: string | undefined;
  at: number | undefined;
}

const gaps = (kinds: readonly Gap['missing'][], reason: string): TraceEvent[] =>
  kinds.map((missing) => ({ type: 'gap', missing, reason }));

/** All the model traffic of a file is one run. */
export const har: WholeSource = {
  recognises: (record) => isList(fieldsOf(record.log).entries),
  read(record, context) {
    const { exchanges, unread } = findExchanges(listOf(fieldsOf(record.log).entries));
    if (exchanges.length + unread.length === 0) throw new Error('this HTTP Archive holds no request to a model');
    const main = exchanges.find(({ request }) => offersTools(request)) ?? exchanges[0];
    const awaited = new AwaitedResults();
    const events: TraceEvent[] = [];
    let heard = 0;
    const heldByServer = new Set<string | null | undefined>([main?.continues]);
    for (const [index, exchange] of exchanges.entries()) {
      const { conversation, tools } = exchange.request;
      if (tools.length > 0) events.push({ type: 'tools', tools });
      for (const result of awaited.takeFrom(conversation)) events.push(resultEvent(result));
      // Another conversation is a side request's or a sub-agent's, and its prompt is not the user's.
      const { continues } = exchange;
      const isMain = continues
        ? heldByServer.has(continues)
        : firstWords(conversation) === firstWords(main!.request.conversation);
      if (isMain && (continues || conversation.length > heard)) {
        events.push(...newMessages(conversation, heard === 0));
        heard = conversation.length;
      }
      const answer = readAnswer(exchange, String(index));
      events.push(...answer.events);
      awaited.expect(answer.reply?.toolCalls ?? [], conversation);
      if (isMain) heldByServer.add(answer.reply?.id);
    }
    const input = events.find((event) => event.type === 'message' && event.role === 'user') as
      | { text: string }
      | undefined;
    const output = events.findLast((event) => event.type === 'model-call')?.text;
    const start: TraceEvent = { type: 'run-start', input: input?.text, at: exchanges[0]?.at };
    const ends = exchanges.map(({ at = NaN, entry }) => at + (numberOf(entry.time) ?? NaN));
    const end: TraceEvent = { type: 'run-end', output, at: ends.reduce((a, b) => Math.max(a, b), 0) || undefined };
    return [buildTrace([start, ...events, ...unread, end], context)];
  },
};

function findExchanges(entries: readonly unknown[]): { exchanges: Exchange[]; unread: TraceEvent[] } {
  const endpoints = new Endpoints();
  const exchanges: Exchange[] = [];
  const unread: TraceEvent[] = [];
  readEach(entries, 'entry', (entry) => {
    const { method, url: address, headers, postData } = fieldsOf(entry.request);
    if (!URL.canParse(String(address))) return;
    const url = new URL(String(address));
    const body = readJson(textOf(fieldsOf(postData).text) ?? '');
    const api = endpoints.apiOf({ method: String(method), url, headers: headersOf(headers) }, fieldsOf(body));
    if (!api || api.hides.length === 0) return;
    if (!api.format || body === undefined) {
      return void unread.push(...gaps(api.hides, `the request to ${addressOf(url)} has no body that tracespec reads.`));
    }
    endpoints.noteModelRequest(url);
    const request = api.format.readRequest(body, url, headersOf(headers));
    const continues = heldHistoryId(fieldsOf(body));
    exchanges.push({ entry, url, format: api.format, request, continues, at: timeOf(entry.startedDateTime) });
  });
  return { exchanges: exchanges.sort((a, b) => (a.at ?? 0) - (b.at ?? 0)), unread };
}

function headersOf(headers: unknown): Record<string, string> {
  const pairs = listOf(headers).map(fieldsOf);
  return Object.fromEntries(pairs.map(({ name, value }) => [String(name).toLowerCase(), String(value)]));
}

const firstWords = (conversation: readonly Entry[]): string | undefined =>
  conversation.flatMap((entry) => (entry.role === 'user' ? entry.text : []))[0];

function newMessages(conversation: readonly Entry[], isFirst: boolean): TraceEvent[] {
  const reply = conversation.findLastIndex(({ role }) => role === 'assistant');
  return conversation.flatMap((entry, index) => {
    if (entry.role === 'tool' || entry.role === 'assistant' || isSummary(entry.text)) return [];
    const isNew = entry.role === 'system' ? isFirst : index > reply;
    return isNew ? [{ type: 'message', role: entry.role, text: entry.text }] : [];
  });
}

function readAnswer(
  { entry, url, format, request, at }: Exchange,
  id: string,
): { events: TraceEvent[]; reply?: ModelReply } {
  const response = fieldsOf(entry.response);
  const [content, status] = [fieldsOf(response.content), numberOf(response.status)];
  const provider = providerAt(url.hostname) ?? format.provider;
  const body = bodyOf(content, headersOf(response.headers)['content-encoding']);
  if (!status || status >= 300) {
    const refusal = fieldsOf(readJson(toText(body)));
    const message = errorText(refusal.error ?? refusal.message) ?? 'no reason given';
    const dropped = droppedCallIn(readJson(toText(body)));
    const failure: TraceEvent = {
      type: 'model-error',
      model: request.model,
      provider,
      status: status || null,
      message,
    };
    return { events: [failure, ...(dropped ? gaps(['calls'], dropped) : [])] };
  }
  const lost = (cause: string): TraceEvent[] =>
    gaps(['calls', 'usage'], `a reply from ${addressOf(url)} could not be read to its end: ${cause}`);
  let reply;
  try {
    reply = format.decodeReply(body, textOf(content.mimeType) ?? '', request);
  } catch (error) {
    return { events: lost((error as Error).message) };
  }
  const costUsd = reply.costUsd ?? statedCost((name) => headersOf(response.headers)[name]) ?? null;
  const durationMs = numberOf(entry.time) ?? undefined;
  const billing = { url: addressOf(url), pricedAt: at };
  const events: TraceEvent[] = [
    { type: 'model-start', witness: 'wire', id, at },
    ...replyEvents({ ...reply, costUsd }, { id, request, provider, billing, durationMs }),
    ...(reply.state === 'whole' ? [] : lost('the file has only its start.')),
  ];
  return { events, reply };
}

/** Polly keeps a compressed body as it came, in a JSON list of encoded chunks. */
function bodyOf({ text, encoding }: Fields, compression: string | undefined): Uint8Array {
  const given = textOf(text) ?? '';
  const chunks = given.startsWith('["') ? listOf(readJson(given)).map(String) : undefined;
  const isBase64 = encoding === 'base64';
  if (!chunks) return Buffer.from(given, isBase64 ? 'base64' : 'utf8');
  return decompress(Buffer.concat(chunks.map((chunk) => Buffer.from(chunk, isBase64 ? 'base64' : 'hex'))), compression);
}
