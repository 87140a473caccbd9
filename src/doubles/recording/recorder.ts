import { rmSync } from 'node:fs';
import { NO_RESPONSE, type OutcomeListener } from '../../runtime/model-double.ts';
import { Draft, type Origins } from './draft.ts';
import { peekRecording, type RecordingFile } from './folder.ts';
import { storeResponse } from './http-exchange.ts';
import type { Mode } from './options.ts';
import { isSame } from '../../util/parts.ts';
import { type HttpExchange, isToolRequest, type Recorded, type RecordedRequest } from './recording.ts';
import { isOwn, type Slot } from './slot.ts';
import { lostRace, withoutRetriedWaits } from './unanswered.ts';
import { Bindings } from './variables/bindings.ts';
import { matches } from './variables/compare.ts';
import type { TemplaterOptions } from './variables/templater.ts';
import type { Author } from './variables/visit.ts';

/** A request, and its exchange once that has ended. */
export interface LogLine {
  request: RecordedRequest;
  exchange?: Recorded;
  /** The HTTP status of a request that failed or is still under way: 0 where there is none, 200 for a broken reply. */
  failure?: number | undefined;
}

/** These say that the request was wrong, so asking again would give the same. */
const isBadRequest = (status: number): boolean => [400, 404, 413, 422].includes(status);
const isRedirect = (status = 0): boolean => status >= 300 && status < 400;
const isUnauthorized = (status: number | undefined): boolean => status === 401 || status === 403;

const NOT_SAVED =
  'tracespec saved no recording of a run, because a model request failed or was given up. If the test means it to, ' +
  'delete any recording that it has, and run it with TRACESPEC_MODE=record.';

/** Collects the exchanges of a run, and saves them if they are worth replaying. */
export class Recorder {
  readonly log: LogLine[] = [];
  readonly durationsMs: number[] = [];
  readonly origins: Origins = { authors: new WeakMap(), inputs: new WeakMap() };
  private readonly slot: Slot;
  private readonly mode: Mode;
  private readonly options: TemplaterOptions;
  /** What the earlier turns of this conversation saved. */
  private draft: Draft | undefined;
  /** For each of the run's old files, from how many turns on the new one replaces it. */
  private readonly replacedFrom = new Map<RecordingFile, number>();

  constructor(slot: Slot, mode: Mode, options: TemplaterOptions) {
    this.slot = slot;
    this.mode = mode;
    this.options = options;
  }

  listenTo(request: HttpExchange['request'], author: Author): OutcomeListener {
    this.origins.authors.set(request, author);
    // The response at the end of a redirect is kept as the answer to the request that the agent made.
    const follows = (line: LogLine): boolean =>
      isRedirect(line.failure) && isSame({ ...line.request, url: '' }, { ...request, url: '' });
    const line = this.log.find(follows) ?? { request };
    if (line.request === request) this.log.push(line);
    line.failure = NO_RESPONSE;
    return (ending, failed) => {
      const { response, at, durationMs, isAbandoned } = ending;
      line.failure = failed ? (response?.status ?? NO_RESPONSE) : undefined;
      if (response ? isRedirect(response.status) : !isAbandoned) return;
      const asked = line.request as HttpExchange['request'];
      const stored = storeResponse(ending, author === 'model');
      line.exchange = { request: asked, at: new Date(at).toISOString(), durationMs, response: stored };
    };
  }

  save(runFailed: boolean): void {
    const { slot, log } = this;
    const exchanges = withoutRetriedWaits(log.flatMap(({ exchange }) => exchange ?? []));
    if (exchanges.length === 0) return;
    if (this.providerFailed()) {
      // An outage or a bad key would be replayed for ever, so it is kept only on request and where nothing is lost.
      if (log.some(({ failure }) => isUnauthorized(failure))) return;
      if (this.mode !== 'record' || slot.files.some((file) => file.owner === slot.owner))
        return console.warn(NOT_SAVED);
    } else if (runFailed && this.mode === 'record' && slot.files.some((file) => isOwn(file, slot))) {
      return;
    }

    const earlier = this.draft?.path;
    if (!this.draft?.extend(exchanges)) this.draft = new Draft(slot, exchanges, this.options, this.origins);
    const path = this.draft.save(this.durationsMs);

    const replaced = this.mode === 'record' ? slot.files.filter((file) => this.replaces(file, exchanges[0]!)) : [];
    for (const old of [earlier, ...replaced.map((file) => file.path)]) {
      if (old && old !== path) rmSync(old, { force: true });
    }
  }

  /** Whether the provider ended the run, or failed a request that never succeeded later. */
  private providerFailed(): boolean {
    const answers = this.log.flatMap(({ exchange, failure }) => (failure === undefined && exchange ? [exchange] : []));
    const lines = this.log.filter(({ request, exchange }) => !isToolRequest(request) && !lostRace(exchange, answers));
    if (lines.at(-1)?.failure !== undefined) return true;
    return lines.some(({ request, failure }, index) => {
      if (failure === undefined || failure === 200 || isBadRequest(failure)) return false;
      return !lines.slice(index + 1).some((later) => later.failure === undefined && isSame(request, later.request));
    });
  }

  /** Only a recording that is surely an older one of this very run. */
  private replaces(file: RecordingFile, first: Recorded): boolean {
    const { slot } = this;
    if (!isOwn(file, slot)) return false;
    if (!this.replacedFrom.has(file)) {
      const old = peekRecording(file.path);
      // Runs without a title or a name are told apart by their order alone, which a filter changes.
      const isNamed = slot.test !== undefined || slot.name !== undefined;
      const bindings = new Bindings(old?.variables ?? {}, this.options.variation);
      const isSameRun = !old || isNamed || matches(old.exchanges[0]?.request, first.request, bindings);
      // A conversation is saved after each turn, and may be killed before it has got as far as the old one.
      this.replacedFrom.set(file, isSameRun ? (old?.durationsMs.length ?? 0) : Infinity);
    }
    return this.durationsMs.length >= this.replacedFrom.get(file)!;
  }
}
