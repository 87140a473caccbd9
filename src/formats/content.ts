import { preview } from '../redact/preview.ts';
import type { RequestedCall } from '../trace/events.ts';
import { isList, isRecord, readJson, unknown } from '../util/values.ts';
import { type Fields, fieldsOf, textOf } from './fields.ts';
import type { AssistantEntry, ModelReply, OfferedTool } from './format.ts';
import type { Pool } from './pool.ts';

const TEXT_TYPES = new Set<unknown>(['text', 'input_text', 'output_text']);
const JSON_START = /^\s*(?:[[{"]|-?\d[\d.eE+-]*\s*$|(?:true|false|null)\s*$)/;

const isTextBlock = (block: unknown): boolean => TEXT_TYPES.has(fieldsOf(block).type);

/** The words of a message whose content is text or a list of blocks. */
export function contentText(content: unknown, separator = '\n'): string {
  if (!isList(content)) return textOf(content) ?? '';
  const texts = content.map((block) =>
    isTextBlock(block) ? fieldsOf(block).text : (fieldsOf(block).refusal ?? block),
  );
  return texts.filter(textOf).join(separator);
}

/** Whether this is a list of messages that each name a role. */
export const hasRoles = (messages: unknown): boolean =>
  isList(messages) && messages.every((message) => textOf(fieldsOf(message).role));

/** Shorter JSON is quicker to parse again than to remember. */
const LONG_JSON = 200;
const parsedIn = new WeakMap<object, { text: string; value: unknown }>();

/** `owner` is the message or block that holds the text. Later requests have the same one, and need not parse it again. */
function readJsonOnce(text: string, owner: object | undefined): unknown {
  if (!owner || text.length < LONG_JSON) return readJson(text);
  let parsed = parsedIn.get(owner);
  if (parsed?.text !== text) parsedIn.set(owner, (parsed = { text, value: readJson(text) }));
  return parsed.value;
}

/** The value that JSON text stands for. Anything else stays as it is, as does a number too long to hold. */
export function parsedIfJson(value: unknown, owner?: object): unknown {
  if (typeof value !== 'string' || !JSON_START.test(value)) return value;
  const parsed = readJsonOnce(value, owner);
  const isTooLong = typeof parsed === 'number' && Math.abs(parsed) > Number.MAX_SAFE_INTEGER;
  return parsed === undefined || isTooLong ? value : parsed;
}

/** What a tool returned, from the text or text blocks that carried it to the model. */
export function resultValue(content: unknown, owner?: object): unknown {
  const isText = isList(content) && content.length > 0 && content.every(isTextBlock);
  return parsedIfJson(isText ? contentText(content) : content, owner);
}

/** Arguments given as JSON text or as a value. Where a stream stopped inside them, the model is not to blame. */
export function readArgs(given: unknown, isCut = false, owner?: object): Pick<RequestedCall, 'args' | 'rawArgs'> {
  if (typeof given !== 'string') return { args: given ?? {} };
  if (!isCut && given.trim() === '') return { args: {} };
  const args = readJsonOnce(given, owner);
  if (args !== undefined) return { args: args ?? {} };
  return isCut ? { args: cutArgs() } : { rawArgs: given };
}

export const cutArgs = (): unknown => unknown('the stream stopped inside these arguments');

/** For formats that carry arguments as a value. Invalid text stays text, and reads back as invalid. */
export function argsValue(argsText: string): unknown {
  const { args } = readArgs(argsText);
  return typeof args === 'object' ? args : argsText;
}

const idOf = (call: RequestedCall): unknown => call.id;
const nameOf = (call: RequestedCall): unknown => call.name;
const nameIfNoId = (call: RequestedCall): unknown => !call.id && call.name;
const hasNoId = (call: RequestedCall): unknown => !call.id;
const isAny = (): unknown => true;

/** Takes the call that a result answers: the one with its id, else the first of its name, else the first. */
export function takeCall(open: Pool<RequestedCall>, id: string | null, name: string | null): RequestedCall | undefined {
  if (!id) return name ? open.take(nameOf, name) : open.take(isAny, true);
  return open.take(idOf, id) ?? (name ? open.take(nameIfNoId, name) : open.take(hasNoId, true));
}

/** Whether it names a tool and gives it arguments, whatever it says that it is. */
export function isCallShaped(value: unknown): boolean {
  if (!isRecord(value)) return false;
  const tool = value.toolName ?? value.tool_name ?? value.function_name ?? value.tool;
  const args = value.arguments ?? value.args ?? value.input;
  // A file has a name and a state too.
  if (typeof tool === 'string' ? (args ?? value.state) : typeof value.name === 'string' && args) return true;
  return isCallShaped(value.function ?? value.toolInvocation);
}

export function offeredTool(name: string, { description }: Fields, inputSchema?: unknown): OfferedTool {
  return { name, ...(typeof description === 'string' && { description }), ...(inputSchema != null && { inputSchema }) };
}

/** The tools that a provider ran, for `billing.unpriced` where their fees are not known. */
export const unpricedTools = (calls: readonly RequestedCall[]): string[] =>
  calls.filter((call) => call.executedBy === 'provider').map(({ name }) => `the provider's tool ${preview(name)}`);

export function errorText(error: unknown): string | null {
  return error ? (textOf(error) ?? textOf(fieldsOf(error).message) ?? preview(error, 500)) : null;
}

export const emptyAssistant = (): AssistantEntry => ({ role: 'assistant', text: '', toolCalls: [], results: [] });

/** A whole reply that says what `said` does, and reports nothing else unless `facts` does. */
export function modelReply({ text, toolCalls, results }: AssistantEntry, facts: Partial<ModelReply> = {}): ModelReply {
  const { id = null, model = null, usage = null, costUsd = null, billing = {} } = facts;
  const { finishReason = null, error = null, state = 'whole', hasOtherCalls = false, unread = [], gaps = [] } = facts;
  return {
    id,
    model,
    text,
    toolCalls,
    results,
    usage,
    costUsd,
    billing,
    finishReason,
    error,
    state,
    hasOtherCalls,
    unread,
    gaps,
  };
}
