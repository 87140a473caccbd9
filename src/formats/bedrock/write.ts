import { argsValue } from '../content.ts';
import type { ReplyDraft, ReplyTarget } from '../format.ts';
import type { AwsEvent } from '../framing/aws-event-stream.ts';
import { modelIn } from './common.ts';

export function writeReply(draft: ReplyDraft, request: ReplyTarget): object {
  const message = { role: 'assistant', content: blocksOf(draft).map(({ whole }) => whole) };
  return { output: { message }, stopReason: stopOf(draft), ...metadataOf(draft, request) };
}

export function writeStream(draft: ReplyDraft, request: ReplyTarget): AwsEvent[] {
  return [
    { event: 'messageStart', data: { role: 'assistant' } },
    ...blocksOf(draft).flatMap(({ start, delta }, contentBlockIndex) => [
      ...(start ? [{ event: 'contentBlockStart', data: { contentBlockIndex, start } }] : []),
      { event: 'contentBlockDelta', data: { contentBlockIndex, delta } },
      { event: 'contentBlockStop', data: { contentBlockIndex } },
    ]),
    { event: 'messageStop', data: { stopReason: stopOf(draft) } },
    { event: 'metadata', data: metadataOf(draft, request) },
  ];
}

function blocksOf({ text, toolCalls }: ReplyDraft): { whole: object; start?: object; delta: object }[] {
  const calls = toolCalls.map(({ id: toolUseId, name, argsText }) => ({
    whole: { toolUse: { toolUseId, name, input: argsValue(argsText) } },
    start: { toolUse: { toolUseId, name } },
    delta: { toolUse: { input: argsText } },
  }));
  return text || calls.length === 0 ? [{ whole: { text }, delta: { text } }, ...calls] : calls;
}

const stopOf = ({ toolCalls }: ReplyDraft): string => (toolCalls.length > 0 ? 'tool_use' : 'end_turn');

function metadataOf({ usage, model }: ReplyDraft, { url }: ReplyTarget): object {
  const [read, written] = [usage.cacheReadTokens ?? 0, usage.cacheWriteTokens ?? 0];
  return {
    usage: {
      inputTokens: Math.max(0, usage.inputTokens - read - written),
      outputTokens: usage.outputTokens,
      totalTokens: usage.inputTokens + usage.outputTokens,
      cacheReadInputTokens: read,
      cacheWriteInputTokens: written,
    },
    metrics: { latencyMs: 0 },
    // A reply names its model only where a router chose it.
    ...(model !== modelIn(url) && { trace: { promptRouter: { invokedModelId: model } } }),
  };
}
