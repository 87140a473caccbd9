import { isSecretName } from '../redact/credentials.ts';
import { displayRedactor } from '../redact/redactor.ts';
import { memoized } from '../util/memoized.ts';
import { isList, isRecord } from '../util/values.ts';

/** By lower-case name. */
export type HeaderMap = Readonly<Record<string, string>>;

/** Headers may come as names and values by turns, as pairs, or as an object. */
export function readHeaders(given: unknown): HeaderMap {
  const headers: Record<string, string> = {};
  const add = (name: unknown, value: unknown): void => {
    headers[String(name).toLowerCase()] = String(value);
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

export const isSecretParameter = memoized(
  (name) => /(?<!idempotency)(^|[-_])(key|auth)$/i.test(name) || isSecretName(name),
);

/** The credentials that a request carries in its headers and its query. */
export function credentialsOf(url: URL, headers: HeaderMap): string[] {
  const given = [...Object.entries(headers), ...url.searchParams].filter(([name]) => isSecretParameter(name));
  // Cookies without a digit are settings such as a language, which ordinary text may contain.
  const cookies = headers.cookie?.split(';').filter((pair) => /\d/.test(pair)) ?? [];
  return [
    ...given.map(([, value]) => value.replace(/^(Bearer|Basic|Token|Key) +/i, '')),
    ...cookies.map((pair) => pair.slice(pair.indexOf('=') + 1)),
  ];
}

/** Keeps a request's credentials out of all that is shown or reported, wherever else they turn up. */
export function rememberCredentials(url: URL, headers: HeaderMap): void {
  for (const secret of credentialsOf(url, headers)) displayRedactor().add(secret, 'request');
}
