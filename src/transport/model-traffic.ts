import { toTraceError } from '../errors/errors.ts';
import { AwaitedResults } from '../formats/awaited-results.ts';
import { addressOf } from '../formats/endpoint-options.ts';
import { ignoreAdvice } from '../formats/endpoints.ts';
import { fieldsOf } from '../formats/fields.ts';
import { type Format, type ModelReply, type ModelRequest, replyEvents, resultEvent } from '../formats/index.ts';
import { droppedCallIn } from '../formats/known.ts';
import { providerAt } from '../formats/providers.ts';
import { excerpt } from '../redact/preview.ts';
import { CUT, type ExchangeOutcome } from '../runtime/model-double.ts';
import type { Run } from '../runtime/run.ts';
import type { Scope } from '../runtime/scope.ts';
import { HeldHistories, type SentRequest as KeptRequest } from '../trace/sent.ts';
import { CALLS_AND_USAGE } from '../trace/trace.ts';
import { toBytes, toText } from '../util/bytes.ts';
import { isRecord, readJson } from '../util/values.ts';
import { reportDenials, takeApproved } from './approvals.ts';
import { Dialogue, factsOf } from './dialogue.ts';
import { reportGap } from './gaps.ts';
import { endSuperseded } from './open-exchanges.ts';
import { reportParsedCalls, type TextReply, textReply } from './parsed-calls.ts';
import { keepReply } from './sent.ts';

/** A request in a known format, and where and when it was sent. */
interface SentRequest {
  scope: Scope;
  url: URL;
  format: Format;
  at: number;
}

/** A model request that has had its `model-start`, and awaits its reply. */
interface StartedRequest extends SentRequest {
  id: string;
  read: ModelRequest;
  kept?: KeptRequest | undefined;
}

const MESSAGE_WIDTH = 500;

export const trafficOf = (run: Run): ModelTraffic => run.state('model-traffic', () => new ModelTraffic(run));

/** Turns the model requests and replies of one run into its events. */
class ModelTraffic {
  private readonly run: Run;
  private readonly dialogue: Dialogue;
  /** By the tool call inside which a model is asked, since each has a conversation of its own. */
  private readonly awaited = new Map<Scope['parent'], AwaitedResults>();
  /** Likewise, the latest reply, if it had only text. */
  private readonly textReplies = new Map<Scope['parent'], TextReply>();
  /** Background responses that a later poll will finish, by the provider's id. */
  private readonly inBackground = new Map<string, StartedRequest>();
  private readonly held = new HeldHistories<string>();
  private requests = 0;
  /** Why the latest reply failed after status 200. */
  private lastFailure: { error: string; usesTools: boolean } | undefined;

  constructor(run: Run) {
    this.run = run;
    this.dialogue = new Dialogue(run.collector.input);
    run.on('settle', () => {
      if (this.lastFailure) reportGap(run, ['calls'], `the last model reply failed: ${this.lastFailure.error}`);
    });
  }

  reportRequest(sent: SentRequest, read: ModelRequest, body?: unknown): StartedRequest {
    const { run } = this;
    const { scope, at } = sent;
    endSuperseded(run, read);
    if (read.tools.length > 0) run.emit({ type: 'tools', witness: 'wire', tools: read.tools });
    this.reportResults(read, scope);
    const latest = this.textReplies.get(scope.parent);
    if (latest) reportParsedCalls(read.conversation, latest, scope);
    reportDenials(read.conversation, scope);
    const messages = scope.parent ? [] : this.dialogue.newMessages(read.conversation, run.collector.messages);
    for (const event of messages) run.emit(event);

    const id = String(++this.requests);
    run.emit({ type: 'model-start', witness: 'wire', id, at }, scope);
    const facts = { ...factsOf(read), continues: this.held.noteRequest(id, fieldsOf(body)) };
    run.emit({ type: 'request-read', witness: 'wire', id, facts }, scope);
    return { ...sent, id, read };
  }

  /** True where the request failed. */
  reportOutcome(request: StartedRequest, outcome: ExchangeOutcome): boolean {
    const { response, error } = outcome;
    const givenUp = !response && outcome.isAbandoned ? error : outcome.earlierTry;
    if (givenUp) {
      reportGap(this.run, ['usage'], `a model request was given up before its reply, but may be billed: ${givenUp}`);
    }
    if (!response || response.status >= 300) {
      const message = response ? errorMessageIn(toText(response.body)) || error || 'no reason given' : error!;
      const dropped = response && droppedCallIn(readJson(toText(response.body)));
      if (dropped) reportGap(this.run, ['calls'], dropped);
      this.reportAttempt(request, response?.status ?? null, message);
      return true;
    }

    let reply;
    try {
      reply = request.format.decodeReply(toBytes(response.body), response.contentType, request.read);
    } catch (cause) {
      this.reportUnreadable(request, error ?? toTraceError(cause).message);
      return true;
    }
    if (reply.state === 'pending' && reply.id) this.inBackground.set(reply.id, { ...request, at: outcome.at });
    else this.reportReply(request, reply, outcome);
    return reply.error !== null || (reply.state === 'cut' && !outcome.isAbandoned);
  }

  /** A response that was fetched by its id counts once, when it is first seen to have finished. True where the poll failed. */
  reportPoll(poll: SentRequest, outcome: ExchangeOutcome): boolean {
    if (!outcome.response || outcome.response.status >= 300) return true;
    let reply;
    try {
      reply = poll.format.decodeReply(toBytes(outcome.response.body), outcome.response.contentType);
    } catch {
      // It stays in the background, which is a gap unless a later poll can be read.
      return true;
    }
    const id = poll.url.pathname.split('/').at(-1)!;
    const request = this.inBackground.get(id);
    if (request && reply.state === 'whole') {
      this.inBackground.delete(id);
      this.reportReply(request, reply, { ...outcome, durationMs: outcome.at - request.at + outcome.durationMs });
    } else if (!request && reply.state === 'pending') {
      const read = { model: reply.model, streamed: false, tools: [], hasUnlistedTools: true, conversation: [] };
      this.inBackground.set(id, { ...this.reportRequest(poll, read), at: outcome.at });
    }
    return false;
  }

  /** Ends each call of this conversation whose result the request is the first to carry. */
  private reportResults({ conversation }: ModelRequest, scope: Scope): void {
    for (const result of this.awaited.get(scope.parent)?.takeFrom(conversation) ?? []) {
      const event = resultEvent(result);
      const call = this.run.collector.callAwaiting(event, scope, result.step);
      if (call) this.run.emit({ ...event, type: 'call-end', witness: 'wire', call });
    }
  }

  private reportAttempt(request: StartedRequest, status: number | null, cause: string): void {
    const { id, read } = request;
    const message = excerpt(cause, MESSAGE_WIDTH);
    this.run.emit({
      type: 'model-error',
      witness: 'wire',
      id,
      model: read.model,
      provider: providerOf(request),
      status,
      message,
    });
  }

  private reportReply(request: StartedRequest, reply: ModelReply, outcome: ExchangeOutcome): void {
    const { run } = this;
    const { id, scope, url, read } = request;
    keepReply(run, request.kept, reply);
    this.held.noteReply(id, reply.id);
    const isCut = reply.state !== 'whole';
    const error = isCut ? (outcome.error ?? 'the stream stopped before its end') : undefined;
    if (error) this.reportIncomplete(url, error);
    // A side request's reply must not clear the failure of a request that uses tools.
    const { usesTools } = factsOf(read);
    if (usesTools || !this.lastFailure?.usesTools)
      this.lastFailure = reply.error === null ? undefined : { error: reply.error, usesTools };

    const isPlaceholder = outcome.response?.hasPlaceholderUsage === true;
    if (isPlaceholder) run.emit({ type: 'placeholder-usage', id, usage: reply.usage });
    // The counts so far of a stream that was cut are not its usage.
    const stated = { usage: reply.usage, costUsd: reply.costUsd ?? outcome.response?.costUsd ?? null };
    const { usage, costUsd } = isCut || isPlaceholder ? { usage: null, costUsd: null } : stated;
    const toolCalls = takeApproved(reply.toolCalls, scope);
    const context = {
      id,
      request: read,
      provider: providerOf(request),
      billing: { url: addressOf(url), pricedAt: outcome.at },
      durationMs: outcome.durationMs,
      error,
    };
    for (const event of replyEvents({ ...reply, usage, costUsd, toolCalls }, context)) run.emit(event, scope);
    if (reply.toolCalls.length === 0) {
      this.textReplies.set(scope.parent, textReply(reply.text, run.collector.steps, read.conversation));
      return;
    }
    this.textReplies.delete(scope.parent);
    if (!this.awaited.has(scope.parent)) this.awaited.set(scope.parent, new AwaitedResults());
    this.awaited.get(scope.parent)!.expect(reply.toolCalls, read.conversation, run.collector.steps);
  }

  private reportUnreadable(request: StartedRequest, error: string): void {
    const { id, scope, url, format, read } = request;
    const advice = ignoreAdvice(url, format);
    this.reportIncomplete(url, advice ? `${error}.${advice}` : error);
    const provider = providerOf(request);
    this.run.emit({ type: 'model-call', witness: 'wire', id, model: read.model, provider, error }, scope);
  }

  /** A scripted cut hides nothing. */
  private reportIncomplete(url: URL, cause: string): void {
    if (this.run.collector.source === 'scripted' && cause.startsWith(CUT)) return;
    reportGap(this.run, CALLS_AND_USAGE, `a reply from ${addressOf(url)} could not be read to its end: ${cause}`);
  }
}

/** A host that is not known is most often a proxy for the format's own provider. */
const providerOf = ({ url, format }: SentRequest): string => providerAt(url.hostname) ?? format.provider;

function errorMessageIn(text: string): string {
  const [body] = [readJson(text)].flat();
  const error: unknown = isRecord(body) ? (body.error ?? body) : undefined;
  if (typeof error === 'string') return error;
  return isRecord(error) && typeof error.message === 'string' ? error.message : text.trim();
}
