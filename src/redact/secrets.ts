import { memoized } from '../util/memoized.ts';
import { shared } from '../util/shared.ts';
import { isList, kindOf, TAG } from '../util/values.ts';

export const REDACTED = '[redacted]';

/** Shorter values, such as the placeholder key "test", would match ordinary text. */
const MIN_SECRET_LENGTH = 8;
const MAX_REMEMBERED = 1000;

const SECRET_NAME =
  /(api_?key|secret(_?(access_?)?key)?|(^|access|auth(orization)?|refresh|session|bearer|id|api|private|security|bot|app|client|service|admin|github|gitlab|slack|[cx]srf)_?token|passw(or)?d|passphrase|authorization|cookie|credentials?|(private|subscription|access|^x_(?!idempotency)\w+)_?key|connection_?string)$/i;
/** Each such name has one of these in it, and most text has none. */
const NAME_PART = /key|secret|token|pass|authorization|cookie|credential|connection/i;
const SECRET_VARIABLE = /(^|_)(KEY|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$/i;

/** A group holds the label before a credential, which is kept. A lookbehind in its place is much slower. */
const SECRET_SHAPE = new RegExp(
  [
    /\b(?:sk|xai)-(?=[\w-]{0,200}[\dA-Z])[\w-]{16,}/,
    /\b(?:[sr]k_(?:live|test)|gsk|hf|gh[pousr]|github_pat|lsv2|whsec|npm)_(?=\w{0,200}[\dA-Z])\w{20,}/,
    /\bAIza[\w-]{30,}/,
    /\b(?:AKIA|ASIA)[\dA-Z]{16}\b/,
    /\bxox[abprs]-[\w-]{10,}/,
    /eyJ(?<![\w-]eyJ)[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}/,
    /-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\w\s+/=\\]*(?:-----END [A-Z ]{0,30}PRIVATE KEY-----)?/,
    /(\b[Aa]uthorization: Basic )[\w+/=]{8,}/,
    /(\bBearer )(?=[\w.~+/=-]{0,200}\d)[\w.~+/=-]{12,}/,
    /([?&](?:key|api[_-]?key|access_token|token|sig)=)[\w.~%+/=-]{8,}/,
    /(:\/\/[^\s/:@]{1,100}:)[^\s/@]{1,200}(?=@)/,
  ]
    .map((shape) => shape.source)
    .join('|'),
  'g',
);

/** A field in JSON text, which may be inside JSON text. The backslashes before its quotes show how deep, and so its end. */
const QUOTED_FIELD = /("([\w-]{1,64})(\\{0,3})"\s{0,8}:\s{0,8}\3")(.*?(?<!\\)(?:\3\3\\\\)*)(?=\3"|\\{0,7}$)/gm;

/** A setting in a shell, YAML or Python. Without a digit, the value is more likely prose or code. */
const SETTING =
  /((?:key|token|secret|passw(?:or)?d)'? ?[:=] ?['"]?)(?=[^\s'";&,]{0,200}\d)[\w~!@#%^*+/=-]{8,4096}(?![\w(]|\.\w)/gi;

const MAX_CLEAN = { texts: 10_000, length: 100 };

/** Each has room of its own, so that many short-lived tokens cannot push a lasting key out. */
const SOURCES = ['environment', 'requests', 'calls'] as const;
type Source = (typeof SOURCES)[number];

/** `clean` holds short texts with no credential in them, since traces repeat the same keys and names. */
type Known = Record<Source | 'clean', Set<string>>;

const nothingKnown = (): Known => ({ environment: new Set(), requests: new Set(), calls: new Set(), clean: new Set() });
let known: Known | undefined;
const state = (): Known => (known ??= shared('known-secrets', nothingKnown));

/** Whether a field or header of this name holds a credential. */
export const isSecretName = memoized((name) => SECRET_NAME.test(name.replaceAll('-', '_')));

/** Notes a credential, such as one seen in a header, so that it is scrubbed wherever else it turns up. */
export function rememberSecret(value: string, source: Source = 'requests'): void {
  const { [source]: secrets, clean } = state();
  if (value.length < MIN_SECRET_LENGTH || secrets.has(value)) return;
  if (secrets.size === MAX_REMEMBERED) secrets.delete(secrets.values().next().value!);
  secrets.add(value);
  clean.clear();
}

/** Notes the credentials in the environment. Do this once for each trace, file or message. */
export function rememberEnvironment(): void {
  // Several times quicker than listing its keys or entries.
  for (const name of Object.getOwnPropertyNames(process.env)) {
    if (SECRET_VARIABLE.test(name)) rememberSecret(process.env[name] ?? '', 'environment');
  }
}

/** Notes what these calls took or gave as a credential, which a message may repeat. Without a digit, it may be a word. */
export function rememberCalls(calls: readonly { args: unknown; result: unknown }[]): void {
  const note: TextChange = (text, name) => {
    if (isSecretName(name) && /\d/.test(text)) rememberSecret(text, 'calls');
    return text;
  };
  for (const { args, result } of calls) mapTexts([args, result], note, '');
}

/** Removes credentials by value, by shape, and by name from any JSON that the text holds. */
export function scrubText(text: string): string {
  if (text.length < MIN_SECRET_LENGTH) return text;
  const { clean } = state();
  const isShort = text.length <= MAX_CLEAN.length;
  if (isShort && clean.has(text)) return text;
  let scrubbed = text;
  for (const source of SOURCES) for (const secret of state()[source]) scrubbed = scrubbed.replaceAll(secret, REDACTED);
  scrubbed = scrubbed.replace(SECRET_SHAPE, `$1$2$3$4${REDACTED}`);
  if (NAME_PART.test(scrubbed)) scrubbed = scrubSettings(changeQuoted(scrubbed, () => REDACTED));
  if (isShort && scrubbed === text && clean.size < MAX_CLEAN.texts) clean.add(text);
  return scrubbed;
}

function scrubSettings(text: string): string {
  return text.replace(SETTING, (setting, start: string, at: number) => {
    const [name] = /[\w-]*$/.exec(text.slice(Math.max(0, at - 40), at) + /\w+/.exec(start)![0])!;
    return isSecretName(name) || /^[A-Z\d_]+_(KEY|TOKEN)$/.test(name) ? start + REDACTED : setting;
  });
}

/** Changes the credentials among the JSON fields that a text quotes. It need not be JSON as a whole. */
export function changeQuoted(text: string, change: TextChange): string {
  return text.replace(
    QUOTED_FIELD,
    (_, start: string, name: string, _depth: string, value: string) =>
      start + (value && isSecretName(name) ? change(value, name) : changeQuoted(value, change)),
  );
}

/** A copy of JSON data with credentials removed by name, by value and by shape. */
export function scrub(value: unknown, name = ''): unknown {
  return mapTexts(value, scrubField, name);
}

/** A `token` may also be a piece of text or a coin. */
const isWord = (name: string, text: string): boolean => name === 'token' && /^\s*\p{L}{1,7}$/u.test(text);

export function scrubField(text: string, name: string): string {
  return isSecretName(name) && !isWord(name, text) ? REDACTED : scrubText(text);
}

/** Gives the text to put in place of a field's, from that and the name that the field goes by. */
export type TextChange = (text: string, name: string) => string;

/** A copy of JSON data with each text changed, and with the credentials among its keys and numbers removed. */
export function mapTexts(value: unknown, change: TextChange, name: string): unknown {
  if (typeof value === 'string') return change(value, name);
  if (typeof value === 'number' && value >= 1000 && isSecretName(name) && !/token$/i.test(name)) return REDACTED;
  if (typeof value !== 'object' || value === null) return value;
  if (isList(value)) return value.map((item, at) => mapTexts(item, change, at === 1 ? nameInPair(value, name) : name));
  if (kindOf(value) !== 'Object') return value;

  const fields: Record<string, unknown> = { ...value };
  const { [TAG]: stored, value: pairs } = fields;
  if ((stored === 'Map' || stored === 'Object') && isList(pairs) && pairs.every(isList)) {
    fields.value = pairs.map(([key, field]) => [
      mapTexts(key, change, ''),
      mapTexts(field, change, typeof key === 'string' ? key : ''),
    ]);
    return fields;
  }
  let hasSecretKey = false;
  for (const key in fields) {
    fields[key] = mapTexts(fields[key], change, nameOfField(value, key, name));
    hasSecretKey ||= scrubText(key) !== key;
  }
  return hasSecretKey ? Object.fromEntries(Object.entries(fields).map(([key, it]) => [scrubText(key), it])) : fields;
}

/** Headers also come as pairs. `outer` is the name of the list that holds them. */
function nameInPair([first]: readonly unknown[], outer: string): string {
  return typeof first === 'string' && /headers$/i.test(outer) ? first : outer;
}

/** A field called `value` or `key` goes by the name of its holder, `outer`, or by the name beside it. */
function nameOfField(holder: { name?: unknown; key?: unknown }, key: string, outer: string): string {
  if (key !== 'value' && key !== 'key' && key !== 'pass') return key;
  if (isSecretName(outer) || /^auth(entication)?$/.test(outer)) return 'secret';
  const label = key === 'value' && (holder.name ?? holder.key);
  return typeof label === 'string' ? label : key;
}
