import { clearTimeout, setTimeout } from 'node:timers';
import { now } from '../../util/clock.ts';
import { whole } from '../../util/format.ts';
import { isThenable } from '../../util/values.ts';
import { type Losses, onExit } from './losses.ts';

/** The most jobs that may wait, and the most promises that may be unsettled. */
export const MAX_WAITING = 1000;
const SLOW_MS = 20;
/** A job that blocks is followed by a rest this many times as long, so that it gets a tenth of the process's time. */
const REST_FACTOR = 9;
const EXIT_BUDGET_MS = 2000;

/**
 * Runs the user's code, such as a logger, on the agent's behalf. A job runs at once, in the caller's async context.
 * Once two in a row have blocked the thread (one may be a garbage collection), the rest wait their turn on a timer.
 */
export class Outlet {
  private readonly losses: Losses;
  private readonly waiting: (() => unknown)[] = [];
  private readonly unsettled = new Set<Promise<unknown>>();
  private wasSlow = false;
  /** Runs while the outlet rests. */
  private timer: NodeJS.Timeout | undefined;

  constructor(losses: Losses) {
    this.losses = losses;
  }

  /** False where the job was dropped without being run. */
  send(job: () => unknown): boolean {
    if (this.waiting.length + this.unsettled.size >= MAX_WAITING) {
      this.losses.add(`it has stalled, and ${whole(MAX_WAITING)} records are waiting already.`);
      return false;
    }
    if (!this.timer) {
      this.pace(job);
    } else {
      this.waiting.push(job);
      onExit().drains.add(this.drainOnExit);
    }
    return true;
  }

  readonly flush = async (): Promise<void> => {
    this.drain(Infinity);
    await Promise.all(this.unsettled);
    this.losses.report();
  };

  private pace(job: () => unknown): void {
    const before = now();
    this.run(job);
    const took = now() - before;
    const isSlow = took > SLOW_MS;
    if (isSlow && this.wasSlow) this.timer = setTimeout(this.resume, took * REST_FACTOR).unref();
    this.wasSlow = isSlow;
  }

  private run(job: () => unknown): void {
    try {
      const result = job();
      if (!isThenable(result)) return;
      const settled: Promise<unknown> = Promise.resolve(result)
        .catch((error: unknown) => this.losses.add(error))
        .then(() => this.unsettled.delete(settled));
      this.unsettled.add(settled);
    } catch (error) {
      this.losses.add(error);
    }
  }

  private readonly resume = (): void => {
    this.timer = undefined;
    while (!this.timer && this.waiting.length > 0) this.pace(this.waiting.shift()!);
    if (this.waiting.length === 0) onExit().drains.delete(this.drainOnExit);
  };

  private drain(budgetMs: number): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    onExit().drains.delete(this.drainOnExit);
    const deadline = now() + budgetMs;
    while (this.waiting.length > 0 && now() < deadline) this.run(this.waiting.shift()!);
  }

  private readonly drainOnExit = (): void => {
    this.drain(EXIT_BUDGET_MS);
    if (this.waiting.length > 0) this.losses.add('the process exited before their turn.', this.waiting.length);
  };
}
