import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe } from 'vitest';

/** Public agent traces. They belong to their publishers and are not part of this project. */
export const corpus = resolve(process.env.TRACESPEC_CORPUS ?? join(import.meta.dirname, '../../../shared/traces'));
/** A second set with the same layout, in the folder beside it. Its files' names here start with `MORE`. */
const MORE = '../more-traces/';
export const hasCorpus = ['', MORE].every((folder) => existsSync(join(corpus, folder, 'expected.json')));

export const corpusPath = (name) => join(corpus, name);
export const readCorpusJson = (name) => JSON.parse(readFileSync(corpusPath(name), 'utf8'));

/** What is expected of each file of both sets, in the folders that match. */
export function expectations(folders: RegExp): [file: string, expected: any][] {
  return ['', MORE].flatMap((set) =>
    Object.entries(readCorpusJson(`${set}expected.json`))
      .filter(([file]) => folders.test(file))
      .map(([file, expected]): [string, any] => [set + file, expected]),
  );
}

/** `describe`, skipped with a visible note where the corpus is missing. */
export function describeCorpus(name, body) {
  if (hasCorpus) return describe(name, body);
  console.warn(
    `Skipping "${name}": no corpus at ${corpus}, or no more-traces beside it. Set TRACESPEC_CORPUS to run it.`,
  );
  return describe(name, (test) => test.skip('needs the corpus'));
}
