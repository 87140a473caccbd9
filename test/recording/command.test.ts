import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { harness } from 'tracespec';
import { expect, onTestFinished, test, vi } from 'vitest';
import { register } from '../../src/cli/recordings.ts';
import { judgeByUsage } from '../../src/doubles/recording/unused.ts';
import { scratchFolder, stable } from './scratch.ts';

async function recordings(...args) {
  const log = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  onTestFinished(() => log.mockRestore());
  const program = new Command();
  register(program);
  await program.parseAsync(['recordings', ...args], { from: 'user' });
  return stable(log.mock.calls.join('').trimEnd()).replace(/\d{4}-\d\d-\d\d/g, 'today');
}

const recordInto = (folder) =>
  harness((_, { tools }) => tools.find(), { tools: { find: () => 1 }, recording: { folder, tools: ['find'] } }).run(
    'Hi',
  );

test('lists recordings, in subfolders too, and no other file', async () => {
  const { folder } = scratchFolder();
  await recordInto(join(folder, 'support'));
  writeFileSync(join(folder, 'notes.json'), '{}');
  writeFileSync(join(folder, 'broken.0123456789-012345-1-012345.json'), '{');
  expect(await recordings(folder)).toMatchInlineSnapshot(`
    "folder/broken.json  cannot be read
    folder/support/hi.json  today  1 request  "lists recordings, in subfolders too, and no other file"
    2 recordings."
  `);
});

test.each([
  [[], /needs the tests to run/],
  [['--', process.execPath, '-e', 'process.exit(1)'], /The tests failed/],
  [['--', process.execPath, '-e', '0'], /No test of that command uses a recording/],
  [['--', 'no-such-program'], /could not be started/],
])('deletes nothing without evidence: %j', async (command, message) => {
  const { folder, paths } = scratchFolder();
  await recordInto(folder);
  await expect(recordings(folder, '--prune', ...command)).rejects.toThrow(message);
  expect(paths()).toHaveLength(1);
});

test.each([
  ['unused', undefined, ['refunds']],
  ['unused', "test('ships', () => {})", ['refunds']],
  ['unknown', "test.skip('refunds', () => {})", ['orders', 'refunds']],
  ['unknown', "it('refunds', () => {})", ['orders refunds']],
  ['unknown', "test.each(cases)('refunds %s', () => {})", ['refunds 42']],
  ['unknown', 'test(`refunds ${total}`, () => {})', ['refunds 42']],
  ['unknown', "test('refunds ' + total, () => {})", ['refunds 42']],
  ['unknown', 'sharedSuite(agent)', ['refunds']],
  ['unknown', "test('ships', () => {})", undefined],
])('the recording of a test that did not run is %s where its spec is %s', (standing, source, titles) => {
  const { folder } = scratchFolder();
  mkdirSync(join(folder, 'recordings'));
  if (source) writeFileSync(join(folder, 'a.spec.ts'), source);
  const recording: any = { spec: '../a.spec.ts', test: titles };
  expect(judgeByUsage('')(join(folder, 'recordings/a.json'), recording)).toBe(standing);
});
