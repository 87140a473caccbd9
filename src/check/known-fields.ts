import { UsageError } from '../trace/errors.ts';
import { toJsonSchema } from '../trace/schema.ts';
import { TOOL_STATUSES, type ToolStatus, type Trace } from '../trace/trace.ts';
import { isRecord } from '../trace/values.ts';
import { fieldsIn } from './compare.ts';
import { refuseSlip } from './known-names.ts';
import { fieldsOf, literalName, ofTool, type Pattern } from './pattern.ts';

/** What is known of one place in a tool's arguments or results. */
interface Place {
  /** What the calls hold there. */
  values: unknown[];
  /** Its JSON Schema, which takes time to make and is seldom needed. */
  schema(): unknown;
}

/** Refuses a misspelt key in a pattern's arguments or result. Call it only where the pattern matched nothing. */
export function requireKnownFields(pattern: Pattern, trace: Trace): void {
  const { args, result } = fieldsOf(pattern);
  const tool = literalName(pattern) ?? 'The tool';
  if (fieldsIn(args)) requireKnownKeys(args, argumentsOf(pattern, trace), `${tool} has no argument`);
  if (!fieldsIn(result)) return;
  const values = trace.toolCalls.filter(ofTool(pattern)).map((call) => call.result);
  requireKnownKeys(result, { values, schema() {} }, `${tool} has no result field`);
}

/** Refuses `toHaveCalledTool(name, { times: 2 })`, which matches nothing and so would pass under `.not`. */
export function refuseOptionsAsArguments(pattern: Pattern, trace: Trace): void {
  const given = fieldsIn(fieldsOf(pattern).args) ?? {};
  const isOption = (key: string): boolean =>
    key === 'status' ? TOOL_STATUSES.includes(given[key] as ToolStatus) : /^(times|executed|args)$/.test(key);
  for (const key of Object.keys(given).filter(isOption)) {
    const place = argumentsOf(pattern, trace);
    if (place.values.length === 0 || keysAt(place).has(key)) continue;
    throw new UsageError(
      `The tool has no argument "${key}". The arguments come second and the options third, ` +
        'as in toHaveCalledTool(name, { id: 7 }, { times: 2 }).',
    );
  }
}

function argumentsOf(pattern: Pattern, trace: Trace): Place {
  return {
    values: trace.toolCalls.filter(ofTool(pattern)).map((call) => call.args),
    schema: () => toJsonSchema(trace.tools.find(({ name }) => name === literalName(pattern))?.inputSchema),
  };
}

function requireKnownKeys(expected: unknown, place: Place, complaint: string): void {
  for (const [key, inner] of Object.entries(fieldsIn(expected) ?? {})) {
    const holds = (value: unknown): value is Record<string, unknown> =>
      typeof value === 'object' && value !== null && Object.hasOwn(value, key);
    if (!place.values.some(holds)) {
      const known = keysAt(place);
      if (!known.has(key)) refuseSlip(complaint, key, known);
    } else if (fieldsIn(inner)) {
      const values = place.values.filter(holds).map((value) => value[key]);
      requireKnownKeys(inner, { values, schema: () => propertiesOf(place.schema())[key] }, complaint);
    }
  }
}

function keysAt(place: Place): Set<string> {
  const keys = new Set(Object.keys(propertiesOf(place.schema())));
  for (const value of place.values) if (isRecord(value)) for (const key in value) keys.add(key);
  return keys;
}

const propertiesOf = (schema: unknown): Record<string, unknown> =>
  isRecord(schema) && isRecord(schema.properties) ? schema.properties : {};
