import { redactText } from '../redact/redactor.ts';
import { isRecord } from '../util/values.ts';

/** Puts data on an error, for code to read. Vitest would print it all, enumerable or not, but for `toJSON`. */
export function attachToError<Carrier extends Error>(error: Carrier, data: Record<string, unknown>): Carrier {
  for (const [name, value] of Object.entries({ ...data, toJSON: () => forDisplay(error, error.cause) })) {
    Object.defineProperty(error, name, { value, configurable: true });
  }
  return error;
}

function forDisplay({ name, message, stack = '' }: Error, cause?: unknown): object {
  const isError = isRecord(cause) && typeof cause.stack === 'string' && typeof cause.message === 'string';
  return {
    name,
    message: redactText(message),
    stack: redactText(stack),
    ...(isError && { cause: forDisplay(cause as unknown as Error) }),
  };
}
