import { appendFileSync, existsSync, renameSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { readJsonFile } from '../import/json-file.ts';
import { isRecord } from '../util/values.ts';
import { writeWhole } from '../util/write-whole.ts';
import type { Judged } from './gate/gate.ts';
import { renderHtml } from './html/index.ts';
import { renderMarkdown } from './markdown.ts';
import { withPageTraces } from './page-traces.ts';
import { isAboutAgent, type Results, RESULTS_FORMAT, RESULTS_VERSION, type Shard } from './results.ts';
import { isPrintedAndOver, printResults } from './results-text.ts';
import { readingTraces } from './trace-file.ts';

/** Earlier results are only removed, which is not worth parsing a large file for. */
const MOST_BYTES_TO_PARSE = 1_000_000;

export function resultsPath(folder: string, shard: Shard | null): string {
  return join(folder, shard ? `results-${shard.index}-of-${shard.count}.json` : 'results.json');
}

/** Removes earlier results. A file there that cannot be read as results is moved aside instead, and named. */
function clearResults(path: string): string[] {
  if (holdsResults(path)) rmSync(path, { force: true });
  if (!existsSync(path)) return [];
  const aside = `${path}.${Date.now()}.damaged`;
  renameSync(path, aside);
  return [`(${relative('', path)} could not be read as results, and is now ${relative('', aside)})`];
}

/** Removes the last run's reports, so that a run which crashes cannot leave them to be taken for its own. */
export function clearReports(folder: string, shard: Shard | null): string[] {
  for (const path of pagePaths(folder)) rmSync(path, { force: true });
  return (shard ? [shard, null] : [null]).flatMap((part) => clearResults(resultsPath(folder, part)));
}

export function writeResults(folder: string, results: Results): string[] {
  const path = resultsPath(folder, results.shard);
  const notices = clearResults(path);
  readingTraces((reader) => writeWhole(path, printResults(results, reader)));
  return [relative('', path), ...notices];
}

function holdsResults(path: string): boolean {
  if (isPrintedAndOver(path, MOST_BYTES_TO_PARSE)) return true;
  try {
    const value = readJsonFile(path);
    return isRecord(value) && value.format === RESULTS_FORMAT && value.version === RESULTS_VERSION;
  } catch {
    return false;
  }
}

export function pagePaths(folder: string): [page: string, summary: string] {
  return [join(folder, 'report.html'), join(folder, 'summary.md')];
}

/** Writes the HTML page and the Markdown, which on GitHub Actions also joins the job's summary. */
export function writePages(folder: string, judged: Judged): string[] {
  const { results, comparison } = judged;
  const [page, summary] = pagePaths(folder);
  const markdown = renderMarkdown(judged);
  writeWhole(summary, markdown);
  // The suite's other unit tests would only bury the agent's.
  const tests = results.tests.filter((test) => isAboutAgent(test) || test.status === 'failed');
  writeWhole(page, renderHtml({ ...results, tests: withPageTraces(tests) }, comparison));
  if (process.env.GITHUB_STEP_SUMMARY) appendFileSync(process.env.GITHUB_STEP_SUMMARY, `\n${markdown}`);
  return [page, summary].map((path) => relative('', path));
}
