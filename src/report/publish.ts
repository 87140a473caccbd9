import { appendFileSync, existsSync, renameSync } from 'node:fs';
import { join, relative } from 'node:path';
import { readJsonFile } from '../import/json-file.ts';
import { isRecord } from '../trace/values.ts';
import { writeWhole } from '../trace/write-whole.ts';
import type { Judged } from './gate/gate.ts';
import { renderHtml } from './html/index.ts';
import { renderMarkdown } from './markdown.ts';
import { type Results, RESULTS_FORMAT, RESULTS_VERSION } from './results.ts';

export function resultsPath(folder: string, { shard }: Pick<Results, 'shard'>): string {
  return join(folder, shard ? `results-${shard.index}-of-${shard.count}.json` : 'results.json');
}

/** Replaces earlier results. A file there that cannot be read as results is moved aside first, and named. */
export function writeResults(folder: string, results: Results): string[] {
  const path = resultsPath(folder, results);
  const written = [relative('', path)];
  if (existsSync(path) && !holdsResults(path)) {
    const aside = `${path}.${Date.now()}.damaged`;
    renameSync(path, aside);
    written.push(`(what was there could not be read as results, and is now ${relative('', aside)})`);
  }
  writeWhole(path, JSON.stringify(results));
  return written;
}

function holdsResults(path: string): boolean {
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
  if (process.env.GITHUB_STEP_SUMMARY) appendFileSync(process.env.GITHUB_STEP_SUMMARY, `\n${markdown}`);
  // The suite's other unit tests would only bury the agent's.
  const tests = results.tests.filter((test) => test.runs.length > 0 || test.search || test.status === 'failed');
  writeWhole(page, renderHtml({ ...results, tests }, comparison));
  return [page, summary].map((path) => relative('', path));
}
