import { sumOfKnown, tokensOf } from '../collector/metrics.ts';
import { isFailure, type Trace } from '../trace/trace.ts';
import type { Figures, RunResult, Sum, RunTotals } from './results.ts';

export function sumOf(values: readonly (number | null)[]): Sum {
  return { total: sumOfKnown(values), unmeasured: values.filter((value) => value === null).length };
}

/** A sum of cost or tokens, which a run with a gap in its usage may understate. */
function spendOf(traces: readonly Trace[], read: (trace: Trace) => number | null): Sum {
  const isLowerBound = traces.some(
    (trace) => read(trace) !== null && trace.gaps.some((gap) => gap.missing === 'usage'),
  );
  return { ...sumOf(traces.map(read)), ...(isLowerBound && { isLowerBound }) };
}

const costOf = (trace: Trace): number | null => trace.metrics.costUsd;

export function addSums(sums: readonly Sum[]): Sum {
  return {
    total: sumOfKnown(sums.map((sum) => sum.total)),
    unmeasured: sums.reduce((unmeasured, sum) => unmeasured + sum.unmeasured, 0),
    ...(sums.some((sum) => sum.isLowerBound) && { isLowerBound: true }),
  };
}

export function figuresOf(runs: readonly RunResult[]): Figures {
  const traces = runs.map((run) => run.trace);
  return {
    runs: runs.length,
    passed: runs.filter((run) => run.verdict === 'passed').length,
    failed: runs.filter((run) => run.verdict === 'failed').length,
    costUsd: spendOf(traces, costOf),
    tokens: spendOf(traces, tokensOf),
    durationMs: sumOf(runs.map((run) => run.trace.metrics.durationMs)),
  };
}

export function addToTotals(totals: RunTotals | undefined, trace: Trace): RunTotals {
  return {
    runs: (totals?.runs ?? 0) + 1,
    costUsd: addSums([totals?.costUsd ?? sumOf([]), spendOf([trace], costOf)]),
    rules: totals?.rules ?? [],
  };
}

export function withTriggers(totals: RunTotals, outcomes: RunTotals['rules']): RunTotals {
  const byRule = new Map<string, number>();
  for (const { rule, triggered } of [...totals.rules, ...outcomes])
    byRule.set(rule, (byRule.get(rule) ?? 0) + triggered);
  return { ...totals, rules: Array.from(byRule, ([rule, triggered]) => ({ rule, triggered })) };
}

interface ToolTotal {
  name: string;
  calls: number;
  errors: number;
}

/** Each tool's calls and errors, in the order first called. */
export function toolTotals(runs: readonly RunResult[]): ToolTotal[] {
  const tools = new Map<string, ToolTotal>();
  for (const { trace } of runs) {
    for (const call of trace.toolCalls) {
      const { name } = call;
      let tool = tools.get(name);
      if (!tool) tools.set(name, (tool = { name, calls: 0, errors: 0 }));
      tool.calls++;
      if (isFailure(call)) tool.errors++;
    }
  }
  return [...tools.values()];
}
