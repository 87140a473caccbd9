import { rmSync } from 'node:fs';
import { Redactor } from '../../redact/redactor.ts';
import { NO_RESPONSE, type OutcomeListener } from '../../runtime/model-double.ts';
import { now } from '../../util/clock.ts';
import { canonical } from '../../util/values.ts';
import { matches } from './compare.ts';
import { pathFor, peekRecording, type RecordingFile, writeRecording } from './folder.ts';
import { storeResponse } from './http-exchange.ts';
import type { Mode } from './options.ts';
import {
  type HttpExchange,
  isToolRequest,
  type Recorded,
  type RecordedRequest,
  type Recording,
  RECORDING_VERSION,
} from './recording.ts';
import { redactRecorded } from './redact.ts';
import { foldRepeats, itemSharer } from './repeats.ts';
import { digestOf, isOwn, type Slot } from './slot.ts';
import { lostRace, withoutRetriedWaits } from './unanswered.ts';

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
  /** Knows the credentials of the environment and of this run or conversation, and no others. */
  readonly redactor = new Redactor().addFromEnvironment();
  private readonly slot: Slot;
  private readonly mode: Mode;
  private readonly share = itemSharer();
  /** What an earlier turn of this conversation saved. */
  private savedAs: string | undefined;

  constructor(slot: Slot, mode: Mode) {
    this.slot = slot;
    this.mode = mode;
  }

  listenTo(sent: HttpExchange['request']): OutcomeListener {
    const request = this.share(sent);
    // The response at the end of a redirect is kept as the answer to the request that the agent made.
    const follows = (line: LogLine): boolean =>
      isRedirect(line.failure) && matches({ ...line.request, url: '' }, { ...request, url: '' });
    const line = this.log.find(follows) ?? { request };
    if (line.request === request) this.log.push(line);
    line.failure = NO_RESPONSE;
    return (ending, failed) => {
      const { response, at, durationMs, isAbandoned } = ending;
      line.failure = failed ? (response?.status ?? NO_RESPONSE) : undefined;
      if (response ? isRedirect(response.status) : !isAbandoned) return;
      const asked = line.request as HttpExchange['request'];
      line.exchange = { request: asked, at: new Date(at).toISOString(), durationMs, response: storeResponse(ending) };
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

    const { input, spec, test } = slot;
    const recordedAt = new Date(now()).toISOString();
    const { name, ...content } = redactRecorded(
      { name: slot.name, test, input, durationsMs: this.durationsMs, exchanges: foldRepeats(exchanges) },
      this.redactor,
      (data) => data.exchanges.map(({ response }) => ('events' in response && response.events) || []),
    );
    const recording: Recording = { tracespecRecording: RECORDING_VERSION, recordedAt, spec, ...content };
    const digest = digestOf(content.exchanges.map(withoutModelReply), 6);
    const path = pathFor(slot.folder, slugOf(name ?? content.input, slot.trial), { ...slot, content: digest });
    writeRecording(path, recording);

    const replaced = this.mode === 'record' ? slot.files.filter((file) => this.replaces(file, recording, digest)) : [];
    for (const old of [this.savedAs, ...replaced.map((file) => file.path)]) {
      if (old && old !== path) rmSync(old, { force: true });
    }
    this.savedAs = path;
  }

  /** Whether the provider ended the run, or failed a request that never succeeded later. */
  private providerFailed(): boolean {
    const answers = this.log.flatMap(({ exchange, failure }) => (failure === undefined && exchange ? [exchange] : []));
    const lines = this.log.filter(({ request, exchange }) => !isToolRequest(request) && !lostRace(exchange, answers));
    if (lines.at(-1)?.failure !== undefined) return true;
    return lines.some(({ request, failure }, index) => {
      if (failure === undefined || failure === 200 || isBadRequest(failure)) return false;
      return !lines.slice(index + 1).some((later) => later.failure === undefined && matches(request, later.request));
    });
  }

  /** Only a recording that is surely an older one of this very run. */
  private replaces(file: RecordingFile, recording: Recording, digest: string): boolean {
    const { slot } = this;
    if (!isOwn(file, slot)) return false;
    if (file.content === digest) return true;
    const old = peekRecording(file.path);
    if (!old) return true;
    // A conversation is saved after each turn, and may be killed before it has got as far as the old one.
    if (old.durationsMs.length > recording.durationsMs.length) return false;
    // Runs without a title or a name are told apart by their order alone, which a filter changes.
    const isNamed = slot.test !== undefined || slot.name !== undefined;
    return isNamed || matches(old.exchanges[0]?.request, recording.exchanges[0]!.request);
  }
}

/** Two recordings of a run are versions of each other if they differ only in what the model finally said. */
function withoutModelReply({ request, response }: Recorded): unknown {
  return isToolRequest(request) ? [request, response] : request;
}

function slugOf(subject: unknown, trial: number): string {
  const text = typeof subject === 'string' ? subject : canonical(subject ?? '');
  const words = text
    .slice(0, 200)
    .toLowerCase()
    .match(/[a-z\d]+/g) ?? ['run'];
  return words.join('-').slice(0, 40).replace(/-$/, '') + (trial > 1 ? `.trial-${trial}` : '');
}
