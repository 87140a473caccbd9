// How a credential is found in text. docs/credentials.md lists these rules, and must change with this file.
import { type Span, spansAfterLead } from '../util/spans.ts';
import { findInConnections } from './connections.ts';
import { ANY_SECRET, credentialByName, isCamelCase, isOneWord, NAME_PART } from './credentials.ts';
import { findUnescaped, isLongBase64 } from './encodings.ts';
import { findInManifests } from './manifests.ts';
import { embeddedJson, mapData } from './map-data.ts';
import { findSettings, REFERENCE } from './settings.ts';
import { findInTables } from './tables.ts';

/** Those that begin a word share one test for that, which spares most places the others. */
function anyOf(patterns: readonly RegExp[], flags: string): RegExp {
  const sources = patterns.map(({ source }) => source);
  const words = sources.filter((source) => /^\(?\\b/.test(source));
  const others = sources.filter((source) => !words.includes(source));
  return new RegExp([String.raw`\b(?:${words.join('|')})`, ...others].join('|'), flags);
}

/** Every other shape has one of `KEY_SIGNS`, which an image in base64 lacks. */
const UNBROKEN_KEYS = [/\bAIza[\w-]{30,}/, /\b(?:AKIA|ASIA)[\dA-Z]{16}\b/];
const UNBROKEN_KEY = new RegExp(UNBROKEN_KEYS.map(({ source }) => source).join('|'), 'g');
const KEY_SIGNS = ['-', '_', '.'];

/** In these patterns a group holds the label before a credential. A lookbehind in its place is much slower. */
const KEY_SHAPE = anyOf(
  [
    /\b(?:sk|xai|pplx|tvly|glpat|pypi|GOCSPX|sq0atp|sq0csp|AGE-SECRET-KEY)-(?=[\w-]{0,200}[\dA-Z])[\w-]{16,}/,
    /\b(?:[sr]k_(?:live|test)|gsk|hf|gh[pousr]|github_pat|lsv2|whsec|npm|shp(?:at|ca|pa|ss)|dop_v1|lin_api|ntn|sbp|r8|pcsk)_(?=\w{0,200}[\dA-Z])\w{20,}/,
    ...UNBROKEN_KEYS,
    /\b(?:ya29|hvs)\.[\w-]{20,}/,
    /\bSG\.[\w-]{16,}\.[\w-]{16,}/,
    /\b(?:xox[abeprs]|xapp)-[\w-]{10,}/,
    /(hooks\.slack\.com\/services\/|discord\.com\/api\/webhooks\/|api\.telegram\.org\/bot)[\w/:-]{20,}/,
    /eyJ(?<![\w-]eyJ)[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}/,
    // The lines of a key may be numbered or quoted, and an encrypted one has headers. Its end may have been cut off.
    /-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?=[^]{0,300}?[\w+/]{16})(?:(?:(?!-----)[\w\s+/=\\:,.|→>#*"'-]){0,20000}-----END [A-Z ]{0,30}-----|(?:(?!-----)[\w\s+/=\\:,|→-]){0,20000})/,
  ],
  'g',
);

const IN_CONTEXT = anyOf(
  [
    /(\bauthorization: (?:basic|token|bearer|digest|apikey) )[\w.~+/=-]{8,}/,
    /(\bbearer )(?=[\w.~+/=-]{0,200}\d)[\w.~+/=-]{12,}/,
    /(\bcookie: )[\w.-]{1,100}=[^\r\n'"\\]+/,
    /([?&](?:key|token|auth|sig|(?:x-amz-|x-goog-)?signature)=)[\w.~%+/=-]{8,}/,
    /(:\\?\/\\?\/[^\s/:@"]{0,100}:)[^\s/"]{1,200}(?=@)/,
    /(:\/\/)(?=[a-z]{0,200}\d)[\w-]{20,200}(?=@)/,
    /(\bcurl\b[^\n]{0,300}? (?:-u ?|--user[ =])['"]?[^\s:'"]{0,100}:)[^\s'"]+/,
    /(\bmysql\w{0,5} [^\n]{0,200}?-p(?<= -p)['"]?|\b(?:sshpass|docker login)\b[^\n]{0,200}? -p ['"]?|\bredis-cli\b[^\n]{0,200}? -a ['"]?)[^\s'"]+/,
    /(\bidentified (?:with \w{1,40} )?by(?<=\b(?:user|grant)\s[^;]{1,300}) (?:password )?\\?['"])[^'"\\\r\n]{1,200}/,
    /(\bidentified by(?<=\b(?:create|alter) user [^;]{1,200}) )\w{1,200}(?!\w| ['"])/,
    /(\bpassword(?<=\b(?:create|alter) (?:user|role)\s[^;]{1,200}) E?')[^'\r\n]{1,200}/,
    /(\blogin \S{1,100}\s{1,20}password )(?=\S{0,200}\d)[^\s'"]+/,
  ],
  'gi',
);

/** A field in JSON text, which may be inside JSON text. The backslashes before its quotes show how deep, and so its end. */
const QUOTED_FIELD = /("([\w-]{1,64})(\\{0,3})"\s{0,8}:\s{0,8}\3")(.*?(?<!\\)(?:\3\3\\\\)*)(?=\3"|\\{0,7}$)/gm;

/** Where text has the shape of a provider's key, which shows it to be one wherever it stands. */
export const findKeys = (text: string): Span[] =>
  spansAfterLead(KEY_SIGNS.some((sign) => text.includes(sign)) ? KEY_SHAPE : UNBROKEN_KEY, text).filter(
    ({ start, end }) => !isName(text.slice(start, end)),
  );

/** `npm_package_devDependencies_vite` and `sk-fading-circle-2` only begin as a key does. */
function isName(text: string): boolean {
  const parts = text.split(/[-_]/);
  return (
    parts.length > 3 && parts.every((part) => isOneWord(part) || isCamelCase(part) || /^[a-z]?\d{1,2}$/.test(part))
  );
}

type IsKept = (name: string) => boolean;

/** Where the text around a value calls it a credential. `isKept` overrules a name. */
export function findLabelled(text: string, isKept: IsKept = () => false): Span[] {
  // An image or the like has no sign that could part a label from its value.
  if (isLongBase64(text)) return [];
  const found = findAsWritten(text, isKept).concat(findInJson(text, isKept));
  const starts = new Set(found.map(({ start }) => start));
  const unescaped = findUnescaped(text, (plain) => findAsWritten(plain, isKept));
  return found.concat(unescaped.filter(({ start }) => !starts.has(start)));
}

function findAsWritten(text: string, isKept: IsKept): Span[] {
  const inContext = [...spansAfterLead(IN_CONTEXT, text), ...findInConnections(text)].filter(({ start, end }) => {
    const value = text.slice(start, end);
    // An example has the word "password" in its place, and a parameter called `key` may name a field.
    const isField = /[?&]key=$/.test(text.slice(Math.max(0, start - 5), start)) && /^[a-z]+(_[a-z]+)+$/.test(value);
    return !REFERENCE.test(value) && !isField && !(value === 'password' && text[end] === '@');
  });
  const found = inContext.concat(findSettings(text, isKept));
  if (!NAME_PART.test(text)) return found;
  const isCredential = credentialTest(isKept);
  const inManifests = findInManifests(text).filter(({ start, end }) => isCredential(text.slice(start, end), 'secret'));
  return found.concat(
    hasSecretField(text) ? findQuoted(text, 0, isKept) : [],
    inManifests,
    findInTables(text, isCredential),
  );
}

const credentialTest =
  (isKept: IsKept) =>
  (value: string, name: string): boolean =>
    credentialByName(value, name) === 'yes' && !isKept(name) && !REFERENCE.test(value);

/** What shows only once JSON text is parsed: a value that does not follow its name, and text with escapes. */
function findInJson(text: string, isKept: IsKept): Span[] {
  const data = mayHoldName(text) ? embeddedJson(text) : undefined;
  if (data === undefined) return [];
  const isCredential = credentialTest(isKept);
  const [whole, holders] = [new Set<unknown>(), new Set<unknown>()];
  mapData(data, {
    value(value, { key, name }) {
      if (typeof value !== 'string') return;
      if (name !== key && isCredential(value, name)) whole.add(value);
      else if (/[\p{Cc}"]/u.test(value) && mayHoldName(value)) holders.add(value);
    },
  });
  if (whole.size + holders.size === 0) return [];
  return stringsIn(text).flatMap(({ start, end }) => {
    const written = text.slice(start, end);
    const value = readString(written);
    if (whole.has(value)) return { start, end };
    if (!holders.has(value)) return [];
    const spans = findUnescaped(written, (plain) => findLabelled(plain, isKept), /\\(?:u.{4}|.)/g, readString);
    return spans.map((span) => ({ start: start + span.start, end: start + span.end }));
  });
}

/** A JSON Web Key has `kty`. */
const mayHoldName = (text: string): boolean => NAME_PART.test(text) || text.includes('kty');

const readString = (written: string): string => JSON.parse(`"${written}"`) as string;

/** Where JSON text has strings, without their quotes. */
function stringsIn(json: string): Span[] {
  const quotes = [...json.matchAll(/\\.|"/g)].flatMap(({ index, 0: sign }) => (sign === '"' ? index : []));
  return quotes.flatMap((at, place) => (place % 2 === 0 ? { start: at + 1, end: quotes[place + 1]! } : []));
}

const FIELD_NAME = new RegExp(
  String.raw`(?:${NAME_PART.source})(?<="([\w-]{1,64}))([\w-]{0,62})\\{0,3}"\s{0,8}:`,
  'gi',
);

/** Reading the names alone is much quicker than reading each field to its end. */
function hasSecretField(text: string): boolean {
  for (const match of text.matchAll(FIELD_NAME))
    if (credentialByName(ANY_SECRET, match[1]! + match[2]!) === 'yes') return true;
  return false;
}

/** The text need not be JSON as a whole. */
function findQuoted(text: string, offset: number, isKept: IsKept): Span[] {
  const found: Span[] = [];
  for (const { index, 1: lead = '', 2: name = '', 4: value = '' } of text.matchAll(QUOTED_FIELD)) {
    const start = offset + index + lead.length;
    if (credentialByName(value, name) === 'yes' && !isKept(name)) found.push({ start, end: start + value.length });
    else if (value.includes('"')) {
      for (const span of findQuoted(value, start, isKept)) found.push(span);
    }
  }
  return found;
}
