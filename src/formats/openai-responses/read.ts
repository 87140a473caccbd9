import { heldHistoryId } from '../../trace/sent.ts';
import { emptyAssistant, errorText, modelReply, offeredTool } from '../content.ts';
import { assertFields, assertList, type Fields, fieldsOf, listOf, readEach, textOf, wrongShape } from '../fields.ts';
import type { Entry, ModelReply, ModelRequest, OfferedTool } from '../format.ts';
import { knownFinishReasons, knownKinds } from '../known.ts';
import { readBilling, readSpend, readToolChoice } from '../openai.ts';
import { outputSchemaIn } from '../output-schema.ts';
import { addItem, ITEMS, readConversation } from './items.ts';

export const FINISH_REASONS = knownFinishReasons({
  harmless: `completed failed in_progress cancelled queued incomplete max_output_tokens max_tokens length max_messages
    content_filter steered reasoning_deadline_exceeded`,
});

const CONTENT_PARTS = knownKinds('content part', {
  read: 'output_text input_text text refusal',
  harmless: 'reasoning_text summary_text',
});

const LAST_EVENT = /^response\.(completed|incomplete|failed|cancelled|done)$/;

export function readRequest(body: unknown, url: URL): ModelRequest {
  if (/\/resp_[^/]+$/.test(url.pathname)) {
    const streamed = url.searchParams.get('stream') === 'true';
    return { model: null, streamed, tools: [], hasUnlistedTools: false, conversation: [] };
  }
  const request = assertFields(body, 'the request');
  if (!request.model && !request.prompt) throw wrongShape('`model`', 'text', request.model);
  const { input = [], instructions } = request;
  const items = typeof input === 'string' ? [{ role: 'user', content: input }] : assertList(input, '`input`');
  const loaded = items
    .map(fieldsOf)
    .filter(({ type }) => type === 'tool_search_output' || type === 'additional_tools')
    .flatMap((item) => listOf(item.tools));
  const tools = [...listOf(request.tools), ...loaded].flatMap(readTool);
  const system: Entry[] =
    typeof instructions === 'string' && instructions ? [{ role: 'system', text: instructions }] : [];
  const continues = heldHistoryId(request) !== undefined;
  return {
    model: textOf(request.model),
    streamed: request.stream === true,
    tools,
    hasUnlistedTools: Boolean(request.prompt) || (continues && tools.some(({ name }) => name === 'tool_search')),
    requiredTools: readToolChoice(request.tool_choice, tools),
    outputSchema: outputSchemaIn(fieldsOf(request.text).format),
    conversation: [...system, ...readConversation(items)],
  };
}

/** A built-in tool goes by the name of its calls: `web_search_preview` makes a `web_search_call`. */
function readTool(given: unknown): OfferedTool[] {
  const tool = fieldsOf(given);
  if (tool.type === 'namespace') {
    return listOf(tool.tools)
      .flatMap(readTool)
      .map((each) => ({ ...each, namespace: String(tool.name) }));
  }
  if (tool.type === 'mcp') return [];
  const name = textOf(tool.name) ?? textOf(tool.type)?.replace(/(_use)?(_preview)?(_\d{4}_\d\d_\d\d)?$/, '');
  if (name && tool.type === 'custom') return [{ ...offeredTool(name, tool, undefined), takesText: true }];
  return name ? [offeredTool(name, tool, tool.parameters)] : [];
}

export function readReply(body: unknown): ModelReply {
  const response = assertFields(body, 'the reply');
  return readResponse(response, response.error ? listOf(response.output) : assertList(response.output, '`output`'));
}

export function readStream(events: Iterable<unknown>): ModelReply {
  // By position: some gateways give an item a new id in every event.
  const items = new Map<unknown, Record<string, unknown>>();
  const done = new Set<unknown>();
  let response: Fields = {};
  let error = null;
  let first: unknown;
  let isKnown = false;
  for (const given of events) {
    const event = fieldsOf(given);
    if (first === undefined) first = given;
    const type = textOf(event.type) ?? '';
    const item = items.get(event.output_index);
    isKnown ||= type.startsWith('response.');
    if (event.response) response = fieldsOf(event.response);
    if (LAST_EVENT.test(type)) {
      // Some backends leave the output to the events before this one.
      const output = listOf(response.output);
      const reply = readResponse(
        response,
        output.length > 0 ? output : [...items.values()],
        (at) => output.length === 0 && !done.has(at),
      );
      return { ...reply, error: reply.error ?? error, state: 'whole' };
    }
    if (type === 'error' || event.error) error = errorText(event.error ?? event);
    else if (type.startsWith('response.output_item.')) items.set(event.output_index, { ...fieldsOf(event.item) });
    else if (item && type === 'response.output_text.delta') append(item, 'content', event.delta);
    else if (item && type.endsWith('_arguments.delta')) append(item, 'arguments', event.delta);
    if (type === 'response.output_item.done') done.add(items.get(event.output_index));
  }
  if (first !== undefined && !isKnown && !error)
    throw wrongShape('an event', 'of a type that starts with "response."', first);

  const reply = readResponse(response, [...items.values()], (item) => !done.has(item));
  return { ...reply, usage: null, costUsd: null, finishReason: null, error, state: error ? 'whole' : 'cut' };
}

function append(item: Record<string, unknown>, key: string, delta: unknown): void {
  item[key] = (textOf(item[key]) ?? '') + (textOf(delta) ?? '');
}

function readResponse(response: Fields, given: readonly unknown[], isCut?: (item: Fields) => boolean): ModelReply {
  const said = emptyAssistant();
  // A compaction gives back the history that it keeps, and none of that is new.
  const output = response.object === 'response.compaction' ? [] : given;
  readEach(output, 'output item', (item) =>
    addItem(said, item, Boolean(isCut?.(item) || (response.error && item.type === 'function_call'))),
  );
  const finishReason = textOf(fieldsOf(response.incomplete_details).reason) ?? textOf(response.status);
  const items = output.map(fieldsOf);
  const parts = items.flatMap(({ type, content }) => (type === 'message' ? listOf(content) : []));
  const isPending = response.status === 'queued' || response.status === 'in_progress';
  return modelReply(said, {
    id: textOf(response.id),
    model: textOf(response.model),
    ...readSpend(isPending ? null : response.usage),
    billing: readBilling(response, billedCalls(output)),
    finishReason,
    unread: [
      ...ITEMS.unread(items.map(({ type }) => type)),
      ...CONTENT_PARTS.unread(parts.flatMap((part) => fieldsOf(part).type ?? [])),
    ],
    gaps: FINISH_REASONS.gaps(finishReason, said.toolCalls),
    error: errorText(response.error),
    state: isPending ? 'pending' : 'whole',
  });
}

/** The names of the calls that may carry a fee. Opening a page is also a `web_search_call`, but carries none. */
export function billedCalls(output: readonly unknown[]): string[] {
  return output.map(fieldsOf).flatMap(({ type, action, environment }) => {
    if (type === 'web_search_call' && (fieldsOf(action).type ?? 'search') !== 'search') return [];
    if (type === 'shell_call' && fieldsOf(environment).type !== 'container_reference') return [];
    return /^(.+)_call$/.exec(String(type))?.[1] ?? [];
  });
}
