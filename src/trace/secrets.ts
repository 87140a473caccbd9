import { shared } from './shared.ts';
import { isList, kindOf, setOwn, TAG } from './values.ts';

export const REDACTED = '[redacted]';

/** Shorter values, such as the placeholder key "test", would match ordinary text. */
const MIN_SECRET_LENGTH = 8;
const MAX_REMEMBERED = 1000;

const SECRET_NAME =
  /(api_?key|secret(_?(access_?)?key)?|(^|access|auth|refresh|session|bearer|id|api|private|security)_?token|passw(or)?d|passphrase|authorization|cookie|credentials?|private_?key|subscription_?key)$/i;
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
  if (isShort && scrubbed === text && clean.size < MAX_CLEAN.texts) clean.add(text);
  return scrubbed;
}

/** A copy of JSON data with credentials removed by name, by value and by shape. */
export function scrub(value: unknown, name = ''): unknown {
  if (typeof value === 'string') return isSecretName(name) ? REDACTED : scrubText(value);
  if (typeof value !== 'object' || value === null) return value;
  if (isList(value)) return value.map((item) => scrub(item, name));
  if (kindOf(value) !== 'Object') return value;
  const { [TAG]: stored, value: pairs } = value as Record<string, unknown>;
  if ((stored === 'Map' || stored === 'Object') && isList(pairs) && pairs.every(isList)) {
    return {
      [TAG]: stored,
      value: pairs.map(([key, field]) => [scrub(key), scrub(field, typeof key === 'string' ? key : '')]),
    };
  }
  const copy: Record<string, unknown> = {};
  for (const key of Object.keys(value)) setOwn(copy, scrubText(key), scrub((value as typeof copy)[key], key));
  return copy;
}
