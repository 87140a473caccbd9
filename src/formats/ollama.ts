import { argsValue, errorText, hasRoles, modelReply } from './content.ts';
import { defineFormat } from './define-format.ts';
import {
  assertFields,
  assertText,
  type Fields,
  fieldsOf,
  numberOf,
  optionalList,
  textOf,
  wrongShape,
} from './fields.ts';
import type { HttpRequest, ModelReply, ModelRequest, ReplyDraft, ReplyTarget } from './format.ts';
import { framings } from './framing/index.ts';
import { filledKeys, knownFinishReasons, knownKinds, knownUsage } from './known.ts';
import { readAssistant, readRequest as readChatRequest } from './openai-chat/read.ts';

const MESSAGE_FIELDS = knownKinds('message field', { read: 'content tool_calls', harmless: 'role thinking images' });

const DONE_REASONS = knownFinishReasons({ harmless: 'stop length load unload' });

/** The counts stand beside the reply's other fields. */
const USAGE = knownUsage({
  read: 'prompt_eval_count prompt_eval_cached_count eval_count',
  harmless:
    'total_duration load_duration prompt_eval_duration eval_duration context logprobs message response thinking',
});

const matchesPath = (method: string, pathname: string): boolean =>
  method === 'POST' && /\/api\/(chat|generate)$/.test(pathname);

const isGenerate = (url: URL): boolean => url.pathname.endsWith('/generate');

function matchesRequest({ method, url, body }: HttpRequest): boolean {
  if (!matchesPath(method, url.pathname) || !textOf(body.model)) return false;
  return isGenerate(url) ? typeof body.prompt === 'string' : hasRoles(body.messages);
}

/** Its messages and tools are those of a chat request. One without messages or a prompt only loads the model. */
function readRequest(body: unknown, url: URL): ModelRequest {
  const request = assertFields(body, 'the request');
  assertText(request.model, '`model`');
  const prompts = [
    { role: 'system', content: request.system },
    { role: 'user', content: request.prompt },
  ];
  const messages = isGenerate(url) ? prompts.filter(({ content }) => content) : (request.messages ?? []);
  const outputSchema = request.format === 'json' ? {} : request.format || undefined;
  return { ...readChatRequest({ ...request, messages }, url), streamed: request.stream !== false, outputSchema };
}

/** A reply that is not streamed is a stream of one chunk. */
function readChunks(given: readonly unknown[]): ModelReply {
  const chunks = given.map(fieldsOf);
  const foreign = chunks.find(({ done, error }) => typeof done !== 'boolean' && !error);
  if (foreign) throw wrongShape('the reply', 'an object with `done`', foreign);

  const messages = chunks.map(({ message, response }) => fieldsOf(message ?? { content: response }));
  const said = readAssistant({
    content: messages.map(({ content }) => textOf(content) ?? '').join(''),
    tool_calls: messages.flatMap((message) => optionalList(message.tool_calls, '`tool_calls`')),
  });
  const last = chunks.find(({ done }) => done);
  const finishReason = textOf(last?.done_reason);
  const error = errorText(chunks.at(-1)?.error);
  return modelReply(said, {
    model: textOf(chunks[0]?.model),
    usage: last ? readUsage(last) : null,
    finishReason,
    error,
    state: last || error ? 'whole' : 'cut',
    billing: { unpriced: USAGE.unpriced(last) },
    unread: MESSAGE_FIELDS.unread(messages.flatMap(filledKeys)),
    gaps: DONE_REASONS.gaps(finishReason, said.toolCalls),
  });
}

function readUsage(last: Fields): ModelReply['usage'] {
  return {
    inputTokens: numberOf(last.prompt_eval_count),
    outputTokens: numberOf(last.eval_count),
    cacheReadTokens: numberOf(last.prompt_eval_cached_count),
  };
}

function chunkOf({ model, text, toolCalls }: ReplyDraft, { url }: ReplyTarget): object {
  // A fixed time, so that a scripted run is the same each time.
  const head = { model, created_at: '1970-01-01T00:00:01Z', done: false };
  if (isGenerate(url)) {
    if (toolCalls.length > 0)
      throw new Error("A script step has `toolCalls`, but Ollama's /api/generate cannot call tools.");
    return { ...head, response: text };
  }
  const calls = toolCalls.map(({ id, name, argsText }, index) => ({
    id,
    function: { index, name, arguments: argsValue(argsText) },
  }));
  return { ...head, message: { role: 'assistant', content: text, ...(calls.length > 0 && { tool_calls: calls }) } };
}

function writeReply(draft: ReplyDraft, request: ReplyTarget): object {
  const { inputTokens, outputTokens, cacheReadTokens } = draft.usage;
  const counts = {
    prompt_eval_count: inputTokens,
    prompt_eval_cached_count: cacheReadTokens,
    eval_count: outputTokens,
  };
  return { ...chunkOf(draft, request), done: true, done_reason: 'stop', ...counts };
}

/** Ollama's own `/api/chat` and `/api/generate`. */
export const ollama = defineFormat({
  name: 'ollama',
  matchesPath,
  matchesRequest,
  readRequest,
  readReply: (body) => readChunks([body]),
  writeReply,
  writeError: (_status, message) => ({ error: message }),
  stream: {
    framings: [framings.ndjson],
    read: readChunks,
    write: (draft, request) => [
      chunkOf({ ...draft, toolCalls: [] }, request),
      ...(draft.toolCalls.length > 0 ? [chunkOf({ ...draft, text: '' }, request)] : []),
      writeReply({ ...draft, text: '', toolCalls: [] }, request),
    ],
  },
});
