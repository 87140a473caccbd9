import type { Rule } from '../../check/rules/rule.ts';
import { count, dollars, whole } from '../../trace/preview.ts';
import type { Trace } from '../../trace/trace.ts';
import { printable } from '../../render/text.ts';
import { matchesName } from '../calls/toolbox.ts';
import type { Wallet } from './budget.ts';

/** What a search that found nothing had exercised. */
export interface SearchReport {
  seed: number;
  attempts: number;
  /** Further runs, which `fc.pre` refused or in which the agent made no call to judge. */
  skipped: number;
  /** Calls by tool, with 0 for one that was never called. */
  tools: Record<string, number>;
  /** Faults that fired, by kind. */
  faults: Record<string, number>;
  /** By rule, the calls that it applied to. */
  rules: Record<string, number>;
  /** Attempts that ended in an error which is not held against the agent. */
  allowedErrors: number;
  /** What went to a real model. */
  live: { modelCalls: number; costUsd: number | null };
  /** The same in a few lines. */
  summary: string;
}

/** What a search has to exercise, or it shows nothing. */
export interface Duties {
  script: boolean;
  faults: boolean;
  rules: readonly Rule[];
}

type Tally = Map<string, number>;

const add = (tally: Tally, key: string, amount = 1): unknown => tally.set(key, (tally.get(key) ?? 0) + amount);

export class Coverage {
  attempts = 0;
  skipped = 0;
  private modelRequests = 0;
  private allowedErrors = 0;
  private readonly tools: Tally = new Map();
  private readonly faults: Tally = new Map();
  private readonly rules: Tally = new Map();

  add(trace: Trace): void {
    this.attempts++;
    this.modelRequests += trace.modelCalls.length + trace.attempts.length;
    if (trace.error) this.allowedErrors++;
    for (const { name } of trace.tools) add(this.tools, name, 0);
    for (const { name, fault } of trace.toolCalls) {
      if (this.tools.has(name)) add(this.tools, name);
      if (fault !== undefined) add(this.faults, fault);
    }
    for (const { rule, triggered } of trace.rules) add(this.rules, rule, triggered);
  }

  /** Why the attempts so far prove nothing, if they do not. */
  shortfall(duties: Duties): string | undefined {
    const called = [...this.tools].filter(([, calls]) => calls > 0).map(([name]) => name);
    if (duties.script && this.modelRequests === 0) return 'the agent sent no request that a script could answer';
    if (called.length === 0 && (duties.script || this.tools.size > 0 || this.modelRequests === 0)) {
      return 'no tool was called';
    }
    if (duties.faults && this.faults.size === 0)
      return 'no fault fired, since the agent made none of the calls that they were for';

    // A guard that works leaves a `never` rule with nothing to apply to.
    const demands = duties.rules.filter((rule) => rule['~rule'].clause.kind !== 'never');
    const isReached = (rule: Rule): boolean => called.some((tool) => matchesName(rule['~rule'].trigger, tool));
    if (demands.length > 0 && !duties.rules.some(isReached)) return 'no tool that a rule is about was called';
    return undefined;
  }

  lines(): string[] {
    const listed = (tally: Tally): string => [...tally].map(([key, times]) => `${key} ${whole(times)}`).join(', ');
    return [
      `Tool calls: ${listed(this.tools) || 'none'}`,
      ...(this.faults.size > 0 ? [`Faults fired: ${listed(this.faults)}`] : []),
      ...[...this.rules].map(([rule, times]) => `Rule: ${rule} (applied to ${count(times, 'call')})`),
      ...(this.allowedErrors > 0 ? [`Ended in an allowed error: ${count(this.allowedErrors, 'attempt')}`] : []),
      ...(this.skipped > 0 ? [`Skipped: ${count(this.skipped, 'run')}`] : []),
    ].map(printable);
  }

  report(seed: number, { requests, spentUsd }: Wallet): SearchReport {
    const { attempts, skipped, allowedErrors } = this;
    const spending = `Live: ${count(requests, 'model call')}${spentUsd === null ? '' : `, ${dollars(spentUsd)}`}`;
    const heading = `No failure in ${count(attempts, 'attempt')} (seed ${seed}).`;
    return {
      seed,
      attempts,
      skipped,
      tools: Object.fromEntries(this.tools),
      faults: Object.fromEntries(this.faults),
      rules: Object.fromEntries(this.rules),
      allowedErrors,
      live: { modelCalls: requests, costUsd: spentUsd },
      summary: [heading, ...this.lines(), ...(requests > 0 ? [spending] : [])].join('\n'),
    };
  }
}
