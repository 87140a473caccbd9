// A Vitest suite whose runs are large, with the reporter and without. Memory is the sum of each process's peak.
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { median, report, timeProcess } from '../measure.mjs';

const root = join(import.meta.dirname, '../..');
const RUNS = Number(process.env.RUNS ?? 50);
const ROUNDS = Number(process.env.ROUNDS ?? 3);

/** Each gives a tool's result of 100 KB, and a run has 30. Only the last gives one twice. */
const RESULTS = {
  text: "(id) => Array.from({ length: 1500 }, (_, line) => `Line ${line} of page ${id} says that the order was sent on time again.`).join('\\n')",
  images: "() => ({ type: 'image', mimeType: 'image/png', data: randomBytes(75_000).toString('base64') })",
  'the same images': "(id) => (seen[id.split('-')[1]] ??= randomBytes(75_000).toString('base64'))",
};

const specOf = (result) => `
import { randomBytes } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { harness } from 'tracespec';
import { afterAll, expect, test } from 'vitest';
const seen = [];
const make = ${result};
async function work(input, { tools }) {
  for (let step = 0; step < 30; step++) await tools.read({ id: input + '-' + step });
}
const agent = harness(work, { tools: { read: async ({ id }) => make(id) } });
for (let input = 0; input < ${RUNS}; input++)
  test('spec ' + input, async () => expect(await agent.run(input)).toHaveCalledToolTimes('read', 30));
afterAll(() => appendFileSync('peaks', process.resourceUsage().maxRSS + '\\n'));`;

const configOf = (reporters) => `
import { appendFileSync } from 'node:fs';
process.once('exit', () => appendFileSync('peaks', process.resourceUsage().maxRSS + '\\n'));
export default { test: { reporters: ${JSON.stringify(reporters)}, setupFiles: ['tracespec/vitest'] } };`;

mkdirSync(join(root, '.tmp'), { recursive: true });
const outer = mkdtempSync(join(root, '.tmp/large-suite-'));
const folder = join(outer, 'project');
const write = (name, text) => writeFileSync(join(folder, name), text);

function run(reporters) {
  write('vitest.config.mjs', configOf(reporters));
  write('peaks', '');
  const ms = timeProcess([join(root, 'node_modules/vitest/vitest.mjs'), 'run'], folder);
  const peaks = readFileSync(join(folder, 'peaks'), 'utf8').split('\n');
  return { ms, MB: peaks.reduce((sum, kilobytes) => sum + kilobytes / 1024, 0) };
}

try {
  // Vitest resolves some names from above its root, where `tracespec` would otherwise mean this repository itself.
  writeFileSync(join(outer, 'package.json'), '{}');
  for (const part of ['dist', 'package.json'])
    cpSync(join(root, part), join(folder, 'node_modules/tracespec', part), { recursive: true });
  write('package.json', '{}');
  for (const [kind, result] of Object.entries(RESULTS)) {
    write('large.test.mjs', specOf(result));
    const rounds = Array.from({ length: ROUNDS }, () => [run(['dot', 'tracespec/vitest/reporter']), run(['dot'])]);
    for (const [measure, unit, within] of [
      ['CPU time', 'ms', 1.5],
      ['peak memory', 'MB', 2],
    ]) {
      const [ours, none] = [0, 1].map((side) => median(rounds.map((round) => round[side][unit])));
      const work = `${RUNS} runs of 3 MB of ${kind}, with the reporter: ${measure}`;
      report({ work, ours, peers: { 'no reporter': none }, unit, goal: { within } });
    }
  }
} finally {
  rmSync(outer, { recursive: true });
}
