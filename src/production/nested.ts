// An instrumented agent that is called inside a run starts no run of its own. The outer run so sees all of it, and keeps
// its script, stubs and limits in force. The agent's own sinks and rules get the part of that run which it made.
import { AsyncLocalStorage } from 'node:async_hooks';
import type { CallView, CollectorEvent } from '../collector/events.ts';
import { type PartOfRun, traceOfPart } from '../collector/part-of-run.ts';
import { toTraceError } from '../errors/errors.ts';
import type { InnerPart } from '../runtime/enforce.ts';
import type { Run } from '../runtime/run.ts';
import { inScope, type Scope } from '../runtime/scope.ts';
import type { AgentEnding } from '../runtime/with-run.ts';
import { snapshot } from '../trace/snapshot.ts';
import { type Metadata, type Trace, unseenPart } from '../trace/trace.ts';
import { now } from '../util/clock.ts';
import { shared } from '../util/shared.ts';
import { SinkDispatcher, sinksOf } from './sinks/dispatcher.ts';
import type { Sink } from './sinks/sink.ts';

/** One instrumented call inside a run. */
interface InnerAgent {
  run: Run;
  /** The instrumented call around this one. */
  outer: InnerAgent | undefined;
  dispatcher: SinkDispatcher;
  /** Unset once it has been reported. */
  part: PartOfRun | undefined;
}

const innerAgents = (): AsyncLocalStorage<InnerAgent> => shared('inner-agents', () => new AsyncLocalStorage());

const OUTLIVED = unseenPart('the run around this agent ended first. Await the agent there.');

interface Opening {
  input: unknown;
  metadata: Metadata;
  sinks: readonly Sink[];
}

/** `resume` runs the agent's code. `end` hands its part of the run to `report`. */
export function openInnerAgent(
  scope: Scope,
  opening: Opening,
  report: (trace: Trace, dispatcher: SinkDispatcher) => void,
): { part: InnerPart; resume: <Result>(work: () => Result) => Result; end: (ending: AgentEnding) => void } {
  const { run } = scope;
  // Held here, since the run lets go of it if it ends first.
  const { collector } = run;
  const input = snapshot(opening.input);
  const { sessionId, userId } = collector.metadata;
  const metadata = { sessionId, userId, ...(snapshot(opening.metadata) as Metadata) };
  const messages = typeof input === 'string' ? [{ role: 'user', text: input, turn: 1, tick: 0 } as const] : [];

  const outer = innerAgentOf(run);
  const around = [...sinksOf(run), ...chainOf(outer).flatMap(({ dispatcher }) => dispatcher.sinks)];
  const served = new Set(around.map(({ target }) => target));
  const own = opening.sinks.filter(({ target }) => !served.has(target));
  const rulesOnly = opening.sinks.filter(({ target }) => served.has(target));
  const dispatcher = new SinkDispatcher(own, run, { metadata, rulesOnly });
  const agent: InnerAgent = {
    run,
    outer,
    dispatcher,
    part: { input, metadata, startedAt: now(), calls: [], steps: [], messages, end: { type: 'run-end' } },
  };
  run.state('inner-agents', () => attributeEvents(run));

  return {
    part: {
      soFar: agent.part!,
      isCurrent: () => chainOf(innerAgentOf(run)).includes(agent),
      isOpen: () => agent.part !== undefined,
    },
    resume: (work) => innerAgents().run(agent, () => inScope(scope, work)),
    end(ending) {
      const { part } = agent;
      if (!part) return;
      agent.part = undefined;
      const error = 'error' in ending ? toTraceError(ending.error) : undefined;
      const end = { ...part.end, ...ending, error, at: now() };
      report(traceOfPart(collector, { ...part, end }, run.closed ? OUTLIVED : []), dispatcher);
    },
  };
}

function innerAgentOf(run: Run): InnerAgent | undefined {
  const agent = innerAgents().getStore();
  return agent?.run === run ? agent : undefined;
}

const chainOf = (agent: InnerAgent | undefined): InnerAgent[] => (agent ? [agent, ...chainOf(agent.outer)] : []);

/** From now on, gives each call and message of the run to the agents inside which it began. */
function attributeEvents(run: Run): void {
  const ofCall = new WeakMap<CallView, InnerAgent[]>();
  const ofRequest = new Map<string, InnerAgent[]>();
  const counts = (): number[] => [run.collector.calls.length, run.collector.steps, run.collector.messages.length];
  let counted = counts();

  const ownersOf = (event: CollectorEvent): InnerAgent[] => {
    const here = chainOf(innerAgentOf(run));
    if (event.type !== 'model-start' && event.type !== 'model-call') return here;
    // A reply arrives in the context of whichever request opened its connection.
    const request = `${event.witness}:${event.id}`;
    if (event.type === 'model-start') ofRequest.set(request, here);
    return ofRequest.get(request) ?? here;
  };

  run.on('event', (event) => {
    const owners = ownersOf(event);
    const { calls, steps, messages } = run.collector;
    const [knownCalls, knownSteps, knownMessages] = counted;
    counted = counts();
    for (const call of calls.slice(knownCalls)) ofCall.set(call, owners);
    for (const { part } of owners) {
      part?.calls.push(...calls.slice(knownCalls));
      part?.messages.push(...messages.slice(knownMessages));
      if (steps !== knownSteps) part?.steps.push(steps);
      if (part && event.type === 'run-end') part.end = event;
    }
  });
  run.on('toolEnd', (call) => ofCall.get(call)?.forEach(({ dispatcher }) => dispatcher.toolEnded(call)));
}
