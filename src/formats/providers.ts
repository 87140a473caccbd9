import { memoized } from '../util/memoized.ts';

/** By names that the price table knows. */
const PROVIDERS: readonly [host: RegExp, name: string][] = [
  [/(^|\.)api\.openai\.com$/, 'openai'],
  [/^api\.anthropic\.com$/, 'anthropic'],
  [/^generativelanguage\.googleapis\.com$/, 'google'],
  [/^([\w-]+-)?aiplatform(\.\w+\.rep)?\.googleapis\.com$/, 'google-vertex'],
  [/\.(openai|services\.ai)\.azure\.com$/, 'azure'],
  [/^bedrock(-agent)?-runtime[\w.-]*\.amazonaws\.com$/, 'aws'],
  [/^(\w+\.)?openrouter\.ai$/, 'openrouter'],
  [/^api\.groq\.com$/, 'groq'],
  [/^api\.(\w+\.)?mistral\.ai$/, 'mistral'],
  [/^api\.deepseek\.com$/, 'deepseek'],
  [/(^|\.)api\.x\.ai$/, 'x-ai'],
  [/^api\.together\.(xyz|ai)$/, 'together'],
  [/^api\.fireworks\.ai$/, 'fireworks'],
  [/^api\.cerebras\.ai$/, 'cerebras'],
  [/^api\.perplexity\.ai$/, 'perplexity'],
  [/^api\.cohere\.(com|ai)$/, 'cohere'],
  [/^api\.moonshot\.(ai|cn)$/, 'moonshotai'],
  [/^ai-gateway\.vercel\.sh$/, 'vercel'],
];

/** The provider whose host this is. */
export const providerAt = memoized((hostname) => PROVIDERS.find(([host]) => host.test(hostname))?.[1]);

export const OLLAMA_PORT = '11434';

export const isProviderHost = ({ hostname, port }: URL): boolean =>
  port === OLLAMA_PORT || providerAt(hostname) !== undefined;

/** The variables from which the providers' own SDKs take a base URL. */
export const BASE_URL_VARIABLES = ['OPENAI_BASE_URL', 'ANTHROPIC_BASE_URL', 'GOOGLE_GEMINI_BASE_URL'] as const;

/** The cost that a gateway states in a response's headers. LiteLLM writes a small one with an exponent. */
export function statedCost(header: (name: string) => unknown): number | undefined {
  const costUsd = Number(header('x-litellm-response-cost'));
  return costUsd > 0 && costUsd < Infinity ? costUsd : undefined;
}

/** The providers that OpenTelemetry's GenAI conventions name differently. */
export const OTEL_PROVIDERS: ReadonlyMap<string, string> = new Map([
  ['google', 'gcp.gemini'],
  ['google-vertex', 'gcp.vertex_ai'],
  ['azure', 'azure.ai.openai'],
  ['aws', 'aws.bedrock'],
  ['mistral', 'mistral_ai'],
  ['x-ai', 'x_ai'],
  ['moonshotai', 'moonshot_ai'],
]);
