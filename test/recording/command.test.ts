import { writeFileSync } from 'node:fs';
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
    folder/support/command.json  today  1 request  "lists recordings, in subfolders too, and no other file"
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

const passed = (...titles) => ({ titles, passed: true });
const skipped = (...titles) => ({ titles, passed: false });

test.each([
  ['unused', 'its test passed without it', ['refunds'], [passed('refunds'), skipped('ships')]],
  ['unused', 'its test is gone', ['refunds'], [passed('ships'), skipped('has a recording')]],
  ['unused', 'it has no title, and every test passed', undefined, [passed('ships')]],
  ['unknown', 'its test was skipped', ['orders', 'refunds'], [skipped('orders', 'refunds')]],
  ['unknown', 'one of two tests with its title was skipped', ['twin'], [passed('twin'), skipped('twin')]],
  ['unknown', 'a skipped test may be its own, renamed', ['refunds'], [skipped('refunds an order')]],
  ['unknown', 'it has no title, and a test was skipped', undefined, [passed('ships'), skipped('has a recording')]],
  ['unknown', 'its title was redacted', ['key [redacted]'], [skipped('has a recording')]],
  ['unknown', 'the runner did not list its spec', ['refunds'], undefined],
  ['unknown', 'it has no title, and the runner did not list its spec', undefined, undefined],
])('a recording that was not replayed is %s where %s', (use, _, titles, tests) => {
  const { folder } = scratchFolder();
  const spec = join(folder, 'a.spec.ts');
  writeFileSync(spec, '');
  const all = [titles, ['has a recording']].map((test, place) => ({
    path: join(folder, `${place}.json`),
    recording: { spec: 'a.spec.ts', test },
  }));
  const log: any = [{ type: 'looked', spec }, ...(tests ? [{ type: 'listed', spec, tests }] : [])];
  expect(judgeByUsage(log, all)(all[0]!)).toBe(use);
});

test('the recording of a spec that is gone is unused, unless its test was skipped in another', () => {
  const { folder } = scratchFolder();
  const found = { path: join(folder, 'a.json'), recording: { spec: 'gone.spec.ts', test: ['refunds'] } };
  const judged = (...tests) => judgeByUsage([{ type: 'listed', spec: 'new.spec.ts', tests }], [found])(found);
  expect([judged(skipped('ships')), judged(skipped('refunds'))]).toEqual(['unused', 'unknown']);
});
