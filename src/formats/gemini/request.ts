import { isRecord, mapValues } from '../../util/values.ts';
import { offeredTool } from '../content.ts';
import { assertFields, type Fields, fieldsOf, listOf, textOf, wrongShape } from '../fields.ts';
import type { Entry, ModelRequest, OfferedTool } from '../format.ts';
import { outputSchemaIn } from '../output-schema.ts';
import { requiredTools } from '../tool-choice.ts';
import { oneOrMany, partsText, readConversation } from './parts.ts';

export function readRequest(body: unknown, url: URL): ModelRequest {
  const request = assertFields(body, 'the request');
  if (!request.contents) throw wrongShape('`contents`', 'a list', request.contents);
  const tools = oneOrMany(request.tools).map(fieldsOf);
  const instruction = request.systemInstruction ?? request.system_instruction;
  const text = partsText(oneOrMany(fieldsOf(instruction).parts ?? instruction));
  const system: Entry[] = text ? [{ role: 'system', text }] : [];
  const offered = tools.flatMap((tool) => [
    ...oneOrMany(tool.functionDeclarations ?? tool.function_declarations).flatMap(readDeclaration),
    ...((tool.codeExecution ?? tool.code_execution) ? [{ name: 'code_execution' }] : []),
  ]);
  const config = fieldsOf(request.toolConfig ?? request.tool_config);
  const choice = fieldsOf(config.functionCallingConfig ?? config.function_calling_config);
  const allowed = choice.allowedFunctionNames ?? choice.allowed_function_names;
  return {
    model: /\/([^/]+)(?::|%3A)\w+$/.exec(url.pathname)?.[1] ?? null,
    streamed: url.pathname.endsWith('streamGenerateContent'),
    tools: offered,
    requiredTools: requiredTools(offered, textOf(choice.mode)?.toUpperCase() === 'ANY', ...listOf(allowed)),
    outputSchema: readOutputSchema(fieldsOf(request.generationConfig ?? request.generation_config)),
    hasUnlistedTools:
      Boolean(request.cachedContent ?? request.cached_content) ||
      tools.some((tool) => tool.computerUse ?? tool.computer_use),
    conversation: [...system, ...readConversation(oneOrMany(request.contents))],
  };
}

function readOutputSchema(config: Fields): unknown {
  const formats = oneOrMany(config.responseFormat).map((format) => fieldsOf(format).text);
  const older = {
    mimeType: config.responseMimeType ?? config.response_mime_type,
    schema:
      config.responseJsonSchema ??
      config.response_json_schema ??
      toJsonSchema(config.responseSchema ?? config.response_schema),
  };
  return [...formats, older].map(outputSchemaIn).find(Boolean);
}

function readDeclaration(given: unknown): OfferedTool[] {
  const tool = fieldsOf(given);
  const name = textOf(tool.name);
  const schema = tool.parametersJsonSchema ?? tool.parameters_json_schema ?? toJsonSchema(tool.parameters);
  return name ? [offeredTool(name, tool, schema)] : [];
}

/** Gemini's own schemas have types in capitals, counts as text, and `nullable`. */
function toJsonSchema(schema: unknown): unknown {
  if (!isRecord(schema)) return schema;
  const { nullable, ...rest } = schema;
  const converted = mapValues(rest, (value, key) => {
    if (key === 'type' && typeof value === 'string') return value.toLowerCase();
    if (key === 'items') return toJsonSchema(value);
    if (key === 'anyOf') return listOf(value).map(toJsonSchema);
    if (key === 'properties') return mapValues(fieldsOf(value), toJsonSchema);
    return /^(min|max)(Items|Length|Properties)$/.test(key) ? Number(value) : value;
  });
  if (converted.type === 'type_unspecified') delete converted.type;
  // The choices of a numeric enum are given as text too.
  if (converted.enum && (converted.type === 'integer' || converted.type === 'number')) {
    converted.enum = listOf(converted.enum).map(Number);
  }
  return nullable === true ? { anyOf: [converted, { type: 'null' }] } : converted;
}
