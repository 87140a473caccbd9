import { type Command, InvalidArgumentError } from 'commander';
import type { GateSettings } from '../report/gate/gate.ts';
import { DEFAULT_BASELINE, requireReporterOptions } from '../report/options.ts';
import type { Results } from '../report/results.ts';

export interface GateFlags {
  baseline?: string | false;
  alpha?: number;
  costTolerance?: number;
  tokensTolerance?: number;
  stepsTolerance?: number;
  update?: true;
}

export function addGateFlags(command: Command): Command {
  return command
    .optionsGroup('Gate options:')
    .option('--baseline <file>', `the baseline (default: ${DEFAULT_BASELINE})`)
    .option('--cost-tolerance <share>', 'how much cost may grow (default: 0.05)', readNumber)
    .option('--tokens-tolerance <share>', 'how much tokens may grow (default: 0.05)', readNumber)
    .option('--steps-tolerance <share>', 'how much steps may grow (default: 0)', readNumber)
    .option('--alpha <chance>', 'the chance of a false alarm over all live tests (default: 0.05)', readNumber);
}

function readNumber(text: string): number {
  if (text.trim() === '' || !(Number(text) >= 0)) throw new InvalidArgumentError('It must be a number, such as 0.1.');
  return Number(text);
}

export function gateSettings(flags: GateFlags, _results: Results, files: readonly string[]): GateSettings {
  const { baseline, alpha, update = false } = flags;
  const tolerance = {
    costUsd: flags.costTolerance,
    tokens: flags.tokensTolerance,
    steps: flags.stepsTolerance,
  };
  requireReporterOptions({ baseline, alpha, tolerance });
  return { baseline, alpha, tolerance, root: '.', files, update };
}
