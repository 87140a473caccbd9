import type { Fault } from '../../doubles/faults.ts';
import type { ToolCall } from '../../trace/trace.ts';
import { seemsToRead } from '../calls/patterns.ts';
import type { Dice } from '../dice.ts';
import { distinct, isWithin, type Scope } from './bursts.ts';

/** A failure with a side effect shows the most, and a timeout is much like a throw. */
const WEIGHTS = { 'lost-reply': 2, throw: 2, empty: 1, malformed: 0.7, timeout: 0.7, inject: 2 };

/** A tool that only reads has no side effect to lose, but the agent acts on what it returns. */
const WEIGHTS_FOR_READING = { ...WEIGHTS, 'lost-reply': 0.4, empty: 2, malformed: 1.5 };

/** A call that reached its wrapper, with the number by which a fault names it. */
export interface Target {
  tool: string;
  call: number;
  outcome?: ToolCall;
}

export const reachedWrapper = ({ executed, stubbed, fault }: ToolCall): boolean =>
  executed === true || stubbed === true || fault !== undefined;

export function targetsIn(calls: readonly ToolCall[]): Target[] {
  const counts = new Map<string, number>();
  return calls.filter(reachedWrapper).map((outcome) => {
    const { name: tool } = outcome;
    counts.set(tool, (counts.get(tool) ?? 0) + 1);
    return { tool, call: counts.get(tool)!, outcome };
  });
}

/** A plan with one more call hit, and that call. Calls that came just after a fault are the likeliest, as retries do. */
export function withFault(plan: readonly Fault[], ran: readonly Target[], scope: Scope, dice: Dice): [Fault[], Target] {
  const unseen = scope.tools.filter((tool) => !ran.some((one) => one.tool === tool)).map((tool) => ({ tool, call: 1 }));
  const targets: Target[] = [...ran, ...unseen].filter(({ tool }) => scope.tools.includes(tool));
  const lastHit = targets.findLastIndex(({ outcome }) => outcome?.fault !== undefined);
  const target = dice.weighted(targets, ({ outcome }, place) =>
    !outcome ? 0.2 : lastHit >= 0 && place > lastHit ? 1 + 8 / (place - lastHit) ** 2 : 1,
  )!;
  const { tool, call } = target;
  const effect = dice.weighted(scope.effects, ({ kind }) => (seemsToRead(tool) ? WEIGHTS_FOR_READING : WEIGHTS)[kind])!;
  const inRow = (length: number): Fault[] =>
    Array.from({ length }, (_, offset) => ({ tool, call: call + offset, ...effect }));
  const added = dice.first<Fault[]>([
    [6, () => inRow(1)],
    [1.2, () => inRow(dice.between(2, 3))],
    [scope.maxCall === undefined ? 1.2 : 0, () => [{ tool, call: 'every', ...effect }]],
  ])!;
  const faults = distinct([...added, ...plan]).filter((fault) => isWithin([fault], scope));
  return [faults.slice(0, scope.maxFaults).toReversed(), target];
}
