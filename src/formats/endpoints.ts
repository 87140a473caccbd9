// Whether a request is a model call: its host is a provider's, its body has a model request's shape, or it is listed.
import { CALLS_AND_USAGE, type Gap } from '../trace/trace.ts';
import { type Address, addressOf, type EndpointOptions, formatNamed, isAt, programName } from './endpoint-options.ts';
import type { Fields } from './fields.ts';
import type { Format, HttpRequest } from './format.ts';
import { builtInFormats } from './index.ts';
import { BASE_URL_VARIABLES, isProviderHost } from './providers.ts';
import { hasShapeOf, HOUSEKEEPING, type UnreadApi, unreadApiAt } from './unread-apis.ts';

/** The provider's API that a request is for. */
export interface Api {
  /** For messages. */
  name: string;
  format?: Format;
  /** What the trace lacks if such a request is not read. Nothing, if it runs no model. */
  hides: readonly Gap['missing'][];
}

/** A request without its body. */
export type RequestHead = Omit<HttpRequest, 'body'>;

/** An exporter sends these from a timer, under whichever run happened to start it. */
const TELEMETRY = /\/traces\/ingest$/;

/** A provider's paths to which a POST stores or manages something, and runs no model. */
const STORAGE =
  /\/(files|uploads?|containers|skills|fileSearchStores|assistants|client_secrets|oauth2?|(de)?tokenize|count[-_]?tokens)(\/|:|$)|\/threads(\/thread_\w+(\/messages)?)?$|[/:]cancel$|:computeTokens$|\/api\/(show|pull|copy|create|event_logging\/.+)$/;

const UNKNOWN_API: Api = {
  name: 'an unknown one; if it runs no model, list it in the option `ignore`',
  hides: CALLS_AND_USAGE,
};

/** What one run knows of where models are served. */
export class Endpoints {
  private readonly formats: Set<Format>;
  private readonly listed: { url: Address; format: Format | undefined }[];
  private readonly ignored: Set<Address>;
  /** The addresses that the run has sent model requests to. */
  private readonly used = new Set<string>();

  constructor({ formats = [], endpoints = [], ignore = [] }: EndpointOptions = {}) {
    this.formats = new Set(formats);
    this.ignored = new Set(ignore);
    this.listed = endpoints.map(({ url, format }) => ({
      url,
      format: typeof format === 'string' ? formatNamed(format, formats) : format,
    }));
  }

  /** Takes on what another run knows: the one around this one, or a conversation's last turn. Its own options come first. */
  include(other: Endpoints): void {
    for (const format of other.formats) this.formats.add(format);
    for (const address of other.ignored) this.ignored.add(address);
    for (const address of other.used) this.used.add(address);
    this.listed.push(...other.listed.filter(({ url }) => !this.listed.some((own) => own.url === url)));
  }

  /** From now on, a provider's other APIs are expected beside this address. */
  noteModelRequest(url: URL): void {
    this.used.add(addressOf(url));
  }

  isIgnored(url: URL): boolean {
    return [...this.ignored].some((address) => isAt(url, address));
  }

  /** `path` is a program or a script, as a command line has it. */
  isIgnoredProgram(path: string): boolean {
    const name = programName(path);
    return [...this.ignored].some((one) =>
      typeof one === 'string' ? one === name || one === path : name.search(one) >= 0,
    );
  }

  /** Whether some model API has this path. */
  hasKnownPath(request: RequestHead): boolean {
    return (this.formatAt(request) ?? unreadApiAt(request)) !== undefined;
  }

  /**
   * The API that a request is for, or nothing for other traffic. Where the body cannot be seen, a model API's path
   * counts, since nothing shows the request to be harmless.
   */
  apiOf(request: RequestHead, body: Fields | 'unseen'): Api | undefined {
    const { method, url } = request;
    if (this.isIgnored(url)) return undefined;
    const listed = this.listed.find((endpoint) => isAt(url, endpoint.url));
    const hasShape = (format: Format): boolean => body !== 'unseen' && format.matchesRequest({ ...request, body });
    const stated = (method === 'POST' ? listed?.format : undefined) ?? [...this.formats].find(hasShape);
    if (stated) return readAs(stated, method);

    const isProviders = listed !== undefined || isProviderHost(url);
    const isPathEnough = isProviders || body === 'unseen';
    const format = this.formatAt(request);
    if (format && (isPathEnough || hasShape(format))) return readAs(format, method);
    const unread = format ? undefined : unreadApiAt(request);
    if (unread?.sharesPathWith && hasShape(unread.sharesPathWith)) return readAs(unread.sharesPathWith, method);
    if (unread && (isPathEnough || hasShapeOf(unread, body) || this.isBesideModel(url, unread))) return unread;

    const shaped = method === 'POST' ? builtInFormats.find(hasShape) : undefined;
    if (shaped) return readAs(shaped, method);
    if (!isProviders || TELEMETRY.test(url.pathname)) return undefined;
    const mayRunModel = method === 'POST' && !STORAGE.test(url.pathname);
    return mayRunModel ? UNKNOWN_API : { name: HOUSEKEEPING, hides: [] };
  }

  private formatAt({ method, url }: RequestHead): Format | undefined {
    return [...this.formats, ...builtInFormats].find((format) => format.matchesPath(method, url.pathname));
  }

  /** Whether it has the base URL of a model. A gateway may serve other things on the same host, or further down. */
  private isBesideModel(url: URL, { path }: UnreadApi): boolean {
    const beforeApi = url.pathname.slice(0, url.pathname.search(path));
    const base = `${url.origin}${beforeApi || `/${url.pathname.split('/')[1]}`}/`;
    return (
      [...this.used].some((address) => address.startsWith(base)) ||
      BASE_URL_VARIABLES.some((name) => isAt(url, process.env[name] ?? ''))
    );
  }
}

/** A GET only fetches a reply that was asked for earlier. */
const readAs = (format: Format, method: string): Api => ({
  name: format.name,
  format,
  hides: method === 'GET' ? [] : CALLS_AND_USAGE,
});

/** The remedy for a request that may only resemble a model call. Empty on a provider's host, or on its format's own path. */
export function ignoreAdvice(url: URL, format: Format | undefined): string {
  // Many applications have a route of their own at Ollama's or Cohere's path.
  const isOwnPath = format?.matchesPath('POST', url.pathname) && !/\/(chat|generate)$/.test(url.pathname);
  if (isProviderHost(url) || isOwnPath) return '';
  return ' If that address is no model, list it in the option `ignore`.';
}
