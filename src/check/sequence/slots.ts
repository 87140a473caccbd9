import type { ToolCall } from '../../trace/trace.ts';
import { maximumMatching, UNMATCHED } from '../matching.ts';
import { fitsAny, type Pattern } from '../pattern.ts';
import { countBelow } from '../binary-search.ts';
import { pairUp } from './any-order.ts';
import { patternsIn, type StepNode } from './steps.ts';

/** An `anyOrder` member that takes exactly one call, or at most one. A matching places these, in any number. */
interface Slot {
  patterns: Pattern[];
  isRequired: boolean;
}

interface Filling {
  /** The positions at which the slots can end. */
  ends: number[];
  /** The first position whose call has no slot, and the patterns of the slots still free there. */
  stop: number;
  unfilled: Pattern[];
}

const takesOneCall = (node: StepNode): boolean =>
  node.kind === 'call' || (node.kind === 'anyOf' && node.steps.every(takesOneCall));

export function slotOf(node: StepNode): Slot | undefined {
  if (takesOneCall(node)) return { patterns: patternsIn(node), isRequired: true };
  if (node.kind !== 'repeat' || node.max !== 1 || !takesOneCall(node.step)) return undefined;
  return { patterns: patternsIn(node), isRequired: node.min === 1 };
}

/**
 * The calls of a window fit if they can all be placed and the required slots can all be filled: one matching
 * then does both (Mendelsohn–Dulmage). The first holds up to some length, and the second from some length on.
 */
export function fillSlots(slots: Slot[], calls: readonly ToolCall[], start: number): Filling {
  const fill = (some: Slot[], length: number): Int32Array => pairSlots(some, calls.slice(start, start + length));
  const allPlaced = (length: number): boolean =>
    fill(slots, length).filter((call) => call !== UNMATCHED).length === length;
  const fitsFirst = start < calls.length && slots.some(({ patterns }) => fitsAny(patterns, calls[start]!));
  const longest = fitsFirst ? Math.min(slots.length, calls.length - start) : 0;
  const placed = allPlaced(longest) ? longest : countBelow(longest, (place) => allPlaced(place + 1));

  const required = slots.filter((slot) => slot.isRequired);
  const isTooShort = (length: number): boolean =>
    length < required.length || (required.length < slots.length && fill(required, length).includes(UNMATCHED));
  const shortest = countBelow(placed + 1, isTooShort);
  const filled = placed < slots.length ? fill(slots, placed) : [];
  return {
    ends: Array.from({ length: placed + 1 - shortest }, (_, extra) => start + shortest + extra),
    stop: start + placed,
    unfilled: slots.flatMap(({ patterns }, place) => (filled[place] === UNMATCHED ? patterns : [])),
  };
}

function pairSlots(slots: Slot[], calls: ToolCall[]): Int32Array {
  const patterns = slots.flatMap((slot) => slot.patterns);
  if (patterns.length === slots.length) return pairUp(patterns, calls);
  const all = [...calls.keys()];
  const fits = (slot: number, call: number): boolean => fitsAny(slots[slot]!.patterns, calls[call]!);
  return maximumMatching(Array<number[]>(slots.length).fill(all), calls.length, fits);
}
