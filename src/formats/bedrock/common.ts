// What Bedrock's two APIs have in common.
import { errorText } from '../content.ts';
import { fieldsOf, textOf } from '../fields.ts';

/** A model's id, also where it is given as an ARN. The ARN of a user's own resource names no model, and stays as it is. */
export function modelId(given: unknown): string | null {
  return textOf(given)?.replace(/^arn:.*:(foundation-model|inference-profile)\//, '') ?? null;
}

/** Only the path names the model. */
export function modelIn({ pathname }: URL): string | null {
  return modelId(decodeURIComponent(/\/model\/(.+)\/[\w-]+$/.exec(pathname)?.[1] ?? ''));
}

/** The message of the exception or error with which a stream ended. */
export function failureIn(events: readonly unknown[]): string | null {
  const failure = events.map(fieldsOf).find(({ exception, error }) => exception ?? error);
  return failure ? errorText(fieldsOf(failure.data).message ?? failure.exception ?? failure.error) : null;
}

/** The AWS SDK chooses its error class, and whether to retry, by `__type`. */
export function writeError(status: number, message: string): unknown {
  const kind = status >= 500 ? 'InternalServer' : status === 429 ? 'Throttling' : 'Validation';
  return { __type: `${kind}Exception`, message };
}
