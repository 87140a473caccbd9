import { CannotTellError, UsageError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import type { Trace } from '../trace/trace.ts';
import { clip } from '../util/format.ts';
import { nearMiss, resembles } from '../util/near-miss.ts';
import { type CallFields, fieldsOf, literalName, ofTool, type Pattern } from './pattern.ts';

/** Pairs of names compared in search of a slip, so that thousands of missing tools still fail quickly. */
const MOST_COMPARED = 100_000;

/**
 * A pattern that matches nothing because it is misspelt would pass every "never" check. This refuses it.
 * A name is no slip for one of `listed`, since whoever lists both means both.
 */
export function assertKnownNames(
  patterns: readonly Pattern[],
  traces: readonly Trace[],
  listed: readonly Pattern[] = [],
): void {
  assertKnownAgents(patterns, traces);
  const known = new Set<string>();
  let declared = false;
  for (const trace of traces) {
    for (const tool of trace.tools) {
      known.add(tool.name);
      declared ||= tool.origin === 'declared';
    }
  }
  const strangers = new Set<string>();
  for (const pattern of patterns) {
    const { name } = fieldsOf(pattern);
    if (typeof name === 'string' && !known.has(name)) strangers.add(name);
  }
  if (strangers.size === 0) return;
  for (const trace of traces) for (const call of trace.toolCalls) strangers.delete(call.name);

  const spelt = new Set(listed.map(literalName));
  const unlisted = [...known].filter((name) => !spelt.has(name));
  for (const name of [...strangers].slice(0, Math.ceil(MOST_COMPARED / known.size))) {
    refuseLookalike('tool', name, unlisted);
    if (declared) {
      const tools = clip([...known].join(', '), 300);
      throw new UsageError(`There is no tool ${preview(name)}. The tools are: ${tools}. ${absentAdvice(name)}`);
    }
  }
}

/** Before any run, only a slip shows: a framework or a server may yet offer other tools. */
export function refuseLookalikeTools(patterns: readonly Pattern[], declared: readonly string[]): void {
  for (const { name } of patterns.map(fieldsOf)) if (typeof name === 'string') refuseLookalike('tool', name, declared);
}

const absentAdvice = (name: string): string => `If it is rightly missing, write absent(${preview(name)}).`;

function refuseLookalike(kind: 'tool' | 'agent', name: string, known: Iterable<string>): void {
  const meant = resembles(name, known);
  if (meant === undefined) return;
  throw new UsageError(`There is no ${kind} ${preview(name)}. Did you mean ${preview(meant)}? ${absentAdvice(name)}`);
}

export function refuseSlip(complaint: string, name: string, known: Iterable<string>): void {
  const meant = nearMiss(name, known);
  if (meant !== undefined) throw new UsageError(`${complaint} ${preview(name)}. Did you mean ${preview(meant)}?`);
}

export function assertKnownAgent(agent: unknown, traces: readonly Trace[]): void {
  if (typeof agent !== 'string') return;
  const named = traces.flatMap(({ handoffs, modelCalls, toolCalls }) => [
    ...handoffs.flatMap(({ from, to }) => [from, to]),
    ...[...modelCalls, ...toolCalls].map((call) => call.agent),
  ]);
  const known = new Set(named.filter((name) => name !== null));
  if (!known.has(agent)) refuseLookalike('agent', agent, known);
}

function assertKnownAgents(patterns: readonly Pattern[], traces: readonly Trace[]): void {
  const naming = patterns.filter((pattern): pattern is CallFields => typeof pattern === 'object' && 'agent' in pattern);
  if (naming.length === 0) return;
  for (const agent of new Set(naming.map((pattern) => pattern.agent))) assertKnownAgent(agent, traces);

  const calls = traces.flatMap((trace) => trace.toolCalls);
  if (calls.some((call) => call.agent !== null)) return;
  if (naming.some((pattern) => calls.some(ofTool(pattern)))) {
    throw new CannotTellError('the pattern names an agent, but the trace does not say which agent made each call.');
  }
}
