import { UsageError } from '../../errors/errors.ts';
import { definitionsIn, schemaIn } from '../../formats/tool-definitions.ts';
import { preview } from '../../redact/preview.ts';
import { isList, isRecord } from '../../util/values.ts';

/** The harness's `tools`, tools in the form that a provider or a framework has for them, or a list of names. */
export type Tools = Readonly<Record<string, unknown>> | readonly (string | object)[];

/** Each tool's schema, where it has one. */
export type Schemas = ReadonlyMap<string, unknown>;

export function readTools(tools: unknown, owner: string): Schemas {
  // An MCP server's list, Bedrock's `toolConfig` and an agent of the OpenAI Agents SDK all have the list in `tools`.
  const list = isRecord(tools) && isList(tools.tools) ? tools.tools : tools;
  const named = isList(list) ? list.flatMap(withNames) : isRecord(list) ? Object.entries(list) : [];
  if (named.length === 0) {
    throw new UsageError(`${owner} takes tools, as { name: tool } or as a list, but received ${preview(tools)}.`);
  }
  return new Map(named.map(([name, tool]) => [name, schemaIn(tool)]));
}

function withNames(entry: unknown): [string, unknown][] {
  if (typeof entry === 'string') return [[entry, undefined]];
  return (isRecord(entry) ? definitionsIn(entry) : [{}]).flatMap((tool): [string, unknown][] => {
    const name = [tool.name, tool.toolName, tool.id].find((one) => typeof one === 'string');
    if (name !== undefined) return [[name, tool]];
    // A provider's own tool, such as web search, is not for the agent to run.
    if (typeof tool.type === 'string') return [];
    throw new UsageError(`A tool in a list must be a name or have one, but is ${preview(entry)}.`);
  });
}
