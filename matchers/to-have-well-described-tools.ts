import { checkToolDescriptions, type ToolDescriptionOptions } from '../src/check/tool-descriptions.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveWellDescribedTools<R> {
  /** The tools of a run, or of an MCP server's list, have distinct names, descriptions, and a size within limits. */
  toHaveWellDescribedTools(options?: ToolDescriptionOptions): R;
}

export const toHaveWellDescribedTools = defineMatcher('toHaveWellDescribedTools', (received, options) =>
  checkToolDescriptions(received, options as ToolDescriptionOptions | undefined),
);
