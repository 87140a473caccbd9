import { UsageError } from '../../errors/errors.ts';
import { preview } from '../../redact/preview.ts';
import { isStandardSchema } from '../../trace/schema.ts';
import { isList, isRecord } from '../../util/values.ts';

/** The harness's `tools`, tools in the form that a provider or a framework has for them, or a list of names. */
export type Tools = Readonly<Record<string, unknown>> | readonly (string | object)[];

/** Each tool's schema, where it has one. */
export type Schemas = ReadonlyMap<string, unknown>;

const SCHEMA_KEYS = ['inputSchema', 'parameters', 'input_schema', 'parametersJsonSchema', 'schema', 'inputJsonSchema'];

export function readTools(tools: unknown, owner: string): Schemas {
  // An MCP server's list, Bedrock's `toolConfig` and an agent of the OpenAI Agents SDK all have the list in `tools`.
  const list = isRecord(tools) && isList(tools.tools) ? tools.tools : tools;
  const named = isList(list) ? list.flatMap(withNames) : isRecord(list) ? Object.entries(list) : [];
  if (named.length === 0) {
    throw new UsageError(`${owner} takes tools, as { name: tool } or as a list, but received ${preview(tools)}.`);
  }
  return new Map(named.map(([name, tool]) => [name, schemaOf(tool)]));
}

function withNames(tool: unknown): [string, unknown][] {
  if (typeof tool === 'string') return [[tool, undefined]];
  if (isRecord(tool)) {
    const inner = tool.function ?? tool.toolSpec ?? tool.functionDeclarations;
    if (isRecord(inner) || isList(inner)) return [inner].flat().flatMap(withNames);
    const name = [tool.name, tool.toolName, tool.id].find((one) => typeof one === 'string');
    if (name !== undefined) return [[name, tool]];
    // A provider's own tool, such as web search, is not for the agent to run.
    if (typeof tool.type === 'string') return [];
  }
  throw new UsageError(`A tool in a list must be a name or have one, but is ${preview(tool)}.`);
}

function schemaOf(tool: unknown): unknown {
  if (isStandardSchema(tool)) return tool;
  if (!isRecord(tool)) return undefined;
  const schema = tool.type === 'object' ? tool : SCHEMA_KEYS.map((key) => tool[key]).find((one) => one != null);
  // Bedrock has it under `json`.
  return isRecord(schema) && isRecord(schema.json) ? schema.json : schema;
}
