// A model with no state: the prompt is a plan, a JSON list of replies, and each reply is a list of tool calls.
// Concurrent runs and sub-agents can therefore share one model.
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { toTraceError } from '../errors/errors.ts';
import { builtInFormats, type EncodedBody } from '../formats/index.ts';
import { readHeaders } from '../transport/headers.ts';

/** A tool call in a plan. `argsText` stands for arguments that are not JSON. */
export interface PlannedCall {
  name: string;
  args?: unknown;
  argsText?: string;
}

/** What the planned model answers: calls, or the text "Done" once the plan has none left. */
export interface PlannedReply {
  text: string;
  toolCalls: { id: string; name: string; argsText: string }[];
  usage: { inputTokens: number; outputTokens: number };
}

/** A planned model on loopback. */
export interface PlannedModel extends AsyncDisposable {
  /** Its origin. It speaks every built-in format, streamed or not. */
  url: string;
  /** How many requests it has had. */
  readonly requests: number;
  close(): Promise<void>;
}

export const USAGE = { inputTokens: 100, outputTokens: 10 };

/** Writes a prompt that makes the planned model ask for these calls, one list in each reply. */
export const plan = (...replies: (readonly PlannedCall[])[]): string => JSON.stringify(replies);

/** The reply to a plan, for a framework's own mock model. Ids restart in every conversation, as some servers' do. */
export function plannedReply(prompt: string, repliesSoFar: number): PlannedReply {
  const calls = (JSON.parse(prompt) as PlannedCall[][])[repliesSoFar] ?? [];
  return {
    text: calls.length === 0 ? 'Done' : '',
    toolCalls: calls.map(({ name, args = {}, argsText = JSON.stringify(args) }, index) => ({
      id: `call_${repliesSoFar}_${index}`,
      name,
      argsText,
    })),
    usage: { ...USAGE },
  };
}

/** Starts a server on a free loopback port that answers each conversation by the plan in its first user message. */
export async function startPlannedModel(): Promise<PlannedModel> {
  let requests = 0;
  const server = createServer((request, response) => {
    answer(request, ++requests).then(
      ({ contentType, body }) => response.writeHead(200, { 'content-type': contentType }).end(body),
      (error: unknown) => response.writeHead(400).end(JSON.stringify({ error: toTraceError(error) })),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  async function close(): Promise<void> {
    server.closeAllConnections();
    await new Promise((resolve) => server.close(resolve));
  }
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    get requests() {
      return requests;
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

async function answer(request: IncomingMessage, serial: number): Promise<EncodedBody> {
  const url = new URL(request.url!, 'http://127.0.0.1');
  const format = builtInFormats.find((one) => one.matchesPath(request.method!, url.pathname));
  if (!format) throw new Error(`The planned model has no API at ${url.pathname}.`);
  const read = format.readRequest(await json(request), url, readHeaders(request.headers));
  const { conversation } = read;
  const prompt = conversation.find(({ role }) => role === 'user');
  if (prompt?.role !== 'user') throw new Error('The request has no user message, and so no plan.');
  const reply = plannedReply(prompt.text, conversation.filter(({ role }) => role === 'assistant').length);
  return format.encodeReply({ ...reply, id: `reply_${serial}`, model: 'gpt-4o' }, { ...read, url });
}
