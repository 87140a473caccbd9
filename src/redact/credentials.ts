// Which names go with a credential. docs/credentials.md lists them, and must change with this file.
import { memoized } from '../util/memoized.ts';

export const REDACTED = '[redacted]';

/** Shorter values, such as the placeholder key "test", would match ordinary text. */
export const MIN_SECRET_LENGTH = 8;

/** A value that every credential's name accepts, to ask about the name alone. */
export const ANY_SECRET = 'a1b2c3d4e5f6a7b8';

/** Every name below has one of these in it, so text without them needs no closer look. */
export const NAME_PART = /key|secret|token|pass|pw|jwt|pin|otp|cv[vc]|auth|cookie|credential|connection/i;

/** Names that are used for nothing else. */
const CERTAIN_NAME =
  /(api_?key|secret(_?(access_?)?key)?|passw(or)?d|passphrase|(private|subscription|access|account|signing|encryption|jwt|hmac|master|license|^x_(?!idempotency)\w+)_?key|(access|auth(orization)?|refresh|session|bearer|(^|_)id|api|private|security|bot|app|client|service|admin|github|gitlab|slack|vault|[cx]srf)_?token)s?$|connection_?string$|secret_key_base$/;
/** `password2` and `SecretString` hold what `password` and `Secret` do. */
const NAME_SUFFIX = /_?(\d\d?|value|string|hash|confirm(ation)?)$/;
/** Names that ordinary data has too: a `token` may be a coin, and an `authorization` may be "approved". */
const SHARED_NAME = /^token$|(authorization|cookies?|credentials?)$/;
/** The same, and so common that a word under one is not even in doubt. */
const SHORT_NAME = /(^|_)(pwd|pass|pin|pin_?code|passcode|t?otp|cv[vc]2?)$/;

/** An environment may be passed as data, and Docker's configuration has `auth`. */
const VARIABLE_NAME = /^([A-Z\d_]+_(KEY|TOKEN)|auth)$/;
/** Any service may have its `shopToken` or `shop_key`, so the names that are listed are those that open nothing. */
const SERVICE_NAME = /._(key|token)$|(^|_)(jwt|pw)$/;
const HARMLESS_NAME =
  /(^|_)(page|paging|pagination|next|prev(ious)?|start|continuation|cursor|sync|resume|max|idempotency|dedupe?|request|cache|object|file|storage|s3|sort|partition|primary|foreign|row|range|routing|public|publishable)_(key|token)$/;

const inSnakeCase = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/[-. []/g, '_')
    .replaceAll(']', '')
    .toLowerCase();

const kindOfName = memoized((given) => {
  // A kubeconfig has `client-key-data`.
  const name = inSnakeCase(given).replace(/_key_data$/, '_key');
  if (CERTAIN_NAME.test(name) || CERTAIN_NAME.test(name.replace(NAME_SUFFIX, ''))) return 'certain';
  if (VARIABLE_NAME.test(given) && !SHARED_NAME.test(name)) return 'variable';
  if (SHARED_NAME.test(name)) return 'shared';
  return SHORT_NAME.test(name) ? 'short' : SERVICE_NAME.test(name) && !HARMLESS_NAME.test(name) ? 'service' : undefined;
});

const WORD = String.raw`(\p{Lu}?\p{Ll}{1,14}|\p{Lu}{1,15})`;
const ONE_WORD = new RegExp(`^${WORD}$`, 'u');
const PLAIN_WORDS = new RegExp(String.raw`^\s*(${WORD}([ _-]${WORD})?|[\p{L}\p{P}]{0,3})$`, 'u');
const PHRASE = new RegExp(String.raw`^${WORD}([,.;:]? ${WORD})+[.!?]?$`, 'u');
/** Such as `GPIO17`, `USDC-2` and `3/10`. */
const SYMBOL = /^(?=.{1,7}$)([A-Z]{2,}\d\d?|[A-Za-z]+(,? |[-./])([A-Za-z]+|\d\d?)|\d+\/\d+)$/;
const SWITCH = /^(true|false|yes|no|on|off|null|none)$/i;

export const isOneWord = (text: string): boolean => ONE_WORD.test(text);

/** Random letters seldom fall into words of this length. */
export const isCamelCase = (text: string): boolean =>
  /^[A-Z]?[a-z]{2,15}([A-Z][a-z]{1,15})*$/.test(text) && text.length >= 3 * text.split(/[A-Z]/).length;

/** Whether some run of eight letters and digits in it mixes the two, or changes case often, as a name would not. */
export function looksRandom(text: string): boolean {
  const isMixed = (run: string): boolean =>
    (/\d/.test(run) && /[a-z]/i.test(run) && !/^[A-Za-z][a-z]+\d+$|^[A-Z]+\d+[A-Z]?$/.test(run)) ||
    (/([a-z][A-Z].*){3}/.test(run) && !isCamelCase(run));
  return (text.match(/[\dA-Za-z]{8,64}/g) ?? []).some(isMixed);
}

/** Whether a field or header of this name holds a credential. */
export function isSecretName(name: string): boolean {
  const kind = kindOfName(name);
  return kind === 'certain' || kind === 'shared';
}

/**
 * Whether a value is a credential by the name of its field. It is in `doubt` where that name is also used for ordinary
 * data, and the value looks like such data: a word or two, a count, a flag.
 */
export function credentialByName(value: string | number, name: string): 'yes' | 'doubt' | 'no' {
  const kind = kindOfName(name);
  if (!kind) return 'no';
  if (kind === 'variable') return /^(?=.*\d)\S{12,}$/.test(String(value)) ? 'yes' : 'no';
  if (kind === 'service') return looksIssued(String(value)) ? 'yes' : 'no';
  if (kind === 'short') {
    const text = String(value);
    const isCount = /pass$/i.test(name) ? /^[\d.]{1,5}$/.test(text) : /^\d{0,2}(\.\d+)?$/.test(text);
    const isFolder = /^pwd$/i.test(name) && /^(\/|[A-Z]:\\)/.test(text);
    const isSymbol = /^(pin|pass)$/.test(name) && SYMBOL.test(text);
    return isCount || isFolder || isSymbol || PLAIN_WORDS.test(text) ? 'no' : 'yes';
  }
  if (typeof value === 'number') return value < 1000 || /tokens?$/i.test(name) ? 'doubt' : 'yes';
  const isLabel = value === '' || SWITCH.test(value) || repeatsName(value, name);
  return isLabel || (kind === 'shared' && (PLAIN_WORDS.test(value) || PHRASE.test(value) || SYMBOL.test(value)))
    ? 'doubt'
    : 'yes';
}

/** As a label or a member of an enumeration does. */
const repeatsName = (value: string, name: string): boolean =>
  value.length <= name.length && !/\d/.test(value) && inSnakeCase(name).endsWith(inSnakeCase(value));

/** It has a longer random run than a UUID has, and is no file's name, address, or account on a blockchain. */
function looksIssued(text: string): boolean {
  return !/\s|^0x|^\/|:\/\/|\.[a-z]{2,4}$/.test(text) && (text.match(/[\dA-Za-z]{14,}/g) ?? []).some(looksRandom);
}

/** The same for a variable of the environment, where `SHOP_TOKEN` is one, and `SORT_KEY=created_at` is not. */
export function isSecretVariable(name: string, value: string): boolean {
  // Azure calls its keys `PRIMARY_KEY` and `STORAGE_KEY`.
  const isKey = /(^|_)(KEY|TOKEN|AUTH)$/i.test(name) && (looksIssued(value) || !HARMLESS_NAME.test(inSnakeCase(name)));
  if (isKey && !PLAIN_WORDS.test(value) && !repeatsName(value, name) && !/^\d{1,4}$/.test(value)) return true;
  return credentialByName(value, name) === 'yes';
}
