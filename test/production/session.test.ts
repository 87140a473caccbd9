import { appendFileSync, existsSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { harness, instrument, loadTraces, sessionSink } from 'tracespec';
import { expect, test } from 'vitest';
import { MAX_BUFFER_LENGTH } from '../../src/production/sinks/appender.ts';
import { openaiAgent, REFUND, scratch, tools } from './support.ts';

const refund = (sink) =>
  harness(openaiAgent(), { script: REFUND, sinks: [sink], metadata: { sessionId: 's1' } }).run('Refund it');
const lookUp = (sink) => instrument((orderId: string) => tools.get_order({ orderId }), { sinks: [sink] });

test('with content, a run loads as it was', async () => {
  const path = scratch('new/folder/log.jsonl');
  const run = await refund(sessionSink(path, { content: 'full' }));
  expect(await loadTraces(path)).toEqual([run]);
  expect(statSync(path).mode & 0o077).toBe(0);
});

test('without it, a run keeps its shape and its figures', async () => {
  const path = scratch();
  const run = await refund(sessionSink(path));
  const [logged] = await loadTraces(path);
  expect(logged).toMatchObject({ id: run.id, metadata: { sessionId: 's1' }, metrics: run.metrics });
  expect(logged).toMatchToolSequence(['get_order', { name: 'issue_refund', status: 'error' }]);
  expect(logged!.messages.map(({ text }) => text)).toEqual(['[withheld, 9 characters]', '[withheld, 24 characters]']);
});

test('a log that version 0.1 wrote still loads', async () => {
  const cuts: Error[] = [];
  const traces = await loadTraces(join(import.meta.dirname, '../fixtures/stored/sessions-v1.jsonl'), {
    onCutLine: (cut) => cuts.push(cut),
  });
  expect([traces.length, cuts.length]).toEqual([2, 1]);
  expect(traces[0]).toHaveCalledTool('delete_order');
  expect(traces[1]).toHaveCalledTool('get_order', { orderId: '1042' });
});

test('wherever a killed process cut its line, the next one appends and every whole line loads', async () => {
  const path = scratch();
  const sink = sessionSink(path, { content: 'full' });
  await lookUp(sink)('日本語');
  await sink.flush();
  const line = readFileSync(path);
  const insideCharacter = line.indexOf('日') + 1;
  for (const kept of [1, 12, insideCharacter, line.length - 2, line.length - 1]) {
    for (const before of [0, 1]) {
      writeFileSync(path, before ? line : '');
      appendFileSync(path, line.subarray(0, kept));
      await lookUp(sink)('next');
      await sink.flush();
      const cuts: Error[] = [];
      const traces = await loadTraces(path, { onCutLine: (cut) => cuts.push(cut) });
      const isWhole = kept === line.length - 1;
      expect([traces.length, cuts.length, traces.at(-1)!.input]).toEqual([
        before + (isWhole ? 2 : 1),
        isWhole ? 0 : 1,
        'next',
      ]);
    }
  }
});

test('two writers share a file, and it can be rotated', async () => {
  const path = scratch();
  const sinks = [sessionSink(path), sessionSink(path)];
  const burst = async () => {
    await Promise.all(Array.from({ length: 200 }, (_, n) => lookUp(sinks[n % 2])(String(n))));
    await Promise.all(sinks.map((sink) => sink.flush()));
  };
  await burst();
  renameSync(path, `${path}.1`);
  await burst();
  expect([(await loadTraces(path)).length, (await loadTraces(`${path}.1`)).length]).toEqual([200, 200]);
});

test.runIf(existsSync('/dev/full'))('a full disk costs the records, not the agent', async () => {
  const errors: string[] = [];
  const sink = sessionSink('/dev/full', { onError: ({ message }) => errors.push(message) });
  expect(await Promise.all(['1', '2', '3'].map((id) => lookUp(sink)(id)))).toHaveLength(3);
  await sink.flush();
  expect(errors).toEqual(['sessionSink dropped 3 records (3 in all): ENOSPC: no space left on device, write']);
});

test('a path that cannot be written is reported, and works again once mended', async () => {
  const blocker = scratch('file');
  writeFileSync(blocker, '');
  const sink = sessionSink(join(blocker, 'log.jsonl'), { onError() {} });
  await lookUp(sink)('1');
  await sink.flush();
  renameSync(blocker, `${blocker}.old`);
  await lookUp(sink)('2');
  await sink.flush();
  expect([sink.dropped, (await loadTraces(join(blocker, 'log.jsonl'))).length]).toEqual([1, 1]);
});

test('the buffer is bounded, and every run is either written or counted', async () => {
  const path = scratch();
  const sink = sessionSink(path, { onError() {} });
  const agent = instrument(() => {}, { sinks: [sink], metadata: { sessionId: 'x'.repeat(4 << 20) } });
  // The event loop gets no turn, so nothing is written meanwhile.
  for (let run = 0; run < 10; run++) agent();
  await sink.flush();
  expect(statSync(path).size).toBeLessThan(MAX_BUFFER_LENGTH);
  expect([sink.dropped, readFileSync(path, 'latin1').split('\n').length - 1]).toEqual([3, 7]);
});

test('thousands of runs that end before the event loop turns are all written', async () => {
  const path = scratch();
  const sink = sessionSink(path);
  const agent = instrument(() => {}, { sinks: [sink] });
  for (let run = 0; run < 2500; run++) agent();
  await sink.flush();
  expect([sink.dropped, (await loadTraces(path)).length]).toEqual([0, 2500]);
});
