import { isSecretName, rememberSecret } from '../redact/secrets.ts';
import { memoized } from '../util/memoized.ts';
import { isList, isRecord } from '../util/values.ts';

/** By lower-case name. */
export type HeaderMap = Readonly<Record<string, string>>;

/** Picks out the headers that matter here. They may come as names and values by turns, as pairs, or as an object. */
export function readHeaders(given: unknown): HeaderMap {
  const headers: Record<string, string> = {};
  const add = (name: unknown, value: unknown): void => {
    const wanted = wantedName(String(name));
    if (wanted) headers[wanted] = String(value);
  };
  if (isList(given) && !isList(given[0])) {
    for (let at = 0; at < given.length; at += 2) add(given[at], given[at + 1]);
  } else if (isList(given) || (isRecord(given) && Symbol.iterator in given)) {
    for (const [name, value] of given as Iterable<unknown[]>) add(name, value);
  } else if (isRecord(given)) {
    for (const name of Object.keys(given)) add(name, given[name]);
  }
  return headers;
}

const WANTED = /^(content-(type|encoding)|user-agent|anthropic-version)$/i;
const wantedName = memoized((name) => (WANTED.test(name) || isSecretParameter(name)) && name.toLowerCase());

export const isSecretParameter = memoized(
  (name) => /(?<!idempotency)(^|[-_])(key|auth)$/i.test(name) || isSecretName(name),
);

/** Notes a request's credentials, so that they are scrubbed wherever else they turn up. */
export function rememberCredentials(url: URL, headers: HeaderMap): void {
  for (const name in headers) {
    if (!isSecretParameter(name)) continue;
    rememberSecret(headers[name]!.replace(/^(Bearer|Basic|Token|Key) +/i, ''));
    if (name !== 'cookie') continue;
    // Values without a digit are settings such as a language, which ordinary text may contain.
    for (const pair of headers[name]!.split(';'))
      if (/\d/.test(pair)) rememberSecret(pair.slice(pair.indexOf('=') + 1));
  }
  if (!url.search) return;
  for (const [name, value] of url.searchParams) if (isSecretParameter(name)) rememberSecret(value);
}
