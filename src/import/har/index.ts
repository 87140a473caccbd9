// HTTP Archives, as browsers, proxies and Polly write them.
import { AwaitedResults } from '../../formats/awaited-results.ts';
import { errorText } from '../../formats/content.ts';
import { addressOf } from '../../formats/endpoint-options.ts';
import { Endpoints } from '../../formats/endpoints.ts';
import { type Fields, fieldsOf, listOf, numberOf, readEach, textOf } from '../../formats/fields.ts';
import { type Format, type ModelReply, replyEvents, resultEvent } from '../../formats/index.ts';
import { droppedCallIn } from '../../formats/known.ts';
import { providerAt, statedCost } from '../../formats/providers.ts';
import { offersTools } from '../../formats/tool-choice.ts';
import type { TraceEvent } from '../../trace/events.ts';
import { heldHistoryId } from '../../trace/sent.ts';
import type { Gap } from '../../trace/trace.ts';
import { toText } from '../../util/bytes.ts';
import { decompress } from '../../util/decompress.ts';
import { isList, readJson } from '../../util/values.ts';
import { buildTrace } from '../build.ts';
import { HarDialogue, type Sent } from './dialogue.ts';
import type { WholeSource } from '../source.ts';
import { timeOf } from '../time.ts';

interface Exchange extends Sent {
  entry: Fields;
  url: URL;
  format: Format;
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
    const pending = new Set<unknown>();
    const dialogue = new HarDialogue(main);
    for (const [index, exchange] of exchanges.entries()) {
      const { conversation, tools } = exchange.request;
      if (tools.length > 0) events.push({ type: 'tools', tools });
      for (const result of awaited.takeFrom(conversation)) events.push(resultEvent(result));
      const answer = readAnswer(exchange, String(index));
      events.push(
        ...dialogue.newIn(exchange, answer.reply),
        ...answer.events.flatMap((event) => joinApproved(event, pending)),
      );
      awaited.expect(answer.reply?.toolCalls ?? [], conversation);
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

/** A provider's request for approval, and its later run of that call, are one call. */
function joinApproved(event: TraceEvent, pending: Set<unknown>): TraceEvent[] {
  if (event.type !== 'model-call') return [event];
  const calls = event.toolCalls ?? [];
  const approved = calls.filter(({ id, approval }) => approval === 'approved' && pending.delete(id));
  for (const { id, approval } of calls) if (approval === 'pending') pending.add(id);
  return [
    ...approved.map(({ id }) => ({ type: 'tool-approval', id: id!, approval: 'approved' }) as const),
    { ...event, toolCalls: calls.filter((call) => !approved.includes(call)) },
  ];
}

function findExchanges(entries: readonly unknown[]): { exchanges: Exchange[]; unread: TraceEvent[] } {
  const endpoints = new Endpoints();
  const exchanges: Exchange[] = [];
  const unread: TraceEvent[] = [];
  readEach(entries, 'entry', (entry) => {
    const { method, url: address, headers, postData } = fieldsOf(entry.request);
    if (!URL.canParse(String(address))) return;
    const url = new URL(String(address));
    // Writers leave out a body that is large, binary or kept in a file of its own.
    const text = textOf(fieldsOf(postData).text) ?? '';
    const body = readJson(text);
    const api = endpoints.apiOf(
      { method: String(method), url, headers: headersOf(headers) },
      text || method !== 'POST' ? fieldsOf(body) : 'unseen',
    );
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

function readAnswer(
  { entry, url, format, request, at }: Exchange,
  id: string,
): { events: TraceEvent[]; reply?: ModelReply } {
  const response = fieldsOf(entry.response);
  const [content, status] = [fieldsOf(response.content), numberOf(response.status)];
  const provider = providerAt(url.hostname) ?? format.provider;
  const body = (): Uint8Array => bodyOf(content, headersOf(response.headers)['content-encoding']);
  const lost = (cause: string): TraceEvent[] =>
    gaps(['calls', 'usage'], `a reply from ${addressOf(url)} could not be read to its end: ${cause}`);
  const failure = { type: 'model-error', model: request.model, provider } as const;
  // Browsers write 0, and Playwright -1, for a request that was given up.
  if (status === null || status <= 0) {
    const reason = `a request to ${addressOf(url)} got no reply, but may be billed.`;
    return { events: [{ ...failure, message: 'no reason given' }, ...gaps(['usage'], reason)] };
  }
  let reply;
  try {
    if (status >= 300) {
      const refusal = fieldsOf(readJson(toText(body())));
      const message = errorText(refusal.error ?? refusal.message) ?? 'no reason given';
      const dropped = droppedCallIn(refusal);
      return { events: [{ ...failure, status, message }, ...(dropped ? gaps(['calls'], dropped) : [])] };
    }
    reply = format.decodeReply(body(), textOf(content.mimeType) ?? '', request);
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

/** The format says that a body is stored decoded. Polly keeps a compressed one as it came, in a JSON list of chunks. */
function bodyOf({ text, encoding }: Fields, compression: string | undefined): Uint8Array {
  const given = textOf(text) ?? '';
  const chunks = given.startsWith('["') ? listOf(readJson(given)).map(String) : undefined;
  const isBase64 = encoding === 'base64';
  const bytes = chunks
    ? Buffer.concat(chunks.map((chunk) => Buffer.from(chunk, isBase64 ? 'base64' : 'hex')))
    : Buffer.from(given, isBase64 ? 'base64' : 'utf8');
  const isGzip = bytes[0] === 0x1f && bytes[1] === 0x8b;
  return decompress(bytes, isGzip ? 'gzip' : chunks && compression);
}
