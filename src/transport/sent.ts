// Keeps what a test's run sends to providers, for the checks that read it.
import { addressOf } from '../formats/endpoint-options.ts';
import type { AssistantEntry, ModelReply } from '../formats/format.ts';
import type { WireRequest } from '../runtime/model-double.ts';
import type { Run } from '../runtime/run.ts';
import type { SentRequest } from '../trace/sent.ts';
import { canonical, isRecord } from '../util/values.ts';

type Request = Pick<WireRequest, 'url'> & Partial<Pick<WireRequest, 'body' | 'read'>>;

/** The marks of the replies that the run has had. */
const givenIn = (run: Run): Set<string> => run.state(givenIn, () => new Set());

/** Without `body`, it notes that something unread was sent. `id` is that of the request's `model-start`. */
export function keepRequest(run: Run, { url, body, read }: Request, id?: string): SentRequest | undefined {
  if (run.role === 'production') return undefined;
  const replies = read?.conversation.filter((entry) => entry.role === 'assistant') ?? [];
  // A framework may add messages of its own in the model's name. An earlier turn's reply is not known to this run.
  const last = replies.findLast((entry) => marksOf(entry).some((mark) => givenIn(run).has(mark))) ?? replies.at(-1);
  const request = {
    address: addressOf(url),
    body: isRecord(body) ? body : undefined,
    model: read?.model ?? null,
    lastReply: last ? marksOf(last) : [],
    reply: { marks: [] },
  };
  run.emit({ type: 'request-sent', id, request });
  return request;
}

export function keepReply(run: Run, request: SentRequest | undefined, reply: ModelReply): void {
  if (!request) return;
  Object.assign(request.reply, { id: reply.id, marks: marksOf(reply) });
  for (const mark of request.reply.marks) givenIn(run).add(mark);
}

/** An agent may send back only some of a reply, so each of these is enough to know it by. */
function marksOf({ text, toolCalls }: Pick<AssistantEntry, 'text' | 'toolCalls'>): string[] {
  const calls = toolCalls.flatMap(({ id, name, args }) => [id ?? '', `${name} ${canonical(args)}`]);
  return [text.trim(), ...calls].filter(Boolean);
}
