import { readRecording, type RecordingFile } from './folder.ts';
import { isSame } from '../../util/parts.ts';
import { isToolRequest, type Recorded, type RecordedRequest, type Recording } from './recording.ts';
import { isOwn, type Slot } from './slot.ts';
import { logUsage } from './usage-log.ts';
import { Bindings, fillWith } from './variables/bindings.ts';
import { matches } from './variables/compare.ts';
import { Credentials } from './variables/credentials.ts';
import { Templater, type Variation } from './variables/templater.ts';

interface Candidate {
  file: RecordingFile;
  recording: Recording;
}

/** A recording, and what is left of it after the requests so far. */
export interface Position extends Candidate {
  unused: Set<Recorded>;
  bindings: Bindings;
}

/**
 * Answers a run's requests from one recording: its own if that fits, else any of the same input that would have given
 * the same answers so far. So a renamed test still replays, and two tests never get a mixture of each other's answers.
 */
export class Replayer {
  current: Position | undefined;
  private readonly served: Recorded[] = [];
  private readonly slot: Slot;
  private readonly variation: () => Variation;
  private readonly tiers: (() => Candidate[])[];

  /** What a tool returned to one run says nothing of another, unless the user gave them one name. */
  constructor(slot: Slot, variation: () => Variation) {
    this.slot = slot;
    this.variation = variation;
    const fits = ({ file, recording }: Candidate): boolean =>
      isOwn(file, slot) ||
      slot.name !== undefined ||
      !recording.exchanges.some(({ request }) => isToolRequest(request));
    const tier = (isIn: (file: RecordingFile) => boolean, order: Order): (() => Candidate[]) => {
      let candidates: Candidate[] | undefined;
      return () =>
        (candidates ??= load(slot.files.filter(isIn), variation)
          .filter(fits)
          .sort((a, b) => order(a.recording, b.recording)));
    };
    this.tiers = [
      tier((file) => isOwn(file, slot), newestFirst),
      tier((file) => file.owner === slot.owner && !isOwn(file, slot), oldestFirst),
      tier((file) => file.owner !== slot.owner, oldestFirst),
    ];
  }

  /**
   * The request with its answer, in which the variables are filled in. Requests may come in any order; identical ones
   * get their answers in the recorded order.
   */
  next(request: RecordedRequest): Recorded | undefined {
    for (const position of this.positions()) {
      const exchange = take(position, request);
      if (!exchange) continue;
      if (position !== this.current) logUsage({ type: 'replayed', path: position.file.path });
      this.current = position;
      this.served.push(exchange);
      return exchange;
    }
    return undefined;
  }

  /** The recordings that agree with the run so far, best first. */
  *positions(): Generator<Position> {
    if (this.current) yield this.current;
    for (const tier of this.tiers) {
      for (const candidate of tier()) {
        if (candidate.file === this.current?.file) continue;
        const position = this.start(candidate);
        const agrees = this.served.every(({ request, response }) =>
          isSame(take(position, request)?.response, response),
        );
        if (agrees) yield position;
      }
    }
  }

  start({ file, recording }: Candidate): Position {
    const bindings = new Bindings(recording.variables ?? {}, this.variation);
    // Version 3 saved an id in the input as a variable. Only in the run's own recording may that id be a new one.
    if (!isOwn(file, this.slot)) {
      fillWith(recording.input, (variable) => {
        for (const value of bindings.known(variable)) bindings.bind(variable, value);
        return '';
      });
    }
    matches(recording.input, this.slot.input, bindings);
    return { file, recording, bindings, unused: new Set(recording.exchanges) };
  }
}

function take({ unused, bindings }: Position, request: RecordedRequest): Recorded | undefined {
  for (const exchange of unused) {
    // Earlier releases kept no headers of a request.
    const compared =
      'headers' in request && !('headers' in exchange.request) ? { ...request, headers: undefined } : request;
    if (!matches(exchange.request, compared, bindings)) continue;
    unused.delete(exchange);
    return { ...exchange, request, response: bindings.fill(exchange.response) } as Recorded;
  }
  return undefined;
}

type Order = (a: Recording, b: Recording) => number;

/** A run that borrows a recording must choose the same one again, whatever other tests have recorded since. */
const oldestFirst: Order = (a, b) => Date.parse(a.recordedAt) - Date.parse(b.recordedAt);

/** A conversation that was killed half-way must not hide the whole one. */
const newestFirst: Order = (a, b) => b.durationsMs.length - a.durationsMs.length || oldestFirst(b, a);

function load(files: readonly RecordingFile[], variation: () => Variation): Candidate[] {
  return files.flatMap((file) => {
    const recording = readRecording(file.path);
    return recording ? { file, recording: variation().mask.length > 0 ? masked(recording, variation) : recording } : [];
  });
}

/** A mask may have been added since the recording was made. */
function masked(recording: Recording, variation: () => Variation): Recording {
  const parts = { has: (data: unknown) => typeof data === 'object', shareField: (field: unknown) => field };
  const templater = new Templater({ variation, credentials: new Credentials({}), parts, isRecording: true });
  const exchanges = recording.exchanges.map((exchange) => {
    const request = templater.request(exchange.request);
    return { ...exchange, request, response: templater.response(exchange.response, 'model') } as Recorded;
  });
  return { ...recording, exchanges };
}
