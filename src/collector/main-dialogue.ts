import type { Witness } from '../trace/events.ts';
import { snapshot } from '../trace/snapshot.ts';
import type { Attempt, Message } from '../trace/trace.ts';
import { isList, isRecord } from '../util/values.ts';
import type { CallView, RequestFacts } from './events.ts';

/** A model request outside any tool call, and what came of it. */
interface Request extends Omit<RequestFacts, 'lastReply' | 'continues'> {
  /** The request whose reply is the last in this one's history. */
  follows: Request | undefined;
  reply?: { step: number; tick: number; text: string; hasCalls: boolean };
  failure?: Attempt;
}

/** What belongs to side requests. */
export interface SideRequests {
  /** The text of their replies, by step. */
  steps: ReadonlyMap<number, string>;
  attempts: ReadonlySet<Attempt>;
  /** Gives the messages of the main dialogue. */
  leaveOut(messages: readonly Message[]): Message[];
}

/**
 * Tells a run's main dialogue from its side requests, such as a title or a guardrail. The main dialogue is the
 * requests that use tools, those whose reply the agent returned, and those that any of them continues. Only the end of
 * a run shows which those are, since a side request may come first.
 */
export class MainDialogue {
  /** By witness and id, in the order sent. */
  private readonly requests = new Map<string, Request>();
  private readonly byReply = new Map<string, Request>();
  private hasUsedTools = false;

  add(witness: Witness, id: string, { lastReply, continues, system, ...facts }: RequestFacts): void {
    const key = `${witness}:${id}`;
    const quoted = lastReply ? this.byReply.get(lastReply) : undefined;
    const follows = continues ? this.requests.get(`${witness}:${continues}`) : quoted;
    // Only the first main request's system prompt is needed, and each request has a copy of its own.
    this.requests.set(key, { ...facts, follows, system: this.hasUsedTools || follows ? [] : system });
    this.hasUsedTools ||= facts.usesTools;
  }

  noteReply(key: string, reply: NonNullable<Request['reply']>): void {
    const request = this.requests.get(key);
    if (!request) return;
    request.reply = reply;
    this.byReply.set(reply.text, request);
  }

  noteFailure(key: string, failure: Attempt): void {
    const request = this.requests.get(key);
    if (request) request.failure = failure;
  }

  sideRequests(output: unknown, calls: readonly CallView[]): SideRequests {
    const all = [...this.requests.values()];
    const main = new Set(all.length > 1 && !all.every((it) => it.usesTools) ? mainOf(all, output, calls) : all);
    for (const { follows } of main) if (follows) main.add(follows);
    const side = all.filter((request) => !main.has(request));
    const ticks = new Set(side.map(({ reply }) => reply?.tick));
    return {
      steps: new Map(side.flatMap(({ reply }) => (reply ? [[reply.step, reply.text]] : []))),
      attempts: new Set(side.flatMap(({ failure }) => failure ?? [])),
      leaveOut(messages) {
        const kept = messages.filter(({ role, tick }) => role !== 'assistant' || !ticks.has(tick));
        if (side.length === 0 || side[0] !== all[0]) return kept;
        return withSystem(kept, side[0]!.system, all.find((request) => main.has(request))!.system);
      },
    };
  }
}

function mainOf(all: Request[], output: unknown, calls: readonly CallView[]): Request[] {
  const returned = [...stringFieldsIn(snapshot(output), 'text')];
  const answers = new Set(returned.filter(({ key }) => key === 'text' || key === 'content').map(({ text }) => text));
  const values = new Set(returned.map(({ text }) => text));
  const actedOn = new Set(calls.filter((it) => it.wasRequested && it.state !== 'requested').map(({ step }) => step));
  const isIn = (texts: Set<string>, { reply }: Request): boolean => !!reply?.text && texts.has(reply.text.trim());
  const certain = all.filter((it) => it.usesTools || isIn(answers, it) || (it.reply && actedOn.has(it.reply.step)));
  if (certain.length > 0) return certain;

  // An agent without tools. Each sign counts only if some request has it.
  const signs: ((request: Request) => boolean)[] = [
    ({ streamed }) => streamed,
    (request) => isIn(values, request),
    ({ reply, requiresCall }) => !(reply?.hasCalls ?? requiresCall),
  ];
  return signs.reduce((left, sign) => (left.some(sign) ? left.filter(sign) : left), all);
}

/** Each string in a snapshot, with the name of the field that holds it. */
function* stringFieldsIn(value: unknown, key: string): Generator<{ key: string; text: string }> {
  if (typeof value === 'string') yield { key, text: value.trim() };
  else if (isList(value)) for (const item of value) yield* stringFieldsIn(item, '');
  else if (isRecord(value) && !ArrayBuffer.isView(value)) {
    for (const [name, field] of Object.entries(value)) yield* stringFieldsIn(field, name);
  }
}

/** The run's first request gave it a system prompt, which was a side request's. One that the agent reported stays. */
function withSystem(messages: Message[], wrong: readonly string[], right: readonly string[]): Message[] {
  const others = messages.filter(({ role, text }) => role !== 'system' || !wrong.includes(text));
  if (others.some(({ role }) => role === 'system')) return others;
  return [...right.map((text) => ({ role: 'system' as const, text, turn: 1, tick: 0 })), ...others];
}
