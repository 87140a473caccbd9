import { UsageError } from '../errors/errors.ts';
import { assertOneOf } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import type { ToolDefinition } from '../trace/trace.ts';
import { isLiteral, isRecord, kindOf } from '../util/values.ts';

/** A tool's body. Its first parameter holds the arguments. */
export type ToolFunction = (...params: never[]) => unknown;

/** A tool with more than a body. One without `execute` is only declared. */
export interface ToolObject {
  execute?: ToolFunction | undefined;
  description?: unknown;
  inputSchema?: unknown;
  /** `execute` returns a promise although it is no `async` function, so its stubs and faults do too. */
  async?: boolean | undefined;
}

/** A function, or an object with `execute`. */
export type Tool = ToolFunction | ToolObject;

/** Tools by name. */
export type ToolSet = Readonly<Record<string, Tool>>;

/** A constraint for a set of tools. Unlike `ToolSet`, it accepts an interface, which has no index signature. */
export type ToolsByName<Tools> = object & Readonly<Record<keyof Tools, Tool>>;

export function assertTools(tools: unknown): asserts tools is ToolSet {
  if (!isRecord(tools) || kindOf(tools) === 'Map') {
    throw new UsageError(`tools must be { name: fn } or { name: { execute } }, but is ${preview(tools)}.`);
  }
  const method =
    !isLiteral(tools) &&
    Object.getOwnPropertyNames(Object.getPrototypeOf(tools)).find((name) => name !== 'constructor');
  if (method) {
    throw new UsageError(
      `tools is an instance of a class. List its methods: { ${method}: (args) => instance.${method}(args) }.`,
    );
  }
  for (const [name, tool] of Object.entries(tools)) {
    if (typeof tool === 'function') continue;
    if (!isRecord(tool) || (tool.execute !== undefined && typeof tool.execute !== 'function')) {
      throw new UsageError(`The tool "${name}" must be a function or { execute }, but is ${preview(tool)}.`);
    }
    if (tool.async !== undefined) assertOneOf(tool.async, [true, false], `\`async\` of the tool "${name}"`);
  }
}

export const bodyOf = (tool: Tool): ToolFunction | undefined => (typeof tool === 'function' ? tool : tool.execute);

export function definitionsOf(tools: ToolSet): ToolDefinition[] {
  return Object.entries(tools).map(([name, tool]) => {
    const { description, inputSchema } = tool as ToolObject;
    return {
      name,
      ...(typeof description === 'string' && { description }),
      ...(inputSchema !== undefined && { inputSchema }),
      origin: 'declared',
    };
  });
}
