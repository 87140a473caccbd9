import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { rowsOf } from '../../src/render/rows.ts';
import { axisOf } from '../../src/report/html/page/spans.ts';
import { isBefore } from '../../src/trace/trace.ts';
import { runOf, traceFrom } from '../support/traces.ts';

const replayed = (trace, durationMs) => ({ ...trace, source: 'replayed', metrics: { ...trace.metrics, durationMs } });
const step = (durationMs, ids, parentId?) => ({
  type: 'model-call',
  durationMs,
  parentId,
  toolCalls: ids.map((id) => ({ id, name: id })),
});
const start = (id) => ({ type: 'tool-start', id, name: id });
const end = (id, durationMs) => ({ type: 'tool-end', id, durationMs });

function inMs(trace) {
  const { totalMs, spans } = axisOf(rowsOf(trace), trace);
  return totalMs && spans.map(({ from, to }) => [Math.round(from * totalMs), Math.round(to * totalMs)]);
}

test('a replay is laid out by its recorded durations, and a tool spans the steps inside it', () => {
  const trace = traceFrom([
    step(100, ['quote', 'clerk']),
    start('quote'),
    start('clerk'),
    step(300, [], 'clerk'),
    end('quote', 50),
    end('clerk', 1),
    step(100, []),
  ]);
  expect(inMs(replayed(trace, 520))).toEqual([
    [0, 100],
    [100, 150],
    [100, 400],
    [100, 400],
    [400, 500],
  ]);
});

test('a replay whose steps overlapped is laid out by order', () => {
  expect(inMs(replayed(traceFrom([step(100, []), step(100, [])]), 110))).toBeNull();
});

test('without times, two bars overlap exactly when neither call was before the other', async () => {
  const call = fc.record({ name: fc.constant('tool'), unfinished: fc.boolean() });
  const property = fc.property(fc.array(fc.array(call, { minLength: 1, maxLength: 3 }), { maxLength: 5 }), (steps) => {
    const timed = runOf(...steps);
    const untimed = (calls) => calls.map((each) => ({ ...each, startedAt: null, durationMs: null }));
    const trace = { ...timed, toolCalls: untimed(timed.toolCalls), modelCalls: untimed(timed.modelCalls) };
    const rows = rowsOf(trace);
    const { spans } = axisOf(rows, trace);
    const bars = rows.flatMap((row, place) => (row.kind === 'call' ? { call: row.call, ...spans[place] } : []));
    for (const a of bars) for (const b of bars) expect(a.to <= b.from).toBe(isBefore(a.call, b.call));
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
