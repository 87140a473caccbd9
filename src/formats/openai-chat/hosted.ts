// The tools that a provider ran for a chat completion. The API has no place for them, so each provider adds its own.
import { readArgs, resultValue } from '../content.ts';
import { type Fields, fieldsOf, listOf, textOf } from '../fields.ts';
import type { AssistantEntry } from '../format.ts';

/** The fields of a reply in which Perplexity, xAI, Z.ai and LiteLLM list what a search found. */
export const SOURCE_FIELDS = ['search_results', 'citations', 'web_search', 'vertex_ai_grounding_metadata'];

/** Whether a message alone, without the reply around it, may show such a call. */
export const hasHostedFields = (message: Fields): boolean =>
  Boolean(message.executed_tools ?? message.provider_specific_fields) || listOf(message.annotations).length > 0;

/** Groq lists each call in `executed_tools`. Others show a search only by its citations or results. */
export function addHostedCalls(said: AssistantEntry, message: Fields, reply: Fields = {}): void {
  // A stream has each tool twice, the second time with its output.
  const executed = new Map(
    listOf(message.executed_tools).map((tool, at) => [fieldsOf(tool).index ?? at, fieldsOf(tool)]),
  );
  for (const tool of executed.values()) {
    const name = textOf(tool.name) ?? textOf(tool.type) ?? 'tool';
    const { args = tool.arguments } = readArgs(tool.arguments);
    said.toolCalls.push({ id: null, name, args, executedBy: 'provider' });
    said.results.push({ id: null, name, result: resultValue(tool.output), isError: false });
  }

  const cited = listOf(message.annotations).flatMap((annotation) => fieldsOf(annotation).url_citation ?? []);
  const { web_search_results: passedOn } = fieldsOf(message.provider_specific_fields);
  const sources = [cited, passedOn, ...SOURCE_FIELDS.map((key) => reply[key])].find((list) => listOf(list).length > 0);
  // OpenAI's search models search for every reply, whether or not they cite anything.
  const hasSearched =
    fieldsOf(fieldsOf(reply.usage).server_tool_use).web_search_requests ||
    /-search-(preview|api)/.test(String(reply.model));
  if (!(sources || hasSearched) || executed.size > 0) return;
  said.toolCalls.push({ id: null, name: 'web_search', args: {}, executedBy: 'provider' });
  said.results.push({ id: null, name: 'web_search', result: sources, isError: false });
}
