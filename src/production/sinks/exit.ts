import { printable } from '../../render/text.ts';
import { shared } from '../../util/shared.ts';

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
