// A client keeps the `fetch` that it finds when it is built. On Node the dispatcher beneath that is tapped too; Bun and
// Deno have none, so there a client that is older than the first run cannot be answered.
import { UsageError } from '../errors/errors.ts';
import type { Run } from '../runtime/run.ts';
import { shared } from '../util/shared.ts';

const { bun, deno } = process.versions;

export const isNode = bun === undefined && deno === undefined;

export const PRELOAD_ADVICE =
  "On Bun and Deno a client keeps the fetch that it found when it was built: put `import 'tracespec/preload'` before " +
  'the import that builds it, or pass `--preload tracespec/preload` to Bun.';

export const preload = (): { isDone: boolean } => shared('preload', () => ({ isDone: false }));

/** From 1.5, Bun announces each request as undici does, in time for it to be stopped. */
const announcesRequests = (): boolean => bun !== undefined && bun.localeCompare('1.5', 'en', { numeric: true }) >= 0;

/** Where such a client's request could not even be noticed, a run with a double does not start, and another has a gap. */
export function checkEarlyClients(run: Run): void {
  if (isNode || announcesRequests() || preload().isDone || run.role === 'production') return;
  if (!run.modelDouble && run.role !== 'search')
    return run.emitUnseen(`a client's requests may be unseen. ${PRELOAD_ADVICE}`);
  run.stop(
    new UsageError(`The run was not started, since a client could reach its provider unseen. ${PRELOAD_ADVICE}`),
  );
}
