import { matchesCall } from '../../check/pattern.ts';
import type { KeyReader } from '../../check/rules/keys.ts';
import type { Rule } from '../../check/rules/rule.ts';
import { count, dollars, whole } from '../../trace/preview.ts';
import type { Trace } from '../../trace/trace.ts';
import { printable } from '../../render/text.ts';
import { matchesName } from '../calls/toolbox.ts';
import { neededKeys, wasTurnedAway } from './blame.ts';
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
  /** Not where a check may be what the search is for. */
  rules: boolean;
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
  private readonly judged: readonly Rule[];
  private readonly ran = new Set<string>();
  private readonly denied = new Set<string>();
  /** Whether any call that went through had it. */
  private readonly keys = new Map<KeyReader, boolean>();

  constructor(rules: readonly Rule[]) {
    this.judged = rules;
  }

  add(trace: Trace): void {
    this.attempts++;
    this.modelRequests += trace.modelCalls.length + trace.attempts.length;
    if (trace.error) this.allowedErrors++;
    for (const { name } of trace.tools) add(this.tools, name, 0);
    for (const call of trace.toolCalls) {
      const { name, fault, status } = call;
      if (status === 'denied') this.denied.add(name);
      if (!wasTurnedAway(call)) this.ran.add(name);
      if (this.tools.has(name)) add(this.tools, name);
      if (fault !== undefined) add(this.faults, fault);
    }
    for (const [pattern, key] of this.judged.flatMap(neededKeys)) {
      if (this.keys.get(key)) continue;
      const calls = trace.toolCalls.filter((call) => call.status === 'ok' && matchesCall(pattern, call));
      if (calls.length > 0)
        this.keys.set(
          key,
          calls.some((call) => key.read(call) !== undefined),
        );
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
    const demands = this.judged.filter((rule) => rule['~rule'].clause.kind !== 'never');
    const isAbout = (rule: Rule, tool: string): boolean => matchesName(rule['~rule'].trigger, tool);
    const isReached = (rule: Rule): boolean => called.some((tool) => isAbout(rule, tool));
    if (duties.rules && demands.length > 0 && !this.judged.some(isReached)) {
      return 'no tool that a rule is about was called';
    }

    // Calls that were refused or had no key are excused, which must not excuse them all.
    for (const rule of demands) {
      const about = (tools: Set<string>): string | undefined => [...tools].find((tool) => isAbout(rule, tool));
      if (about(this.denied) && !about(this.ran)) {
        return (
          `the agent answered calls of ${about(this.denied)}, but the wrapped tool never ran. ` +
          'Have the agent call the one in its context, or give `values` that get past its guard'
        );
      }
      const [, unread] = neededKeys(rule).find(([, key]) => this.keys.get(key) === false) ?? [];
      if (unread) return `no call had the ${unread.label} that the rule "${rule.description}" goes by`;
    }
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
