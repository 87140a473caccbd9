import { offeredTool, parsedIfJson } from '../formats/content.ts';
import { fieldsOf, listOf, textOf } from '../formats/fields.ts';
import type { OfferedTool } from '../formats/index.ts';
import { definitionsIn, schemaIn } from '../formats/tool-definitions.ts';

/** Tools as a log lists them: in any provider's words, and perhaps as JSON text. */
export function readTools(given: unknown): OfferedTool[] {
  const definitions = listOf(parsedIfJson(given)).flatMap((each) => definitionsIn(fieldsOf(parsedIfJson(each))));
  return definitions.flatMap((tool) => {
    const name = textOf(tool.name);
    return name ? [offeredTool(name, tool, parsedIfJson(schemaIn(tool)))] : [];
  });
}
