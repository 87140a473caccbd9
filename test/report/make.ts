import { TraceCollector } from 'tracespec';
import { updatedBaseline } from '../../src/report/gate/baseline.ts';
import { compare } from '../../src/report/gate/compare.ts';
import { matchTests } from '../../src/report/gate/match.ts';
import { reportable } from '../../src/report/reportable.ts';
import { makeResults } from '../../src/report/results-file.ts';

/** A trace with one model reply for each stage. A list in `stages` is one reply with several calls. */
export function traceOf(...stages: (string | string[])[]) {
  const collector = new TraceCollector();
  stages.forEach((stage, step) => {
    const toolCalls = [stage].flat().map((name, place) => ({ id: `${step}.${place}`, name, args: {} }));
    collector.onEvent({ type: 'model-call', toolCalls });
    for (const { id } of toolCalls) collector.onEvent({ type: 'tool-end', id, result: 'ok' });
  });
  return collector.trace();
}

const LOOK = reportable(traceOf('look'));

export function runOf({
  trace = LOOK,
  source = 'scripted',
  costUsd = 0.01,
  tokens = 1000,
  steps = 2,
  ...more
}: any = {}) {
  const metrics = { ...trace.metrics, costUsd, inputTokens: tokens, outputTokens: 0, steps, durationMs: 500 };
  return { trace: { ...trace, source, metrics }, verdict: 'passed', judgedBy: 'run', attempt: 1, ...more };
}

/** Live trials, of which the first `passed` pass. */
export const trialsOf = (passed: number, runs: number, more = {}) =>
  Array.from({ length: runs }, (_, run) =>
    runOf({ source: 'live', verdict: run < passed ? 'passed' : 'failed', ...more }),
  );

export const testOf = (name: string, runs, more = {}): any => ({
  file: 'agent.test.ts',
  name,
  status: 'passed',
  failure: null,
  runs,
  ...more,
});

export const resultsOf = (...tests) => makeResults(tests, [], null);

export const baselineOf = (...tests) => updatedBaseline(matchTests([], resultsOf(...tests), () => true));

export const compareWith = (results, baseline, options?) =>
  compare(
    matchTests(baseline, results, () => false),
    options,
  );

/** Seeded numbers from 0 up to 1, by Lehmer's generator. */
export function randomFrom(seed: number) {
  let state = seed;
  return () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
}
