import { asTrace } from '../src/check/receiver.ts';
import { checkSequence } from '../src/check/sequence/sequence.ts';
import { readSteps, type Step } from '../src/check/sequence/steps.ts';
import type { CallPattern } from '../src/check/typed.ts';
import { matcher } from './bridge.ts';

export interface ToMatchToolSequence<R, Tools> {
  /** The whole list of calls, in the order requested, fits the steps. */
  toMatchToolSequence(steps: readonly Step<CallPattern<Tools>>[]): R;
}

export const toMatchToolSequence = matcher((received, steps) => checkSequence(asTrace(received), readSteps(steps)));
