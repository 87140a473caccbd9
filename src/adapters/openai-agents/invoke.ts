// The SDK turns a tool's error into text for the model, and shows the error itself to no hook.

type Details = Record<symbol, unknown> & { toolCall?: { callId: string; arguments?: string } };
export type Params = [context: unknown, input: string, details: Details];

export interface AgentTool {
  type: string;
  name: string;
  invoke: (...params: Params) => Promise<unknown>;
}

export interface Attempt {
  /** Whether the SDK's `tool()` has entered the body; `undefined` if this version does not say. */
  reachedBody: boolean | undefined;
  /** What the body returned or threw, if that could be seen. */
  outcome: Promise<unknown> | undefined;
  /** What the SDK makes of it. */
  output: Promise<unknown>;
}

/** Whether `invoke` is the very one that `tool()` made, with nothing of the user's before the body. */
export const isPlain = (tool: AgentTool): boolean => String(tool.invoke).includes('invokeWithoutTimeout');

/** Invokes a tool, or makes a plain one throw just short of its body. */
export function attempt(tool: AgentTool, params: Params, instead?: { error: unknown }): Attempt {
  const details = params[2];
  const key = Object.getOwnPropertySymbols(details).find(({ description }) =>
    description?.endsWith('ParsedInputCallback'),
  );
  if (instead && !(key && isPlain(tool))) throw instead.error;
  const made = { reachedBody: key && false } as Attempt;
  if (key) {
    const onParsed = details[key] as (input: unknown) => void;
    details[key] = (input: unknown) => {
      details[key] = onParsed;
      if (instead) throw instead.error;
      made.reachedBody = true;
      onParsed(input);
    };
  }

  // `invoke` ends in `outcome.catch(...)`, so `catch` is observed for this one synchronous call.
  const promise = Promise.prototype as { catch: (this: Promise<unknown>, handler: unknown) => Promise<unknown> };
  const original = promise.catch;
  promise.catch = function (handler) {
    if (String(handler).includes('resolveToolFailure')) made.outcome = this;
    return original.call(this, handler);
  };
  try {
    made.output = Promise.resolve(tool.invoke(...params));
  } finally {
    promise.catch = original;
  }
  return made;
}
