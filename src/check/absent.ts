import { UsageError } from '../errors/errors.ts';
import { preview, SHOW } from '../redact/preview.ts';
import { assertNoSurplus } from './arity.ts';
import type { AsymmetricMatcher } from './compare.ts';

/** The name of a tool or agent that a run may rightly lack. Made by `absent`. */
export interface Absent extends AsymmetricMatcher {
  readonly '~absent': string;
}

/** Names a tool or agent that the run may rightly lack. It matches as the name does, but is never taken for a typo. */
export function absent(name: string): Absent {
  assertNoSurplus(arguments, 1, 'absent');
  if (typeof name !== 'string' || name === '') throw new UsageError(`absent takes a name, not ${preview(name)}.`);
  return Object.freeze({
    '~absent': name,
    asymmetricMatch: (actual: unknown) => actual === name,
    [SHOW]: () => preview(name),
  });
}

export function isAbsent(value: unknown): value is Absent {
  return (value as Partial<Absent> | null | undefined)?.['~absent'] !== undefined;
}
