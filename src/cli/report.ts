import { resolve } from 'node:path';
import type { Command } from 'commander';
import { evaluateRules } from '../check/rules/evaluate.ts';
import type { Rule } from '../check/rules/rule.ts';
import { readJsonFile } from '../import/json-file.ts';
import { type ImportOptions, loadTraces } from '../import/load.ts';
import { applyGate, fails, type Judged } from '../report/gate/gate.ts';
import { testsOfTraces } from '../report/imported.ts';
import { DEFAULT_FOLDER } from '../report/options.ts';
import { pagePaths, resultsPath, writePages, writeResults } from '../report/publish.ts';
import { makeResults, mergeResults, readResults } from '../report/results-file.ts';
import { type Results, RESULTS_FORMAT } from '../report/results.ts';
import { renderTerminal } from '../report/terminal.ts';
import { UsageError } from '../trace/errors.ts';
import { rememberEnvironment, scrub } from '../trace/secrets.ts';
import { fromStored } from '../trace/stored.ts';
import type { Trace } from '../trace/trace.ts';
import { isRecord } from '../trace/values.ts';
import { addGateFlags, type GateFlags, gateSettings } from './gate-flags.ts';
import { BROKEN, print, skipCutLine } from './output.ts';
import { loadRules } from './rules-module.ts';

interface Flags extends GateFlags {
  out: string;
  rules?: string;
}

interface Inputs {
  parts: { path: string; results: Results }[];
  imports: { path: string; traces: Trace[] }[];
}

export function register(program: Command): void {
  const command = program
    .command('report')
    .description('write the HTML and Markdown reports; merge the results of shards')
    .argument('<files...>', "a reporter's results files, or traces in any format")
    .option('--out <folder>', 'where the reports go', DEFAULT_FOLDER)
    .option('--rules <module>', 'a module that exports rules, whose violations are marked');
  addGateFlags(command)
    .option('--no-baseline', 'compare with no baseline')
    .addHelpText('after', '\nExit code: 1 if the results files fail the build, 2 if a file could not be read, else 0.')
    .action(report);
}

async function report(files: string[], flags: Flags): Promise<void> {
  const isInput = (path: string): boolean => files.some((file) => resolve(file) === resolve(path));
  const endangered = pagePaths(flags.out).find(isInput);
  if (endangered) throw new UsageError(`${endangered} would be overwritten. Choose another folder with --out.`);

  const { rules, options } = flags.rules === undefined ? { rules: [], options: {} } : await loadRules(flags.rules);
  rememberEnvironment();
  const { parts, imports } = await readInputs(files, options);
  const merged = mergeResults(parts);
  const settings = gateSettings(
    flags,
    merged,
    parts.map(({ path }) => path),
  );
  const isMerge = parts.length > 1 || parts.some(({ results }) => results.shard);
  const written = isMerge && !isInput(resultsPath(flags.out, null)) ? writeResults(flags.out, merged) : [];

  const gated: Judged = parts.length > 0 ? applyGate(merged, settings) : { results: merged };
  if (parts.length > 0 && fails(gated)) process.exitCode = BROKEN;

  const stored = merged.tests.flatMap((test) => test.runs.map((run) => run.trace));
  const mark = marker(
    rules,
    stored,
    imports.flatMap(({ traces }) => traces),
  );
  const tests = merged.tests.map((test) => ({
    ...test,
    runs: test.runs.map((run) => ({ ...run, trace: mark(run.trace) })),
  }));
  const imported = imports.flatMap(({ path, traces }) => testsOfTraces(path, traces.map(mark)));
  const judged = { ...gated, results: makeResults([...tests, ...imported], gated.results.problems, null) };
  await print(renderTerminal(judged, [...writePages(flags.out, judged), ...written]));
}

async function readInputs(files: string[], options: ImportOptions): Promise<Inputs> {
  const inputs: Inputs = { parts: [], imports: [] };
  for (const path of new Set(files)) {
    const value = tryReading(path);
    if (isRecord(value) && value.format === RESULTS_FORMAT) {
      // They were scrubbed when they were made, but this process may know of other credentials.
      inputs.parts.push({ path, results: scrub(readResults(path, value)) as Results });
      continue;
    }
    inputs.imports.push({ path, traces: await loadTraces(path, { ...options, onCutLine: skipCutLine }) });
  }
  return inputs;
}

/** What is not one JSON value may be JSONL, and the importer names the fault if it is neither. */
function tryReading(path: string): unknown {
  try {
    return readJsonFile(path);
  } catch {
    return undefined;
  }
}

/** Adds what the rules find to a trace. All are checked together, since a tool that one run lacks is no misspelling. */
function marker(rules: readonly Rule[], stored: Trace[], loaded: Trace[]): (trace: Trace) => Trace {
  if (rules.length === 0) return (trace) => trace;
  const outcomes = evaluateRules([...stored.map(fromStored), ...loaded], rules);
  const found = new Map([...stored, ...loaded].map((trace, place) => [trace, outcomes[place]!]));
  const names = new Set(rules.map((rule) => rule.description));
  return (trace) => ({
    ...trace,
    rules: [...trace.rules.filter(({ rule }) => !names.has(rule)), ...found.get(trace)!],
  });
}
