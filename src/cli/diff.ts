import { join } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { applyGate, fails, type GateSettings } from '../report/gate/gate.ts';
import { DEFAULT_BASELINE, DEFAULT_FOLDER, requireReporterOptions } from '../report/options.ts';
import { mergeResults, readResults } from '../report/results-file.ts';
import { renderTerminal } from '../report/terminal.ts';
import { BROKEN, print } from './output.ts';

export interface GateFlags {
  baseline: string | false;
  alpha?: number;
  costTolerance?: number;
  tokensTolerance?: number;
  stepsTolerance?: number;
  update?: true;
}

export function register(program: Command): void {
  addGateFlags(program.command('diff'))
    .description('compare test results with the baseline')
    .argument('[results...]', "a reporter's results file, or one for each shard", [
      join(DEFAULT_FOLDER, 'results.json'),
    ])
    .option('--update', 'accept the results of the passing tests as the baseline')
    .addHelpText('after', '\nExit code: 0 if the build passes, 1 if it fails, 2 if the results could not be read.')
    .action(diff);
}

export function addGateFlags(command: Command): Command {
  return command
    .option('--baseline <file>', 'the baseline', DEFAULT_BASELINE)
    .option('--cost-tolerance <share>', 'how much cost may grow (default: 0.05)', readNumber)
    .option('--tokens-tolerance <share>', 'how much tokens may grow (default: 0.05)', readNumber)
    .option('--steps-tolerance <share>', 'how much steps may grow (default: 0)', readNumber)
    .option('--alpha <chance>', 'the chance of a false alarm over all live tests (default: 0.05)', readNumber);
}

function readNumber(text: string): number {
  if (text.trim() === '' || !(Number(text) >= 0)) throw new InvalidArgumentError('It must be a number, such as 0.1.');
  return Number(text);
}

export function gateSettings(flags: GateFlags): GateSettings {
  const { baseline, alpha, costTolerance, tokensTolerance, stepsTolerance, update = false } = flags;
  const options = {
    baseline,
    alpha,
    tolerance: { costUsd: costTolerance, tokens: tokensTolerance, steps: stepsTolerance },
  };
  requireReporterOptions(options);
  return { ...options, root: '.', update };
}

async function diff(files: string[], flags: GateFlags): Promise<void> {
  const results = mergeResults(files.map((path) => ({ path, results: readResults(path) })));
  // Comparing is all that this command is for, so it needs a baseline outside CI too.
  const judged = applyGate(results, { ...gateSettings(flags), needsBaseline: true });
  if (fails(judged)) process.exitCode = BROKEN;
  await print(renderTerminal(judged, [], Infinity));
}
