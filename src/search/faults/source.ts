import type { Fault, FaultKind } from '../../doubles/faults.ts';
import type { Trace } from '../../trace/trace.ts';
import { canonical } from '../../util/values.ts';
import { matchesName } from '../calls/patterns.ts';
import type { DrawFactory, Source, Target } from '../source.ts';
import { shorter } from '../subsets.ts';
import { burstsIn, distinct, type Effect, planOf, type Scope } from './bursts.ts';

/** Given texts, a failure, a failure with a side effect and bad data come first, since the other two are much like them. */
const MOST_TELLING: readonly FaultKind[] = ['inject', 'throw', 'lost-reply', 'empty', 'malformed', 'timeout'];

/** Opens with the plans that show the most. Then each single fault that can fire takes turns with random plans. */
export function faultSource(scope: Scope, target: Target): Source<readonly Fault[]> {
  const bursts = burstsIn(scope);
  const opening = openingPlans(scope, target);
  const mostCalls = new Map(scope.tools.map((tool) => [tool, 1]));
  const singles = (tool: string, call: NonNullable<Fault['call']>): Fault[] =>
    scope.effects.map((effect) => ({ tool, call, ...effect })).filter((fault) => isWithin([fault], scope));
  const isOpening = (fault: Fault): boolean => opening.some((plan) => canonical(plan) === canonical([fault]));
  const untried = scope.tools
    .flatMap((tool) => [...singles(tool, 1), ...singles(tool, 'every')])
    .filter((fault) => !isOpening(fault));

  function nextSingle(): Fault[] | undefined {
    const rank = ({ kind, call }: Fault): number => MOST_TELLING.indexOf(kind) + (call === 1 ? 1.5 : 0);
    return untried.length > 0 ? untried.sort((a, b) => rank(a) - rank(b)).splice(0, 1) : undefined;
  }

  return {
    draw(random, attempt) {
      const planned = opening[attempt - 1] ?? ((attempt - opening.length) % 3 > 0 ? nextSingle() : undefined);
      const plan = planned ?? planOf(bursts.generate(random, undefined).value, scope, (tool) => mostCalls.get(tool)!);
      return drawOf(plan, scope);
    },
    learn({ toolCalls }) {
      for (const [tool, known] of mostCalls) {
        const calls = Math.min(toolCalls.filter(({ name }) => name === tool).length, scope.maxCall ?? Infinity);
        for (let call = known + 1; call <= calls; call++) untried.push(...singles(tool, call));
        mostCalls.set(tool, Math.max(known, calls));
      }
    },
  };
}

/** A lost reply where a rule counts calls, an outage of each tool, bad data from all at once, and no fault at all. */
function openingPlans(scope: Scope, { rules }: Target): Fault[][] {
  const { tools, maxFaults } = scope;
  const isCounted = (tool: string): boolean =>
    rules.some(
      ({ '~rule': { trigger, clause } }) => /^(atMost|sumAtMost)$/.test(clause.kind) && matchesName(trigger, tool),
    );
  const lostReply = (tool: string): Fault[] => [{ tool, call: 1, kind: 'lost-reply' }];
  const throughout = (kind: FaultKind, hit: readonly string[]): Fault[] =>
    hit.slice(0, maxFaults).map((tool) => ({ tool, call: 'every', kind }));
  return [
    ...tools.filter(isCounted).map(lostReply),
    // An early failure ends many runs, while one at the last tool passes through all the agent's work.
    ...tools.toReversed().map((tool) => throughout('throw', [tool])),
    throughout('empty', tools),
    ...tools.filter((tool) => !isCounted(tool)).map(lostReply),
    [],
  ].filter((plan) => isWithin(plan, scope));
}

function isWithin(plan: readonly Fault[], { effects, maxFaults, maxCall = Infinity }: Scope): boolean {
  const fits = ({ kind, call = 1 }: Fault): boolean =>
    effects.some((effect) => effect.kind === kind) && (call === 'every' ? Infinity : call) <= maxCall;
  return plan.length <= maxFaults && plan.every(fits);
}

function drawOf(plan: readonly Fault[], scope: Scope): DrawFactory<readonly Fault[]> {
  function* drawsOf(plans: Iterable<Fault[]>): Generator<DrawFactory<readonly Fault[]>> {
    for (const other of plans) if (isWithin(other, scope)) yield drawOf(distinct(other), scope);
  }
  return () => ({
    value: plan,
    simpler: () => drawsOf(simplerPlans(plan, scope)),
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

const hasEffect = (fault: Fault, { kind, text }: Effect): boolean => fault.kind === kind && fault.text === text;

/** Another kind of fault, or one more, may end the run sooner. */
function* shortcuts(plan: readonly Fault[], { toolCalls }: Trace, { tools, effects }: Scope): Generator<Fault[]> {
  for (const [place, fault] of plan.entries()) {
    const { tool, call } = fault;
    for (const effect of effects) if (!hasEffect(fault, effect)) yield plan.with(place, { tool, call, ...effect });
  }
  const calls = new Map<string, number>();
  for (const { name: tool, fault } of toolCalls.slice(0, -1)) {
    const call = (calls.get(tool) ?? 0) + 1;
    calls.set(tool, call);
    if (fault !== undefined || !tools.includes(tool)) continue;
    for (const effect of effects) yield* [[{ tool, call, ...effect }], [...plan, { tool, call, ...effect }]];
  }
}
