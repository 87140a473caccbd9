import type { Command } from 'commander';
import { applyGate, fails } from '../report/gate/gate.ts';
import { DEFAULT_RESULTS } from '../report/options.ts';
import { mergeResults, readResults } from '../report/results-file.ts';
import { renderTerminal } from '../report/terminal.ts';
import { addGateFlags, type GateFlags, gateSettings } from './gate-flags.ts';
import { BROKEN, print } from './output.ts';

export function register(program: Command): void {
  const command = program
    .command('diff')
    .description('the regression gate: compare test results with the baseline, or update it')
    .argument('[results...]', "a reporter's results file, or one for each shard", [DEFAULT_RESULTS])
    .option('--update', 'accept the results of the passing tests as the baseline');
  addGateFlags(command)
    .addHelpText('after', '\nExit code: 0 if the build passes, 1 if it fails, 2 if the results could not be read.')
    .action(diff);
}

async function diff(files: string[], flags: GateFlags): Promise<void> {
  const results = mergeResults(files.map((path) => ({ path, results: readResults(path) })));
  // Comparing is all that this command is for, so it needs a baseline outside CI too.
  const judged = applyGate(results, { ...gateSettings(flags, results, files), needsBaseline: true });
  if (fails(judged)) process.exitCode = BROKEN;
  await print(renderTerminal(judged, [], Infinity));
}
