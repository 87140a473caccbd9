import { toTraceError } from '../errors/errors.ts';
import { addressOf } from '../formats/endpoint-options.ts';
import type { RequestHead } from '../formats/endpoints.ts';
import { redactText } from '../redact/redactor.ts';
import {
  type ExchangeOutcome,
  errorResponse,
  type OutcomeListener,
  type WireRequest,
  type WireResponse,
} from '../runtime/model-double.ts';
import type { Run } from '../runtime/run.ts';
import type { Scope } from '../runtime/scope.ts';
import { scopeOrStray } from '../runtime/stray-scope.ts';
import { CALLS_AND_USAGE } from '../trace/trace.ts';
import { now } from '../util/clock.ts';
import { Exchange } from './exchange.ts';
import { reportGap, reportUnread } from './gaps.ts';
import { rememberCredentials } from './headers.ts';
import { trafficOf } from './model-traffic.ts';
import { openExchanges } from './open-exchanges.ts';
import { readRequest } from './request.ts';
import { keepRequest } from './sent.ts';

/** The scope in which the fetch wrapper passes a request on, so that the taps below it do not count it again. */
export interface ExchangeScope extends Scope {
  readonly exchange?: Exchange;
}

/** The exchange of a request that is on its way down from the fetch wrapper. */
export function exchangeInFlight({ exchange }: ExchangeScope): Exchange | undefined {
  return exchange?.isWatched === false ? exchange : undefined;
}

/** The scope of a request that is being made, unless the fetch wrapper has admitted it already. */
export function scopeOfRequest(): Scope | undefined {
  const scope = scopeOrStray('requests');
  return scope && !exchangeInFlight(scope) ? scope : undefined;
}

/** Reports a request to its run, and decides who answers it. Gives nothing for other traffic. */
export function admit(scope: Scope, head: RequestHead, raw: WireRequest['raw']): Exchange | undefined {
  const at = now();
  const { run } = scope;
  const found = readRequest(run, head, raw);
  if (!found) return undefined;
  const { api, request, problem } = found;
  const { url, format, read, method } = request;
  rememberCredentials(url, head.headers);
  if (read) run.endpoints.noteModelRequest(url);

  const open = openExchanges(run);
  const traffic = trafficOf(run);
  const started =
    format && read && !run.stopped && traffic.reportRequest({ scope, url, format, at }, read, request.body);
  // A body that is streamed or sent over a socket is not at hand.
  const mayHaveBody =
    method === 'POST' ? api.hides.length > 0 || request.contentType !== '' : 'upgrade' in head.headers;
  const kept =
    raw !== undefined || mayHaveBody ? keepRequest(run, request, started ? started.id : undefined) : undefined;
  if (started) started.kept = kept;
  const route = routeOf(run, { ...request, agent: scope.agent });
  const listener = typeof route === 'function' ? route : undefined;
  if (problem && !run.stopped) reportUnread(scope, api, `a request to ${addressOf(url)} ${problem}.`);

  const isPoll = format !== undefined && method === 'GET';
  const report = (outcome: ExchangeOutcome): boolean => {
    if (started) return traffic.reportOutcome(started, outcome);
    if (isPoll) return traffic.reportPoll({ scope, url, format, at }, outcome);
    return !outcome.response || outcome.response.status >= 300 || outcome.error !== undefined;
  };
  const onEnd = (outcome: ExchangeOutcome): void => {
    open.delete(exchange);
    try {
      const failed = report(outcome);
      listener?.(outcome, failed);
    } catch (error) {
      // Thrown from here, it would break the agent's connection.
      const reason = `a reply from ${addressOf(url)} could not be captured: ${toTraceError(error).message}`;
      reportGap(run, CALLS_AND_USAGE, reason);
    }
    exchange.stopError = run.stopped?.error;
  };
  const exchange: Exchange = new Exchange(at, started || isPoll || listener ? onEnd : undefined);

  if (typeof route === 'object') {
    exchange.play(route);
    exchange.answer = exchange.stopError ? refusal(request, exchange.stopError.message) : route;
    if ((run.stopped || run.closed) && run.countRefusal() === 'hang') exchange.answer = 'hang';
  } else if (exchange.needsResponse) {
    open.add(exchange);
  }
  return exchange;
}

/** A response in place of the provider's, or else a listener or nothing for a request that may go out. */
function routeOf(run: Run, request: WireRequest): WireResponse | OutcomeListener | undefined {
  const refused = run.refusalOf();
  if (refused) return refusal(request, refused.message);
  try {
    const route = run.modelDouble?.(request);
    if (typeof route !== 'object') run.assertMayGoLive();
    return route;
  } catch (error) {
    run.stop(error as Error);
    return refusal(request, (error as Error).message);
  }
}

/** The SDKs retry a failed connection and hide its cause; they pass a 400 straight on, with its message. */
function refusal({ format }: WireRequest, reason: string): WireResponse {
  return errorResponse(format, 400, redactText(reason));
}
