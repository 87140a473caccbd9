import { truncateSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { loadTraces, toTrace } from 'tracespec';
import { expect, test } from 'vitest';
import { scratch } from './runs.ts';
import { writers } from './writers.ts';

const { save } = scratch();
const withArgs = (args) => writers.Anthropic([[{ id: 'a', name: 'f', args, result: 1 }]]);
const nested = (depth) => JSON.parse(`${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`);
const load = (args) => loadTraces(save('run.json', JSON.stringify(withArgs(args))));

test('a file may nest a value 1,000 deep, and no deeper', async () => {
  const [run] = await load(nested(1000));
  expect(JSON.stringify(run.toolCalls[0].args)).toBe(JSON.stringify(nested(1000)));
  await expect(load(nested(1001))).rejects.toThrow('over the limit of 1,000 levels');
});

test('toTrace copies a value 197 deep, and marks what is deeper as unknown', () => {
  const copied = (depth) => JSON.stringify(toTrace(withArgs(nested(depth))).toolCalls[0].args);
  expect(copied(197)).toBe(JSON.stringify(nested(197)));
  expect(copied(250)).toContain('"unknown"');
});

test('a line past the limit is refused', async () => {
  const path = save('large.jsonl', '{"a":"');
  truncateSync(path, 501 * 1024 ** 2);
  await expect(loadTraces(path)).rejects.toThrow('over the limit of 500 MB');
}, 30_000);

const text = JSON.stringify(withArgs({ name: 'Zoë' }));

test.each([
  ['UTF-16', Buffer.from(`\uFEFF${text}`, 'utf16le'), 'not UTF-8'],
  ['Latin-1', Buffer.from(text, 'latin1'), 'not UTF-8'],
  ['a stray byte at the end', Buffer.concat([Buffer.from(text), Buffer.of(0xeb)]), 'not UTF-8'],
  ['gzip', gzipSync(text), 'not UTF-8'],
  ["Python's NaN", text.replace('"Zoë"', 'NaN'), 'not valid JSON'],
])('%s is refused', async (_, content, cause) => {
  await expect(loadTraces(save('run.json', content))).rejects.toThrow(cause);
});
