import { shared } from './shared.ts';
import { isList, kindOf, setOwn, TAG } from './values.ts';

export const REDACTED = '[redacted]';

/** Shorter values, such as the placeholder key "test", would match ordinary text. */
const MIN_SECRET_LENGTH = 8;
const MAX_REMEMBERED = 1000;

const SECRET_NAME =
  /(api_?key|secret(_?(access_?)?key)?|(^|access|auth(orization)?|refresh|session|bearer|id|api|private|security|bot|app|client|service|admin|github|gitlab|slack|[cx]srf)_?token|passw(or)?d|passphrase|authorization|cookie|credentials?|(private|subscription|access|^x_(?!idempotency)\w+)_?key|connection_?string)$/i;
const SECRET_VARIABLE = /(^|_)(KEY|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$/i;

const SECRET_SHAPE = new RegExp(
  [
    /\b(?:sk|xai)-(?=[\w-]{0,200}[\dA-Z])[\w-]{16,}/,
    /\b(?:[sr]k_(?:live|test)|gsk|hf|gh[pousr]|github_pat|lsv2|whsec|npm)_(?=\w{0,200}[\dA-Z])\w{20,}/,
    /\bAIza[\w-]{30,}/,
    /\b(?:AKIA|ASIA)[\dA-Z]{16}\b/,
    /\bxox[abprs]-[\w-]{10,}/,
    /(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}/,
    /-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\w\s+/=\\]*(?:-----END [A-Z ]{0,30}PRIVATE KEY-----)?/,
    /(?<=\b[Aa]uthorization: Basic )[\w+/=]{8,}/,
    /(?<=\bBearer )(?=[\w.~+/=-]{0,200}\d)[\w.~+/=-]{12,}/,
    /(?<=[?&](?:key|api[_-]?key|access_token|token|sig)=)[\w.~%+/=-]{8,}/,
    /(?<=:\/\/[^\s/:@]{1,100}:)[^\s/@]{1,200}(?=@)/,
  ]
    .map((shape) => shape.source)
    .join('|'),
  'g',
);

/** A field in JSON text, which may itself be inside JSON text. */
const QUOTED_FIELD = /("([\w-]{1,64})\\{0,3}"\s{0,8}:\s{0,8}\\{0,3}")(?:[^"\\\n]|\\[^"\\]){1,4096}/g;

/** A setting in a shell, YAML or Python. Without a digit, the value is more likely prose or code. */
const SETTING =
  /((?:key|token|secret|passw(?:or)?d)'? ?[:=] ?['"]?)(?=[^\s'";&,]{0,200}\d)[\w~!@#%^*+/=-]{8,4096}(?![\w(]|\.\w)/gi;

const MAX_CLEAN = { texts: 10_000, length: 100 };

let known: { secrets: Set<string>; clean: Set<string> } | undefined;
/** `clean` holds short texts with no credential in them, since traces repeat the same keys and names. */
const state = (): NonNullable<typeof known> =>
  (known ??= shared('secrets', () => ({ secrets: new Set<string>(), clean: new Set<string>() })));

/** Whether a field or header of this name holds a credential. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name.replaceAll('-', '_'));
}

/** Notes a credential, such as one seen in a header, so that it is scrubbed wherever else it turns up. */
export function rememberSecret(value: string): void {
  const { secrets, clean } = state();
  if (value.length < MIN_SECRET_LENGTH || secrets.has(value)) return;
  if (secrets.size === MAX_REMEMBERED) secrets.delete(secrets.values().next().value!);
  secrets.add(value);
  clean.clear();
}

/** Notes the credentials in the environment. Do this once for each trace, file or message. */
export function rememberEnvironment(): void {
  // Several times quicker than listing its keys or entries.
  for (const name of Object.getOwnPropertyNames(process.env)) {
    if (SECRET_VARIABLE.test(name)) rememberSecret(process.env[name] ?? '');
  }
}

/** Removes credentials by value, by shape, and by name from any JSON that the text holds. */
export function scrubText(text: string): string {
  if (text.length < MIN_SECRET_LENGTH) return text;
  const { secrets, clean } = state();
  const isShort = text.length <= MAX_CLEAN.length;
  if (isShort && clean.has(text)) return text;
  let scrubbed = text;
  for (const secret of secrets) scrubbed = scrubbed.replaceAll(secret, REDACTED);
  scrubbed = scrubbed.replace(SECRET_SHAPE, REDACTED);
  scrubbed = scrubbed.replace(QUOTED_FIELD, (field, start: string, name: string) =>
    isSecretName(name) ? start + REDACTED : field,
  );
  scrubbed = scrubbed.replace(SETTING, (setting, start: string, at: number, whole: string) => {
    const [name] = /[\w-]*$/.exec(whole.slice(Math.max(0, at - 40), at) + /\w+/.exec(start)![0])!;
    return isSecretName(name) || /^[A-Z\d_]+_(KEY|TOKEN)$/.test(name) ? start + REDACTED : setting;
  });
  if (isShort && scrubbed === text && clean.size < MAX_CLEAN.texts) clean.add(text);
  return scrubbed;
}

/** The name that a part goes by. Headers also come as pairs, or as `{ name, value }`. `outer` is the holder's name. */
export function nameOfPart(holder: object, key: string | number, outer: string): string {
  const fields = holder as Record<string, unknown>;
  if (typeof key === 'number') {
    return key === 1 && /headers$/i.test(outer) && typeof fields[0] === 'string' ? fields[0] : outer;
  }
  if (key !== 'value' && key !== 'key' && key !== 'pass') return key;
  if (isSecretName(outer) || /^auth(entication)?$/.test(outer)) return 'secret';
  const label = key === 'value' && (fields.name ?? fields.key);
  return typeof label === 'string' ? label : key;
}

/** A `token` may also be a piece of text or a coin. */
const isWord = (name: string, text: string): boolean => name === 'token' && /^\s*\p{L}{1,7}$/u.test(text);

/** A copy of JSON data with credentials removed by name, by value and by shape. */
export function scrub(value: unknown, name = ''): unknown {
  if (typeof value === 'string') return isSecretName(name) && !isWord(name, value) ? REDACTED : scrubText(value);
  if (typeof value === 'number' && value >= 1000 && isSecretName(name) && !/token$/i.test(name)) return REDACTED;
  if (typeof value !== 'object' || value === null) return value;
  if (isList(value)) return value.map((item, at) => scrub(item, nameOfPart(value, at, name)));
  if (kindOf(value) !== 'Object') return value;
  const { [TAG]: stored, value: pairs } = value as Record<string, unknown>;
  if ((stored === 'Map' || stored === 'Object') && isList(pairs) && pairs.every(isList)) {
    return {
      [TAG]: stored,
      value: pairs.map(([key, field]) => [scrub(key), scrub(field, typeof key === 'string' ? key : '')]),
    };
  }
  const copy: Record<string, unknown> = {};
  for (const key of Object.keys(value))
    setOwn(copy, scrubText(key), scrub((value as typeof copy)[key], nameOfPart(value, key, name)));
  return copy;
}
