import type { RequestedCall } from '../../trace/events.ts';
import { readParts } from '../ai-sdk/messages.ts';
import { readContent, usageOf } from '../ai-sdk/protocol.ts';
import { readSpend as readAnthropicSpend } from '../anthropic/usage.ts';
import { cutArgs, errorText, modelReply, offeredTool, unpricedTools } from '../content.ts';
import {
  assertFields,
  assertList,
  assertText,
  type Fields,
  fieldsOf,
  listOf,
  numberOf,
  textOf,
  wrongShape,
} from '../fields.ts';
import type { HttpRequest, ModelReply, ModelRequest } from '../format.ts';
import { knownFinishReasons, knownKinds, knownUsage } from '../known.ts';
import { outputSchemaIn } from '../output-schema.ts';
import { requiredTools } from '../tool-choice.ts';

export const HEADERS = {
  model: 'ai-language-model-id',
  streamed: 'ai-language-model-streaming',
  version: 'ai-language-model-specification-version',
} as const;

const PARTS = knownKinds('part', {
  read: 'text text-delta tool-call tool-result tool-input-start response-metadata finish error',
  harmless: `text-start text-end reasoning reasoning-start reasoning-delta reasoning-end reasoning-file file source
    tool-input-delta tool-input-end tool-approval-request stream-start ping raw`,
});

// "other" and "unknown" are left out, since they stand for reasons that the Gateway itself does not know.
const FINISH_REASONS = knownFinishReasons({ withCalls: 'tool-calls', harmless: 'stop length content-filter error' });

const USAGE = knownUsage({
  read: `inputTokens.total inputTokens.cacheRead inputTokens.cacheWrite outputTokens.total outputTokens.reasoning
    totalTokens cachedInputTokens reasoningTokens`,
  harmless: 'inputTokens.noCache outputTokens.text raw',
});

export function readRequest(body: unknown, _url: URL, headers: HttpRequest['headers']): ModelRequest {
  const request = assertFields(body, 'the request');
  const tools = listOf(request.tools).map(fieldsOf);
  const offered = tools.flatMap((tool) =>
    typeof tool.name === 'string' ? [offeredTool(tool.name, tool, tool.inputSchema)] : [],
  );
  const choice = fieldsOf(request.toolChoice);
  return {
    model: textOf(headers[HEADERS.model]),
    streamed: headers[HEADERS.streamed] === 'true',
    version: headers[HEADERS.version],
    tools: offered,
    requiredTools: requiredTools(offered, choice.type === 'required' || choice.type === 'tool', choice.toolName),
    outputSchema: outputSchemaIn(request.responseFormat),
    // A provider's tool, such as an MCP server, may stand for others.
    hasUnlistedTools: tools.some(({ type }) => type !== 'function'),
    conversation: readParts(assertList(request.prompt, '`prompt`')),
  };
}

export function readReply(body: unknown): ModelReply {
  const reply = assertFields(body, 'the reply');
  const parts = reply.error ? [] : assertList(reply.content, '`content`');
  return replyOf(parts, reply, fieldsOf(reply.response), reply.error);
}

export function readStream(given: readonly unknown[]): ModelReply {
  const events = given.map(fieldsOf);
  const last = (type: string): Fields | undefined => events.findLast((event) => event.type === type);
  const failure = events.findLast(({ error }) => error)?.error;
  if (events.length > 0 && !failure && !events.some(({ type }) => PARTS.has(String(type)))) {
    throw wrongShape('the first event', 'a `stream-start`', given[0]);
  }

  const finish = last('finish');
  const reply = replyOf(given, finish ?? {}, last('response-metadata') ?? {}, failure);
  if (finish) return reply;
  const whole = new Set<unknown>(reply.toolCalls.map(({ id }) => id));
  for (const { type, id, toolName } of events) {
    if (type !== 'tool-input-start' || whole.has(id)) continue;
    reply.toolCalls.push({ id: textOf(id), name: assertText(toolName, "a tool call's `toolName`"), args: cutArgs() });
  }
  return { ...reply, state: reply.error ? 'whole' : 'cut' };
}

/** A whole reply and a stream's `finish` part give the facts of the `ending` in the same fields. */
function replyOf(parts: readonly unknown[], ending: Fields, response: Fields, error: unknown): ModelReply {
  const finishReason = textOf(fieldsOf(ending.finishReason).unified ?? ending.finishReason);
  const metadata = fieldsOf(ending.providerMetadata);
  const said = readContent(parts);
  return modelReply(said, {
    id: textOf(response.id),
    model: textOf(response.modelId),
    usage: readUsage(fieldsOf(ending.usage), metadata),
    billing: readBilling(fieldsOf(ending.usage), metadata, said.toolCalls),
    costUsd: reportedCost(fieldsOf(metadata.gateway)),
    finishReason,
    error: errorText(error) ?? (finishReason === 'error' ? 'the provider gave no reason' : null),
    unread: PARTS.unread(parts.map((part) => fieldsOf(part).type)),
    gaps: FINISH_REASONS.gaps(finishReason, said.toolCalls),
  });
}

/** Version 2 passes on each provider's own counts. Anthropic's input leaves out the cache, and Gemini's output reasoning. */
function readUsage(given: Fields, metadata: Fields): ModelReply['usage'] {
  const usage = usageOf(given);
  if (usage.inputTokens == null || usage.outputTokens == null) return null;
  const anthropic = readAnthropicSpend(fieldsOf(metadata.anthropic)).usage;
  return {
    ...usage,
    inputTokens: Math.max(usage.inputTokens, anthropic?.inputTokens ?? 0),
    outputTokens: Math.max(
      usage.outputTokens,
      (numberOf(given.totalTokens) ?? 0) - (anthropic?.inputTokens ?? usage.inputTokens),
    ),
    cacheWriteTokens: usage.cacheWriteTokens ?? anthropic?.cacheWriteTokens,
  };
}

/** It matters only where the Gateway reports no cost. */
function readBilling(usage: Fields, metadata: Fields, calls: readonly RequestedCall[]): ModelReply['billing'] {
  const { inputTokens, outputTokens } = usage;
  const nested = { ...usage, inputTokens: fieldsOf(inputTokens), outputTokens: fieldsOf(outputTokens) };
  const tiers = Object.values(metadata).flatMap((each) => textOf(fieldsOf(each).serviceTier) ?? []);
  return {
    serviceTier: tiers[0],
    reported: readAnthropicSpend(fieldsOf(metadata.anthropic)).billing.reported,
    unpriced: [...USAGE.unpriced(nested), ...unpricedTools(calls)],
  };
}

/** With the caller's own key for the provider, the Gateway charges nothing for the inference, and the provider does. */
function reportedCost({ cost, marketCost, surchargeCost }: Fields): number | null {
  const inference = numberOf(cost) || numberOf(marketCost);
  return inference === null ? null : inference + (numberOf(surchargeCost) ?? 0);
}
