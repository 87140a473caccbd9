// How a credential is found in text. docs/recordings.md lists these rules, and must change with this file.
import { type Span, spansAfterLead } from '../util/spans.ts';
import { credentialByName, isCamelCase, isOneWord } from './credentials.ts';
import { findSettings, REFERENCE } from './settings.ts';

const anyOf = (patterns: readonly RegExp[], flags: string): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join('|'), flags);

/** In these patterns a group holds the label before a credential. A lookbehind in its place is much slower. */
const KEY_SHAPE = anyOf(
  [
    /\b(?:sk|xai|pplx|tvly|glpat|pypi|GOCSPX|sq0atp|sq0csp|AGE-SECRET-KEY)-(?=[\w-]{0,200}[\dA-Z])[\w-]{16,}/,
    /\b(?:[sr]k_(?:live|test)|gsk|hf|gh[pousr]|github_pat|lsv2|whsec|npm|shp(?:at|ca|pa|ss)|dop_v1|lin_api|ntn|sbp|r8|pcsk)_(?=\w{0,200}[\dA-Z])\w{20,}/,
    /\bAIza[\w-]{30,}/,
    /\b(?:ya29|hvs)\.[\w-]{20,}/,
    /\bSG\.[\w-]{16,}\.[\w-]{16,}/,
    /\b(?:AKIA|ASIA)[\dA-Z]{16}\b/,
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
  spansAfterLead(KEY_SHAPE, text).filter(({ start, end }) => !isName(text.slice(start, end)));

/** `npm_package_devDependencies_vite` and `sk-fading-circle-2` only begin as a key does. */
function isName(text: string): boolean {
  const parts = text.split(/[-_]/);
  return (
    parts.length > 3 && parts.every((part) => isOneWord(part) || isCamelCase(part) || /^[a-z]?\d{1,2}$/.test(part))
  );
}

/** Where the text around a value calls it a credential. `isKept` overrules a name. */
export function findLabelled(text: string, isKept: (name: string) => boolean = () => false): Span[] {
  const settings = findSettings(text, isKept);
  const quoted = /key|secret|token|pass|pw|jwt|pin|otp|cv[vc]|auth|cookie|credential|connection/i.test(text)
    ? findQuoted(text, 0, isKept)
    : [];
  const inContext = spansAfterLead(IN_CONTEXT, text).filter(
    ({ start, end }) => !REFERENCE.test(text.slice(start, end)),
  );
  return inContext.concat(quoted, settings);
}

/** The text need not be JSON as a whole. */
function findQuoted(text: string, offset: number, isKept: (name: string) => boolean): Span[] {
  return [...text.matchAll(QUOTED_FIELD)].flatMap(({ index, 1: lead = '', 2: name = '', 4: value = '' }) => {
    const start = offset + index + lead.length;
    if (credentialByName(value, name) === 'yes' && !isKept(name)) return { start, end: start + value.length };
    return value.includes('"') ? findQuoted(value, start, isKept) : [];
  });
}
