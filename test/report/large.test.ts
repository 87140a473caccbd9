import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { readStored } from '../../src/import/stored.ts';
import { Redactor } from '../../src/redact/redactor.ts';
import { profileOf } from '../../src/report/gate/profile.ts';
import { withPageTraces } from '../../src/report/page-traces.ts';
import { writeResults } from '../../src/report/publish.ts';
import { reportable } from '../../src/report/reportable.ts';
import { readResultsJson } from '../../src/report/results-text.ts';
import { readingTraces, TraceWriter } from '../../src/report/trace-file.ts';
import { resultsOf, runOf, testOf, traceOf } from './make.ts';

const folder = mkdtempSync(join(tmpdir(), 'large-'));
afterAll(() => rmSync(folder, { recursive: true }));

function traceWith(result: unknown) {
  const { trace } = runOf({ trace: reportable(traceOf('look', ['pay', 'mail'])) });
  return { ...trace, toolCalls: trace.toolCalls.with(0, { ...trace.toolCalls[0], result }) };
}
const runWith = (trace, verdict = 'passed') => ({ ...runOf({ verdict }), trace });
const resultsFor = (traces) => resultsOf(...traces.map((trace, place) => testOf(`"trace":${place}`, [runWith(trace)])));

const traces = [
  traceWith('small'),
  traceWith('é😀\n'.repeat(200_000)),
  traceWith({ rows: Array.from({ length: 20_000 }, (_, id) => ({ id })) }),
  traceWith({ trace: null }),
];

test('the reporter holds little of a large trace, judges it alike, and saves all of it', () => {
  const writer = new TraceWriter(join(folder, 'worker'));
  const places = traces.map((trace) => writer.add(trace));
  writer.flush();
  const brief = readingTraces((reader) => places.map((place) => reader.brief(writer.path, place)));

  expect(JSON.stringify(brief).length).toBeLessThan(20_000);
  expect(brief[2]!.toolCalls[0]!.result).toMatch(/^\{"rows":\[\{"id":0\},\{"id":1\}.*…$/);
  expect(brief.map((trace) => readStored({ ...trace }).gaps.length)).toEqual([0, 1, 1, 0]);
  expect(profileOf(brief.map((trace) => runWith(trace)))).toEqual(profileOf(traces.map((trace) => runWith(trace))));

  writeResults(folder, resultsFor(brief));
  expect(readFileSync(join(folder, 'results.json'), 'utf8').replaceAll('\n', '')).toBe(
    JSON.stringify(resultsFor(traces)),
  );
});

test('results that no string can hold are read line by line, and a fault is placed', () => {
  const path = join(folder, 'results.json');
  for (const results of [resultsOf(), resultsFor(traces)]) {
    writeResults(folder, results);
    expect(JSON.stringify(readResultsJson(path, 0))).toBe(JSON.stringify(results));
  }
  writeFileSync(path, readFileSync(path, 'utf8').replace('{"id":7}', '{"id" 7}'));
  expect(() => readResultsJson(path, 0)).toThrow('results.json, line 6');
});

test('the page takes failed runs whole before passed ones, and says what it cut', () => {
  const wholeOf = (length: number, verdicts: string[], room?: number) => {
    const trace = traceWith('x'.repeat(length));
    const runs = verdicts.map((verdict) => runWith(trace, verdict));
    return withPageTraces([testOf('large', runs)], room)[0]!.runs.map((run) =>
      run.trace === trace ? 'whole' : run.trace.gaps[0]!.reason,
    );
  };
  const cut = expect.stringContaining('too large to embed whole');
  expect(wholeOf(100_000, ['passed', 'passed', 'failed'])).toEqual(['whole', 'whole', 'whole']);
  expect(wholeOf(100_000, ['passed', 'passed', 'failed'], 210_000)).toEqual(['whole', cut, 'whole']);
  expect(wholeOf(3_000_000, ['passed', 'passed', 'failed', 'failed'])).toEqual(['whole', cut, 'whole', 'whole']);
});

test('a key that was harmless in one trace is removed once it is known to be a credential', () => {
  const redactor = new Redactor();
  expect(redactor.data({ 'plain-looking-value': 1 })).toEqual({ 'plain-looking-value': 1 });
  redactor.add('plain-looking-value', 'request');
  expect(redactor.data({ 'plain-looking-value': 1 })).toEqual({ '[redacted]': 1 });
});

test('so is a value in a long text that an earlier run had, once the environment holds it', async () => {
  const redactor = Object.assign(new Redactor(), { remembersAcrossRuns: true });
  const text = `${'word '.repeat(500)}plain-looking-value`;
  expect(redactor.text(text)).toBe(text);
  await Promise.resolve();
  vi.stubEnv('SHOP_API_KEY', 'plain-looking-value');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(redactor.text(text)).toMatch(/word \[redacted\]$/);
});
