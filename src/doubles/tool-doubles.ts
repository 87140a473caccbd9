import { noSuchTool, type ToolsSeen } from '../runtime/double-targets.ts';
import type { RunPlugin } from '../runtime/run.ts';
import { bodyOf, type ToolSet } from '../runtime/tool-set.ts';
import { isWrappedAtSource } from '../runtime/tools.ts';
import { resembles } from '../util/near-miss.ts';
import { type Fault, faultDouble } from './faults.ts';
import { stubDouble, type Stubs } from './stubs.ts';

interface Options {
  tools?: ToolSet | undefined;
  stubs?: Stubs | undefined;
  faults?: readonly Fault[] | undefined;
  onlyStubs?: boolean | undefined;
}

/** The stubs and faults of one run, or of one conversation. Their counts run on over all its turns. */
export interface ToolDoubles {
  attach: RunPlugin;
  /** Says which fault has not fired, if one should have. */
  unused(): string | undefined;
}

/** Gives nothing where the options have no double. */
export function toolDoubles(options: Options, takesContext: boolean): ToolDoubles | undefined {
  const { tools = {}, stubs = {}, faults = [], onlyStubs = false } = options;
  const targets = { fault: faults.map(({ tool }) => tool), stub: Object.keys(stubs) };
  if (targets.stub.length + faults.length === 0 && !onlyStubs) return undefined;

  // Otherwise the agent may have more tools, which its framework will show.
  const listsEveryTool = Object.values(tools).some((tool) => (takesContext ? bodyOf(tool) : isWrappedAtSource(tool)));
  const declared = Object.keys(tools);
  for (const kind of ['stub', 'fault'] as const) {
    const unknown = targets[kind].find(
      (name) => !declared.includes(name) && (listsEveryTool || resembles(name, declared)),
    );
    if (unknown !== undefined) throw noSuchTool(unknown, kind, declared);
  }

  const { inject, unused } = faultDouble(faults);
  const answer = stubDouble(stubs);
  const seen: ToolsSeen = { names: new Set(), hasFramework: false };
  const attach: RunPlugin = ({ gate }) => {
    gate.use('fault', inject);
    gate.use('stub', answer);
    gate.protect('fault', targets.fault, seen);
    gate.protect('stub', targets.stub, seen);
    if (onlyStubs) gate.protect('onlyStubs', [], seen);
  };
  return { attach, unused };
}
