// A tool's definition in any provider's or framework's words, where nothing says whose they are.
import { isStandardSchema } from '../trace/schema.ts';
import { isList, isRecord } from '../util/values.ts';

type Definition = Record<string, unknown>;

const SCHEMA_KEYS = ['inputSchema', 'parameters', 'input_schema', 'parametersJsonSchema', 'schema', 'inputJsonSchema'];

/** OpenAI and Bedrock put a definition inside an object, and Gemini puts several there. */
export function definitionsIn(entry: Definition): Definition[] {
  const inner = entry.function ?? entry.toolSpec ?? entry.functionDeclarations;
  return isList(inner) || isRecord(inner) ? [inner].flat().filter(isRecord) : [entry];
}

/** A schema may also stand for its tool. */
export function schemaIn(tool: unknown): unknown {
  if (isStandardSchema(tool)) return tool;
  if (!isRecord(tool)) return undefined;
  const schema = tool.type === 'object' ? tool : SCHEMA_KEYS.map((key) => tool[key]).find((one) => one != null);
  // Bedrock has it under `json`.
  return isRecord(schema) && isRecord(schema.json) ? schema.json : schema;
}
