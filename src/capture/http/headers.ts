import { isSecretName, rememberSecret } from '../../trace/secrets.ts';
import { isList } from '../../trace/values.ts';
import { memoized } from './memoized.ts';

/** By lower-case name. */
export type HeaderMap = Readonly<Record<string, string>>;

/** Reads headers in any form that fetch or undici takes: an object, pairs, or names and values by turns. */
export function readHeaders(given: unknown): HeaderMap {
  const headers: Record<string, string> = {};
  for (const [name, value] of pairsOf(given)) headers[String(name).toLowerCase()] = String(value);
  return headers;
}

function pairsOf(given: unknown): Iterable<readonly unknown[]> {
  if (typeof given !== 'object' || given === null) return [];
  if (isList(given) && !isList(given[0])) {
    return Array.from({ length: given.length / 2 }, (_, pair) => [given[2 * pair], given[2 * pair + 1]]);
  }
  return Symbol.iterator in given ? (given as Iterable<unknown[]>) : Object.entries(given);
}

export const isSecretParameter = memoized(
  (name) => /(?<!idempotency)(^|[-_])(key|auth)$/i.test(name) || isSecretName(name),
);

/** Notes a request's credentials, so that they are scrubbed wherever else they turn up. */
export function rememberCredentials(url: URL, headers: HeaderMap): void {
  for (const name in headers) {
    if (!isSecretParameter(name)) continue;
    rememberSecret(headers[name]!.replace(/^(Bearer|Basic|Token|Key) +/i, ''));
  }
  if (!url.search) return;
  for (const [name, value] of url.searchParams) if (isSecretParameter(name)) rememberSecret(value);
}
