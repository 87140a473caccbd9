// The providers' APIs for which tracespec has no format. A request to one is a gap, and a script cannot answer it.
import { CALLS_AND_USAGE, type Gap } from '../trace/trace.ts';
import { bedrockAnthropic, INVOKE_PATH } from './bedrock/anthropic.ts';
import type { Fields } from './fields.ts';
import type { Format, HttpRequest } from './format.ts';
import { providerAt } from './providers.ts';

export interface UnreadApi {
  /** For messages. */
  name: string;
  path: RegExp;
  /** What the trace lacks after such a request. Nothing, if it runs no model. */
  hides: readonly Gap['missing'][];
  /** The shapes of its requests, each as the fields that must all be there. */
  shapes: readonly (readonly string[])[];
  /** A format whose requests may have the same path, and are told apart by their bodies. */
  sharesPathWith?: Format;
}

/** Fields that belong together are joined by "+". */
const api = (name: string, hides: UnreadApi['hides'], path: RegExp, ...shapes: string[]): UnreadApi => ({
  name,
  hides,
  path,
  shapes: shapes.map((shape) => shape.split('+')),
});

const ALL = CALLS_AND_USAGE;
const USAGE = ['usage'] as const;
const EMBEDDINGS = 'embeddings or reranking';
const IMAGES = 'images or video';
export const HOUSEKEEPING = "a provider's API";

// prettier-ignore
const POSTED: readonly UnreadApi[] = [
  { ...api("InvokeModel on Amazon Bedrock, for a model other than Anthropic's", ALL, INVOKE_PATH,
    'messages', 'message', 'prompt', 'inputText', 'inputImage', 'texts', 'input_type', 'taskType', 'text_prompts', 'query+documents'),
    sharesPathWith: bedrockAnthropic },
  api('Amazon Bedrock Agents', ALL, /\/agentAliases\/.+\/text$/, 'inputText', 'sessionState'),
  api("version 1 of Cohere's API", ALL, /\/v1\/(chat|generate)$/,
    'model+messages', 'model+message', 'model+prompt', 'message+stream', 'prompt+stream'),
  api('legacy completions', ALL, /\/completions$|\/v1\/complete$/, 'prompt'),
  api('OpenAI Assistants', ALL, /\/threads\/(thread_\w+\/)?runs(\/run_\w+\/submit_tool_outputs)?$/, 'assistant_id', 'tool_outputs'),
  api('batches', ALL, /\/v1\/batches$/, 'input_file_id'),
  api('batches', ALL, /\/v1\/messages\/batches$|:batchGenerateContent$/, 'requests', 'batch'),
  api("a model on Vertex AI", ALL, /:(streamR|r)awPredict$/, 'messages', 'prompt', 'instances'),
  api(EMBEDDINGS, USAGE, /\/embeddings$/, 'input', 'model+prompt'),
  api(EMBEDDINGS, USAGE, /\/(embed|rerank)$/, 'model+input', 'model+inputs', 'model+texts', 'texts+input_type', 'model+query+documents'),
  api(EMBEDDINGS, USAGE, /\/embedding-model$/, 'values'),
  api(EMBEDDINGS, USAGE, /(:|%3A)(batchEmbedContents|embedContent)$/, 'content', 'requests'),
  api(IMAGES, USAGE, /\/images\/(generations|edits|variations)$/, 'prompt', 'image'),
  api(IMAGES, USAGE, /\/(videos|ocr)$/, 'prompt', 'model+document'),
  api(IMAGES, USAGE, /\/(v1beta|publishers\/[^/]+)\/models\/[^/]+:predict(LongRunning)?$/, 'instances'),
  api('audio', USAGE, /\/audio\/(speech|transcriptions|translations)$/, 'input+voice', 'file+model'),
];

/** These run no model that is billed by the token, and take any method. */
const HOUSEKEEPING_APIS: readonly UnreadApi[] = [
  api(HOUSEKEEPING, [], /\/cachedContents(\/|$)|:countTokens$/, 'contents', 'generateContentRequest'),
  api(HOUSEKEEPING, [], /\/messages\/count_tokens$|\/count-tokens:rawPredict$/, 'messages'),
  api(HOUSEKEEPING, [], /\/responses\/input_tokens$|\/v1\/moderations$/, 'input'),
  api(HOUSEKEEPING, [], /\/responses\/resp_|\/v1\/(conversations|vector_stores)(\/|$)/),
];

const SOCKET = api('a WebSocket', ALL, /\/v1\/(responses|realtime)$|BidiGenerateContent\w*$/);

/** The API whose path this is. Another service may use the same path. */
export function unreadApiAt({ method, url, headers }: Omit<HttpRequest, 'body'>): UnreadApi | undefined {
  const others = 'upgrade' in headers ? [SOCKET] : method === 'POST' ? POSTED : [];
  // OpenAI's conversations only store items, but Mistral's run a model.
  const runsModel =
    method === 'POST' && providerAt(url.hostname) === 'mistral' && url.pathname.includes('/conversations');
  return [...(runsModel ? [] : HOUSEKEEPING_APIS), ...others].find(({ path }) => path.test(url.pathname));
}

export const hasShapeOf = ({ shapes }: UnreadApi, body: Fields): boolean =>
  shapes.some((fields) => fields.every((field) => field in body));
