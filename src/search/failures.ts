import type { CaseResult } from './evaluator.ts';
import type { CheckOptions } from './options.ts';
import { failsAlike } from './shrink.ts';
import type { Target } from './source.ts';

/** How long a search goes on after a failure, unless that failure may be hiding a broken rule or check. */
const FURTHER_ATTEMPTS = 50;
/** A run that never stops is slow, so a search gives up on an agent that keeps making them. */
const MOST_ENDLESS_RUNS = 10;

/** A failure, shrunk and explained. */
export interface Found {
  result: CaseResult;
  attempt: number;
  error: Error;
}

const isAboutTarget = ({ result }: Found): boolean => /^(rule|check)$/.test(result.failure!.kind);

/** The distinct failures of one search, and how long it looks for more. */
export class Failures {
  private readonly found: Found[] = [];
  private readonly most: number;
  private readonly hasTarget: boolean;
  private endlessRuns = 0;
  private hasTimedOut = false;

  constructor({ budget, maxFailures = budget ? 1 : 3 }: CheckOptions, { rules, check }: Target) {
    this.most = maxFailures;
    this.hasTarget = rules.length > 0 || check !== undefined;
  }

  /** A broken rule or check comes first, since that is what the test is about. */
  get all(): readonly Found[] {
    return this.found.toSorted((a, b) => Number(isAboutTarget(b)) - Number(isAboutTarget(a)));
  }

  /** Counts a failing run, and says whether it is the first of its kind. */
  isNew(result: CaseResult, timeLimitMs: number): boolean {
    if (result.wasStopped) this.endlessRuns++;
    this.hasTimedOut ||= result.wasStopped && result.turns.at(-1)!.metrics.durationMs! >= timeLimitMs * 0.9;
    return !this.found.some((one) => failsAlike(one.result, result));
  }

  add(found: Found): void {
    this.found.push(found);
  }

  areEnoughAfter(attempt: number): boolean {
    const { found } = this;
    if (found.length === 0) return false;
    if (found.length >= this.most || this.hasTimedOut || this.endlessRuns > MOST_ENDLESS_RUNS) return true;
    const since = this.hasTarget ? found.find(isAboutTarget) : found[0];
    return since !== undefined && attempt >= since.attempt + FURTHER_ATTEMPTS;
  }
}
