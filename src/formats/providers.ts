import { memoized } from '../util/memoized.ts';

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

/** The provider whose host this is. */
export const providerAt = memoized((hostname) => PROVIDERS.find(([host]) => host.test(hostname))?.[1]);

export const OLLAMA_PORT = '11434';

export const isProviderHost = ({ hostname, port }: URL): boolean =>
  port === OLLAMA_PORT || providerAt(hostname) !== undefined;

/** The variables from which the providers' own SDKs take a base URL. */
export const BASE_URL_VARIABLES = ['OPENAI_BASE_URL', 'ANTHROPIC_BASE_URL', 'GOOGLE_GEMINI_BASE_URL'] as const;
