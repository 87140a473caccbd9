import type { CollectorOptions } from '../collector/collector.ts';
import type { Fields } from '../formats/fields.ts';
import type { Trace } from '../trace/trace.ts';

/** What a reader knows besides the data. */
export interface Context {
  options: CollectorOptions;
  /** The file that the data came from. Without one it is the caller's, and must be copied. */
  path: string | undefined;
  /** Names a run that has no id of its own. */
  label: string | undefined;
}

/** A format in which one JSON object holds whole runs. Readers throw an `Error` that names the cause. */
export interface WholeSource {
  recognises(record: Fields): boolean;
  read(record: Fields, context: Context): Trace[];
}

/** A format in which a run is spread over many objects. */
export interface SpreadSource<Piece = unknown> {
  /** "a span", for errors. */
  readonly noun: string;
  recognises(record: Fields): boolean;
  /** Whether it can follow one that was recognised. */
  accepts?(record: Fields): boolean;
  /** The pieces in a record, each with the id of its run. `null` is the run of the piece before. */
  split(record: Fields): [run: string | null, piece: Piece][];
  /** Corrects the grouping, once all of it is known. */
  regroup?(runs: Piece[][]): Piece[][];
  /** `undefined` where the pieces are not an agent's. */
  read(pieces: Piece[], context: Context): Trace | undefined;
  /** Why nothing was read, if that is so. */
  readonly noRuns: string;
}
