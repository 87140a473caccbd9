import { TraceCollector } from 'tracespec';

export const USAGE = { inputTokens: 1000, outputTokens: 100 };

/** A finished trace from these events. */
export function traceFrom(events, options?) {
  const collector = new TraceCollector(options);
  for (const event of [...events, { type: 'run-end' }]) collector.onEvent(event);
  return collector.trace();
}

/**
 * A run with one model reply for each step. A step is a tool name, `{ name, args, result | error }`, a list of those
 * for a reply with several calls, or `{ user }` for a message.
 */
export function runOf(...steps) {
  let ids = 0;
  const events = steps.flatMap((step) => {
    if (step.user) return [{ type: 'message', role: 'user', text: step.user }];
    const calls = [step]
      .flat()
      .map((call) => ({ id: `t${ids++}`, ...(typeof call === 'string' ? { name: call } : call) }));
    return [
      { type: 'model-call', model: 'gpt-4o', usage: USAGE, toolCalls: calls },
      ...calls.map(({ id, name, args }) => ({ type: 'tool-start', id, name, args })),
      ...calls
        .filter((call) => !call.unfinished)
        .map(({ id, result, error }) => ({ type: 'tool-end', id, result, error })),
    ];
  });
  return traceFrom([...events, { type: 'model-call', model: 'gpt-4o', usage: USAGE }]);
}

/** The message of an assertion that must fail. */
export function failureOf(assertion) {
  try {
    assertion();
  } catch (error) {
    return error.message;
  }
  throw new Error('The assertion passed');
}

/** Whether an assertion passes. Misuse and "cannot tell" are not verdicts, so they are thrown on. */
export function passes(assertion) {
  try {
    assertion();
    return true;
  } catch (error) {
    if (/^(Usage|CannotTell|Type|Range)Error$/.test(error.name)) throw error;
    return false;
  }
}
