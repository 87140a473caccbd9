import { parsedIfJson } from '../../formats/content.ts';
import { numberOf, textOf } from '../../formats/fields.ts';
import { resultEvent } from '../../formats/index.ts';
import { hostedUnits } from '../../formats/openai.ts';
import type { RunEndEvent, RunStartEvent, TraceEvent } from '../../trace/events.ts';
import { isUnknown } from '../../util/values.ts';
import { isSummary } from '../messages/turn.ts';
import { costOf, first, handoffOf, labelsOf, modelOf, usageOf } from './attributes.ts';
import { argsOf, type Call, joinCalls, newEntries, NOT_RECORDED, type Reply } from './calls.ts';
import { offeredIn, promptOf, replyOf } from './content.ts';
import { missingCalls } from './missing.ts';
import { byStart, momentsOf } from './order.ts';
import { isOwn, isUntimed, runStatus, statedGaps, wasExecuted } from './own.ts';
import { totalsOf } from './totals.ts';
import type { Node } from './tree.ts';

const NO_CONTENT = "the spans leave out arguments or results. Turn on the instrumentation's content capture.";

/** The events of one run. `tree` is in the order of `spanTree`. */
export function runEvents(tree: readonly Node[]): TraceEvent[] {
  const nodes = tree.filter(({ kind }) => kind === 'model' || kind === 'tool' || kind === 'handoff').sort(byStart);
  const { replies, calls } = joinCalls(nodes);
  const root = rootOf(tree);
  const events: TraceEvent[] = [];
  const said = new Set<string>();
  const runningTools = new Set<Node>();

  for (const { node, isEnd } of momentsOf(nodes)) {
    const place = { parentId: node.within && calls.get(node.within)?.request.id, agent: node.agent, at: node.start };
    const [reply, call] = [replies.get(node), calls.get(node)];
    if (reply) {
      for (const { told, ran } of reply.answered) if (told && !ran) events.push(resultEvent(told));
      if (!node.within && !isSubAgents(node, runningTools))
        for (const event of newMessages(reply, said)) events.push(event);
      for (const event of modelEvents(node, reply, place)) events.push(event);
    } else if (!call) {
      events.push({ type: 'handoff', from: node.agent, to: handoffOf(node)! });
    } else if (isEnd) {
      runningTools.delete(node);
      events.push(toolEnd(node, call));
    } else {
      runningTools.add(node);
      const executed = wasExecuted(node.attributes);
      const { id, name, rawArgs, executedBy } = call.request;
      events.push({
        type: 'tool-start',
        witness: 'framework',
        id,
        name,
        args: argsOf(call),
        rawArgs,
        executedBy,
        executed,
        ...place,
      });
    }
  }

  const told = promptOf(root.attributes)?.findLast((entry) => entry.role === 'user');
  const given = told && 'text' in told ? told.text : parsedIfJson(first(root.attributes, 'input.value'));
  const asked = events.find((event) => event.type === 'message' && event.role === 'user') as
    | { text: string }
    | undefined;
  if (!asked && typeof given === 'string') events.unshift({ type: 'message', role: 'user', text: given });
  if (events.some(lacksValues)) events.push({ type: 'gap', missing: 'content', reason: NO_CONTENT });
  events.push(...statedGaps(root.attributes));
  const missing = !isOwn(root.attributes) && missingCalls(tree, replies, calls);
  if (missing) events.push({ type: 'gap', missing: 'calls', reason: missing });
  const last = [...replies].findLast(([node]) => !node.within)?.[1];
  return [runStart(tree, root, given ?? asked?.text), ...events, runEnd(tree, root, last)];
}

/** Some tracers hang a sub-agent from the workflow, and not from the tool call that is running it. */
const isSubAgents = (request: Node, runningTools: ReadonlySet<Node>): boolean =>
  [...runningTools].some((tool) => tool.agent !== request.agent);

/** The outermost span that is the agent's and not its web server's. */
const rootOf = (tree: readonly Node[]): Node => tree.find(({ kind }) => kind !== 'foreign')!;

/** When a span ended, where that was measured. */
const endOf = ({ end, attributes }: Node): number | undefined =>
  isUntimed(attributes) ? undefined : (end ?? undefined);

/** Every prompt repeats the conversation so far, of which only the text is this run's concern. */
function newMessages({ prompt = [] }: Reply, said: Set<string>): TraceEvent[] {
  const entries = said.size === 0 ? prompt : newEntries(prompt);
  const offset = prompt.length - entries.length;
  return entries.flatMap((entry, index) => {
    if (entry.role === 'tool' || (entry.role === 'assistant' && !entry.text) || isSummary(entry.text)) return [];
    // A retry sends the same message in the same place.
    const key = `${offset + index} ${entry.text}`;
    if (said.has(key)) return [];
    said.add(key);
    return [{ type: 'message', role: entry.role, text: entry.text }];
  });
}

/** A reply's calls count as requested when its request was sent, so all of it is told then. */
function modelEvents(node: Node, reply: Reply, place: { at: number }): TraceEvent[] {
  const { model, provider, finishReason, billing, said } = reply;
  const usage = usageOf(node.attributes);
  if (node.error && !usage && !reply.isRecorded && reply.calls.length === 0) {
    const status = numberOf(node.attributes['http.response.status_code']);
    return [{ type: 'model-error', model, provider, status, message: node.error, at: node.start }];
  }
  const toolCalls = reply.calls.map(({ request }) => request);
  const hosted = toolCalls.filter((call) => call.executedBy === 'provider').map((call) => call.name);
  const offered = offeredIn(node.attributes);
  const id = node.id;
  return [
    // Tracers drop attributes past a limit, so a list of tools makes no call invalid.
    { type: 'tools', tools: [...offered, ...toolCalls.map(({ name }) => ({ name }))] },
    { type: 'model-start', witness: 'wire', id, ...place },
    {
      type: 'model-call',
      witness: 'wire',
      id,
      model,
      provider,
      finishReason,
      billing: { ...billing, units: { ...billing.units, ...hostedUnits(hosted) } },
      usage,
      toolCalls,
      ...place,
      at: endOf(node),
      costUsd: costOf(node.attributes),
      text: said.text,
      error: node.error,
    },
    ...said.results.map((result) => resultEvent(result)),
  ];
}

function toolEnd(node: Node, { request, ran, told }: Call): TraceEvent {
  const { error } = node;
  const status = ran?.status ?? (told?.isError ? 'error' : undefined);
  const result = [ran?.result, told?.result].find((value) => value !== undefined);
  return {
    type: 'tool-end',
    witness: 'framework',
    id: request.id,
    result: result === undefined && !error ? NOT_RECORDED : result,
    error,
    status,
    at: endOf(node),
  };
}

function lacksValues(event: TraceEvent): boolean {
  if (event.type === 'model-call') return event.toolCalls?.some(({ args }) => isUnknown(args)) === true;
  return (
    (event.type === 'tool-start' && isUnknown(event.args)) || (event.type === 'tool-end' && isUnknown(event.result))
  );
}

function runStart(tree: readonly Node[], root: Node, input: unknown): RunStartEvent {
  const metadata: Record<string, string> = {};
  for (const node of tree) {
    for (const [key, value] of Object.entries(labelsOf(node.attributes))) if (value !== null) metadata[key] ??= value;
    if (node.agent !== null) metadata.agentType ??= node.agent;
  }
  return {
    type: 'run-start',
    id: textOf(root.attributes['tracespec.run_id']) ?? root.traceId,
    input,
    metadata,
    at: root.start,
  };
}

function runEnd(tree: readonly Node[], root: Node, last: Reply | undefined): RunEndEvent {
  const isWhole = root.kind !== 'model' && root.kind !== 'tool';
  const stated = isWhole ? root.attributes : {};
  const own = tree.filter(({ kind }) => kind !== 'foreign');
  const at = own.reduce((latest, { end }) => Math.max(latest, end ?? Infinity), 0);
  return {
    type: 'run-end',
    ...totalsOf(tree),
    model: last ? undefined : modelOf(root.attributes).model,
    output: parsedIfJson(first(stated, 'output.value')) ?? textOf(last?.said.text) ?? replyOf(stated)?.text,
    error: isWhole ? root.error : null,
    status: runStatus(root.attributes),
    at: isUntimed(root.attributes) ? undefined : at,
  };
}
