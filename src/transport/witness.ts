import { toTraceError } from '../errors/errors.ts';
import { type Format, type ModelReply, type ModelRequest, replyEvents, resultEvent } from '../formats/index.ts';
import { excerpt } from '../redact/preview.ts';
import { redactText } from '../redact/redactor.ts';
import { CUT, type Ending } from '../runtime/model-double.ts';
import type { Run } from '../runtime/run.ts';
import type { Scope } from '../runtime/scope.ts';
import { CALLS_AND_USAGE, type Gap } from '../trace/trace.ts';
import { toBytes, toText } from '../util/bytes.ts';
import { isRecord, readJson } from '../util/values.ts';
import { newCalls, noteProposed, reportDenials } from './approvals.ts';
import { AwaitedResults, type NewResult } from './awaited-results.ts';
import { Dialogue } from './dialogue.ts';
import { addressOf, type Endpoint, providerAt } from './endpoints.ts';
import type { Exchange } from './exchange.ts';

/** A model request that has had its `model-start`. */
export interface Asked {
  id: string;
  scope: Scope;
  url: URL;
  format: Format;
  read: ModelRequest;
  at: number;
}

const MESSAGE_WIDTH = 500;

export const witnessOf = (run: Run): WireWitness => run.state('wire', () => new WireWitness(run));

/** Notes what a request that was not read hides. Nothing, where it is a model call that a framework will report. */
export function reportUnread({ run, requests }: Scope, { hides }: Endpoint, reason: string): void {
  const isReported = hides.includes('calls') && requests?.some(({ carried }) => !carried);
  if (!isReported) reportGap(run, hides, reason);
}

export function reportGap(run: Run, kinds: readonly Gap['missing'][], reason: string): void {
  for (const missing of kinds) run.emit({ type: 'gap', witness: 'wire', missing, reason: redactText(reason) });
}

/** Turns the model traffic of one run into its events. */
class WireWitness {
  readonly open = new Set<Exchange>();
  private readonly run: Run;
  private readonly dialogue: Dialogue;
  /** By the tool call inside which a model is asked, since each has a conversation of its own. */
  private readonly awaited = new Map<Scope['parent'], AwaitedResults>();
  /** Background responses that a later poll will finish, by the provider's id. */
  private readonly pending = new Map<string, Asked>();
  private requests = 0;
  /** Why the latest reply failed after status 200. */
  private lastFailure: string | null = null;

  constructor(run: Run) {
    this.run = run;
    this.dialogue = new Dialogue(run.collector.input);
    run.on('settle', () => this.close());
  }

  ask(request: Omit<Asked, 'id'>): Asked {
    const { run } = this;
    const { scope, read } = request;
    if (this.open.size > 0) this.catchUp(read);
    if (read.tools.length > 0) run.emit({ type: 'tools', witness: 'wire', tools: read.tools });
    for (const result of this.awaited.get(scope.parent)?.takeFrom(read.conversation) ?? []) {
      this.deliver(result, request);
    }
    reportDenials(read.conversation, scope);
    if (!scope.parent)
      for (const event of this.dialogue.newMessages(read.conversation, run.collector.messages)) run.emit(event);

    const id = String(++this.requests);
    run.emit({ type: 'model-start', witness: 'wire', id, at: request.at }, scope);
    return { ...request, id };
  }

  /** Reports how a request ended. True where it failed. */
  answer(asked: Asked, ending: Ending): boolean {
    const { response, error } = ending;
    const givenUp = !response && ending.isAbandoned ? error : ending.earlierTry;
    if (givenUp) {
      reportGap(this.run, ['usage'], `a model request was given up before its reply, but may be billed: ${givenUp}`);
    }
    if (!response || response.status >= 300) {
      const message = response ? refusalIn(toText(response.body)) || error || 'no reason given' : error!;
      this.attempt(asked, response?.status ?? null, message);
      return true;
    }

    let reply;
    try {
      reply = asked.format.decodeReply(toBytes(response.body), response.contentType);
    } catch (cause) {
      this.unreadable(asked, error ?? toTraceError(cause).message);
      return true;
    }
    if (reply.state === 'pending' && reply.id) this.pending.set(reply.id, { ...asked, at: ending.at });
    else this.reply(asked, reply, ending);
    return reply.error !== null || (reply.state === 'cut' && !ending.isAbandoned);
  }

  /** A response that was fetched by its id counts once, when it is first seen to have finished. */
  poll(request: Pick<Asked, 'scope' | 'url' | 'format' | 'at'>, ending: Ending): boolean {
    if (!ending.response || ending.response.status >= 300) return true;
    let reply;
    try {
      reply = request.format.decodeReply(toBytes(ending.response.body), ending.response.contentType);
    } catch {
      // It stays pending, which is a gap unless a later poll can be read.
      return true;
    }
    const id = request.url.pathname.split('/').at(-1)!;
    const asked = this.pending.get(id);
    if (asked && reply.state === 'whole') {
      this.pending.delete(id);
      const durationMs = ending.at - asked.at + ending.durationMs;
      this.reply(asked, reply, { ...ending, durationMs });
    } else if (!asked && reply.state === 'pending') {
      const read = { model: reply.model, streamed: false, tools: [], hasUnlistedTools: true, conversation: [] };
      this.pending.set(id, { ...this.ask({ ...request, read }), at: ending.at });
    }
    return false;
  }

  /** Ends the call that a result is for, which is the one in the same conversation. */
  private deliver(result: NewResult, { scope }: Omit<Asked, 'id'>): void {
    const event = { hasErrorFlag: result.isError !== undefined, ...resultEvent(result) };
    const call = this.run.collector.callAwaiting(event, scope, result.step);
    if (call) this.run.emit({ ...event, type: 'call-end', witness: 'wire', call });
  }

  private attempt({ id, read }: Asked, status: number | null, cause: string): void {
    const message = excerpt(cause, MESSAGE_WIDTH);
    this.run.emit({ type: 'model-error', witness: 'wire', id, model: read.model, status, message });
  }

  private reply(asked: Asked, reply: ModelReply, ending: Ending): void {
    const { id, scope, url, read } = asked;
    const isCut = reply.state !== 'whole';
    const error = isCut ? (ending.error ?? 'the stream stopped before its end') : undefined;
    if (error) this.incomplete(url, error);
    this.lastFailure = reply.error;

    // The counts so far of a stream that was cut are not its usage.
    const { usage, costUsd } = isCut || ending.response?.hasPlaceholderUsage ? { usage: null, costUsd: null } : reply;
    const news = { ...reply, usage, costUsd, toolCalls: newCalls(reply.toolCalls, scope) };
    const events = replyEvents(news, {
      id,
      request: read,
      provider: providerOf(asked),
      billing: { url: addressOf(url), pricedAt: ending.at },
      durationMs: ending.durationMs,
      error,
    });
    for (const event of events) this.run.emit(event, scope);
    noteProposed(news.toolCalls, scope);
    if (reply.toolCalls.length > 0) {
      if (!this.awaited.has(scope.parent)) this.awaited.set(scope.parent, new AwaitedResults());
      this.awaited.get(scope.parent)!.expect(reply.toolCalls, read.conversation, this.run.collector.steps);
    }
  }

  private unreadable(asked: Asked, error: string): void {
    const { id, scope, url, read } = asked;
    this.incomplete(url, error);
    this.run.emit(
      { type: 'model-call', witness: 'wire', id, model: read.model, provider: providerOf(asked), error },
      scope,
    );
  }

  /** A scripted cut hides nothing. */
  private incomplete(url: URL, cause: string): void {
    if (this.run.collector.source === 'scripted' && cause === CUT) return;
    reportGap(this.run, CALLS_AND_USAGE, `a reply from ${addressOf(url)} could not be read to its end: ${cause}`);
  }

  /** Ends the exchanges that the agent has moved on from, although their connections are still open. */
  private catchUp({ conversation }: ModelRequest): void {
    const last = conversation.at(-1);
    const isNews = last?.role === 'tool' && last.id !== null && !this.run.collector.findCall(last.id)?.wasRequested;
    for (const exchange of this.open) {
      if (exchange.isRefused || (isNews && exchange.mentions(JSON.stringify(last.id)))) exchange.abandon();
    }
  }

  private close(): void {
    for (const exchange of this.open) exchange.abandon();
    if (this.lastFailure) reportGap(this.run, ['calls'], `the last model reply failed: ${this.lastFailure}`);
  }
}

/** A host that is not known is most often a proxy for the format's own provider. */
const providerOf = ({ url, format }: Asked): string => providerAt(url.hostname) ?? format.provider;

function refusalIn(text: string): string {
  const [body] = [readJson(text)].flat();
  const error: unknown = isRecord(body) ? (body.error ?? body) : undefined;
  return isRecord(error) && typeof error.message === 'string' ? error.message : text.trim();
}
