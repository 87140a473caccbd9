import { noNovelToolSequences } from '../src/check/novelty.ts';
import { asTraces } from '../src/check/receiver.ts';
import { UsageError } from '../src/errors/errors.ts';
import type { Trace } from '../src/trace/trace.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveNoNovelToolSequences<R> {
  /** Every tool, and every step from one tool to the next, appears in the known-good traces. */
  toHaveNoNovelToolSequences(known: Trace | readonly Trace[]): R;
}

export const toHaveNoNovelToolSequences = defineMatcher('toHaveNoNovelToolSequences', (received, known) =>
  noNovelToolSequences(asTraces(received), asKnown(known)),
);

function asKnown(known: unknown): Trace[] {
  try {
    return asTraces(known);
  } catch (error) {
    throw new UsageError(`toHaveNoNovelToolSequences takes known-good traces. ${(error as Error).message}`);
  }
}
