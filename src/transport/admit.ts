import { toTraceError } from '../errors/errors.ts';
import { redactText } from '../redact/redactor.ts';
import {
  type Ending,
  errorResponse,
  type OutcomeListener,
  type WireRequest,
  type WireResponse,
} from '../runtime/model-double.ts';
import type { Run } from '../runtime/run.ts';
import type { Scope } from '../runtime/scope.ts';
import { CALLS_AND_USAGE } from '../trace/trace.ts';
import { now } from '../util/clock.ts';
import { addressOf, endpointOf } from './endpoints.ts';
import { Exchange } from './exchange.ts';
import { readHeaders, rememberCredentials } from './headers.ts';
import { mayBeForModel, type Outgoing, readRequest } from './request.ts';
import { reportGap, reportUnread, witnessOf } from './witness.ts';

/** The scope in which the fetch wrapper passes a request on, so that the taps below it do not count it again. */
export interface CarryingScope extends Scope {
  readonly exchange?: Exchange;
}

/** The exchange of a request that is on its way down from the fetch wrapper. */
export function carriedIn({ exchange }: CarryingScope): Exchange | undefined {
  return exchange?.isWatched === false ? exchange : undefined;
}

/** A request that may be for a model provider, judged by all but its body. */
export function outgoing(method: string, address: string, headers: unknown): Outgoing | undefined {
  let url;
  try {
    url = new URL(address);
  } catch {
    return undefined;
  }
  const endpoint = endpointOf(method, url);
  return endpoint && { endpoint, method, url, headers: readHeaders(headers) };
}

/** Whether a tap has to see this request's body and call `admit`. */
export function isOfInterest(run: Run, request: Outgoing): boolean {
  const { format, hides } = request.endpoint;
  return format || hides.length > 0 ? mayBeForModel(request) : run.modelDouble !== undefined;
}

/** Reports a request to its run, and decides who answers it. Gives nothing for other traffic. */
export function admit(scope: Scope, sent: Outgoing, raw: WireRequest['raw']): Exchange | undefined {
  const at = now();
  const { run } = scope;
  const { request, problem } = readRequest(sent, raw) ?? {};
  if (!request) return undefined;
  rememberCredentials(sent.url, sent.headers);

  const witness = witnessOf(run);
  const { url, format, read, method } = request;
  const asked = format && read && !run.stopped && witness.ask({ scope, url, format, read, at });
  const route = routeOf(run, request);
  const listener = typeof route === 'function' ? route : undefined;
  if (problem && !run.stopped) reportUnread(scope, sent.endpoint, `a request to ${addressOf(url)} ${problem}.`);

  const isPoll = format !== undefined && method === 'GET';
  const report = (ending: Ending): boolean => {
    if (asked) return witness.answer(asked, ending);
    if (isPoll) return witness.poll({ scope, url, format, at }, ending);
    return !ending.response || ending.response.status >= 300 || ending.error !== undefined;
  };
  const onEnd = (ending: Ending): void => {
    witness.open.delete(exchange);
    try {
      const failed = report(ending);
      listener?.(ending, failed);
    } catch (error) {
      // Thrown from here, it would break the agent's connection.
      const reason = `a reply from ${addressOf(url)} could not be captured: ${toTraceError(error).message}`;
      reportGap(run, CALLS_AND_USAGE, reason);
    }
    exchange.veto = run.stopped?.error;
  };
  const exchange: Exchange = new Exchange(at, asked || isPoll || listener ? onEnd : undefined);

  if (typeof route === 'object') {
    exchange.play(route);
    exchange.answer = exchange.veto ? refusal(request, exchange.veto.message) : route;
    if ((run.stopped || run.closed) && run.countRefusal() === 'hang') exchange.answer = 'hang';
  } else if (exchange.needsResponse) {
    witness.open.add(exchange);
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
