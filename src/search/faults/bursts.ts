import * as fc from 'fast-check';
import type { Fault } from '../../doubles/faults.ts';
import { picked, picks } from '../args/picks.ts';

/** What a fault does, wherever it is placed. */
export type Effect = Pick<Fault, 'kind' | 'text'>;

/** What the plans may hold. */
export interface Scope {
  tools: readonly string[];
  effects: readonly Effect[];
  maxFaults: number;
  maxCall: number | undefined;
}

/** Faults on calls of one tool in a row, which is what a retry meets. */
interface Burst {
  tool: number;
  start: number;
  effects: Effect[];
}

/** A plan is drawn before the run, so it cannot know how often a tool is called. */
const ASSUMED_CALLS = 4;

export function burstsIn({ effects, maxFaults }: Scope): fc.Arbitrary<Burst[]> {
  const effect = fc.noBias(fc.constantFrom(...effects));
  const burst = fc.record({
    tool: picks(),
    start: picks(),
    effects: fc.oneof(
      { withCrossShrink: true },
      fc.tuple(effect),
      fc.array(effect, { minLength: 1, maxLength: maxFaults }),
    ),
  });
  return fc.array(burst, { maxLength: Math.min(maxFaults, 3) });
}

export function planOf(bursts: readonly Burst[], scope: Scope): readonly Fault[] {
  const { tools, maxFaults, maxCall } = scope;
  const faults = bursts.flatMap(({ tool: which, start, effects }): Fault[] => {
    const tool = picked(tools, which)!;
    if (start % 7 === 6 && maxCall === undefined) return [{ tool, call: 'every', ...effects[0]! }];
    const first = start % 7 < 2 ? 1 : 1 + (Math.floor(start / 7) % (maxCall ?? ASSUMED_CALLS));
    return effects.map((effect, offset) => ({ tool, call: first + offset, ...effect }));
  });
  return distinct(faults.filter(({ call }) => !(Number(call) > maxCall!))).slice(0, maxFaults);
}

export function distinct(faults: readonly Fault[]): Fault[] {
  return faults.filter((a, place) => place === faults.findIndex((b) => a.tool === b.tool && a.call === b.call));
}

export function isWithin(plan: readonly Fault[], { effects, maxFaults, maxCall = Infinity }: Scope): boolean {
  const fits = ({ kind, call = 1 }: Fault): boolean =>
    effects.some((effect) => effect.kind === kind) && (call === 'every' ? Infinity : call) <= maxCall;
  return plan.length <= maxFaults && plan.every(fits);
}
