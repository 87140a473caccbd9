// A model may write a call in its text, for the agent's loop to parse and run. This only ever raises a doubt.

/** The markup of the common chat templates, and of ReAct prompts. */
const MARKUP =
  /<(tool_call|tool_use|function_calls?|use_mcp_tool)>|<(function=|invoke name=)|\[TOOL_CALLS\]|<[|｜](python_tag|tool.calls?.(begin|section))|^Action: .+\n+Action Input:/m;

/** A name where a call would have it: in a JSON field, as a tag, or before brackets at the start of a line. */
const NAMED = /"(?:name|tool|tool_name|function|action)"\s*:\s*"([\w.-]+)"|<([\w.-]+)>|^\[?([\w.-]+)\(/gm;

/** Whether a reply's text looks like a call of some tool. */
export function hasWrittenCall(text: string, isTool: (name: string) => boolean): boolean {
  return (
    MARKUP.test(text) || [...text.matchAll(NAMED)].some(([, field, tag, called]) => isTool((field ?? tag ?? called)!))
  );
}

export const writtenCallReason = (step: number, isImported: boolean): string =>
  `the text of step ${step} looks like a tool call, and nothing shows whether the agent ran it.` +
  (isImported ? '' : ' Give the harness its `tools`, or report each call with `record`.');
