import { type Command, InvalidArgumentError } from 'commander';
import { toTraceError, UsageError } from '../errors/errors.ts';
import { type ImportOptions, readFile } from '../import/load.ts';
import { redactData } from '../redact/redactor.ts';
import type { Trace } from '../trace/trace.ts';
import { count } from '../util/format.ts';
import { describeFinding, Findings } from './findings.ts';
import { BROKEN, complain, COULD_NOT_CHECK, print } from './output.ts';
import { Progress } from './progress.ts';
import { loadRules } from './rules-module.ts';

export function register(program: Command): void {
  program
    .command('check')
    .description('check every run in the files against rules')
    .argument('<files...>', 'traces, messages, spans or benchmark results, as JSON or JSONL')
    .requiredOption('--rules <module>', 'a module that exports a list of rules, as its default or as `rules`')
    .option('--max <count>', 'how many violations to list for each rule, or "all"', readMax, 10)
    .option('--json', 'print the findings as JSON')
    .addHelpText(
      'after',
      '\nExit code: 0 if all rules hold, 1 if one is broken, else 2 if anything could not be checked.',
    )
    .action(check);
}

function readMax(text: string): number {
  if (text !== 'all' && !/^\d+$/.test(text)) throw new InvalidArgumentError('It must be a whole number, or "all".');
  return text === 'all' ? Infinity : Number(text);
}

async function check(files: string[], given: { rules: string; max: number; json?: true }): Promise<void> {
  // Whatever ends the process before there is a verdict must not look like a pass.
  process.exitCode = COULD_NOT_CHECK;
  const { rules, options } = await loadRules(given.rules);
  const findings = new Findings(rules, given.max);
  const unread = await checkFiles(files, options, findings);
  if (findings.runs === 0) return;
  findings.assertKnownTools();

  const { runs, calls, byRule } = findings;
  const broken = byRule.filter((finding) => finding.brokenRuns > 0).length;
  const undecided = byRule.filter((finding) => finding.undecidedRuns > 0 && finding.brokenRuns === 0).length;
  if (broken > 0) process.exitCode = BROKEN;
  else if (undecided === 0 && unread.length === 0) process.exitCode = 0;
  if (given.json) return print(JSON.stringify(redactData({ version: 1, runs, calls, rules: byRule, unread }), null, 2));

  const verdicts = [
    broken > 0 && `${broken} broken`,
    undecided > 0 && `${undecided} undecided`,
    broken + undecided < rules.length && `${rules.length - broken - undecided} held`,
  ];
  const checked = `${count(rules.length, 'rule')} on ${count(runs, 'run')} with ${count(calls, 'tool call')}`;
  const caveat = unread.length > 0 ? ` ${count(unread.length, 'file')} could not be read in full.` : '';
  for (const finding of byRule) await print(`${describeFinding(finding, files.length > 1)}\n`);
  await print(`Checked ${checked}: ${verdicts.filter(Boolean).join(', ')}.${caveat}`);
}

/** A file that cannot be read does not stop the others. Gives the errors of such files. */
async function checkFiles(files: string[], options: ImportOptions, findings: Findings): Promise<string[]> {
  // Runs are dropped as soon as they are checked, yet V8 would grow its young generation to 128 MB for them.
  process.getBuiltinModule('node:v8').setFlagsFromString('--semi-space-growth-factor=1');
  const progress = new Progress(files);
  const unread: string[] = [];
  const report = ({ message }: Error): void => {
    progress.clear();
    complain(message);
    unread.push(message);
  };
  for (const file of files) {
    try {
      const traces = readFile(file, { ...options, onCutLine: report }, { isStreamed: true, onBytes: progress.onBytes });
      for await (const trace of traces) {
        checkRun(file, trace, findings);
        progress.update(findings.runs);
      }
    } catch (error) {
      if ((error as Error).name !== 'ImportError') throw error;
      report(error as Error);
    } finally {
      progress.clear();
    }
  }
  return unread;
}

function checkRun(file: string, trace: Trace, findings: Findings): void {
  try {
    findings.add(file, trace);
  } catch (error) {
    throw new UsageError(`${file}, run ${trace.id}: ${toTraceError(error).message}`);
  }
}
