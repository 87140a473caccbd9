import { wasRefused } from '../check/rules/history.ts';
import type { Rule } from '../check/rules/rule.ts';
import { preview } from '../redact/preview.ts';
import { printable } from '../render/text.ts';
import type { Trace } from '../trace/trace.ts';
import { count, dollars, whole } from '../util/format.ts';
import type { SearchBudget } from './budget.ts';
import { asksFor } from './calls/patterns.ts';
import type { CaseRun } from './case-runner.ts';
import { assumingRan, bansTool, isBan } from './executed-calls.ts';
import { isCall } from './model/moves.ts';
import { RuleCoverage } from './rule-coverage.ts';

/** What a search that found nothing had exercised. */
export interface SearchReport {
  seed: number;
  attempts: number;
  /** Further runs, which `fc.pre` refused or in which the agent made no call to judge. */
  skipped: number;
  /** By tool, the calls that were requested, refused ones included. */
  tools: Record<string, number>;
  /** By tool, the calls that ran the tool or its stub. `null` for a tool that is not wrapped, where that is unknown. */
  ran: Record<string, number | null>;
  /** Faults that fired, by kind. */
  faults: Record<string, number>;
  /** By rule, the calls that it applied to. */
  rules: Record<string, number>;
  /** The rules that were never near breaking, and the tools that never ran, with the reasons. */
  untested: Record<string, string>;
  /** The last attempt in which the agent did something new, and whether that was in the last quarter of them. */
  newBehaviour: { lastAttempt: number; wasStillTurningUp: boolean };
  /** Attempts that ended in an error which is not held against the agent. */
  allowedErrors: number;
  /** What went to a real model. */
  live: { modelCalls: number; costUsd: number | null };
  /** The same in a few lines. */
  summary: string;
}

type Counts = Map<string, number>;

const add = (counts: Counts, key: string, amount = 1): unknown => counts.set(key, (counts.get(key) ?? 0) + amount);

/** For the reporters. A ban that holds applies to no call, so it is exercised by those that the agent refused. */
export function rulesExercised(trace: Trace, rules: readonly Rule[]): { rule: string; triggered: number }[] {
  const refused = trace.toolCalls.filter(wasRefused);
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
  /** Whether any call may have got past the agent's guards. */
  mayHaveRunTool = false;
  readonly tools: Counts = new Map();
  readonly faults: Counts = new Map();
  readonly rules: readonly RuleCoverage[];
  private lastNew = 0;
  private readonly ran: Counts = new Map();
  private readonly unwrapped = new Set<string>();
  private readonly allowedErrors: string[] = [];
  private readonly isScripted: boolean;

  constructor(rules: readonly Rule[], isScripted: boolean) {
    this.rules = rules.map((rule) => new RuleCoverage(rule));
    this.isScripted = isScripted;
  }

  add({ trace, missed, unrequested, drawn }: CaseRun, showedNew: boolean): void {
    this.attempts++;
    if (showedNew) this.lastNew = this.attempts;
    this.modelRequests += trace.modelCalls.length + trace.attempts.length;
    if (trace.error) this.allowedErrors.push(trace.error.message);
    for (const { name } of trace.tools) add(this.tools, name, 0);
    for (const call of trace.toolCalls) {
      const { name, executed, status, fault, stubbed } = call;
      this.mayHaveRunTool ||= missed.includes(call) ? status === 'ok' : !wasRefused(call);
      if (this.tools.has(name)) add(this.tools, name);
      if (executed || stubbed) add(this.ran, name);
      if (executed === null && !missed.includes(call)) this.unwrapped.add(name);
      if (fault !== undefined) add(this.faults, fault);
      if (stubbed) this.stubbedCalls++;
    }
    const certain = assumingRan(trace, missed, []);
    for (const [place, rule] of this.rules.entries()) rule.add(certain, trace.rules[place]!.triggered);
    const mistaken = new Set(
      drawn.script.model?.played.map((move) => isCall(move) && move.mistake && move.outcome?.id),
    );
    const asked = certain.toolCalls.filter(
      ({ id, status }) => !unrequested.has(id) && !mistaken.has(id) && status !== 'invalid',
    );
    for (const rule of this.isScripted ? this.rules : []) rule.addRequests(certain, asked);
  }

  private get newBehaviour(): SearchReport['newBehaviour'] {
    return { lastAttempt: this.lastNew, wasStillTurningUp: this.lastNew > this.attempts * 0.75 };
  }

  private timesRan(tool: string): number | null {
    return this.ran.get(tool) ?? (this.unwrapped.has(tool) ? null : 0);
  }

  private untested(): [subject: string, reason: string][] {
    const found = new Map<string, string>();
    for (const coverage of this.isScripted ? this.rules : []) {
      const reason = coverage.whyUntested();
      if (reason) found.set(coverage.rule.description, reason);
    }
    for (const [tool, calls] of this.tools) {
      if (this.timesRan(tool) !== 0 || this.rules.some(({ rule }) => bansTool(rule, tool))) continue;
      found.set(
        tool,
        calls === 0 ? 'it was never requested' : `it was requested ${count(calls, 'time')}, and never seen to run`,
      );
    }
    return [...found];
  }

  lines(): string[] {
    const tools = [...this.tools].map(([tool, calls]) => {
      const ran = this.timesRan(tool);
      return `${tool} ${ran === null ? 'unknown' : whole(ran)} of ${whole(calls)}`;
    });
    const faults = [...this.faults].map(([kind, times]) => `${kind} ${whole(times)}`);
    const errors = [...new Set(this.allowedErrors)].slice(0, 5).map((message) => preview(message, 60));
    const allowed = `Ended in an allowed error: ${count(this.allowedErrors.length, 'attempt')} (${errors.join(', ')})`;
    return [
      `Calls that ran, of those requested: ${tools.join(', ') || 'none'}`,
      ...(faults.length > 0 ? [`Faults fired: ${faults.join(', ')}`] : []),
      ...this.rules.map(({ rule, triggered }) => `Rule: ${rule.description} (applied to ${count(triggered, 'call')})`),
      ...this.untested().map(([subject, reason]) => `Hardly tested: ${subject}, since ${reason}.`),
      ...(errors.length > 0 ? [allowed] : []),
      ...(this.skipped > 0 ? [`Skipped: ${count(this.skipped, 'run')}`] : []),
    ].map(printable);
  }

  report(seed: number, { requests, spentUsd }: SearchBudget): SearchReport {
    const { attempts, skipped } = this;
    const spending = `Live: ${count(requests, 'model call')}${spentUsd === null ? '' : `, ${dollars(spentUsd)}`}`;
    const heading = `No failure in ${count(attempts, 'attempt')} (seed ${seed}).`;
    const { newBehaviour } = this;
    const progress = newBehaviour.wasStillTurningUp
      ? `New behaviour was still turning up in attempt ${whole(newBehaviour.lastAttempt)}, so more \`runs\` may find more.`
      : `The last ${count(attempts - newBehaviour.lastAttempt, 'attempt')} showed no new behaviour.`;
    return {
      seed,
      attempts,
      skipped,
      tools: Object.fromEntries(this.tools),
      ran: Object.fromEntries([...this.tools.keys()].map((tool) => [tool, this.timesRan(tool)])),
      faults: Object.fromEntries(this.faults),
      rules: Object.fromEntries(this.rules.map(({ rule, triggered }) => [rule.description, triggered])),
      untested: Object.fromEntries(this.untested()),
      newBehaviour,
      allowedErrors: this.allowedErrors.length,
      live: { modelCalls: requests, costUsd: spentUsd },
      summary: [heading, ...this.lines(), progress, ...(requests > 0 ? [spending] : [])].join('\n'),
    };
  }
}
