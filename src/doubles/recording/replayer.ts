import { matches } from './compare.ts';
import { readRecording, type RecordingFile } from './folder.ts';
import { isToolRequest, type Recorded, type RecordedRequest, type Recording } from './recording.ts';
import { isOwn, type Slot } from './slot.ts';
import { logUsage } from './usage-log.ts';

interface Candidate {
  file: RecordingFile;
  recording: Recording;
}

/** A recording, and what is left of it after the requests so far. */
export interface Position extends Candidate {
  unused: Set<Recorded>;
}

export type ApplyMask = <Data>(data: Data) => Data;

/**
 * Answers a run's requests from one recording: its own if that fits, else any of the same input that would have given
 * the same answers so far. So a renamed test still replays, and two tests never get a mixture of each other's answers.
 */
export class Replayer {
  current: Position | undefined;
  private readonly served: Recorded[] = [];
  private readonly tiers: (() => Candidate[])[];

  /** What a tool returned to one run says nothing of another, unless the user gave them one name. */
  constructor(slot: Slot, mask: ApplyMask) {
    const fits = ({ file, recording }: Candidate): boolean =>
      isOwn(file, slot) ||
      slot.name !== undefined ||
      !recording.exchanges.some(({ request }) => isToolRequest(request));
    const tier = (isIn: (file: RecordingFile) => boolean, order: Order): (() => Candidate[]) => {
      let candidates: Candidate[] | undefined;
      return () =>
        (candidates ??= load(slot.files.filter(isIn), mask)
          .filter(fits)
          .sort((a, b) => order(a.recording, b.recording)));
    };
    this.tiers = [
      tier((file) => isOwn(file, slot), newestFirst),
      tier((file) => file.owner === slot.owner && !isOwn(file, slot), oldestFirst),
      tier((file) => file.owner !== slot.owner, oldestFirst),
    ];
  }

  /** Requests may come in any order; identical ones get their answers in the recorded order. */
  next(request: RecordedRequest): Recorded | undefined {
    for (const position of this.positions()) {
      const exchange = take(position.unused, request);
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
        const unused = new Set(candidate.recording.exchanges);
        const agrees = this.served.every(({ request, response }) => matches(take(unused, request)?.response, response));
        if (agrees) yield { ...candidate, unused };
      }
    }
  }
}

function take(unused: Set<Recorded>, request: RecordedRequest): Recorded | undefined {
  for (const exchange of unused) {
    if (!matches(exchange.request, request)) continue;
    unused.delete(exchange);
    return exchange;
  }
  return undefined;
}

type Order = (a: Recording, b: Recording) => number;

/** A run that borrows a recording must choose the same one again, whatever other tests have recorded since. */
const oldestFirst: Order = (a, b) => Date.parse(a.recordedAt) - Date.parse(b.recordedAt);

/** A conversation that was killed half-way must not hide the whole one. */
const newestFirst: Order = (a, b) => b.durationsMs.length - a.durationsMs.length || oldestFirst(b, a);

function load(files: readonly RecordingFile[], mask: ApplyMask): Candidate[] {
  return files.flatMap((file) => {
    const stored = readRecording(file.path);
    if (!stored) return [];
    // A mask may have been added since.
    const exchanges = stored.exchanges.map(
      (exchange) => ({ ...exchange, request: mask(exchange.request) }) as Recorded,
    );
    return [{ file, recording: { ...stored, exchanges } }];
  });
}
