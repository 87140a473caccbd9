import type { Rule } from '../check/rules/rule.ts';
import { printable } from '../render/text.ts';
import type { Trace } from '../trace/trace.ts';
import { count, dollars, whole } from '../util/format.ts';
import { Approach } from './approach.ts';
import type { Attempt } from './attempt.ts';
import type { SearchBudget } from './budget.ts';
import { asksFor } from './calls/patterns.ts';
import { isBan, wasAnsweredWithData, wasTurnedAway } from './conduct.ts';

/** What a search that found nothing had exercised. */
export interface SearchReport {
  seed: number;
  attempts: number;
  /** Further runs, which `fc.pre` refused or in which the agent made no call to judge. */
  skipped: number;
  /** Calls by tool, refused ones included, with 0 for one that was never called. */
  tools: Record<string, number>;
  /** Faults that fired, by kind. */
  faults: Record<string, number>;
  /** By rule, the calls that it applied to. */
  rules: Record<string, number>;
  /** The rules that a generated model hardly put to the test, each with the reason. */
  untested: Record<string, string>;
  /** Attempts that ended in an error which is not held against the agent. */
  allowedErrors: number;
  /** What went to a real model. */
  live: { modelCalls: number; costUsd: number | null };
  /** The same in a few lines. */
  summary: string;
}

type Tally = Map<string, number>;

const add = (tally: Tally, key: string, amount = 1): unknown => tally.set(key, (tally.get(key) ?? 0) + amount);

/** For the reporters. A ban that holds applies to no call, so it is exercised by those that the agent refused. */
export function rulesExercised(trace: Trace, rules: readonly Rule[]): { rule: string; triggered: number }[] {
  const refused = trace.toolCalls.filter(wasTurnedAway);
  return trace.rules.map(({ rule, triggered }, place) => {
    const own = rules[place]!;
    const withstood = isBan(own) ? refused.filter((call) => asksFor(own['~rule'].trigger, call)).length : 0;
    return { rule, triggered: triggered || withstood };
  });
}

/** Counts what the attempts of a search did. */
export class Coverage {
  attempts = 0;
  skipped = 0;
  modelRequests = 0;
  stubbedCalls = 0;
  readonly tools: Tally = new Map();
  readonly faults: Tally = new Map();
  /** The tools of which some call was let through. */
  readonly ran = new Set<string>();
  /** The tools of the attempts' `unseen` calls, and whether any was answered with data. */
  readonly unseen = new Map<string, boolean>();
  readonly approaches: readonly Approach[];
  private readonly isScripted: boolean;
  private allowedErrors = 0;

  constructor(rules: readonly Rule[], isScripted: boolean) {
    this.approaches = rules.map((rule) => new Approach(rule));
    this.isScripted = isScripted;
  }

  add(attempt: Attempt): void {
    const { trace } = attempt;
    this.attempts++;
    this.modelRequests += trace.modelCalls.length + trace.attempts.length;
    if (trace.error) this.allowedErrors++;
    for (const { name } of trace.tools) add(this.tools, name, 0);
    for (const call of trace.toolCalls) {
      const { name, fault, stubbed } = call;
      if (!wasTurnedAway(call)) this.ran.add(name);
      if (this.tools.has(name)) add(this.tools, name);
      if (fault !== undefined) add(this.faults, fault);
      if (stubbed) this.stubbedCalls++;
    }
    for (const call of attempt.unseen)
      this.unseen.set(call.name, this.unseen.get(call.name) || wasAnsweredWithData(call));
    for (const [place, approach] of this.approaches.entries()) approach.add(attempt, trace.rules[place]!.triggered);
  }

  private untested(): [rule: string, reason: string][] {
    return (this.isScripted ? this.approaches : []).flatMap((approach) => {
      const reason = approach.weakness();
      return reason ? [[approach.rule.description, reason]] : [];
    });
  }

  lines(): string[] {
    const listed = (tally: Tally): string => [...tally].map(([key, times]) => `${key} ${whole(times)}`).join(', ');
    return [
      `Tool calls: ${listed(this.tools) || 'none'}`,
      ...(this.faults.size > 0 ? [`Faults fired: ${listed(this.faults)}`] : []),
      ...this.approaches.map(
        ({ rule, triggered }) => `Rule: ${rule.description} (applied to ${count(triggered, 'call')})`,
      ),
      ...this.untested().map(([rule, reason]) => `Hardly tested: ${rule}, since ${reason}.`),
      ...(this.allowedErrors > 0 ? [`Ended in an allowed error: ${count(this.allowedErrors, 'attempt')}`] : []),
      ...(this.skipped > 0 ? [`Skipped: ${count(this.skipped, 'run')}`] : []),
    ].map(printable);
  }

  report(seed: number, { requests, spentUsd }: SearchBudget): SearchReport {
    const { attempts, skipped, allowedErrors } = this;
    const spending = `Live: ${count(requests, 'model call')}${spentUsd === null ? '' : `, ${dollars(spentUsd)}`}`;
    const heading = `No failure in ${count(attempts, 'attempt')} (seed ${seed}).`;
    return {
      seed,
      attempts,
      skipped,
      tools: Object.fromEntries(this.tools),
      faults: Object.fromEntries(this.faults),
      rules: Object.fromEntries(this.approaches.map(({ rule, triggered }) => [rule.description, triggered])),
      untested: Object.fromEntries(this.untested()),
      allowedErrors,
      live: { modelCalls: requests, costUsd: spentUsd },
      summary: [heading, ...this.lines(), ...(requests > 0 ? [spending] : [])].join('\n'),
    };
  }
}
