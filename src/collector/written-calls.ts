// A model may write a call in its text, for the agent's loop to parse and run. This only ever raises a doubt.

/** The markup of the common chat templates, and of ReAct prompts. */
const MARKUP =
  /<(tool_call|tool_use|function_calls?|use_mcp_tool)>|<(function=|invoke name=)|\[TOOL_CALLS\]|<[|｜](python_tag|DSML|tool.call)|\bto=functions\.|^Action: (.+\n+Action Input:|\w+\[)/m;

/** The places where a name is code, and not prose. */
const PLACES = [
  // The value of a field or an attribute, in JSON, Python, YAML or XML.
  /\b(?:name|tool|tool_name|function|action|command)["']?\s*[:=]\s*["']?([\w.-]+)/gi,
  // A tag.
  /<([\w.-]+)[\s/>]/g,
  // Before arguments, which "(s)" is not.
  /(?<![\w.-])([\w.-]+)(?:\((?!s\))|\{)/g,
  // The key of an object's arguments.
  /\{\s*["']([\w.-]+)["']\s*:\s*\{/g,
];

/** Whether a reply's text looks like a call of some tool, which may have a namespace before it. */
export function hasWrittenCall(text: string, isTool: (name: string) => boolean): boolean {
  // `matchAll` copies its pattern, which takes longer than a search of most replies.
  const found = PLACES.filter((place) => text.search(place) >= 0);
  const names = found.flatMap((place) => Array.from(text.matchAll(place), ([, name]) => name!));
  return MARKUP.test(text) || names.some((name) => isTool(name) || isTool(name.slice(name.lastIndexOf('.') + 1)));
}

export const writtenCallReason = (step: number, isImported: boolean): string =>
  `the text of step ${step} looks like a tool call, and nothing shows whether the agent ran it.` +
  (isImported ? '' : ' Give the harness its `tools`, or report each call with `record`.');
