// A client keeps the `fetch` that it finds when it is built. On Node the dispatcher beneath that is tapped too; Bun and
// Deno have none, so there a client that is older than the wrapper cannot be answered.
import { UsageError } from '../errors/errors.ts';
import { addressOf } from '../formats/endpoint-options.ts';
import type { RequestHead } from '../formats/endpoints.ts';
import type { Run } from '../runtime/run.ts';
import type { Scope } from '../runtime/scope.ts';
import { shared } from '../util/shared.ts';
import { mayNeedAdmission } from './request.ts';

const { bun, deno } = process.versions;

export const isNode = bun === undefined && deno === undefined;

/** From 1.5, Bun announces each request as undici does, but without its body, in time for it to be stopped. */
const announcesRequests = (): boolean => bun !== undefined && bun.localeCompare('1.5', 'en', { numeric: true }) >= 0;

const ADVICE =
  "On Bun and Deno a client keeps the fetch that it found when it was built: put `import 'tracespec/preload'` before " +
  'the import that builds it, or pass `--preload tracespec/preload` to Bun.';

export const fetchWrapper = (): { isPreloaded: boolean; isSending: boolean } =>
  shared('fetch-wrapper', () => ({ isPreloaded: false, isSending: false }));

/** Marks a call of the runtime's own fetch as the wrapper's. Bun announces the request before the call returns. */
export function sendFromWrapper<Result>(send: () => Result): Result {
  const wrapper = fetchWrapper();
  wrapper.isSending = true;
  try {
    return send();
  } finally {
    wrapper.isSending = false;
  }
}

const mustNotGoLive = (run: Run): boolean => run.modelDouble !== undefined || run.role === 'search';

/** Where an early client's request could not even be noticed, a run with a double does not start, and another has a gap. */
export function checkEarlyClients(run: Run): void {
  if (isNode || announcesRequests() || fetchWrapper().isPreloaded || run.role === 'production') return;
  if (!mustNotGoLive(run)) return run.emitUnseen(`a client's requests may have gone unseen. ${ADVICE}`);
  run.stop(new UsageError(`The run was not started, since a client could reach its provider unseen. ${ADVICE}`));
}

/** Leaves a gap for a request that Bun has announced, or gives the error with which it must be stopped. */
export function reportEarlyRequest({ run }: Scope, head: RequestHead): Error | undefined {
  if (fetchWrapper().isSending || !mayNeedAdmission(run, head)) return undefined;
  const what = `a request to ${addressOf(head.url)} went through a fetch that tracespec has not wrapped`;
  const refused = run.refusalOf();
  run.emitUnseen(`${what}. ${ADVICE}`);
  if (mustNotGoLive(run)) run.stop(new UsageError(`Stopped because ${what}, so no double can answer it. ${ADVICE}`));
  return refused ?? run.stopped?.error;
}
