// The AI SDK's model protocol. Its adapter meets it in the process, and the AI Gateway sends it over HTTP.
import type { PartialUsage } from '../../trace/events.ts';
import { emptyAssistant, readArgs } from '../content.ts';
import { assertText, fieldsOf, numberOf, readEach, textOf } from '../fields.ts';
import type { AssistantEntry } from '../format.ts';

/** Version 2 gives flat counts, later versions nest them, and the SDK's own results put the details apart. */
export function usageOf(given: unknown): PartialUsage {
  const usage = fieldsOf(given);
  const [input, output] = [fieldsOf(usage.inputTokens), fieldsOf(usage.outputTokens)];
  const [ofInput, ofOutput] = [fieldsOf(usage.inputTokenDetails), fieldsOf(usage.outputTokenDetails)];
  return {
    inputTokens: numberOf(input.total ?? usage.inputTokens),
    outputTokens: numberOf(output.total ?? usage.outputTokens),
    cacheReadTokens: numberOf(input.cacheRead ?? ofInput.cacheReadTokens ?? usage.cachedInputTokens),
    cacheWriteTokens: numberOf(input.cacheWrite ?? ofInput.cacheWriteTokens),
    reasoningTokens: numberOf(output.reasoning ?? ofOutput.reasoningTokens ?? usage.reasoningTokens),
  };
}

/** Reads the parts of one reply, or of its stream. */
export function readContent(parts: readonly unknown[]): AssistantEntry {
  const said = emptyAssistant();
  readEach(parts, 'part', (part) => {
    const { type } = part;
    const id = textOf(part.toolCallId);
    if (type === 'text' || type === 'text-delta') said.text += textOf(part.text ?? part.delta) ?? '';
    else if (type === 'tool-call') {
      const name = assertText(part.toolName, "a tool call's `toolName`");
      said.toolCalls.push({
        id,
        name,
        ...readArgs(part.input),
        executedBy: part.providerExecuted ? 'provider' : 'client',
      });
    } else if ((type === 'tool-result' || type === 'tool-error') && !part.preliminary) {
      const isError = part.isError === true || type === 'tool-error';
      said.results.push({ id, result: part.output ?? part.result ?? part.error, isError });
    }
  });
  return said;
}
