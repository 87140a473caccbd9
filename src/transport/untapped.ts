// The model requests that no tap can carry. They cannot be read or answered, only reported or stopped.
import { addressOf } from '../formats/endpoint-options.ts';
import { ignoreAdvice, type RequestHead } from '../formats/endpoints.ts';
import type { Scope } from '../runtime/scope.ts';
import { CALLS_AND_USAGE } from '../trace/trace.ts';
import { reportGap, reportUnread } from './gaps.ts';
import { rememberCredentials } from './headers.ts';
import { concerns } from './request.ts';
import { keepRequest } from './sent.ts';

/** Leaves a gap for a model request whose body cannot be seen, or gives the error with which it must be stopped. */
export function reportUntapped(scope: Scope, head: RequestHead, client: string): Error | undefined {
  const { run } = scope;
  const { url, headers } = head;
  const isSocket = 'upgrade' in headers;
  const api = run.endpoints.apiOf(head, 'unseen');
  if (api && (isSocket || head.method !== 'GET')) keepRequest(run, head);
  if (!api || !(isSocket || concerns(run, api))) return undefined;
  rememberCredentials(url, headers);
  if (api.format) run.endpoints.noteModelRequest(url);

  const what = `a request to ${addressOf(url)} went through ${isSocket ? 'a WebSocket' : client}, where tracespec cannot`;
  const advice =
    (isSocket ? 'Let the client use HTTP in tests.' : 'Let the client use the global fetch.') +
    ignoreAdvice(url, api.format);
  try {
    const refused = run.refusalOf();
    if (refused) throw refused;
    if (run.modelDouble) throw new Error(`Stopped because ${what} script, record or replay it. ${advice}`);
    run.assertMayGoLive();
    // On a provider's host, an address that runs no model over HTTP may run one over a socket.
    reportUnread(scope, isSocket ? { ...api, hides: CALLS_AND_USAGE } : api, `${what} read it. ${advice}`);
    return undefined;
  } catch (error) {
    reportGap(run, CALLS_AND_USAGE, `${what} read it. ${advice}`);
    run.stop(error as Error);
    return error as Error;
  }
}

/** For a request that must not go on, but has a real connection already, where no answer can be put in its place. */
export function refuseUnanswered({ run }: Scope, { url }: RequestHead): Error {
  const error = new Error(
    `Stopped because a request to ${addressOf(url)} was connected before its body was written, so tracespec cannot ` +
      'script or replay it. Let the client write the body at once, through an `http.Agent`, or use the global fetch.',
  );
  run.stop(error);
  return run.stopped?.error ?? error;
}
