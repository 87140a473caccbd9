import { redactText } from '../redact/redactor.ts';

/** Control characters, and those that break a line or reorder it. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202A-\u202E\u2066-\u2069]/gu;

/** One line that is safe in a terminal: no credentials, and control characters written out. */
export function printable(text: string): string {
  return redactText(text).replace(UNSAFE, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** The same, for text whose line breaks are meant. */
export function printableLines(text: string): string {
  return redactText(text).split('\n').map(printable).join('\n');
}
