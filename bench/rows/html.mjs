// The HTML report at scale: how long the command takes to make it, and how long the page takes to answer in Chromium.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { TraceCollector } from 'tracespec';
import { chromiumPath, launchChromium } from '../../test/html/chromium.mjs';
import { median, report } from '../measure.mjs';

const cli = resolve(import.meta.dirname, '../../dist/cli.mjs');
const folder = mkdtempSync(join(tmpdir(), 'tracespec-bench-'));

function traceOf(run, calls) {
  const collector = new TraceCollector();
  collector.onEvent({ type: 'message', role: 'user', text: `Where is parcel-${run}?` });
  for (let call = 0; call < calls; call++) {
    const request = { id: `c${call}`, name: `tool_${(run + call) % 20}`, args: { order: run, line: call } };
    const usage = { inputTokens: 900 + ((run * 37) % 800), outputTokens: 60 };
    collector.onEvent({ type: 'model-call', model: 'gpt-4o', usage, durationMs: 1, toolCalls: [request] });
    collector.onEvent({ type: 'tool-start', ...request });
    collector.onEvent({
      type: 'tool-end',
      id: request.id,
      result: { note: `Line ${call} of order ${run} left. `.repeat(5) },
    });
  }
  collector.onEvent({ type: 'run-end', output: 'On its way.' });
  return collector.trace();
}

/** Makes a report of one test for each run. */
function makeReport(runs, calls) {
  const tests = Array.from({ length: runs }, (_, run) => ({
    file: 'parcels.spec.ts',
    name: `case ${run}`,
    status: 'passed',
    failure: null,
    runs: [{ trace: traceOf(run, calls), verdict: 'passed', judgedBy: 'test', attempt: 1 }],
  }));
  const results = { format: 'tracespec-results', version: 1, shard: null, problems: [], tests };
  writeFileSync(join(folder, 'results.json'), JSON.stringify(results));
  const started = performance.now();
  execFileSync(process.execPath, [cli, 'report', 'results.json'], { cwd: folder, env: {} });
  return { ms: performance.now() - started, path: join(folder, '.tracespec/report.html') };
}

/** From just before the action until the frame after `selector` first matches, by the wall clock. */
async function timeUntil(page, action, selector) {
  const started = performance.now();
  await action();
  await page.waitForFunction((wanted) => document.querySelector(wanted), selector);
  await page.evaluate(() => new Promise(requestAnimationFrame));
  return performance.now() - started;
}

/** Each step is `[what, action, selector]`; they run in order, on a fresh page for each of five rounds. */
async function timePage(browser, title, path, steps) {
  const all = [['open', (page) => page.goto(pathToFileURL(path).href), '.row'], ...steps];
  const samples = all.map(() => []);
  for (let round = 0; round < 5; round++) {
    const page = await browser.newPage();
    for (const [place, [, action, selector]] of all.entries()) {
      samples[place].push(await timeUntil(page, () => action(page), selector));
    }
    await page.close();
  }
  for (const [place, [what]] of all.entries())
    report({ work: `${title}: ${what} (wall)`, ours: median(samples[place]) });
}

const browser = chromiumPath && (await launchChromium());
try {
  const many = makeReport(10_000, 10);
  const title = 'HTML report of 10,000 runs, 10 calls each';
  const megabytes = (path) => statSync(path).size / 1e6;
  report({ work: `${title}: \`tracespec report\` (wall)`, ours: many.ms });
  const peers = { 'results.json': megabytes(join(folder, 'results.json')) };
  report({ work: `${title}: size`, ours: megabytes(many.path), peers, unit: 'MB' });

  if (!browser) console.error('Skipping the timings of the page: there is no chromium on PATH.');
  else {
    await timePage(browser, title, many.path, [
      ['go to the last test', (page) => page.press('.tests', 'End'), '.split:has(#test-10000[aria-selected]) .row'],
      ['filter by tool', (page) => page.selectOption('[aria-label=Tool]', 'tool_0'), '[aria-setsize="5000"]'],
      ['search every run', (page) => page.fill('[type=search]', 'parcel-7780?'), '[aria-setsize="1"]'],
      // Every stored trace has this key, and none shows it, so no run can be ruled out unread.
      ['search that reads every call', (page) => page.fill('[type=search]', 'tick'), '.chosen > .empty'],
      ['plot', (page) => page.evaluate(() => (location.hash = 'view=costs')), '.bins'],
    ]);
    await timePage(browser, 'HTML report of a run of 10,000 calls', makeReport(1, 10_000).path, [
      ['go to the last row', (page) => page.press('.row summary', 'End'), '.page:last-child :focus'],
    ]);
  }
} finally {
  if (browser) await browser.close();
  rmSync(folder, { recursive: true, force: true });
}
