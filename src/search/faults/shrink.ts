import type { Fault } from '../../doubles/faults.ts';
import type { Trace } from '../../trace/trace.ts';
import type { DrawFactory } from '../source.ts';
import { shorter } from '../subsets.ts';
import { distinct, type Effect, isWithin, type Scope } from './bursts.ts';
import { targetsIn } from './mutate.ts';

export function faultsDraw(plan: readonly Fault[], scope: Scope): DrawFactory<readonly Fault[]> {
  function* drawsOf(plans: Iterable<Fault[]>): Generator<DrawFactory<readonly Fault[]>> {
    for (const other of plans) if (isWithin(other, scope)) yield faultsDraw(distinct(other), scope);
  }
  return () => ({
    value: plan,
    simpler: () => drawsOf(simplerPlans(plan, scope)),
    forOtherCalls: () => drawsOf([plan, ...plan.map((_, place) => plan.toSpliced(place, 1))].flatMap(renumbered)),
    shortcuts: (trace) => drawsOf(shortcuts(plan, trace, scope)),
  });
}

function* simplerPlans(plan: readonly Fault[], { effects, maxFaults }: Scope): Generator<Fault[]> {
  yield* shorter(plan);
  for (const [place, fault] of plan.entries()) {
    const { tool, call = 1 } = fault;
    if (call === 'every') {
      for (let length = 1; length <= maxFaults - plan.length + 1; length++) {
        yield plan.toSpliced(place, 1, ...Array.from({ length }, (_, index) => ({ ...fault, call: index + 1 })));
      }
    } else {
      const isLater = (other: Fault): boolean => other.tool === tool && Number(other.call) >= call;
      const earlier = (by: number): Fault[] =>
        plan.map((other) => (isLater(other) ? { ...other, call: Number(other.call) - by } : other));
      for (let by = call - 1; by > 0; by = Math.floor(by / 2)) yield earlier(by);
    }
    const own = effects.findIndex((effect) => hasEffect(fault, effect));
    for (const plainer of effects.slice(0, own)) yield plan.with(place, { tool, call, ...plainer });
  }
}

/** The plan for a run that lacks one call before its faults, or all of them. */
function renumbered(plan: readonly Fault[]): Fault[][] {
  const numbered = plan.filter(({ call }) => typeof call === 'number');
  const spare = ({ tool }: Fault): number =>
    Math.min(...numbered.flatMap((other) => (other.tool === tool ? Number(other.call) : []))) - 1;
  const earlier = (most: number): Fault[] =>
    plan.map((fault) =>
      numbered.includes(fault) ? { ...fault, call: Number(fault.call) - Math.min(most, spare(fault)) } : fault,
    );
  const most = Math.max(0, ...numbered.map(spare));
  return [...new Set([1, most])].filter((by) => by > 0 && by <= most).map(earlier);
}

const hasEffect = (fault: Fault, { kind, text }: Effect): boolean => fault.kind === kind && fault.text === text;

/** Another kind of fault, or one more, may end the run sooner. */
function* shortcuts(plan: readonly Fault[], { toolCalls }: Trace, { tools, effects }: Scope): Generator<Fault[]> {
  for (const [place, fault] of plan.entries()) {
    const { tool, call } = fault;
    for (const effect of effects) if (!hasEffect(fault, effect)) yield plan.with(place, { tool, call, ...effect });
  }
  for (const { tool, call, outcome } of targetsIn(toolCalls.slice(0, -1))) {
    if (outcome!.fault !== undefined || !tools.includes(tool)) continue;
    for (const effect of effects) yield* [[{ tool, call, ...effect }], [...plan, { tool, call, ...effect }]];
  }
}
