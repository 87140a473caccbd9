// An instrumented agent that is called inside a run stays in that run, which so sees all of it and keeps its
// script, stubs and limits in force. The agent's own sinks and rules get the part of the run that it made.
import { AsyncLocalStorage } from 'node:async_hooks';
import type { ModelEntry } from '../collector/model-ledger.ts';
import { runMetrics } from '../collector/run-metrics.ts';
import type { ToolEntry } from '../collector/tool-entry.ts';
import { toTraceError } from '../errors/errors.ts';
import type { LiveEnding } from '../harness/execute.ts';
import { inScope, type Run, type Scope } from '../runtime/run.ts';
import type { Watch } from '../runtime/streams/result.ts';
import type { RunEndEvent, TraceEvent } from '../trace/events.ts';
import { snapshot } from '../trace/snapshot.ts';
import { seal } from '../trace/stored.ts';
import { type Message, type Metadata, type Trace, unseenPart } from '../trace/trace.ts';
import { now } from '../util/clock.ts';
import { shared } from '../util/shared.ts';
import { Feed, feedOf } from './sinks/feed.ts';
import type { Receiver } from './sinks/sink.ts';

/** What one instrumented call has made so far. */
interface Part {
  run: Run;
  /** The instrumented call around this one. */
  outer: Part | undefined;
  feed: Feed | undefined;
  tools: ToolEntry[];
  models: ModelEntry[];
  messages: Message[];
  /** Totals that the agent reported itself. */
  totals: RunEndEvent | undefined;
}

const parts = (): AsyncLocalStorage<Part> => shared('parts', () => new AsyncLocalStorage<Part>());

const OUTLIVED = unseenPart('the run around this agent ended first. Await the agent there.');

interface Opening {
  input: unknown;
  metadata: Metadata;
  receivers: readonly Receiver[];
}

export function openPart(scope: Scope, opening: Opening, report: (trace: Trace, feed: Feed) => void): Watch {
  const { run } = scope;
  const startedAt = now();
  const input = snapshot(opening.input);
  const { sessionId, userId } = run.builder.metadata;
  const metadata = { sessionId, userId, ...(snapshot(opening.metadata) as Metadata) };
  const messages: Message[] = typeof input === 'string' ? [{ role: 'user', text: input, turn: 1, tick: 0 }] : [];
  const outer = partIn(run);
  const part: Part = { run, outer, feed: undefined, tools: [], models: [], messages, totals: undefined };

  const around = [feedOf(run), ...chainOf(outer).map(({ feed }) => feed)];
  const served = new Set(around.flatMap((feed) => feed?.receivers ?? []).map(({ target }) => target));
  const own = opening.receivers.filter(({ target }) => !served.has(target));
  const rulesOnly = opening.receivers.filter(({ target }) => served.has(target));
  const feed = (part.feed = new Feed(own, run, { input, metadata, rulesOnly }));
  attribute(run);

  const enter = <Result>(work: () => Result): Result => parts().run(part, () => inScope(scope, work));
  return {
    enter,
    resume: enter,
    end: (ending) => report(traceOf(part, { input, metadata, startedAt }, ending), feed),
  };
}

function partIn(run: Run): Part | undefined {
  const part = parts().getStore();
  return part?.run === run ? part : undefined;
}

const chainOf = (part: Part | undefined): Part[] => (part ? [part, ...chainOf(part.outer)] : []);

/** From now on, gives each call and message of the run to the parts inside which it began. */
function attribute(run: Run): void {
  const attributed = shared('attributed', () => new WeakSet<Run>());
  if (attributed.has(run)) return;
  attributed.add(run);

  const { builder } = run;
  const owners = new Map<ToolEntry | string, Part[]>();
  let [tools, models, messages] = [
    builder.tools.entries.length,
    builder.models.entries.length,
    builder.messages.length,
  ];
  const ownersOf = (event: TraceEvent | undefined): Part[] => {
    const here = chainOf(partIn(run));
    if (event?.type !== 'model-start' && event?.type !== 'model-call') return here;
    // A reply arrives in the context of whichever request opened its connection.
    const request = `${event.witness}:${event.id}`;
    if (event.type === 'model-start') owners.set(request, here);
    return owners.get(request) ?? here;
  };

  run.watch((event) => {
    const chain = ownersOf(event);
    for (const entry of builder.tools.entries.slice(tools)) owners.set(entry, chain);
    for (const part of chain) {
      part.tools.push(...builder.tools.entries.slice(tools));
      part.models.push(...builder.models.entries.slice(models));
      part.messages.push(...builder.messages.slice(messages));
      if (event?.type === 'run-end') part.totals = event;
    }
    [tools, models, messages] = [builder.tools.entries.length, builder.models.entries.length, builder.messages.length];
  });
  const earlier = builder.onToolEnd;
  builder.onToolEnd = (entry) => {
    earlier?.(entry);
    for (const { feed } of owners.get(entry) ?? []) feed!.toolEnded(entry);
  };
}

function traceOf(part: Part, start: Pick<Trace, 'input' | 'metadata' | 'startedAt'>, ending: LiveEnding): Trace {
  const { builder, closed } = part.run;
  const whole = builder.trace();
  const steps = new Map(part.models.map(({ step }, index) => [step, index + 1]));
  const ids = new Set(part.tools.map(({ publicId }) => publicId));
  const parentOf = ({ parentId }: { parentId: string | null }): string | null => (ids.has(parentId!) ? parentId : null);
  const modelCalls = part.models.map(({ step }) => whole.modelCalls[step - 1]!);
  const toolCalls = part.tools.map(({ index }) => whole.toolCalls[index]!);
  const gaps = closed ? [...whole.gaps, ...OUTLIVED] : whole.gaps;
  const end = { ...part.totals, type: 'run-end', at: now() } as const;
  const error = 'error' in ending ? toTraceError(ending.error) : null;
  return seal({
    ...whole,
    ...start,
    id: crypto.randomUUID(),
    output: 'output' in ending ? ending.output : undefined,
    status: 'status' in ending ? ending.status : error ? 'failed' : 'completed',
    error,
    messages: part.messages,
    toolCalls: toolCalls.map((call) => ({ ...call, step: steps.get(call.step!) ?? null, parentId: parentOf(call) })),
    modelCalls: modelCalls.map((call) => ({ ...call, step: steps.get(call.step)!, parentId: parentOf(call) })),
    metrics: runMetrics({
      calls: modelCalls,
      gaps,
      prices: undefined,
      model: undefined,
      end,
      startedAt: start.startedAt,
    }),
    gaps,
  });
}
