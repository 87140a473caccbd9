// Every `ts` block of the manual is a whole spec, or the file that its title names. This runs them against the built
// package, and checks their types. compat/manual.mjs walks the tutorial.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { harness } from 'tracespec';
import { expect, test } from 'vitest';
import { supportAgent } from '../examples/refund/agent.ts';
import { ask, say } from '../examples/refund/model.ts';
import { entries } from '../scripts/entries.mjs';
import { brokenLinks, codeBlocks, filesOf, isCodingRecipe, readPage as read } from '../scripts/manual.mjs';
import { createConsumer, root } from './support/consumer.ts';
import { startProvider } from './support/provider.ts';
import { failureOf } from './support/traces.ts';

const pages = ['README.md', 'CONTRIBUTING.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)]
  .filter((page) => page.endsWith('.md'))
  .filter((page) => page.includes(process.env.DOCS_PAGE ?? ''));
const blocksOf = (page, language) =>
  codeBlocks(page)
    .filter((block) => block.language === language && !block.title)
    .map(({ code }) => code);

/** A project that has the examples of these pages as its specs. */
function projectOf(some) {
  const project = createConsumer({ 'package.json': '{ "type": "module" }' });
  cpSync(join(root, 'examples'), project.path('examples'), {
    recursive: true,
    filter: (path) => !/\.spec\./.test(path),
  });
  cpSync(project.path('examples/refund'), project.path('manual'), { recursive: true });
  for (const page of some) {
    const name = page.replace(/^docs\/|\.md$/g, '');
    blocksOf(page, 'ts').forEach((code, place) => project.write({ [`manual/${name}-${place + 1}.test.ts`]: code }));
  }
  if (some.includes('docs/recipes.md')) {
    const recipes = filesOf(codeBlocks('docs/recipes.md').filter((block) => !isCodingRecipe(block)));
    project.write({ ...recipes, 'agent.ts': read('examples/refund/agent.ts') });
  }
  return project;
}

async function expectToPass(running) {
  const { code, output } = await running;
  expect(output).toMatch(/Tests:? +\d+ passed/);
  expect(code, output).toBe(0);
}

const readme = projectOf(['README.md']);
const manual = projectOf(pages.filter((page) => page !== 'README.md'));
const jestProject = createConsumer();
const bareJest = createConsumer();

test("the README's failure message is the real one", async () => {
  const script = [
    ask('get_order', { orderId: '1042' }),
    ask('issue_refund', { orderId: '1042', amount: 420 }),
    say('I have refunded your order.'),
  ];
  const run = await harness((question) => supportAgent(question)).run('Order 1042 arrived broken', { script });
  const message = failureOf(() => expect(run).toHaveCalledTool('issue_refund', { orderId: '1042', amount: 42 }));
  expect(read('README.md')).toContain(`\n${message}\n`);
});

/** Refunds a customer who is verified, and otherwise gives up. */
function carefulModel({ body }) {
  const results = body.messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
  const [customerId, orderId] = ['c1', '1042'];
  if (results.length === 0) return ask('get_order', { orderId });
  if (results.length === 1) return ask('verify_identity', { customerId });
  if (results.at(-1) === '{"verified":true}') return ask('issue_refund', { customerId, orderId, amount: 42 });
  return say('Goodbye.');
}

test.runIf(pages.includes('README.md'))(
  'the README leads from no config to a gate that runs in CI without a model',
  async () => {
    await using provider = await startProvider(carefulModel);
    // The offline guard, which is loaded first, clears this variable.
    readme.write({ 'local.mjs': `process.env.OPENAI_BASE_URL = '${provider.url}/v1';` });
    const env = { NODE_OPTIONS: '--import=./local.mjs' };
    readme.write({ 'vitest.config.mjs': 'export default {};' });
    await expectToPass(readme.run('vitest', ['run'], env));
    const recorded = provider.hits;

    readme.write({ 'vitest.config.js': blocksOf('README.md', 'js')[0] });
    const withReporter = (more?) => readme.run('vitest', ['run', '--config', 'vitest.config.js'], { ...env, ...more });
    await expectToPass(withReporter());
    expect(existsSync(readme.path('.tracespec/report.html'))).toBe(true);
    expect(await readme.run('tracespec', ['diff', '--update'])).toMatchObject({ code: 0 });
    expect(readme.read('tracespec.baseline.json')).toContain('refunds without errors');
    await expectToPass(withReporter({ CI: 'true' }));
    expect(provider.hits).toBe(recorded);
  },
);

test('the examples in the manual pass', async () => {
  manual.write({ 'vitest.config.mjs': blocksOf('docs/compatibility.md', 'js')[0] });
  await expectToPass(manual.run('vitest', ['run', '--no-isolate', '--maxWorkers=1', '--testTimeout=60000']));
});

test('the examples compile under strict', () => {
  const paths = Object.fromEntries(Object.entries(entries).map(([name, source]) => [name, [join(root, source)]]));
  manual.write({
    'tsconfig.json': JSON.stringify({
      extends: join(root, 'tsconfig.json'),
      compilerOptions: { paths, lib: ['esnext'], noUncheckedIndexedAccess: false },
      include: ['*.test.ts', 'manual/*.test.ts', readme.path('manual/*.test.ts')],
      exclude: [],
    }),
  });
  const { stdout, status } = spawnSync(join(root, 'node_modules/.bin/tsc'), { cwd: manual.folder, encoding: 'utf8' });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
});

test("Jest's set-up works as written", async () => {
  jestProject.write({
    'jest.config.js': blocksOf('docs/compatibility.md', 'js')[1],
    'agent.test.js': `const { harness } = require('tracespec');
      const agent = harness((_, { tools }) => tools.search(), { tools: { search() {} } });
      test('searches', async () => expect(await agent.run('Lamps')).toHaveCalledTool('search'));`,
  });
  await expectToPass(jestProject.run('jest'));
});

test('in Jest too, an import in the spec needs no config', async () => {
  bareJest.write({
    'package.json': '{}',
    'agent.test.js': `require('tracespec/jest');
      const { harness } = require('tracespec');
      const agent = harness((_, { tools }) => tools.search(), { tools: { search() {} } });
      test('searches', async () => expect(await agent.run('Lamps')).toHaveCalledTool('search'));`,
  });
  await expectToPass(bareJest.run('jest'));
});

test.each(['expect', 'vitest-expect', 'playwright'].map((host, place) => [host, place + 2]))(
  'the set-up for %s is the one that `npm run compat` runs',
  (host, place) => {
    const lines = blocksOf('docs/compatibility.md', 'js')[place].split('\n');
    expect(read(`compat/hosts/${host}.ts`).split('\n')).toEqual(expect.arrayContaining(lines));
  },
);

test.each([
  ['docs/tutorial.md', 'agent.ts', 'examples/refund/agent.ts'],
  ['docs/example-agents.md', 'agent.ts', 'examples/refund/agent.ts'],
  ['docs/example-agents.md', 'examples/search/agent.ts', 'examples/search/agent.ts'],
])('%s shows %s as it is', (page, title, path) => {
  expect(codeBlocks(page).find((block) => block.title === title)?.code).toBe(read(path));
});

test.each(pages)('each link in %s leads to a file, and to a heading of it', (page) => {
  expect(brokenLinks(join(root, page))).toEqual([]);
});
