import { resolve } from 'node:path';
import type { Command } from 'commander';
import { assertKnownTools, evaluateRun } from '../check/rules/evaluate.ts';
import type { Rule } from '../check/rules/rule.ts';
import { UsageError } from '../errors/errors.ts';
import { fileOrigin, readValue } from '../import/importer.ts';
import { type ImportOptions, streamTraces } from '../import/load.ts';
import { redactData } from '../redact/redactor.ts';
import { applyGate, fails, type Judged } from '../report/gate/gate.ts';
import { testsOfTraces } from '../report/imported.ts';
import { DEFAULT_FOLDER } from '../report/options.ts';
import { pagePaths, resultsPath, writePages, writeResults } from '../report/publish.ts';
import { reportable } from '../report/reportable.ts';
import { makeResults, mergeResults, readResults } from '../report/results-file.ts';
import { readResultsJson } from '../report/results-text.ts';
import { type Results, RESULTS_FORMAT, type TestResult } from '../report/results.ts';
import { renderTerminal } from '../report/terminal.ts';
import { fromStored } from '../trace/stored.ts';
import type { Trace } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { addGateFlags, type GateFlags, gateSettings } from './gate-flags.ts';
import { BROKEN, print, skipCutLine } from './output.ts';
import { loadRules } from './rules-module.ts';

interface Flags extends GateFlags {
  out: string;
  rules?: string;
}

interface Inputs {
  parts: { path: string; results: Results }[];
  imported: TestResult[];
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
  const { parts, imported } = await readInputs(files, rules, options);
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

  const marked = merged.tests.map((test) => ({
    ...test,
    runs: test.runs.map((run) => ({ ...run, trace: withOutcomes(run.trace, rules, fromStored) })),
  }));
  const tests = [...marked, ...imported];
  // All runs are taken together, since a tool that one of them lacks is no misspelling.
  assertKnownTools(
    rules,
    tests.flatMap((test) => test.runs.map((run) => run.trace)),
  );
  const judged = { ...gated, results: makeResults(tests, gated.results.problems, null) };
  await print(renderTerminal(judged, [...writePages(flags.out, judged), ...written]));
}

async function readInputs(files: string[], rules: readonly Rule[], options: ImportOptions): Promise<Inputs> {
  const inputs: Inputs = { parts: [], imported: [] };
  for (const path of new Set(files)) {
    const value = /\.(jsonl|ndjson)$/i.test(path) ? undefined : tryReading(path);
    if (isRecord(value) && value.format === RESULTS_FORMAT) {
      // They were redacted when they were made, but this process may know of other credentials.
      inputs.parts.push({ path, results: redactData(readResults(path, value)) });
      continue;
    }
    const source =
      value === undefined
        ? streamTraces(path, { ...options, onCutLine: skipCutLine })
        : readValue(value, fileOrigin(path), options);
    const traces = [];
    for await (const trace of source) traces.push(withOutcomes(reportable(trace), rules, () => trace));
    inputs.imported = inputs.imported.concat(testsOfTraces(path, traces));
  }
  return inputs;
}

/** What is not one JSON value may be JSONL, and the importer names the fault if it is neither. */
function tryReading(path: string): unknown {
  try {
    return readResultsJson(path);
  } catch {
    return undefined;
  }
}

/** Adds to a reportable trace what the rules find in the whole one. */
function withOutcomes(trace: Trace, rules: readonly Rule[], whole: (trace: Trace) => Trace): Trace {
  if (rules.length === 0) return trace;
  const found = redactData(evaluateRun(whole(trace), rules));
  const others = trace.rules.filter((earlier) => !found.some(({ rule }) => rule === earlier.rule));
  return { ...trace, rules: [...others, ...found] };
}
