import { checkChangedFiles } from '../src/check/changed-files.ts';
import { isRegExp } from '../src/check/pattern.ts';
import { asTrace } from '../src/check/receiver.ts';
import { UsageError } from '../src/errors/errors.ts';
import { preview } from '../src/redact/preview.ts';
import { isList } from '../src/util/values.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveChangedFiles<R> {
  /** The run added, modified or deleted these files of its `workspace`, and no others. A RegExp may match several. */
  toHaveChangedFiles(paths: readonly (string | RegExp)[]): R;
}

const isPath = (path: unknown): path is string | RegExp =>
  isRegExp(path) || (typeof path === 'string' && /^[^/]/.test(path));

export const toHaveChangedFiles = defineMatcher('toHaveChangedFiles', (received, paths) => {
  const trace = asTrace(received);
  if (!isList(paths) || !paths.every(isPath)) {
    throw new UsageError(
      `The files must be a list of paths within the workspace, or RegExps, but are ${preview(paths)}.`,
    );
  }
  return checkChangedFiles(trace, paths);
});
