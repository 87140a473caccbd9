import type { TestResult } from './results.ts';

export interface RuleTotal {
  readonly rule: string;
  /** How many calls it applied to. */
  triggered: number;
  violations: number;
  /** In how many runs it could not be checked. */
  undecided: number;
}

export const isIdle = (rule: RuleTotal): boolean => rule.triggered === 0 && rule.undecided === 0;

/** What each rule found over the whole suite, property searches included. */
export function ruleTotals(tests: readonly TestResult[]): RuleTotal[] {
  const totals = new Map<string, RuleTotal>();
  const totalOf = (rule: string): RuleTotal => {
    if (!totals.has(rule)) totals.set(rule, { rule, triggered: 0, violations: 0, undecided: 0 });
    return totals.get(rule)!;
  };
  for (const { search, runs } of tests) {
    for (const { rule, triggered } of search?.rules ?? []) totalOf(rule).triggered += triggered;
    for (const { rule, triggered, violations, undecided } of runs.flatMap((run) => run.trace.rules)) {
      const total = totalOf(rule);
      total.triggered += triggered;
      total.violations += violations.length;
      if (undecided !== undefined) total.undecided++;
    }
  }
  return [...totals.values()];
}
