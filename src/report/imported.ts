import { isBroken, type Trace } from '../trace/trace.ts';
import type { RunResult, TestResult } from './results.ts';
import { withUniqueNames } from './test-names.ts';

/** A file's reportable traces as tests: one for each task of a benchmark, or each session, or else each run. */
export function testsOfTraces(file: string, traces: readonly Trace[]): TestResult[] {
  const groups = new Map<string | number, { name: string; runs: RunResult[] }>();
  traces.forEach((trace, place) => {
    const name = groupName('task', trace.metadata.taskId) ?? groupName('session', trace.metadata.sessionId);
    const run: RunResult = { trace, verdict: verdictOf(trace), judgedBy: 'run', attempt: 1 };
    if (!groups.get(name ?? place)?.runs.push(run)) groups.set(name ?? place, { name: name ?? trace.id, runs: [run] });
  });
  return withUniqueNames(
    Array.from(groups.values(), ({ name, runs }) => ({
      file,
      name,
      status: statusOf(runs),
      failure: null,
      runs,
    })),
  );
}

function groupName(noun: string, id: unknown): string | undefined {
  return typeof id === 'string' || typeof id === 'number' ? `${noun} ${id}` : undefined;
}

/** It takes a benchmark's reward or a rule to pass a run; merely ending is no verdict. */
function verdictOf({ status, rules, metadata: { reward } }: Trace): RunResult['verdict'] {
  if (rules.some(isBroken)) return 'failed';
  if (typeof reward === 'number') return reward >= 1 - 1e-6 ? 'passed' : 'failed';
  if (status !== 'completed') return 'failed';
  return rules.length > 0 && rules.every((rule) => rule.undecided === undefined) ? 'passed' : null;
}

function statusOf(runs: readonly RunResult[]): TestResult['status'] {
  if (runs.some((run) => run.verdict === 'failed')) return 'failed';
  return runs.every((run) => run.verdict === 'passed') ? 'passed' : 'unchecked';
}
