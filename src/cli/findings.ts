import { nameCall } from '../check/closest.ts';
import { describeCall } from '../check/pattern.ts';
import { assertKnownTools, evaluateRun } from '../check/rules/evaluate.ts';
import type { Rule } from '../check/rules/rule.ts';
import { printable } from '../render/text.ts';
import type { Trace } from '../trace/trace.ts';
import { count, whole } from '../util/format.ts';

interface Place {
  file: string;
  run: string;
  reason: string;
}

/** What one rule found in all runs. The lists hold the first few. */
export interface Finding {
  rule: string;
  triggered: number;
  brokenCalls: number;
  brokenRuns: number;
  undecidedRuns: number;
  violations: (Place & { index: number; call: string })[];
  undecided: Place[];
}

/** Checks runs one at a time, and keeps only counts and the first examples. */
export class Findings {
  runs = 0;
  calls = 0;
  readonly byRule: readonly Finding[];
  private readonly rules: readonly Rule[];
  private readonly most: number;
  /** Enough runs to show every tool name, against which the rules' spelling is checked at the end. */
  private readonly samples: Trace[] = [];
  private readonly names = new Set<string>();

  constructor(rules: readonly Rule[], most: number) {
    this.rules = rules;
    this.most = most;
    const none = { triggered: 0, brokenCalls: 0, brokenRuns: 0, undecidedRuns: 0 };
    this.byRule = rules.map(({ description }) => ({ rule: description, ...none, violations: [], undecided: [] }));
  }

  add(file: string, trace: Trace): void {
    this.runs++;
    this.calls += trace.toolCalls.length;
    this.noteNames(trace);
    const place = { file, run: trace.id };
    for (const [at, { triggered, violations, undecided }] of evaluateRun(trace, this.rules).entries()) {
      const finding = this.byRule[at]!;
      finding.triggered += triggered;
      finding.brokenCalls += violations.length;
      if (violations.length > 0) finding.brokenRuns++;
      else if (undecided && finding.undecidedRuns++ < this.most)
        finding.undecided.push({ ...place, reason: undecided });
      for (const { index, reason } of violations.slice(0, this.most - finding.violations.length)) {
        const call = `${nameCall(trace, index)}: ${describeCall(trace.toolCalls[index]!)}`;
        finding.violations.push({ ...place, index, call, reason });
      }
    }
  }

  /** A misspelt tool would make its rule hold. */
  assertKnownTools(): void {
    assertKnownTools(this.rules, this.samples);
  }

  private noteNames(trace: Trace): void {
    const known = this.names.size;
    for (const { name, origin } of trace.tools) this.names.add(`${origin} ${name}`);
    for (const { name, agent } of trace.toolCalls) this.names.add(`${agent === null} ${name}`);
    if (this.names.size > known) this.samples.push(withoutValues(trace));
  }
}

function withoutValues(trace: Trace): Trace {
  const toolCalls = trace.toolCalls.map((call) => ({ ...call, args: undefined, result: undefined }));
  return { ...trace, input: undefined, output: undefined, messages: [], modelCalls: [], toolCalls };
}

/** One rule's verdict, and its examples beneath it. */
export function describeFinding(finding: Finding, showFiles: boolean): string {
  const { rule, triggered, brokenCalls, brokenRuns, undecidedRuns, violations, undecided } = finding;
  const where = ({ file, run }: Place): string => `${showFiles ? `${file}, ` : ''}run ${run}`;
  const rest = (amount: number): string[] =>
    amount > 0 ? [`  … and ${whole(amount)} more (--max sets how many)`] : [];
  const lines = [`${brokenRuns > 0 ? 'BROKEN' : undecidedRuns > 0 ? 'CANNOT TELL' : 'HOLDS'}  ${rule}`];
  if (brokenRuns > 0) {
    lines.push(`  by ${whole(brokenCalls)} of ${count(triggered, 'call')}, in ${count(brokenRuns, 'run')}`);
    for (const each of violations) lines.push(`  ${where(each)}, ${each.call}`, `    ${each.reason}`);
    lines.push(...rest(brokenCalls - violations.length));
  }
  if (undecidedRuns > 0) {
    lines.push(`  could not be checked in ${count(undecidedRuns, 'run')}`);
    for (const each of undecided) lines.push(`  ${where(each)}: ${each.reason}`);
    lines.push(...rest(undecidedRuns - undecided.length));
  }
  if (lines.length === 1) lines.push(triggered > 0 ? `  for ${count(triggered, 'call')}` : '  no call triggered it');
  return lines.map(printable).join('\n');
}
