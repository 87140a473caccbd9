import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { register as diff } from '../../src/cli/diff.ts';
import { register as report } from '../../src/cli/report.ts';
import { unpacked } from '../html/unpack.ts';
import { resultsOf, runOf, testOf, traceOf } from './make.ts';

const home = process.cwd();
beforeEach(() => {
  process.chdir(mkdtempSync(join(tmpdir(), 'reports-')));
  for (const name of ['CI', 'GITHUB_STEP_SUMMARY']) vi.stubEnv(name, '');
});
afterEach(() => {
  const folder = process.cwd();
  process.chdir(home);
  rmSync(folder, { recursive: true });
  vi.unstubAllEnvs();
});

async function tracespec(line: string) {
  const program = new Command().exitOverride();
  for (const register of [diff, report]) register(program);
  let output = '';
  const keep = (text) => Boolean((output += text));
  const spies = [process.stdout, process.stderr].map((stream) => vi.spyOn(stream, 'write').mockImplementation(keep));
  try {
    await program.parseAsync(line.split(' '), { from: 'user' });
    return { code: process.exitCode ?? 0, output };
  } finally {
    process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
  }
}

const save = (path: string, value: unknown) => writeFileSync(path, JSON.stringify(value));
const costing = (costUsd: number) => resultsOf(testOf('refund', [runOf({ costUsd })]));

test('diff needs a baseline, fails on a regression and takes tolerances', async () => {
  save('old.json', costing(1));
  save('new.json', costing(1.2));
  const codes = [];
  for (const line of ['old.json', 'old.json --update', 'old.json', 'new.json', 'new.json --cost-tolerance 0.2']) {
    codes.push((await tracespec(`diff ${line}`)).code);
  }
  expect(codes).toEqual([1, 0, 0, 1, 0]);
  await expect(tracespec('diff new.json --alpha 5')).rejects.toThrow('alpha must be a number between 0 and 1');
  await expect(tracespec('diff')).rejects.toThrow('results.json: there is no such file');

  expect((await tracespec('report new.json')).code).toBe(1);
  expect(readFileSync('.tracespec/summary.md', 'utf8')).toContain('Cost per run rose from $1.00 to $1.20');
  expect((await tracespec('report new.json --no-baseline')).code).toBe(0);
});

test("the commands judge results by their reporter's options, and a flag replaces one", async () => {
  const gate = { baseline: 'kept.json', tolerance: { costUsd: 0 } };
  save('old.json', { ...costing(1), gate });
  save('new.json', { ...costing(1.01), gate });
  expect((await tracespec('diff old.json --update')).output).toContain('Wrote kept.json');
  const { code, output } = await tracespec('report new.json');
  expect(output).toContain('Run `npx tracespec diff new.json --baseline kept.json --update`');
  expect(code).toBe(1);
  expect((await tracespec('report new.json --cost-tolerance 0.1')).code).toBe(0);
  expect((await tracespec('report old.json --baseline misspelt.json')).code).toBe(1);

  save('new.json', { ...costing(1), gate: { baseline: false } });
  expect((await tracespec('diff new.json')).output).toContain('There is no baseline at tracespec.baseline.json');

  save('new.json', { ...costing(1), gate: { alpha: 'x' } });
  await expect(tracespec('diff new.json')).rejects.toThrow('new.json, `gate`: alpha must be a number');
});

test('report takes traces beside results, marks violations and holds no credential', async () => {
  vi.stubEnv('ACME_TOKEN', 'plain-looking-value');
  const lines = [traceOf('look'), { ...traceOf('wipe'), input: 'use plain-looking-value' }].map((run) =>
    JSON.stringify(run),
  );
  writeFileSync('log.jsonl', `${lines.join('\n')}\n{"version":1,"id":"cu`);
  save('results.json', resultsOf(testOf('refund plain-looking-value', [runOf({ trace: traceOf('wipe') })])));
  writeFileSync('rules.mjs', 'export default globalThis.rulesUnderTest;');
  vi.stubGlobal('rulesUnderTest', [(await import('tracespec')).rule.never('wipe')]);

  const { code, output } = await tracespec('report log.jsonl results.json --rules rules.mjs --out out');
  expect(code).toBe(0);
  expect(output).toMatch(/log.jsonl, line 3.* That line was left out/);
  expect(output).toContain('2 of 3 (66%)');
  const page = unpacked(readFileSync('out/report.html', 'utf8'));
  expect(page.match(/"violations":\[\{"index":0/g)).toHaveLength(2);
  expect(page).toContain('use [redacted]');
  expect(page + output + readFileSync('out/summary.md', 'utf8')).not.toContain('plain-looking');
});

test('report names a damaged file, and overwrites neither it nor other results', async () => {
  const text = JSON.stringify(costing(1));
  for (const damaged of [text.slice(0, 200), text.replace('"toolCalls":[', '"toolCalls":[7,'), '']) {
    writeFileSync('results.json', damaged);
    await expect(tracespec('report results.json --out .')).rejects.toThrow(/^results\.json/);
    expect(readFileSync('results.json', 'utf8')).toBe(damaged);
  }
  expect(existsSync('report.html')).toBe(false);

  writeFileSync('results.json', text);
  save('older.json', costing(2));
  await tracespec('report older.json --out .');
  expect(readFileSync('results.json', 'utf8')).toBe(text);
});
