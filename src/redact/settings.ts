// A credential after its name, in a setting or a sentence. docs/credentials.md lists these rules.
import { memoized } from '../util/memoized.ts';
import { matchesOf, type Span } from '../util/spans.ts';
import { ANY_SECRET, credentialByName, isSecretName, isSecretVariable } from './credentials.ts';
import { looksRandom, MIN_SECRET_LENGTH } from './credentials.ts';

/** The end of a name that may be a credential's. */
const NAME_END =
  /(?:key(?:_base|-data)?|token|secret|pass(?:w(?:or)?d|phrase|code)?|pwd?|jwt|pin|otp|cv[vc]|credential|auth(?:orization)?)s?(?:_?(?:\d\d?|value|string|hash|confirm(?:ation)?))?(?![\w-])|IDENTIFIED BY/gi;

const QUOTE = String.raw`(?:\\{0,3}["'])`;
const sticky = (source: string): RegExp => new RegExp(source, 'iy');

/** What may stand between a name and its value. The first that fits counts. */
const LINKS = Object.entries({
  // `name="password" value="…"`, in XML, YAML or JSON; a key in a property list; a Terraform variable's default.
  pair: sticky(
    String.raw`${QUOTE}?,?\s{1,40}${QUOTE}?value${QUOTE}? ?[:=] ?|</key>\s{0,40}<string>|" \{[^{}]{0,300}?\sdefault {1,20}= (?=")`,
  ),
  assignment: sticky(
    String.raw`(?:${QUOTE}|\*\*)?\]?[ \t]{0,40}(?:: ?[a-z]{1,10} = (?=["'])|: [|>]-?\r?\n|=>|:=|[:：=](?!=))(?:\*\* )?[ \t]{0,40}\[?`,
  ),
  element: sticky(String.raw`(?: [\w:]{1,40}="[^"<>]{0,200}"){0,3}>(?:<!\[CDATA\[)?`),
  // `define('DB_PASSWORD', '…')` and `setPassword('…')`.
  argument: sticky(String.raw`${QUOTE},\s{0,40}(?=${QUOTE})`),
  // `process.env.API_KEY ?? '…'`.
  fallback: sticky(String.raw`(?:${QUOTE}[\])])? (?:\|\||\?\?) (?=${QUOTE})`),
  call: sticky(String.raw`\((?=${QUOTE})`),
  sentence: sticky(String.raw`(?: (?:for|of|to)(?: \S{1,60}){1,3}?)? (?:is|was)(?: now)?:? `),
  space: sticky(String.raw` {1,40}(?:\| {1,40})?(?=[^\s-])`),
}) as [Link, RegExp][];

type Link = 'pair' | 'assignment' | 'element' | 'argument' | 'fallback' | 'call' | 'sentence' | 'space';

const QUOTED_VALUE = /([bNru]?)("""|'{3}|\\?["'`])([^\r\n]{1,4096}?)\2/y;
const BARE_VALUE = /(?:[^\s'"`<\\]|\\(?![nrt"\\])){1,4096}/y;
/** `$NAME`, `${name}`, `{{ name }}`, `<name>` and `***` stand where a credential would. A PEM key has its own rule. */
export const REFERENCE = /^((Bearer|Basic|Token) )?(\$[{(]|\$[A-Z_]+$|\{\{|<|\*+$|-----BEGIN$)/;

/** A value that is no credential may hold another setting. Only this much of it is read again, which bounds the work. */
const MAX_READ_AGAIN = 200;

interface Setting {
  name: string;
  /** The few characters before the name. */
  before: string;
  link: Link;
  sign: string;
  value: string;
  isQuoted: boolean;
}

export function findSettings(text: string, isKept: (name: string) => boolean): Span[] {
  const found: Span[] = [];
  let reached = 0;
  for (const { index, 0: ending } of matchesOf(NAME_END, text)) {
    const [link, sign] = index < reached ? [] : linkAt(text, index + ending.length);
    if (!link || !sign) continue;
    let from = index;
    while (from > index - 60 && /[\w-]/.test(text[from - 1] ?? '')) from--;
    const before = text.slice(Math.max(0, from - 20), from);
    const word = text.slice(from, index) + ending;
    // Most names fail for any value, which need not be read then. In prose a name may be two words, as "API key" is.
    const wordBefore = /$(?<=([a-z]* ))/i.exec(before)?.[1] ?? '';
    const name = [word === 'IDENTIFIED BY' ? 'PASSWORD' : word, wordBefore + word].find(mayBeSecret);
    if (!name || isKept(name)) continue;

    const at = index + ending.length + sign.length;
    // A field of JSON text may hold escaped quotes, which `findQuoted` knows.
    if (link === 'assignment' && /"\s*:\s*$/.test(sign) && /^\\*"/.test(text.slice(at, at + 4))) continue;
    const { start, value, isQuoted } = valueAt(text, at, /(^\uFEFF?|\n|export )$/.test(before));
    const isFound = isLiteral({ name, before, link, sign, value, isQuoted }) && !REFERENCE.test(value);
    const end = start + value.length;
    if (isFound && isSecret(value, name)) found.push({ start, end: (reached = end) });
    else reached = end - MAX_READ_AGAIN;
  }
  return found;
}

function linkAt(text: string, at: number): [Link?, string?] {
  for (const [link, pattern] of LINKS) {
    pattern.lastIndex = at;
    if (pattern.test(text)) return [link, text.slice(at, pattern.lastIndex)];
  }
  return [];
}

const isVariable = (name: string): boolean => /^[A-Z\d_]+$/.test(name) || name.startsWith('_');

const isSecret = (value: string, name: string): boolean =>
  isVariable(name) ? isSecretVariable(name, value) : credentialByName(value, name.replace(/^--/, '')) === 'yes';

const mayBeSecret = memoized((name) => isSecret(ANY_SECRET, name));

/** Whether it is the credential itself, and not prose or code. The looser the link, the more the value has to show. */
function isLiteral(setting: Setting): boolean {
  const { name, before, link, sign, value, isQuoted } = setting;
  const isFlag = name.startsWith('--');
  if (name.includes(' ')) return looksRandom(value) && looksMadeUp(setting);
  switch (link) {
    case 'pair':
    case 'assignment':
      if (isQuoted || (sign === '=' && (isVariable(name) || isFlag))) return true;
      if (isProperty(value)) return false;
      // Markup and a list of variables in YAML hold no code.
      if (link === 'pair' && (sign.endsWith('>') || (isVariable(name) && before.endsWith('name: ')))) return true;
      return (
        (sign === '=' && OUTSIDE_CODE.test(before) && !/[([]/.test(value)) ||
        isNoCode(value, name) ||
        looksMadeUp(setting)
      );
    case 'fallback':
      return isQuoted && (isVariable(name) || looksMadeUp(setting));
    case 'element':
      // Not a type's parameter, as in `Promise<Event<KEY>>`.
      return /<(\w+:)?$/.test(before) && !/^[>)]/.test(value);
    case 'argument':
      return /\(\s*\\*["']$/.test(before) && ((isVariable(name) && !isVariable(value)) || looksMadeUp(setting));
    case 'call':
      return name === 'PASSWORD' || (/^(set|with)/i.test(name) && looksMadeUp(setting));
    case 'sentence':
      return (isQuoted && /passw|passphrase/i.test(name)) || looksMadeUp(setting);
    default:
      if (isFlag || before.endsWith('ENV ')) return isQuoted || isNoCode(value, name);
      // As SQL has it. A quote that a space or a sign follows is the end of a string in a program.
      return (name === 'PASSWORD' && isQuoted && !/^[\s+,.)]/.test(value)) || looksMadeUp(setting);
  }
}

/** Within a line, `;`, `&` and `,` end a value. In a setting that has the line to itself they may be a part of it. */
function valueAt(text: string, at: number, hasOwnLine: boolean): { start: number; value: string; isQuoted: boolean } {
  QUOTED_VALUE.lastIndex = BARE_VALUE.lastIndex = at;
  const [, prefix = '', quote, quoted] = QUOTED_VALUE.exec(text) ?? [];
  if (quote && quoted && !quoted.startsWith(quote)) {
    return { start: at + prefix.length + quote.length, value: quoted, isQuoted: true };
  }
  const [bare = ''] = BARE_VALUE.exec(text) ?? [];
  const value = hasOwnLine ? bare : bare.split(/[;&,]/, 1)[0]!;
  return { start: at, value: value.replace(/[.,;)}\]]{1,4}$/, ''), isQuoted: false };
}

/** What stands before a name in a query, a connection string or a properties file. A program indents its arguments. */
const OUTSIDE_CODE = /[?&;]$|(^\uFEFF?|\n)(\w+\.)*$/;

/** Such as `request.body.password2`. */
const isProperty = (value: string): boolean => /^(\w+\.)+\w+$/.test(value) && isSecretName(value);

/** Without quotes, a value is more likely prose or code, unless it has a digit or a hyphen and is no call. */
function isNoCode(value: string, name: string): boolean {
  if (/^\d+$/.test(value) && !isSecretName(name)) return true;
  return value.length >= MIN_SECRET_LENGTH && /[\d-]/.test(value) && !/^[\w.]+[([]/.test(value);
}

/** A path, an address, a date, a measure, code, or a word such as "base64-encoded". */
const ORDINARY = /^[./~+]|:\/\/|@\w+\.[a-z]|^\d+[-.:/]\d|^\d+[a-z]{1,5}$|-[a-z]+$|[\s([{=]/;

/** People choose a password, with a digit or a sign in it. A PIN is a number, and keys and tokens are random. */
function looksMadeUp({ name, link, value }: Setting): boolean {
  if (ORDINARY.test(value)) return false;
  if (link === 'sentence' && /^(pin|t?otp|cv[vc]|passcode)$/i.test(name) && /^\d{3,}$/.test(value)) return true;
  if (/passw|passphrase/i.test(name)) return value.length >= 6 && /\d|\w[!@#$%^&*]+\w/.test(value);
  return looksRandom(value) && /\d/.test(value);
}
