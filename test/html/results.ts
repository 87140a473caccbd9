import { TraceCollector } from 'tracespec';
import { USAGE } from '../support/traces.ts';

export const runFrom = (trace, more = {}) => ({
  trace: JSON.parse(JSON.stringify(trace)),
  verdict: 'passed',
  judgedBy: 'test',
  attempt: 1,
  ...more,
});

export const testFrom = (name, runs, more = {}) => ({
  file: 'refund.spec.ts',
  name,
  status: 'passed',
  failure: null,
  runs,
  ...more,
});

export const resultsFrom = (tests, more = {}) => ({
  format: 'tracespec-results',
  version: 1,
  shard: null,
  problems: [],
  tests,
  ...more,
});

export const profile = (more = {}) => ({
  kind: 'exact',
  runs: 1,
  passed: 1,
  failed: 0,
  costUsd: { measured: 1, mean: 0.01, p90: 0.01 },
  tokens: { measured: 1, mean: 1000, p90: 1000 },
  steps: null,
  paths: [['get_order', ['verify', 'quote']]],
  ...more,
});

/** A user message, then for each call a 300 ms model step and a 100 ms tool call. */
export function timedRun(input, calls) {
  const events = calls.flatMap(({ name, args = {}, result, error }, place) => {
    const [id, at] = [`c${place}`, place * 400];
    return [
      { type: 'model-start', id, at },
      {
        type: 'model-call',
        id,
        at: at + 300,
        model: 'gpt-4o',
        costUsd: 0.002,
        usage: USAGE,
        toolCalls: [{ id, name, args }],
      },
      { type: 'tool-start', id, at: at + 300, name, args },
      { type: 'tool-end', id, at: at + 400, result, error },
    ];
  });
  const collector = new TraceCollector();
  [
    { type: 'run-start', input, at: 0 },
    { type: 'message', role: 'user', text: input },
    ...events,
    { type: 'run-end', at: calls.length * 400, output: 'Done' },
  ].forEach((event) => collector.onEvent(event));
  return collector.trace();
}
