// Runs the very configs, commands and workflow that docs/ci.md shows.
import { spawnSync } from 'node:child_process';
import { globSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { codeBlocks } from '../../scripts/manual.mjs';
import { createConsumer } from '../support/consumer.ts';

const blocks = (wanted: string) =>
  codeBlocks('docs/ci.md').flatMap(({ language, code }) => (language === wanted ? [code] : []));
const [workflow = ''] = blocks('yaml');
const [accept = '', vitestShards = '', jestShards = ''] = blocks('sh');

const project = createConsumer(Object.fromEntries(blocks('js').map((code) => [/^\/\/ (.*)/.exec(code)![1], code])));
const specUnder = (header: string) => `${header}
const { harness } = require('tracespec');
test('looks', () => harness((_, { tools }) => tools.look(), { tools: { look() {} } }).run('Go'));`;

/** Runs each `npx` line, and gives what the last one printed. */
async function runLines(lines: string, env = {}) {
  let last;
  for (const line of lines.split('\n').filter((one) => one.startsWith('npx '))) {
    const expand = (word: string) => (word.includes('*') ? globSync(word, { cwd: project.folder }) : word);
    const [, program, ...args] = line.split(' ').flatMap(expand);
    last = await project.run(program, args, env);
    expect(last.code, `${line}\n${last.output}`).toBe(0);
  }
  return last.output;
}

const PASSED = '2 tests compared, 0 regressed';

test.for([
  ['jest', '', jestShards],
  ['vitest run', "import { test } from 'vitest';", vitestShards],
])('with %s, the set-up makes a baseline that shards are held to', async ([command, header, shards]) => {
  project.write({ 'a.test.js': specUnder(header!), 'b.test.js': specUnder(header!) });
  rmSync(project.path('tracespec.baseline.json'), { force: true });
  expect(await runLines(accept.replace('npm test', `npx ${command}`))).toContain('with 2 tests');
  expect(await runLines(shards!, { CI: 'true' })).toContain(PASSED);
});

test("the workflow's commands hold the suite to its baseline", async () => {
  const { test: sharded, gate } = parse(workflow).jobs;
  const commands = ({ steps }) => steps.flatMap((step) => step.run ?? []).join('\n');
  const { shard: all } = sharded.strategy.matrix;
  const shards = all.map((shard) =>
    commands(sharded).replaceAll('${{ matrix.shard }}', shard).replaceAll('${{ strategy.job-total }}', all.length),
  );
  const env = { CI: 'true', GITHUB_STEP_SUMMARY: project.path('job.md') };
  expect(await runLines([...shards, commands(gate)].join('\n'), env)).toContain(PASSED);
  expect(project.read('job.md')).toContain('## tracespec: passed');
  expect(project.read(`${gate.steps.at(-1).with.path}/report.html`)).toContain('<title>');
});

test('actionlint accepts the workflow', ({ skip }) => {
  const lint = (input: string) => spawnSync('actionlint', ['-'], { input, encoding: 'utf8' });
  const { error, status, stdout } = lint(workflow);
  if (error) {
    console.warn('actionlint is not on PATH, so the workflow in docs/ci.md was not checked.');
    skip('actionlint is not on PATH');
  }
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
  const tutorial = codeBlocks('docs/tutorial.md').find(({ language }) => language === 'yaml');
  expect(lint(tutorial!.code)).toMatchObject({ status: 0, stdout: '' });
  expect(lint(workflow.replace('matrix.shard', 'matrix.part')).status).toBe(1);
});
