import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { assertSomeRules } from '../check/rules/evaluate.ts';
import type { Rule } from '../check/rules/rule.ts';
import { toTraceError, UsageError } from '../errors/errors.ts';
import { assertImportOptions, type ImportOptions } from '../import/load.ts';
import { isRecord } from '../util/values.ts';

type Exports = ImportOptions & { default?: unknown; rules?: unknown };

/** The rules that a user's module exports, and its `prices` and `isToolError`. */
export async function loadRules(path: string): Promise<{ rules: readonly Rule[]; options: ImportOptions }> {
  if (!existsSync(path)) throw new UsageError(`${path}: there is no such file.`);
  try {
    const loaded = (await import(pathToFileURL(path).href)) as Exports;
    // The exports of a CommonJS module arrive as its default export.
    const isWrapped = isRecord(loaded.default) && ('rules' in loaded.default || 'default' in loaded.default);
    const { default: main, rules = main, prices, isToolError } = isWrapped ? (loaded.default as Exports) : loaded;
    if (rules === undefined) throw new UsageError('It must export a list of rules, as its default or as `rules`.');
    const all = [rules].flat();
    assertSomeRules(all);
    assertImportOptions({ prices, isToolError }, [], path);
    return { rules: all, options: { prices, isToolError } };
  } catch (error) {
    const needsNewerNode = isRecord(error) && error.code === 'ERR_UNKNOWN_FILE_EXTENSION' && /\.[cm]?ts$/.test(path);
    const cause = needsNewerNode
      ? 'TypeScript needs Node 22.18 or later. Use a .mjs file.'
      : toTraceError(error).message;
    throw new UsageError(`${path}: ${cause}`);
  }
}
