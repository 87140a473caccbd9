import { clearTimeout, setTimeout } from 'node:timers';
import { toTraceError } from '../../errors/errors.ts';
import { assertFunction } from '../../errors/options.ts';
import { printable } from '../../render/text.ts';
import { clip, count } from '../../util/format.ts';
import { shared } from '../../util/shared.ts';
import { isThenable } from '../../util/values.ts';

/** What every sink takes. */
export interface SinkOptions {
  /** Told of dropped records: at once, then at most once a minute, and on exit. Defaults to a process warning. */
  onError?: ((error: Error) => void) | undefined;
}

const REPORT_EVERY_MS = 60_000;

/** Records dropped in this process, by the kind of sink. */
export const droppedByKind = (): Map<string, number> => shared('dropped', () => new Map<string, number>());

interface ExitWork {
  /** Hand on what is still buffered. */
  drains: Set<() => void>;
  /** Run after the drains, which may drop more. */
  reports: Set<() => void>;
  isExiting: boolean;
}

/** One listener serves every sink. Add work only while there is some, so that an idle sink can be collected. */
export const onExit = (): ExitWork =>
  shared('sink-exit', () => {
    const work: ExitWork = { drains: new Set(), reports: new Set(), isExiting: false };
    process.on('exit', () => {
      work.isExiting = true;
      for (const step of work.drains) step();
      for (const step of work.reports) step();
    });
    return work;
  });

export function warn(message: string): void {
  // A warning is printed on the next tick, which an exiting process does not have.
  if (onExit().isExiting) process.stderr.write(`TracespecWarning: ${printable(message)}\n`);
  else process.emitWarning(printable(message), 'TracespecWarning');
}

/** Counts what one sink drops, and reports it without flooding. */
export class Losses {
  count = 0;
  private unreported = 0;
  private cause: unknown;
  /** Runs from one report until the next is allowed. */
  private timer: NodeJS.Timeout | undefined;
  private readonly kind: string;
  private readonly onError: SinkOptions['onError'];

  constructor(kind: string, { onError }: SinkOptions = {}) {
    if (onError !== undefined) assertFunction(onError, 'onError');
    this.kind = kind;
    this.onError = onError;
    droppedByKind().set(kind, droppedByKind().get(kind) ?? 0);
  }

  add(cause: unknown, records = 1): void {
    this.count += records;
    this.unreported += records;
    this.cause = cause;
    droppedByKind().set(this.kind, droppedByKind().get(this.kind)! + records);
    if (!this.timer) this.report();
  }

  readonly report = (): void => {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.unreported === 0) return void onExit().reports.delete(this.report);

    const { cause } = this;
    const lost = `${this.kind} dropped ${count(this.unreported, 'record')} (${this.count} in all)`;
    const message = `${lost}: ${clip(toTraceError(cause).message, 300)}`;
    this.unreported = 0;
    this.timer = setTimeout(this.report, REPORT_EVERY_MS).unref();
    onExit().reports.add(this.report);
    if (!this.onError) return warn(message);
    try {
      const told: unknown = this.onError(new Error(printable(message), { cause }));
      if (isThenable(told)) told.then(undefined, () => warn(message));
    } catch {
      warn(message);
    }
  };
}
