// The variables by which the providers' SDKs are pointed at another address.
import type * as Os from 'node:os';
import { lazyLibrary } from '../../util/library.ts';
import { replaceRelayAddresses } from './server.ts';

export type Environment = Record<string, string | undefined>;

/** Names for one address, and where their SDKs go when none of them is set. */
const BASE_URLS: readonly { names: readonly string[]; standard?: string }[] = [
  { names: ['OPENAI_BASE_URL', 'OPENAI_API_BASE'], standard: 'https://api.openai.com/v1' },
  { names: ['ANTHROPIC_BASE_URL'], standard: 'https://api.anthropic.com' },
  { names: ['GOOGLE_GEMINI_BASE_URL'], standard: 'https://generativelanguage.googleapis.com' },
  { names: ['AZURE_OPENAI_ENDPOINT'] },
];

const os = lazyLibrary<typeof Os>('node:os');

export const homeOf = (env: Environment): string => env.HOME ?? os().homedir();

export const isHttpUrl = (text: unknown): text is string =>
  typeof text === 'string' && /^https?:\/\//i.test(text) && URL.canParse(text);

export function fromPairs(pairs: readonly string[]): Environment {
  const split = (pair: string, at = pair.indexOf('=', 1)): string[] => [pair.slice(0, at), pair.slice(at + 1)];
  return Object.fromEntries(pairs.map((pair) => split(pair))) as Environment;
}

export const toPairs = (env: Environment): string[] =>
  Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));

/** A copy in which `redirect` has replaced each model's base URL. */
export function redirected(env: Environment, redirect: (base: string) => string): Environment {
  const changed: Environment = {};
  for (const [name, value] of Object.entries(env)) changed[name] = value && replaceRelayAddresses(`${value}`, redirect);
  for (const { names, standard } of BASE_URLS) {
    // Azure's client prefers OpenAI's variable to its own, and would send its key to OpenAI.
    const isAzures = names.includes('OPENAI_BASE_URL') && Boolean(env.AZURE_OPENAI_ENDPOINT);
    const stated = names.map((name) => env[name]).find(Boolean);
    for (const name of names) {
      const base = env[name] || stated || (isAzures ? undefined : standard);
      if (isHttpUrl(base)) changed[name] = redirect(replaceRelayAddresses(base, String));
    }
  }
  return changed;
}

/** A proxy cannot reach this machine's loopback. Programs differ on which spelling they read. */
export function withoutProxyForLoopback(env: Environment): Environment {
  if (!Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name) && env[name])) return env;
  const add = (hosts: string | undefined): string =>
    hosts === '*' ? hosts : hosts ? `${hosts},127.0.0.1` : '127.0.0.1';
  return { ...env, NO_PROXY: add(env.NO_PROXY ?? env.no_proxy), no_proxy: add(env.no_proxy ?? env.NO_PROXY) };
}
