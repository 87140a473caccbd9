import { UsageError } from '../errors/errors.ts';
import { toJsonSchema } from '../trace/schema.ts';
import { type Approval, APPROVALS, TOOL_STATUSES, type ToolCall, type ToolStatus, type Trace } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { fieldsIn } from './compare.ts';
import { refuseSlip } from './known-names.ts';
import { fieldsOf, literalName, ofTool, type Pattern } from './pattern.ts';

/** What is known of one place in a tool's arguments or results. */
interface KnownPlace {
  calls: readonly ToolCall[];
  /** What a call holds there; nothing for a call of another tool. */
  valueIn(call: ToolCall): unknown;
  /** Its JSON Schema, which takes time to make and is seldom needed. */
  schema(): unknown;
}

/** Refuses a misspelt key in a pattern's arguments or result. Call it only where the pattern matched nothing. */
export function assertKnownFields(pattern: Pattern, trace: Trace): void {
  const { args, result } = fieldsOf(pattern);
  const tool = literalName(pattern) ?? 'The tool';
  if (fieldsIn(args)) assertKnownKeys(args, placeOf('args', pattern, trace), `${tool} has no argument`);
  if (fieldsIn(result)) assertKnownKeys(result, placeOf('result', pattern, trace), `${tool} has no result field`);
}

/** Refuses `toHaveCalledTool(name, { times: 2 })`, which matches nothing and so would pass under `.not`. */
export function refuseOptionsAsArguments(pattern: Pattern, trace: Trace): void {
  const given = fieldsIn(fieldsOf(pattern).args) ?? {};
  const isOption = (key: string): boolean =>
    (key === 'status' && TOOL_STATUSES.includes(given[key] as ToolStatus)) ||
    (key === 'approval' && APPROVALS.includes(given[key] as Approval)) ||
    /^(times|executed|args)$/.test(key);
  for (const key of Object.keys(given).filter(isOption)) {
    if (!trace.toolCalls.some(ofTool(pattern)) || keysAt(placeOf('args', pattern, trace)).has(key)) continue;
    throw new UsageError(
      `The tool has no argument "${key}". The arguments come second and the options third, ` +
        'as in toHaveCalledTool(name, { id: 7 }, { times: 2 }).',
    );
  }
}

function placeOf(field: 'args' | 'result', pattern: Pattern, { toolCalls, tools }: Trace): KnownPlace {
  const isOfTool = ofTool(pattern);
  return {
    calls: toolCalls,
    valueIn: (call) => (isOfTool(call) ? call[field] : undefined),
    schema: () =>
      field === 'args' && toJsonSchema(tools.find(({ name }) => name === literalName(pattern))?.inputSchema),
  };
}

function assertKnownKeys(expected: unknown, place: KnownPlace, complaint: string): void {
  for (const [key, inner] of Object.entries(fieldsIn(expected) ?? {})) {
    const holds = (value: unknown): value is Record<string, unknown> =>
      typeof value === 'object' && value !== null && Object.hasOwn(value, key);
    const valueIn = (call: ToolCall): unknown => {
      const outer = place.valueIn(call);
      return holds(outer) ? outer[key] : undefined;
    };
    if (place.calls.some((call) => holds(place.valueIn(call)))) {
      assertKnownKeys(inner, { ...place, valueIn, schema: () => propertiesOf(place.schema())[key] }, complaint);
    } else {
      const known = keysAt(place);
      if (!known.has(key)) refuseSlip(complaint, key, known);
    }
  }
}

function keysAt(place: KnownPlace): Set<string> {
  const keys = new Set(Object.keys(propertiesOf(place.schema())));
  for (const call of place.calls) {
    const value = place.valueIn(call);
    if (isRecord(value)) for (const key in value) keys.add(key);
  }
  return keys;
}

const propertiesOf = (schema: unknown): Record<string, unknown> =>
  isRecord(schema) && isRecord(schema.properties) ? schema.properties : {};
