// What a credential looks like: by the name that it goes by, or by its shape.
import { memoized } from '../util/memoized.ts';

export const REDACTED = '[redacted]';

/** Shorter values, such as the placeholder key "test", would match ordinary text. */
export const MIN_SECRET_LENGTH = 8;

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

/** Whether a field or header of this name holds a credential. */
export const isSecretName = memoized((name) => SECRET_NAME.test(name.replaceAll('-', '_')));

export const isSecretVariable = (name: string): boolean => SECRET_VARIABLE.test(name);

/**
 * Whether a value is a credential by the name of its field. It is in `doubt` where that name is also used for ordinary
 * data: a `token` may be a piece of text or a coin, and a number may be a count or a flag.
 */
export function credentialByName(value: string | number, name: string): 'yes' | 'doubt' | 'no' {
  if (!isSecretName(name)) return 'no';
  if (typeof value === 'number') return value < 1000 || /token$/i.test(name) ? 'doubt' : 'yes';
  return name === 'token' && /^\s*\p{L}+$/u.test(value) ? 'doubt' : 'yes';
}

/** Removes what has a credential's shape, and what follows a credential's name in JSON text or a setting. */
export function redactShapes(text: string): string {
  const rest = text.replace(SECRET_SHAPE, `$1$2$3$4${REDACTED}`);
  return NAME_PART.test(rest) ? redactSettings(mapQuotedSecrets(rest, () => REDACTED)) : rest;
}

function redactSettings(text: string): string {
  return text.replace(SETTING, (setting, start: string, at: number) => {
    const [name] = /[\w-]*$/.exec(text.slice(Math.max(0, at - 40), at) + /\w+/.exec(start)![0])!;
    return isSecretName(name) || /^[A-Z\d_]+_(KEY|TOKEN)$/.test(name) ? start + REDACTED : setting;
  });
}

/** Changes the credentials among the JSON fields that a text quotes. It need not be JSON as a whole. */
export function mapQuotedSecrets(text: string, change: (value: string, name: string) => string): string {
  return text.replace(
    QUOTED_FIELD,
    (_, start: string, name: string, _depth: string, value: string) =>
      start + (value && isSecretName(name) ? change(value, name) : mapQuotedSecrets(value, change)),
  );
}
