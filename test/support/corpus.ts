import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe } from 'vitest';

/** Public agent traces. They belong to their publishers and are not part of this project. */
export const corpus = resolve(process.env.TRACESPEC_CORPUS ?? join(import.meta.dirname, '../../../shared/traces'));
export const hasCorpus = existsSync(join(corpus, 'expected.json'));

export const corpusPath = (name) => join(corpus, name);
export const readCorpusJson = (name) => JSON.parse(readFileSync(corpusPath(name), 'utf8'));

/** `describe`, skipped with a visible note where the corpus is missing. */
export function describeCorpus(name, body) {
  if (hasCorpus) return describe(name, body);
  console.warn(`Skipping "${name}": no corpus at ${corpus}. Set TRACESPEC_CORPUS to run it.`);
  return describe(name, (test) => test.skip('needs the corpus'));
}
