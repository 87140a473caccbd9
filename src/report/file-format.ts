import { located } from '../import/importer.ts';
import { ImportError } from '../import/json-file.ts';
import { assertShape, type Check, is } from '../import/shape.ts';
import { isRecord } from '../util/values.ts';

interface FileFormat {
  format: string;
  version: number;
  noun: string;
  check: Check;
}

export const scores = is(
  'an object of scores from 0 to 1',
  (value) =>
    isRecord(value) &&
    Object.values(value).every((score) => score === null || (typeof score === 'number' && score >= 0 && score <= 1)),
);

/** Throws an `ImportError` unless a file's value has this format. */
export function assertFormat(value: unknown, path: string, { format, version, noun, check }: FileFormat): void {
  if (!isRecord(value) || value.format !== format) throw new ImportError(path, `this is not a tracespec ${noun}`);
  if (typeof value.version === 'number' && value.version > version) {
    const versions = `version ${value.version}, and this tracespec reads up to version ${version}`;
    throw new ImportError(path, `this ${noun} is stored in ${versions}. Upgrade tracespec`);
  }
  located(path, () => assertShape(value, check));
}
