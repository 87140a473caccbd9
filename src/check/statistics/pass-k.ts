import { UsageError } from '../../errors/errors.ts';
import { assertFunction, assertInteger, assertOptions } from '../../errors/options.ts';
import { preview } from '../../redact/preview.ts';
import type { Trace } from '../../trace/trace.ts';
import { count } from '../../util/format.ts';
import { canonical, findUnknown } from '../../util/values.ts';
import { assertNoSurplus } from '../arity.ts';
import { unheld, trapUnknownInOutcome } from '../placeholders.ts';
import { asTraces } from '../receiver.ts';
import type { PassCount } from './distributions.ts';
import { assertDecided, type Check, decideTrial, hasPassed } from './trial.ts';

/** Which runs passed, and which are trials of one task. */
export interface PassKOptions<Run = Trace> {
  passed: Check<Run>;
  /** A key of `metadata`, or a function that names a run's task. Without it, all runs are of one task. */
  by?: string | ((run: Run) => unknown) | undefined;
}

/** pass^k: the chance that all of `k` runs of a task pass. The unbiased estimate, averaged over tasks. */
export function passHatK<Run extends Trace>(traces: readonly Run[], k: number, options: PassKOptions<Run>): number {
  assertNoSurplus(arguments, 3, 'passHatK');
  const tasks = tasksOf(traces, k, options as PassKOptions, 'passHatK');
  return mean(tasks.map(({ passed, runs }) => chanceOfAll(k, passed, runs)));
}

/** pass@k: the chance that at least one of `k` runs of a task passes. The unbiased estimate, averaged over tasks. */
export function passAtK<Run extends Trace>(traces: readonly Run[], k: number, options: PassKOptions<Run>): number {
  assertNoSurplus(arguments, 3, 'passAtK');
  const tasks = tasksOf(traces, k, options as PassKOptions, 'passAtK');
  return mean(tasks.map(({ passed, runs }) => 1 - chanceOfAll(k, runs - passed, runs)));
}

const mean = (values: number[]): number => values.reduce((sum, value) => sum + value) / values.length;

/** That `k` runs drawn without replacement are all among `some`. As a product, it cannot overflow. */
function chanceOfAll(k: number, some: number, runs: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn++) chance *= Math.max(0, some - drawn) / (runs - drawn);
  return chance;
}

function tasksOf(given: unknown, k: number, options: PassKOptions | undefined, owner: string): PassCount[] {
  const traces = asTraces(given);
  assertInteger(k, 'k', 1);
  assertOptions(options, ['passed', 'by'], owner);
  assertFunction(options?.passed, 'passed');
  const { passed, by = () => 'all' } = options!;
  if (typeof by !== 'string') assertFunction(by, 'by');

  const trials = traces.map((trace) => decideTrial(trace, passed));
  assertDecided(trials);
  const tasks = new Map<string, { name: unknown; passed: number; runs: number }>();
  for (const [index, trial] of trials.entries()) {
    const name = typeof by === 'string' ? trial.trace.metadata[by] : by(trapUnknownInOutcome(trial.trace));
    if (name == null) {
      const keys = preview(Object.keys(trial.trace.metadata));
      throw new UsageError(`\`by\` names no task for run ${index + 1}, whose metadata has the keys ${keys}.`);
    }
    const placeholder = findUnknown(name);
    if (placeholder) throw unheld(placeholder);
    const key = canonical(name);
    const task = tasks.get(key) ?? { name, passed: 0, runs: 0 };
    tasks.set(key, { name, passed: task.passed + Number(hasPassed(trial)), runs: task.runs + 1 });
  }

  for (const { name, runs } of tasks.values()) {
    if (runs >= k) continue;
    const subject = options!.by === undefined ? 'the list' : `the task ${preview(name)}`;
    throw new UsageError(
      `${owner} needs at least k = ${k} runs of each task, but ${subject} has ${count(runs, 'run')}.`,
    );
  }
  return [...tasks.values()];
}
