// What can be said of an error without giving away the values that it quotes.
import type { ToolCall, TraceError } from '../trace/trace.ts';
import { isUnknown } from '../trace/values.ts';

/** An error's name, if that is plainly a class's: a result's `{ name, message }` can name a person. */
export const errorType = ({ name }: TraceError): string => (/^\w{0,55}(Error|Exception)$/.test(name) ? name : 'Error');

/** A value shorter than this is masked only as a word of its own, since inside one it is there by chance. */
const SHORT = 4;

/** A message without the call's argument values, as the call had them. */
export function maskArguments(message: string, { args, requestedArgs, rawArgs }: ToolCall): string {
  const quoted = textsOf([args, requestedArgs, rawArgs]).filter((text) => text.trim() && message.includes(text));
  const hidden = new Uint8Array(message.length);
  for (const text of new Set(quoted)) {
    for (let at = message.indexOf(text); at !== -1; at = message.indexOf(text, at + text.length)) {
      const around = message.charAt(at - 1) + message.charAt(at + text.length);
      if (text.length >= SHORT || !/[a-z\d]/i.test(around)) hidden.fill(1, at, at + text.length);
    }
  }
  return message.replace(/[^]/g, (unit, at: number) => (!hidden[at] ? unit : hidden[at - 1] ? '' : '[masked]'));
}

/** Each string, number and boolean of a snapshot, as text. */
function textsOf(value: unknown): string[] {
  if (typeof value !== 'object') return value === undefined ? [] : [`${value as string}`];
  if (value === null || isUnknown(value) || ArrayBuffer.isView(value)) return [];
  return [...(Symbol.iterator in value ? (value as Iterable<unknown>) : Object.values(value))].flatMap(textsOf);
}
