import { despiteDoubts } from '../src/check/doubt.ts';
import { asTrace } from '../src/check/receiver.ts';
import { checkSequence } from '../src/check/sequence/sequence.ts';
import { readSteps, type Step } from '../src/check/sequence/steps.ts';
import type { CallPattern } from '../src/check/typed.ts';
import { defineMatcher } from './bridge.ts';

export interface ToMatchToolSequence<R, Tools> {
  /** The whole list of calls, in the order requested, fits the steps. */
  toMatchToolSequence(steps: readonly Step<CallPattern<Tools>>[]): R;
}

export const toMatchToolSequence = defineMatcher('toMatchToolSequence', (received, steps) => {
  const [trace, sequence] = [asTrace(received), readSteps(steps)];
  return despiteDoubts(trace, (run) => checkSequence(run, sequence));
});
