import { vitestWorker } from '../../runtime/runners/vitest.ts';
import type { Trace } from '../../trace/trace.ts';
import type { RunResult, Shard, RunTotals } from '../results.ts';
import type { Place } from '../trace-file.ts';

/** A reporter sets this variable, and the runner's workers inherit it. Without it they record nothing. */
export const CHANNEL_VARIABLE = 'TRACESPEC_REPORTER';

/** What a reporter tells the workers. */
export interface Channel {
  shard: Shard | null;
  /** Where workers leave their traces, and Jest's their records. Without it the records hold the traces. */
  folder?: string | undefined;
  cap?: Cap | undefined;
}

export interface Cap {
  usd: number;
  /** The file to which every worker adds what it spends. */
  ledger: string;
}

/** What a worker tells the reporter about one test file. It holds no credentials. */
export interface FileRecord {
  shard: Shard | null;
  isCapped: boolean;
  /** Why the cost cap stopped runs, if it did. */
  stops: string[];
  /** The file that holds its traces. */
  traceFile?: string | undefined;
  tests: TestRecord[];
}

export interface TestRecord {
  /** What the reporter knows the test by; `null` stands for all that ran outside a test. */
  key: string | null;
  /** Whether each try before the last one passed. */
  earlierTries: boolean[];
  /** Scrubbed in the worker, which alone knows the credentials that its requests carried. */
  failure: string | null;
  runs: RunRecord[];
  search?: RunTotals;
  judge?: RunTotals;
}

export interface RunRecord extends Omit<RunResult, 'trace'> {
  readonly trace: Trace | Place;
  readonly isTrial: boolean;
}

/** The file that a Jest worker leaves for one test file. */
export interface JestFileRecord {
  path: string;
  /** In the order of Jest's results. A worker does not know its project, so the times tell apart those that share a file. */
  tests: { place: number; startedAt?: number | null; duration?: number | null }[];
  record: FileRecord;
}

/** The key of a Vitest file's `meta` that carries its record as JSON text, through blobs too. */
export const META_KEY = 'tracespec';

export function readChannel(): Channel | undefined {
  const text = process.env[CHANNEL_VARIABLE];
  return text ? (JSON.parse(text) as Channel) : undefined;
}

/** `--reporter=blob` unloads our reporter, yet a merge will want the runs. Vitest 5 lets a worker see its shard. */
export function vitestChannel(): Channel | undefined {
  const channel = readChannel();
  if (channel) return channel;
  const shard = visibleShard();
  return shard && { shard };
}

/** Vitest shows it only in this folder's name. Should that change, nothing is recorded, and the merge fails for it. */
function visibleShard(): Shard | undefined {
  const [, index, count] =
    /\.tmp-(\d+)-(\d+)$/.exec(vitestWorker()?.config?.coverage?.coverageFilesDirectory ?? '') ?? [];
  return index ? { index: Number(index), count: Number(count) } : undefined;
}
