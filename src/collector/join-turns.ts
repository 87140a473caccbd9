import { joinSent, withSent } from '../trace/sent.ts';
import { seal } from '../trace/stored.ts';
import { type ToolCall, type Trace, wasStopped } from '../trace/trace.ts';
import { canonical } from '../util/values.ts';
import { sumOfAll, totalSpend } from './metrics.ts';

/** A later turn's trace added to a conversation's, with its ticks, steps and turns carried on. */
export function joinTurn(whole: Trace, next: Trace): Trace {
  const ticks = lastTick(whole);
  const steps = whole.modelCalls.length;
  const turns = lastTurn(whole);
  const later = <Item extends { tick: number }>(item: Item): Item => ({ ...item, tick: item.tick + ticks });
  const [before, after] = [whole.metrics, next.metrics];
  // A call that waited for approval runs in a later turn, where no reply asked for it or the provider repeats it.
  const waiting = new Map(whole.toolCalls.filter(mayBeResumed).map((call) => [keyOf(call), call]));
  const originOf = (call: ToolCall): ToolCall | undefined =>
    call.step === null || call.executedBy === 'provider' ? waiting.get(keyOf(call)) : undefined;
  const resumed = new Set(next.toolCalls.map(originOf));
  // The first failure stands, unless it would hide from a budget that a later turn was cut short.
  const endsAsNext = whole.status === 'completed' || (wasStopped(next) && !wasStopped(whole));

  return seal({
    ...whole,
    source: next.source === 'live' ? 'live' : whole.source,
    output: next.output,
    ...(next.workspace && { workspace: next.workspace }),
    text: next.text,
    ...(endsAsNext && { status: next.status, error: next.error }),
    messages: [
      ...whole.messages,
      ...next.messages.map((message) => ({ ...later(message), turn: message.turn + turns })),
    ],
    tools: [
      ...new Map([...whole.tools, ...next.tools].map((tool) => [`${tool.namespace} ${tool.name}`, tool])).values(),
    ],
    toolCalls: [
      ...whole.toolCalls.filter((call) => !resumed.has(call)),
      ...next.toolCalls.map((call) => ({
        ...withLaterTicks(call, ticks),
        step: call.step === null ? null : call.step + steps,
        turn: call.turn + turns,
        ...keptFrom(originOf(call), call),
      })),
    ],
    modelCalls: withSent(
      [
        ...whole.modelCalls,
        ...next.modelCalls.map((call) => ({ ...later(call), step: call.step + steps, turn: call.turn + turns })),
      ],
      joinSent(whole, next),
    ),
    attempts: [...whole.attempts, ...next.attempts.map(later)],
    handoffs: [...whole.handoffs, ...next.handoffs.map(later)],
    metrics: {
      ...totalSpend([before, after].map((metrics) => ({ usage: metrics, costUsd: metrics.costUsd }))),
      durationMs: sumOfAll([before.durationMs, after.durationMs]),
      steps: sumOfAll([before.steps, after.steps]),
    },
    gaps: [...whole.gaps, ...next.gaps],
    rules: [],
  });
}

export const withLaterTicks = (call: ToolCall, ticks: number): ToolCall => ({
  ...call,
  requestedTick: call.requestedTick + ticks,
  finishedTick: call.finishedTick === null ? null : call.finishedTick + ticks,
});

const mayBeResumed = ({ status, step, approval }: ToolCall): boolean =>
  status === 'unfinished' && (step !== null || approval !== undefined);

/** What only the turn that asked for a call knows of it. */
function keptFrom(origin: ToolCall | undefined, call: ToolCall): Partial<ToolCall> {
  if (!origin) return {};
  const { requestedArgs = origin.args } = origin;
  const approval = call.approval ?? origin.approval;
  return {
    step: origin.step,
    agent: call.agent ?? origin.agent,
    ...(approval !== undefined && { approval }),
    ...(canonical(requestedArgs) !== canonical(call.args) && { requestedArgs }),
  };
}

const keyOf = ({ id, name }: ToolCall): string => `${name} ${id}`;

const highest = (values: number[], least: number): number => values.reduce((a, b) => Math.max(a, b), least);

export function lastTick({ messages, modelCalls, attempts, handoffs, toolCalls }: Trace): number {
  const ticks = [...messages, ...modelCalls, ...attempts, ...handoffs].map(({ tick }) => tick);
  return highest([...ticks, ...toolCalls.map((call) => call.finishedTick ?? call.requestedTick)], 0);
}

function lastTurn({ messages, modelCalls, toolCalls }: Trace): number {
  return highest(
    [...messages, ...modelCalls, ...toolCalls].map(({ turn }) => turn),
    1,
  );
}
