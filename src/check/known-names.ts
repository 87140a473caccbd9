import { CannotTellError, UsageError } from '../trace/errors.ts';
import { nearMiss } from '../trace/near-miss.ts';
import { clip } from '../trace/preview.ts';
import { toJsonSchema } from '../trace/schema.ts';
import type { Trace } from '../trace/trace.ts';
import { isRecord, kindOf } from '../trace/values.ts';
import { type CallFields, literalName, type Pattern } from './pattern.ts';

/** Enough to catch a slip, while a list of thousands of missing tools still fails quickly. */
const MOST_NAMES_TRIED = 50;

/** A pattern that matches nothing because it is misspelt would pass every "never" check. This refuses it. */
export function requireKnownNames(patterns: readonly Pattern[], traces: readonly Trace[]): void {
  const known = new Set<string>();
  let declared = false;
  for (const trace of traces) {
    for (const tool of trace.tools) {
      known.add(tool.name);
      declared ||= tool.origin === 'declared';
    }
  }

  let tried = 0;
  for (const pattern of patterns) {
    if (typeof pattern === 'object' && 'agent' in pattern) requireAgentNames(traces);
    const name = literalName(pattern);
    if (name === undefined || known.has(name)) continue;
    if (traces.some((trace) => trace.toolCalls.some((call) => call.name === name))) continue;

    const meant = nearMiss(name, known);
    if (meant !== undefined) throw new UsageError(`There is no tool "${name}". Did you mean "${meant}"?`);
    if (declared)
      throw new UsageError(`There is no tool "${name}". The tools are: ${clip([...known].join(', '), 300)}.`);
    if (++tried === MOST_NAMES_TRIED) return;
  }
}

/** The same for the names of a pattern's arguments. Call it only where the pattern matched nothing. */
export function requireKnownArguments(pattern: Pattern, trace: Trace): void {
  const name = literalName(pattern);
  const { args } = pattern as CallFields;
  if (name === undefined || !isRecord(args) || kindOf(args) !== 'Object' || 'asymmetricMatch' in args) return;
  for (const key of Object.keys(args)) requireKnownArgument(key, name, trace);
}

export function requireKnownArgument(key: string, tool: string, trace: Trace): void {
  const schema = toJsonSchema(trace.tools.find(({ name }) => name === tool)?.inputSchema);
  const known = new Set(isRecord(schema) && isRecord(schema.properties) ? Object.keys(schema.properties) : []);
  for (const { name, args } of trace.toolCalls) {
    if (name === tool && isRecord(args)) for (const seen in args) known.add(seen);
  }
  const meant = known.has(key) ? undefined : nearMiss(key, known);
  if (meant !== undefined) throw new UsageError(`${tool} has no argument "${key}". Did you mean "${meant}"?`);
}

function requireAgentNames(traces: readonly Trace[]): void {
  const calls = traces.flatMap((trace) => trace.toolCalls);
  if (calls.length === 0 || calls.some((call) => call.agent !== null)) return;
  throw new CannotTellError('the pattern names an agent, but the trace does not say which agent made each call.');
}
