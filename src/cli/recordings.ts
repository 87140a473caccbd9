import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { listFolder, peekRecording, shown } from '../doubles/recording/folder.ts';
import type { Recording } from '../doubles/recording/recording.ts';
import { type FoundRecording, judgeByUsage } from '../doubles/recording/unused.ts';
import { parseUsageLog, USAGE_LOG, type UsageLine } from '../doubles/recording/usage-log.ts';
import { UsageError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import { printableLines } from '../render/text.ts';
import { count } from '../util/format.ts';
import { print } from './output.ts';

interface Found extends FoundRecording {
  recording: Recording | undefined;
}

export function register(program: Command): void {
  program
    .command('recordings')
    .description('list recordings, or run the tests to find those that are unused')
    .usage('<folder> [--prune] [-- <test command>]')
    .argument('<folder>', 'a folder of recordings, searched with its subfolders')
    .argument('[command...]', 'the command that runs the tests, after --')
    .option('--prune', 'delete the unused recordings')
    .action(async (folder: string, command: string[], { prune = false }: { prune?: boolean }) => {
      if (prune && command.length === 0) {
        throw new UsageError(
          `--prune needs the tests to run, as in: tracespec recordings ${folder} --prune -- npm test`,
        );
      }
      if (!existsSync(folder)) throw new UsageError(`There is no folder ${folder}.`);
      const found = findAll(resolve(folder));
      if (command.length > 0) return reportUnused(found, usageOf(command), prune);
      for (const each of found) await print(describe(each));
      await print(`${count(found.length, 'recording')}.`);
    });
}

function findAll(folder: string): Found[] {
  const here = [...listFolder(folder).values()].flat().map(({ path }) => ({ path, recording: peekRecording(path) }));
  const inner = readdirSync(folder, { withFileTypes: true }).filter(
    (entry) => entry.isDirectory() && !['node_modules', '.git'].includes(entry.name),
  );
  return [...here, ...inner.flatMap(({ name }) => findAll(join(folder, name)))];
}

function describe({ path, recording }: Found): string {
  const about = recording && [
    new Date(recording.recordedAt).toISOString().slice(0, 10),
    count(recording.exchanges.length, 'request'),
    ...(recording.test ? [preview(recording.test.join(' > '))] : []),
  ];
  return printableLines([shown(path), ...(about ?? ['cannot be read'])].join('  '));
}

/** Runs the tests in replay mode, and gives their usage log. Only a passing suite shows all that it needs. */
function usageOf([program, ...args]: string[]): UsageLine[] {
  const scratch = mkdtempSync(join(tmpdir(), 'tracespec-'));
  try {
    const log = join(scratch, 'usage.jsonl');
    writeFileSync(log, '');
    const env = { ...process.env, TRACESPEC_MODE: 'replay', [USAGE_LOG]: log };
    // With no input, a runner does not start watching.
    const stdio = ['ignore', 'inherit', 'inherit'] as const;
    const { status, error } = spawnSync(program!, args, {
      env,
      stdio: [...stdio],
      shell: process.platform === 'win32',
    });
    if (error) throw new UsageError(`The test command could not be started: ${error.message}`);
    if (status !== 0)
      throw new UsageError('The tests failed, so which recordings they need is not known. All are kept.');
    const usage = parseUsageLog(readFileSync(log, 'utf8'));
    if (usage.every(({ type }) => type === 'listed'))
      throw new UsageError('No test of that command uses a recording. All are kept.');
    return usage;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function reportUnused(found: readonly Found[], usage: readonly UsageLine[], prune: boolean): Promise<void> {
  const judge = judgeByUsage(usage, found);
  const totals = { used: 0, unused: 0, unknown: 0 };
  for (const each of found) {
    const use = judge(each);
    totals[use]++;
    if (use === 'used') continue;
    const isDeleted = prune && use === 'unused';
    if (isDeleted) rmSync(each.path, { force: true });
    await print(`${(isDeleted ? 'deleted' : use === 'unused' ? use : 'not run').padEnd(7)}  ${describe(each)}`);
  }
  const kept = totals.unknown > 0 ? `, ${totals.unknown} kept because tests that did not run may need them` : '';
  await print(
    `${count(found.length, 'recording')}: ${totals.used} used, ${totals.unused} ${prune ? 'deleted' : 'unused'}${kept}.`,
  );
}
