import { builtInFormats, type Format } from '../formats/index.ts';
import { CALLS_AND_USAGE, type Gap } from '../trace/trace.ts';
import { memoized } from '../util/memoized.ts';

/** What a request's address says that it is. */
export interface Endpoint {
  /** The API, for messages. */
  api: string;
  format?: Format;
  /** What the trace lacks if such a request is not read. Nothing, for a provider's housekeeping. */
  hides: readonly Gap['missing'][];
  /** False where other services use the path too, so that only the body or the headers can tell. */
  isCertain: boolean;
}

const USAGE = ['usage'] as const;

/** Named as in the price table. */
const PROVIDERS: readonly [host: RegExp, name: string][] = [
  [/(^|\.)api\.openai\.com$/, 'openai'],
  [/^api\.anthropic\.com$/, 'anthropic'],
  [/^(generativelanguage|([\w-]+-)?aiplatform(\.\w+\.rep)?)\.googleapis\.com$/, 'google'],
  [/\.(openai|services\.ai)\.azure\.com$/, 'azure'],
  [/^bedrock(-agent)?-runtime[\w.-]*\.amazonaws\.com$/, 'aws'],
  [/^openrouter\.ai$/, 'openrouter'],
  [/^api\.groq\.com$/, 'groq'],
  [/^api\.mistral\.ai$/, 'mistral'],
  [/^api\.deepseek\.com$/, 'deepseek'],
  [/^api\.x\.ai$/, 'x-ai'],
  [/^api\.together\.(xyz|ai)$/, 'together'],
  [/^api\.fireworks\.ai$/, 'fireworks'],
  [/^api\.cerebras\.ai$/, 'cerebras'],
  [/^api\.perplexity\.ai$/, 'perplexity'],
  [/^api\.cohere\.(com|ai)$/, 'cohere'],
  [/^api\.moonshot\.(ai|cn)$/, 'moonshotai'],
  [/^ai-gateway\.vercel\.sh$/, 'vercel'],
];

export const providerAt = memoized((hostname) => PROVIDERS.find(([host]) => host.test(hostname))?.[1]);

/** APIs that run a model, in no format that tracespec reads. */
const UNREAD: readonly [path: RegExp, api: string, hides: Endpoint['hides']][] = [
  [/\/model\/.+\/(converse(-stream)?|invoke(-with-response-stream)?)$/, 'Amazon Bedrock', CALLS_AND_USAGE],
  [/\/agentAliases\/.+\/text$/, 'Amazon Bedrock Agents', CALLS_AND_USAGE],
  [/\/api\/(chat|generate)$/, "Ollama's own API", CALLS_AND_USAGE],
  [/\/v[12]\/(chat|generate)$/, "Cohere's own API", CALLS_AND_USAGE],
  [/\/v1\w*\/interactions$/, 'Gemini Interactions', CALLS_AND_USAGE],
  [/\/completions$|\/v1\/complete$/, 'legacy completions', CALLS_AND_USAGE],
  [/\/threads\/(thread_\w+\/)?runs(\/run_\w+\/submit_tool_outputs)?$/, 'OpenAI Assistants', CALLS_AND_USAGE],
  [/\/ai\/language-model$/, "Vercel AI Gateway's own API", CALLS_AND_USAGE],
  [/\/v1\/(messages\/)?batches$|:batchGenerateContent$/, 'batches', CALLS_AND_USAGE],
  [/\/messages$|:(streamR|r)awPredict$/, 'a messages API', CALLS_AND_USAGE],
  [/\/(embed(dings|ding-model)?|rerank)$|:(batchEmbedContents|embedContent)$/, 'embeddings or reranking', USAGE],
  [/\/(images\/(generations|edits|variations)|videos|ocr)$|:predict(LongRunning)?$/, 'images or video', USAGE],
  [/\/audio\/(speech|transcriptions|translations)$/, 'audio', USAGE],
];

/** Paths that only model providers and their imitators use. */
const UNMISTAKABLE =
  /\/(chat\/completions\/?|v1\/(completions|embeddings|audio\/\w+|images\/generations)|responses\/resp_[^/]+|ai\/language-model)$|[:A]((streamG|g)enerateContent|(batchE|e)mbedContents?|(streamR|r)awPredict)$|\/model\/.+\/(converse(-stream)?|invoke-with-response-stream)$|\/threads\/thread_/;
const SOCKETS = /\/v1\/(responses|realtime)$|BidiGenerateContent\w*$/;
const HOUSEKEEPING =
  /\/cachedContents(\/|$)|:countTokens$|\/messages\/count_tokens$|\/responses\/(resp_|input_tokens$)|\/v1\/(moderations|conversations|vector_stores)(\/|$)/;
/** An exporter sends these from a timer, under whichever run happened to start it. */
const TELEMETRY = /\/traces\/ingest$/;
const OLLAMA_PORT = '11434';

/** The provider API that a request is for, or nothing for other traffic. */
export function endpointOf(method: string, { hostname, port, pathname }: URL): Endpoint | undefined {
  const isProvider = port === OLLAMA_PORT || providerAt(hostname) !== undefined;
  const isCertain = isProvider || UNMISTAKABLE.test(pathname);

  const format = builtInFormats.find((each) => each.matchesPath(method, pathname));
  if (format) return { api: format.name, format, hides: method === 'GET' ? [] : CALLS_AND_USAGE, isCertain };
  const unread = method === 'POST' ? UNREAD.find(([path]) => path.test(pathname)) : undefined;
  if (unread) return { api: unread[1], hides: unread[2], isCertain };
  if (method === 'GET' && SOCKETS.test(pathname)) return { api: 'a WebSocket', hides: CALLS_AND_USAGE, isCertain };
  const isHousekeeping = isProvider ? !TELEMETRY.test(pathname) : HOUSEKEEPING.test(pathname);
  return isHousekeeping ? { api: "a provider's API", hides: [], isCertain: true } : undefined;
}

/** Whether the headers are those of a model provider's SDK. */
export function isFromModelSdk(headers: Readonly<Record<string, string>>): boolean {
  const isNamed = /openai|anthropic|genai|ai-sdk|ollama|cohere|bedrock/i.test(headers['user-agent'] ?? '');
  return isNamed || 'anthropic-version' in headers || 'x-goog-api-key' in headers;
}

/** A request's address without its query, which may hold a key. */
export const addressOf = (url: URL): string => url.origin + url.pathname;
