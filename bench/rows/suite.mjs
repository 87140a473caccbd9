// Whole runs of a test runner, in CPU time of all its processes. Each spec runs the same agent and checks its ten calls.
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { report, timeProcess, timeRounds } from '../measure.mjs';

const root = join(import.meta.dirname, '../..');
const SPECS = 1000;

const folders = [];
process.on('exit', () => folders.forEach((folder) => rmSync(folder, { recursive: true })));

const AGENT = `
const lookup = async ({ id }) => ({ id, found: true });
async function work(input, tools) {
  for (let step = 0; step < 10; step++) await tools.lookup({ id: input + step });
}
const expected = (input) => Array.from({ length: 10 }, (_, step) => ({ name: 'lookup', args: { id: input + step } }));
async function callsOf(input) {
  const calls = [];
  await work(input, { lookup: (args) => (calls.push({ name: 'lookup', args }), lookup(args)) });
  return calls;
}`;

const STYLES = {
  bare: { check: 'expect(await callsOf(input)).toEqual(expected(input))' },
  tracespec: {
    imports: { tracespec: 'harness' },
    head: 'const agent = harness((input, { tools }) => work(input, tools), { tools: { lookup } });',
    check: 'expect(await agent.run(input)).toHaveCalledToolsInOrder(expected(input))',
  },
  'vitest-evals': {
    imports: { 'vitest-evals': 'ToolCallJudge' },
    head: `const judge = ToolCallJudge({ ordered: true });
      const form = (calls) => calls.map(({ name, args }) => ({ name, arguments: args }));`,
    check: `expect((await judge.assess({ toolCalls: form(await callsOf(input)), expectedTools: form(expected(input)) })).score).toBe(1)`,
  },
  agentevals: {
    imports: { agentevals: 'createTrajectoryMatchEvaluator' },
    head: `const evaluate = createTrajectoryMatchEvaluator({ trajectoryMatchMode: 'strict' });
      const form = (calls) => calls.map(({ name, args }) =>
        ({ role: 'assistant', content: '', tool_calls: [{ function: { name, arguments: JSON.stringify(args) } }] }));`,
    check: `expect((await evaluate({ outputs: form(await callsOf(input)), referenceOutputs: form(expected(input)) })).score).toBe(true)`,
  },
};

const RUNNERS = {
  Vitest: {
    home: join(root, 'bench/peers'),
    command: ['node_modules/vitest/vitest.mjs', 'run'],
    extension: 'mjs',
    load: (name, from) => `import { ${name} } from '${from}';`,
    imports: { vitest: 'expect, test' },
    config: (
      setUp,
      reporter,
    ) => `export default { test: { reporters: ['dot', ${reporter ? "'tracespec/vitest/reporter'" : ''}],
      setupFiles: [${setUp ? "'tracespec/vitest'" : ''}] } };`,
  },
  Jest: {
    home: root,
    command: ['node_modules/jest/bin/jest.js', '--no-cache'],
    extension: 'cjs',
    load: (name, from) => `const { ${name} } = require('${from}');`,
    config: (setUp, reporter) => `module.exports = { verbose: false, transform: {}, testMatch: ['**/*.test.cjs'],
      reporters: ['default', ${reporter ? "'tracespec/jest/reporter'" : ''}],
      setupFilesAfterEnv: [${setUp ? "'tracespec/jest'" : ''}] };`,
  },
};

/** Writes a project, and returns a function that runs it and gives the CPU milliseconds. */
function project(runnerName, styleName, files, reporter = false) {
  const [runner, style] = [RUNNERS[runnerName], STYLES[styleName]];
  mkdirSync(join(runner.home, '.tmp'), { recursive: true });
  const outer = mkdtempSync(join(runner.home, '.tmp/suite-'));
  folders.push(outer);
  // Vitest resolves some names from above its root, where `tracespec` would otherwise mean this repository itself.
  writeFileSync(join(outer, 'package.json'), '{}');
  const folder = join(outer, 'project');
  for (const part of ['dist', 'package.json'])
    cpSync(join(root, part), join(folder, 'node_modules/tracespec', part), { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{}');
  writeFileSync(
    join(folder, `${runnerName.toLowerCase()}.config.${runner.extension}`),
    runner.config(styleName === 'tracespec', reporter),
  );

  const imports = Object.entries({ ...runner.imports, ...style.imports }).map(([from, name]) =>
    runner.load(name, from),
  );
  const specs = `for (let input = 0; input < ${SPECS / files}; input++) test('spec ' + input, async () => { ${style.check}; });`;
  for (let file = 0; file < files; file++) {
    writeFileSync(join(folder, `${file}.test.${runner.extension}`), [...imports, AGENT, style.head, specs].join('\n'));
  }

  const [script, ...args] = runner.command;
  return () => timeProcess([join(runner.home, script), ...args], folder);
}

for (const files of [1, 10]) {
  const { ours, reported, ...peers } = timeRounds({
    ours: project('Vitest', 'tracespec', files),
    reported: project('Vitest', 'tracespec', files, true),
    'bare Vitest': project('Vitest', 'bare', files),
    'vitest-evals': project('Vitest', 'vitest-evals', files),
    agentevals: project('Vitest', 'agentevals', files),
  });
  const work = `1,000 specs of 10 calls in ${files === 1 ? 'one file' : `${files} files`}`;
  report({ work, ours, peers, goal: { within: 1.1 } });
  report({
    work: `${work}, with the reporter`,
    ours: reported,
    peers: { 'bare Vitest': peers['bare Vitest'] },
    goal: { within: 1.2 },
  });
}

const { ours, reported, ...peers } = timeRounds({
  ours: project('Jest', 'tracespec', 10),
  reported: project('Jest', 'tracespec', 10, true),
  'bare Jest': project('Jest', 'bare', 10),
});
const work = '1,000 specs of 10 calls in 10 files, under Jest';
report({ work, ours, peers });
report({ work: `${work}, with the reporter`, ours: reported, peers });
