import { UsageError } from '../errors/errors.ts';
import { assertOptions } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import { didYouMean } from '../util/near-miss.ts';
import { isList, isRecord, kindOf } from '../util/values.ts';
import { isFormat } from './define-format.ts';
import type { Format } from './format.ts';
import { builtInFormats } from './index.ts';

/** A URL, which also stands for every path below it, or a RegExp that is tested on a URL without its query. */
export type Address = string | RegExp;

/** An address at which a model is served. */
export interface ModelEndpoint {
  url: Address;
  /** The format of every POST there, or its name. Without it, the address counts as a provider's host does. */
  format?:
    | Format
    | 'openai-chat'
    | 'openai-responses'
    | 'anthropic'
    | 'gemini'
    | 'gemini-interactions'
    | 'ai-gateway'
    | 'bedrock-converse'
    | 'bedrock-anthropic'
    | 'ollama'
    | 'cohere'
    | (string & {})
    | undefined;
}

/** Says which requests are model calls, where their hosts and bodies do not. */
export interface EndpointOptions {
  /** Model APIs of your own, from `defineFormat`. They are tried before the built-in ones. */
  formats?: readonly Format[] | undefined;
  /** Addresses at which a model is served. */
  endpoints?: readonly ModelEndpoint[] | undefined;
  /**
   * Addresses to which no request is a model call, and the names of programs that call no model. Both are left alone,
   * even under a script or a recording.
   */
  ignore?: readonly Address[] | undefined;
}

/** Checks each option by itself. */
export const ENDPOINT_CHECKS: Record<keyof EndpointOptions, (value: unknown) => void> = {
  formats: (value) => assertEach(value, 'formats', assertFormat),
  endpoints: (value) => assertEach(value, 'endpoints', assertEndpoint),
  ignore: (value) => assertEach(value, 'ignore', assertIgnored),
};

export const ENDPOINT_OPTIONS = ['formats', 'endpoints', 'ignore'] as const;

/** Checks the options together, which also finds a name that is no format's. */
export function assertEndpointOptions(options: EndpointOptions): void {
  for (const name of ENDPOINT_OPTIONS) if (options[name] !== undefined) ENDPOINT_CHECKS[name](options[name]);
  for (const { format } of options.endpoints ?? [])
    if (typeof format === 'string') formatNamed(format, options.formats ?? []);
}

export function formatNamed(name: string, own: readonly Format[]): Format {
  const known = [...own, ...builtInFormats];
  const found = known.find((format) => format.name === name);
  if (found) return found;
  const names = known.map((format) => format.name);
  throw new UsageError(
    `\`endpoints\` names the format "${name}", which is not known.${didYouMean(name, names)} ` +
      `Give one of ${names.join(', ')}, or a format from defineFormat.`,
  );
}

/** A request's address without its query, which may hold a key. */
export const addressOf = (url: URL): string => url.origin + url.pathname;

export const programName = (path: string): string => path.replace(/^.*[\\/]/, '').replace(/\.(exe|cmd)$/i, '');

export function isAt(url: URL, address: Address): boolean {
  if (typeof address !== 'string') return addressOf(url).search(address) >= 0;
  return URL.canParse(address) && `${addressOf(url)}/`.startsWith(addressOf(new URL(address)).replace(/\/?$/, '/'));
}

function assertEach(list: unknown, name: string, assertItem: (item: unknown, owner: string) => void): void {
  if (!isList(list)) throw new UsageError(`${name} must be a list, but is ${preview(list)}.`);
  for (const [index, item] of list.entries()) assertItem(item, `${name}[${index}]`);
}

function assertFormat(format: unknown, owner: string): void {
  if (!isFormat(format)) throw new UsageError(`${owner} must be made by defineFormat, but is ${preview(format)}.`);
}

function assertEndpoint(endpoint: unknown, owner: string): void {
  assertOptions(endpoint ?? null, ['url', 'format'], owner);
  const { url, format } = endpoint as ModelEndpoint;
  assertAddress(url, `${owner}.url`);
  if (format !== undefined && typeof format !== 'string') assertFormat(format, `${owner}.format`);
}

/** A host with a port or a path, which lacks only its scheme, is no program. */
function assertIgnored(item: unknown, owner: string): void {
  if (typeof item !== 'string' || /^$|:[\d/]|^[\w-]+(\.[\w-]+)+\//.test(item)) assertAddress(item, owner);
}

function assertAddress(address: unknown, owner: string): void {
  if (isRecord(address) && kindOf(address) === 'RegExp') return;
  if (typeof address === 'string' && /^https?:\/\//i.test(address) && URL.canParse(address)) return;
  throw new UsageError(
    `${owner} must be a URL such as "https://example.com/v1", or a RegExp, but is ${preview(address)}.`,
  );
}
