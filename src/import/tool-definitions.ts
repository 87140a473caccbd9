import { offeredTool, parsedIfJson } from '../formats/content.ts';
import { fieldsOf, listOf, textOf } from '../formats/fields.ts';
import type { OfferedTool } from '../formats/index.ts';

/** Tools as a log lists them: in any provider's words, and perhaps as JSON text. */
export function readTools(given: unknown): OfferedTool[] {
  return listOf(parsedIfJson(given)).flatMap((each) => {
    const outer = fieldsOf(parsedIfJson(each));
    const tool = fieldsOf(outer.function ?? outer.toolSpec ?? outer);
    const name = textOf(tool.name);
    const schema = outer.toolSpec
      ? fieldsOf(tool.inputSchema).json
      : (tool.parameters ?? tool.input_schema ?? tool.inputSchema);
    return name ? [offeredTool(name, tool, parsedIfJson(schema))] : [];
  });
}
