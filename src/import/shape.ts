// Checks of stored JSON, which name the first field that is wrong.
import { wrongShape } from '../formats/fields.ts';
import { isList, isRecord } from '../util/values.ts';

/** Gives what is wrong with a value, or nothing. */
export type Check = (value: unknown) => Fault | undefined;
type Fault = { path: string; expected: string; value: unknown };

/** Throws an error that names the first field that is wrong. */
export function assertShape(value: unknown, check: Check): void {
  const fault = check(value);
  if (fault) throw wrongShape(`\`${fault.path.slice(1)}\``, fault.expected, fault.value);
}

export const is =
  (expected: string, test: (value: unknown) => boolean): Check =>
  (value) =>
    test(value) ? undefined : { path: '', expected, value };
export const oneOf = (...choices: unknown[]): Check =>
  is(`one of ${choices.join(', ')}`, (value) => choices.includes(value));
export const orNull =
  (check: Check): Check =>
  (value) =>
    value === null ? undefined : check(value);
export const optional =
  (check: Check): Check =>
  (value) =>
    value === undefined ? undefined : check(value);

export function object(shape: Record<string, Check>): Check {
  const fields = Object.entries(shape);
  return (value) => {
    if (!isRecord(value)) return { path: '', expected: 'an object', value };
    for (const [key, check] of fields) {
      const fault = check(value[key]);
      if (fault) return { ...fault, path: `.${key}${fault.path}` };
    }
    return undefined;
  };
}

export function list(check: Check): Check {
  return (value) => {
    if (!isList(value)) return { path: '', expected: 'a list', value };
    const index = value.findIndex(check);
    const fault = index < 0 ? undefined : check(value[index]);
    return fault && { ...fault, path: `[${index}]${fault.path}` };
  };
}

export const text = is('text', (value) => typeof value === 'string');
export const number = is('a number', Number.isFinite);
export const count = is('a whole number, 0 or more', (value) => Number.isInteger(value) && (value as number) >= 0);
export const amount = orNull(is('a number, 0 or more', (value) => Number.isFinite(value) && (value as number) >= 0));
