// How a credential is found in text. docs/recordings.md lists these rules, and must change with this file.
import { type Span, spansAfterLead } from '../util/spans.ts';
import { ANY_SECRET, credentialByName, isSecretName, isSecretVariable, MIN_SECRET_LENGTH } from './credentials.ts';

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
    /(:\/\/[^\s/:@"]{0,100}:)[^\s/"]{1,200}(?=@)/,
    /(:\/\/)(?=[a-z]{0,200}\d)[\w-]{20,200}(?=@)/,
    /(\bcurl\b[^\n]{0,300}? (?:-u ?|--user[ =])['"]?[^\s:'"]{0,100}:)[^\s'"]+/,
    /(\bmysql\w{0,5} [^\n]{0,200}?-p(?<= -p)['"]?|\b(?:sshpass|docker login)\b[^\n]{0,200}? -p ['"]?|\bredis-cli\b[^\n]{0,200}? -a ['"]?)[^\s'"]+/,
    /(\blogin \S{1,100}\s{1,20}password )(?=\S{0,200}\d)[^\s'"]+/,
  ],
  'gi',
);

/** A field in JSON text, which may be inside JSON text. The backslashes before its quotes show how deep, and so its end. */
const QUOTED_FIELD = /("([\w-]{1,64})(\\{0,3})"\s{0,8}:\s{0,8}\3")(.*?(?<!\\)(?:\3\3\\\\)*)(?=\3"|\\{0,7}$)/gm;

/** The end of a name that may be a credential's, and what stands between it and its value. */
const SETTING =
  /((?:key(?:_base)?|token|secret|pass(?:w(?:or)?d|phrase|code)?|pwd|pin|otp|cv[vc]|credential|auth(?:orization)?)s?)((?:\\{0,3}["'])?\]?[ \t]{0,40}(?:=>|:=|[:=](?!=))[ \t]{0,40}\[?|>| (?=[^\s-]))/gi;
const QUOTED_VALUE = /(\\?["'`])([^\r\n]{1,4096}?)\1/y;
const BARE_VALUE = /(?:[^\s'"`<\\]|\\(?![nrt"\\])){1,4096}/y;
/** `$NAME`, `${name}`, `{{ name }}`, `<name>` and `***` stand where a credential would. */
const REFERENCE = /^(\$[{(]|\$[A-Z_]+$|\{\{|<|\*+$)/;

/** Where text has the shape of a provider's key, which shows it to be one wherever it stands. */
export const findKeys = (text: string): Span[] => spansAfterLead(KEY_SHAPE, text);

/** Where the text around a value calls it a credential. `isKept` overrules a name. */
export function findLabelled(text: string, isKept: (name: string) => boolean = () => false): Span[] {
  const settings = findSettings(text, isKept);
  const quoted = /key|secret|token|pass|pwd|pin|otp|cv[vc]|auth|cookie|credential|connection/i.test(text)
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

/** Settings as a shell, a command line, YAML, XML or a program writes them. */
function findSettings(text: string, isKept: (name: string) => boolean): Span[] {
  const found: Span[] = [];
  let reached = 0;
  for (const { index, 0: lead, 1: ending = '', 2: sign = '' } of text.matchAll(SETTING)) {
    if (index < reached) continue;
    let from = index;
    while (from > index - 60 && /[\w-]/.test(text[from - 1] ?? '')) from--;
    const name = text.slice(from, index) + ending;
    const isFlag = name.startsWith('--');
    if (
      (sign === ' ' && !isFlag && !text.endsWith('ENV ', from)) ||
      (sign === '>' && text[from - 1] !== '<') ||
      isKept(name)
    )
      continue;

    const isVariable = /^[A-Z\d_]+$/.test(name) || name.startsWith('_');
    const isSecret = (value: string): boolean =>
      isVariable ? isSecretVariable(name, value) : credentialByName(value, name.replace(/^--/, '')) === 'yes';
    // Most names fail for any value, which need not be read then.
    if (!isSecret(ANY_SECRET)) continue;
    const at = index + lead.length;
    // A field of JSON text may hold escaped quotes, which `findQuoted` knows.
    if (/"\s*:\s*$/.test(sign) && /^\\*"/.test(text.slice(at, at + 4))) continue;
    const { start, value, isQuoted } = valueAt(
      text,
      at,
      from === 0 || /\n$|export $/.test(text.slice(Math.max(0, from - 7), from)),
    );
    reached = start + value.length;
    const isLiteral = isQuoted || sign === '>' || (sign === '=' && (isVariable || isFlag)) || isNoCode(value, name);
    if (isLiteral && !REFERENCE.test(value) && isSecret(value)) found.push({ start, end: reached });
  }
  return found;
}

/** Within a line, `;`, `&` and `,` end a value. In a setting that has the line to itself they may be a part of it. */
function valueAt(text: string, at: number, hasOwnLine: boolean): { start: number; value: string; isQuoted: boolean } {
  QUOTED_VALUE.lastIndex = BARE_VALUE.lastIndex = at;
  const [, quote, quoted] = QUOTED_VALUE.exec(text) ?? [];
  if (quote && quoted && !quoted.startsWith(quote)) return { start: at + quote.length, value: quoted, isQuoted: true };
  const [bare = ''] = BARE_VALUE.exec(text) ?? [];
  const value = hasOwnLine ? bare : bare.split(/[;&,]/, 1)[0]!;
  return { start: at, value: value.replace(/[.,;)}\]]{1,4}$/, ''), isQuoted: false };
}

/** Without quotes, a value is more likely prose or code, unless it has a digit or a hyphen and is no call. */
function isNoCode(value: string, name: string): boolean {
  if (/^\d+$/.test(value) && !isSecretName(name)) return true;
  return value.length >= MIN_SECRET_LENGTH && /[\d-]/.test(value) && !/^[\w.]+[([]/.test(value);
}
