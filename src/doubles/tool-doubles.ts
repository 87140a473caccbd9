import { UsageError } from '../errors/errors.ts';
import type { Run } from '../runtime/run.ts';
import { faultDouble } from './faults.ts';
import { type GivenTools, Reach, type ToolDoubles } from './reach.ts';
import { stubDouble } from './stubs.ts';

/** Gives what puts the stubs and faults on a run, if there are any. Their counts run on over all its runs. */
export function toolDoubles(doubles: ToolDoubles, given: GivenTools): ((run: Run) => void) | undefined {
  const { stubs = {}, faults = [], onlyStubs = false } = doubles;
  if (Object.keys(stubs).length + faults.length === 0 && !onlyStubs) return undefined;

  const reach = new Reach(doubles, given);
  const injectFault = faultDouble(faults);
  const answerStub = stubDouble(stubs);
  return (run) => {
    run.toolDoubles.unshift(injectFault, answerStub(run));
    if (onlyStubs) {
      run.toolDoubles.push(({ name }) => run.refuse(new UsageError(`${name} has no stub, and \`onlyStubs\` is set.`)));
    }
    reach.guard(run);
  };
}
