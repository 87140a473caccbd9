import { isRecord } from '../../util/values.ts';
import type { AdapterScope } from '../api/index.ts';
import { bodyOf, type ExecuteTool, expectEntry } from '../execute-tools.ts';
import { type BeforeApproval, reportApproved, reportingPending } from './approvals.ts';

export interface Options {
  toolCallId?: string;
  resumeData?: unknown;
  suspend?: (...params: unknown[]) => unknown;
}

export interface Tool {
  execute?: (input: unknown, options?: Options) => unknown;
  validateInput?: (input: unknown) => { error?: unknown };
  beforeApproval?: BeforeApproval;
}

/** A copy of a tool as Mastra has prepared it for one request. `source` is the user's, where that is known. */
export function tracedTool(scope: AdapterScope, name: string, tool: Tool, source?: ExecuteTool): Tool {
  if (!tool.execute) return tool;
  const execute: Tool['execute'] = async (input, options = {}) => {
    reportApproved(scope, options.toolCallId, name, input);
    const call = scope.startToolCall({ id: options.toolCallId, name, args: input });
    if (source) expectEntry(call, source);
    const error = options.resumeData == null && scope.guard(() => tool.validateInput?.(input).error);
    if (error) {
      call.invalid({ error });
      return tool.execute!(input, options);
    }

    let isSuspended = false;
    let failure: { cause: unknown } | undefined;
    const { suspend } = options;
    const watched = suspend && {
      suspend(...params: unknown[]) {
        isSuspended = true;
        return suspend(...params);
      },
    };
    const run = async (): Promise<unknown> => {
      try {
        return await tool.execute!(input, Object.assign(copyOf(options), watched));
      } catch (thrown) {
        // The trace gets the tool's own error, and Mastra its wrapping of it.
        if (!isRecord(thrown) || thrown.id !== 'TOOL_EXECUTION_FAILED' || !thrown.cause) throw thrown;
        failure = thrown as { cause: unknown };
        throw failure.cause;
      }
    };
    return call
      .route({ params: [input, options], body: source && bodyOf(source), run, isPaused: () => isSuspended })
      .catch((thrown: unknown) => {
        throw failure && failure.cause === thrown ? failure : thrown;
      });
  };
  return Object.assign(copyOf(tool), { execute, beforeApproval: reportingPending(scope, tool.beforeApproval) });
}

/** With the hidden marks that Mastra sets. */
function copyOf<Value extends object>(value: Value): Value {
  return Object.create(Object.getPrototypeOf(value) as object, Object.getOwnPropertyDescriptors(value)) as Value;
}
