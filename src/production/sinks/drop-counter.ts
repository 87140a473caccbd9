import { toTraceError } from '../../errors/errors.ts';
import { excerpt } from '../../redact/preview.ts';
import { printable } from '../../render/text.ts';
import { snapshot } from '../../trace/snapshot.ts';
import { count } from '../../util/format.ts';
import { shared } from '../../util/shared.ts';
import { clearTimeout, setTimeout } from '../../util/timers.ts';
import { isRecord, isThenable } from '../../util/values.ts';
import { onExit, warn } from './exit.ts';
import { withheldError } from './shape.ts';
import type { SinkOptions } from './sink.ts';

const REPORT_EVERY_MS = 60_000;

/** Records dropped in this process, by the sink's name. */
export const droppedBySink = (): Map<string, number> => shared('dropped', () => new Map<string, number>());

/** Counts what one sink drops, and reports it without flooding. */
export class DropCounter {
  count = 0;
  private unreported = 0;
  private latest: { cause: unknown; warning: string } | undefined;
  /** Runs from one report until the next is allowed. */
  private timer: NodeJS.Timeout | undefined;
  private readonly name: string;
  private readonly onError: SinkOptions['onError'];

  constructor(name: string, onError: SinkOptions['onError']) {
    this.name = name;
    this.onError = onError;
    droppedBySink().set(name, droppedBySink().get(name) ?? 0);
  }

  add(cause: unknown, records = 1, warning = withoutText(cause)): void {
    this.count += records;
    this.unreported += records;
    this.latest = { cause, warning };
    droppedBySink().set(this.name, droppedBySink().get(this.name)! + records);
    if (!this.timer) this.report();
  }

  readonly report = (): void => {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.unreported === 0) return void onExit().reports.delete(this.report);

    const { cause, warning } = this.latest!;
    const lost = `${this.name} dropped ${count(this.unreported, 'record')} (${this.count} in all)`;
    const warnInstead = (): void => warn(`${lost}: ${warning}`);
    this.unreported = 0;
    this.timer = setTimeout(this.report, REPORT_EVERY_MS).unref();
    onExit().reports.add(this.report);
    if (!this.onError) return warnInstead();
    try {
      const message = printable(`${lost}: ${excerpt(toTraceError(cause).message, 300)}`);
      const told: unknown = this.onError(new Error(message, { cause }));
      if (isThenable(told)) told.then(undefined, warnInstead);
    } catch {
      warnInstead();
    }
  };
}

/** A store's error may quote the record that it refused. A system's code, such as ENOSPC, quotes nothing. */
function withoutText(cause: unknown): string {
  const { name, message } = withheldError(toTraceError(cause));
  const copy = snapshot(cause);
  const code = isRecord(copy) && typeof copy.code === 'string' && /^E[A-Z_]{2,20}$/.test(copy.code) && copy.code;
  return `${code || name} ${message}. A sink's \`onError\` gets the text.`;
}
