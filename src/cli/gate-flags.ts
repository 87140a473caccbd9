import { type Command, InvalidArgumentError } from 'commander';
import type { GateSettings } from '../report/gate/gate.ts';
import { assertReporterOptions, DEFAULT_BASELINE } from '../report/options.ts';
import type { Results } from '../report/results.ts';

export interface GateFlags {
  baseline?: string | false;
  alpha?: number;
  costTolerance?: number;
  tokensTolerance?: number;
  stepsTolerance?: number;
  scoreTolerance?: number;
  update?: true;
}

export function addGateFlags(command: Command): Command {
  return command
    .optionsGroup("Gate options, which replace the reporter's:")
    .option('--baseline <file>', `the baseline (default: ${DEFAULT_BASELINE})`)
    .option('--cost-tolerance <share>', 'how much cost may grow (default: 0.05)', readNumber)
    .option('--tokens-tolerance <share>', 'how much tokens may grow (default: 0.05)', readNumber)
    .option('--steps-tolerance <share>', 'how much steps may grow (default: 0)', readNumber)
    .option('--score-tolerance <amount>', "how much a case's score may fall (default: 0)", readNumber)
    .option('--alpha <chance>', 'the chance of a false alarm over all live tests (default: 0.05)', readNumber);
}

function readNumber(text: string): number {
  if (text.trim() === '' || !(Number(text) >= 0)) throw new InvalidArgumentError('It must be a number, such as 0.1.');
  return Number(text);
}

/** The options of the reporter that wrote the results, but for those given as flags. */
export function gateSettings(flags: GateFlags, { gate = {} }: Results, files: readonly string[]): GateSettings {
  // Where the reporter's gate is off, a command may be the only one.
  const { baseline = gate.baseline || undefined, alpha = gate.alpha, update = false } = flags;
  const tolerance = {
    costUsd: flags.costTolerance ?? gate.tolerance?.costUsd,
    tokens: flags.tokensTolerance ?? gate.tolerance?.tokens,
    steps: flags.stepsTolerance ?? gate.tolerance?.steps,
    score: flags.scoreTolerance ?? gate.tolerance?.score,
  };
  assertReporterOptions({ baseline, alpha, tolerance });
  return { baseline, alpha, tolerance, root: '.', files, update, ...(flags.baseline && { needsBaseline: true }) };
}
