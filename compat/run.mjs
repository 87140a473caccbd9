// Tries the packed package with everything in matrix.mjs, in a folder outside the repository.
// Usage: npm run compat [-- <RegExp on the names of checks>]
import assert from 'node:assert/strict';
import { cpSync, globSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism, tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { brokenLinks } from '../scripts/manual.mjs';
import { BUNDLERS } from './bundlers.mjs';
import { undocumentedNames } from './doc-comments.mjs';
import { saveCodingRecipe, walkTutorial } from './manual.mjs';
import { API_CLIENTS, BUNDLING, CLIENTS, COMMON, FRAMEWORKS, NODES, PROCESSES, PROJECTS, RUNTIMES } from './matrix.mjs';
import { isolated, python } from './processes.mjs';
import { startProvider } from './provider.mjs';
import { install, nodeFolder, shell, writeJson } from './shell.mjs';

const here = import.meta.dirname;
const root = resolve(here, '..');
const scratch = mkdtempSync(join(tmpdir(), 'tracespec-compat-'));
const projects = join(scratch, 'projects');
const provider = await startProvider();

await shell(['npm', 'pack', '--pack-destination', scratch], { cwd: root });
const tarball = `file:${join(scratch, readdirSync(scratch)[0])}`;

const once = (make) => {
  const made = new Map();
  return (key, ...rest) => (made.has(key) ? made : made.set(key, make(key, ...rest))).get(key);
};

const node = once(nodeFolder);
const common = once(() => install(projects, COMMON));
const installed = once(async (folder, packages) => {
  await install(folder, { ...packages, tracespec: tarball });
  await common();
});

const tsc = (version, cwd, ...args) =>
  shell(['node', join(projects, `node_modules/typescript-${version}/bin/tsc`), ...args], { cwd });

/** Lays the specs out under a host's header, and compiles them to its module format. */
async function layOut(folder, packages, { header, type = 'module', compiler, compilers = ['7'], transform }) {
  const leftOut = [
    ...('fast-check' in packages ? [] : ['fast-check']),
    // Its checks assert with the runner's own matchers, which only these two count.
    ...('vitest' in packages || 'jest' in packages ? [] : ['transforms']),
  ];
  const filter = (path) => !leftOut.includes(basename(path).split('.')[0]);
  cpSync(join(here, 'specs'), join(folder, 'src'), { recursive: true, filter });
  cpSync(join(here, 'hosts/vitest.config.mjs'), join(folder, 'vitest.config.mjs'));
  cpSync(join(here, 'hosts', `${header}.ts`), join(folder, 'src/host.ts'));
  cpSync(join(root, 'examples/refund/agent.ts'), join(folder, 'src/agent.ts'));

  const compilerOptions = {
    strict: true,
    target: 'es2023',
    lib: ['esnext'],
    module: 'nodenext',
    types: ['node'],
    ...compiler,
  };
  writeJson(folder, 'package.json', { type });
  writeJson(folder, 'tsconfig.types.json', {
    compilerOptions: { ...compilerOptions, noEmit: true },
    files: ['src/types.ts'],
  });
  writeJson(folder, 'tsconfig.json', {
    compilerOptions: { ...compilerOptions, skipLibCheck: true, rootDir: 'src', outDir: 'built' },
    include: ['src'],
  });
  await tsc(compilers.at(-1), folder, '--noCheck');
  if (transform === 'minify') {
    const flags = ['--minify', `--format=${type === 'module' ? 'esm' : 'cjs'}`, '--outdir=built', '--allow-overwrite'];
    await shell([join(projects, 'node_modules/.bin/esbuild'), 'built/*.js', ...flags], { cwd: folder });
  }
}

const prepared = once(async (folder, packages, host) => {
  await installed(resolve(folder, '..'), packages);
  await layOut(folder, packages, host);
});

async function runOffline(folder, { command, nodeOptions = '' }, line, env = {}) {
  const preload = `--import=${pathToFileURL(join(here, 'preload.mjs')).href}`;
  return shell(command, {
    cwd: folder,
    paths: [await node(line), resolve(folder, '../node_modules/.bin')],
    env: { CI: 'true', COMPAT_PROVIDER: provider, NODE_OPTIONS: `${preload} ${nodeOptions}`, ...env },
  });
}

async function runSpecs(folder, host, line, env) {
  const output = await runOffline(folder, host, line, env);
  // node:test succeeds when it finds no test.
  const [, passed = 0] =
    /Tests:? +(\d+) passed/.exec(output) ?? /(\d+) pass(?:ed|\n)/.exec(output) ?? /pass (\d+)/.exec(output) ?? [];
  if (Number(passed) === 0) throw new Error(`No test ran.\n${output}`);
  return `${passed} tests`;
}

function failsWithoutAwait(folder, host) {
  const running = runSpecs(folder, { ...host, command: [...host.command, 'forgotten'] }, 24, { COMPAT_FORGET: '1' });
  return assert.rejects(running, /The test ended without waiting for toPassReliably/);
}

const checks = new Map();
for (const [project, { packages, hosts, transformed = {}, reporterTest }] of Object.entries(PROJECTS)) {
  if (reporterTest) {
    checks.set(`${project}, reporter`, async () => {
      await installed(join(projects, project), packages);
      const env = { TRACESPEC_RUNNERS: join(projects, project, 'node_modules') };
      await shell(['vitest', 'run', reporterTest], { cwd: root, paths: [join(root, 'node_modules/.bin')], env });
    });
  }
  for (const [name, host] of Object.entries(transformed)) {
    checks.set(`${project}, transformed: ${name}`, async () => {
      const folder = join(projects, project, name.replace(' ', '-'));
      await prepared(folder, packages, host);
      return runSpecs(folder, host, 24, { COMPAT_TRANSFORM: host.transform ?? '' });
    });
  }
  for (const [name, host] of Object.entries(hosts)) {
    const folder = join(projects, project, name);
    const add = (what, check) =>
      checks.set(`${project} ${name}, ${what}`, () => prepared(folder, packages, host).then(check));
    for (const line of [24, ...(host.nodes ?? [])]) add(`Node ${line}`, () => runSpecs(folder, host, line));
    if (host.guardsAwait) add('forgotten await', () => failsWithoutAwait(folder, host));

    const { compilers = ['5.9', '7'] } = host;
    for (const version of compilers)
      add(`TypeScript ${version}`, () => tsc(version, folder, '-p', 'tsconfig.types.json'));
    add(`TypeScript ${compilers.at(-1)} with the SDKs`, () => tsc(compilers.at(-1), folder, '--noEmit'));
  }
}

const withTransports = once(async (folder, packages) => {
  await installed(folder, packages);
  cpSync(join(here, 'transports'), join(folder, 'transports'), { recursive: true });
  return join(folder, 'transports');
});

for (const line of Object.keys(NODES)) {
  checks.set(`clients and servers, Node ${line}`, async () => {
    const folder = await withTransports(join(projects, 'clients'), CLIENTS);
    return runSpecs(folder, { command: ['node', '--test-reporter=spec', 'clients.mjs'] }, Number(line));
  });
}

const QUIET_RUNTIMES = { NODE_OPTIONS: '', DO_NOT_TRACK: '1', DENO_NO_UPDATE_CHECK: '1' };

checks.set('Bun, bun:test', async () => {
  const folder = join(projects, 'runtimes/bun');
  await prepared(folder, RUNTIMES, { header: 'bun' });
  const command = [
    'bun',
    'test',
    `--preload=${join(here, 'preload.mjs')}`,
    '--preload=tracespec/preload',
    './built/contract.spec.js',
  ];
  return runSpecs(folder, { command }, 24, QUIET_RUNTIMES);
});

for (const [name, ...program] of [
  ['Bun', 'bun'],
  ['Deno', 'deno', 'run', '--allow-all'],
]) {
  checks.set(`${name}, an early client`, async () => {
    const folder = await withTransports(join(projects, 'runtimes'), RUNTIMES);
    const run = (...args) =>
      runOffline(folder, { command: [...program, 'early-client.mjs', ...args] }, 24, QUIET_RUNTIMES);
    assert.match(await run(), /^(failed, 0 requests.*tracespec\/preload.*\n){2}/);
    assert.match(await run('preloaded'), /^(completed, 0 requests.*\n){2}/);
  });
}

const withProcesses = once((folder) => install(folder, { ...PROCESSES, tracespec: tarball }));

const testsPassed = (output) => `${/Tests +(\d+) passed/.exec(output)[1]} tests`;

checks.set('Claude, Codex and Python, in processes of their own', async () => {
  const folder = join(scratch, 'processes');
  await withProcesses(folder);
  const vitest = [join(await node(24), 'node'), 'node_modules/vitest/vitest.mjs', 'run', 'processes.spec'];
  return testsPassed(await isolated(folder, [`COMPAT_PYTHON=${await python()}`, ...vitest]));
});

checks.set('manual: the recipe for a coding agent', async () => {
  await withProcesses(join(scratch, 'processes'));
  const cwd = join(scratch, 'processes/recipe');
  saveCodingRecipe(cwd);
  const vitest = [join(await node(24), 'node'), '../node_modules/vitest/vitest.mjs', 'run'];
  return testsPassed(await shell([join(here, 'isolated'), ...vitest], { cwd }));
});

checks.set('manual: the tutorial, from an empty folder', async () => {
  await walkTutorial({ folder: join(scratch, 'tutorial'), tarball, paths: [await node(22)] });
});

checks.set('manual: each link leads to a file of the package', async () => {
  await installed(join(scratch, 'bare'), {});
  const folder = join(scratch, 'bare/node_modules/tracespec');
  const pages = globSync('**/*.md', { cwd: folder });
  assert.ok(pages.includes('docs/tutorial.md'));
  assert.deepEqual(
    pages.flatMap((page) => brokenLinks(join(folder, page)).map((link) => `${page}: ${link}`)),
    [],
  );
  return `${pages.length} pages`;
});

checks.set('model APIs, with their own clients', async () => {
  const project = join(projects, 'apis');
  await installed(project, API_CLIENTS);
  const folder = join(project, 'specs');
  cpSync(join(here, 'apis'), folder, { recursive: true });
  const command = [
    'node',
    '--test',
    '--test-reporter=spec',
    '--test-timeout=60000',
    '--test-force-exit',
    'apis.spec.mjs',
  ];
  const env = { AWS_EC2_METADATA_DISABLED: 'true', HOME: folder, COMPAT_DOCS: join(root, 'docs/capture.md') };
  return runSpecs(folder, { command }, 24, env);
});

const bundling = once(async (folder) => {
  await installed(folder, BUNDLING);
  cpSync(join(here, 'bundled'), folder, { recursive: true });
});

/** Bundles an application of bundled/, and runs it where it has no node_modules. Gives the bundler's warnings. */
async function runBundled(app, bundler, minify) {
  const project = join(projects, 'bundling');
  await bundling(project);
  const [entry, out] = [join(project, app), mkdtempSync(join(scratch, 'bundle-'))];
  const { file, warnings } = await BUNDLERS[bundler](createRequire(entry), { entry, out, minify });
  assert.ok(!readFileSync(file, 'utf8').includes(pathToFileURL(project).href), 'It names a file of the install.');
  for (const line of [20, 24]) {
    assert.match(await runOffline(out, { command: ['node', file] }, line), /The bundle works/);
  }
  return warnings;
}

for (const bundler of Object.keys(BUNDLERS)) {
  for (const minify of [false, true]) {
    checks.set(`bundled by ${bundler}${minify ? ', minified' : ''}`, async () => {
      assert.deepEqual(await runBundled('app.mjs', bundler, minify), []);
    });
  }
}

// prom-client itself does not run in an ESM bundle of esbuild's, since it requires Node's modules.
checks.set('bundled with Prometheus', async () => {
  assert.deepEqual(await runBundled('metrics.mjs', 'esbuild, CommonJS', true), []);
  const [warning, ...others] = await runBundled('metrics.mjs', 'webpack', true);
  assert.match(warning, /Can't resolve '@prometheus-io\/client'/);
  assert.deepEqual(others, []);
});

checks.set('frameworks: AI SDK 6 and pi-agent-core', async () => {
  const folder = join(projects, 'frameworks');
  await installed(folder, FRAMEWORKS);
  // The specs share their drivers with the repository's tests, so they keep their places.
  for (const path of ['compat/frameworks', 'test/frameworks', 'docs/frameworks.md']) {
    cpSync(join(root, path), join(folder, 'specs', path), { recursive: true });
  }
  return runSpecs(join(folder, 'specs'), { command: ['vitest', 'run', '--maxWorkers=1', '--dir=compat'] }, 24);
});

checks.set('declarations, with no peer and no `any`', async () => {
  const folder = join(scratch, 'bare');
  await installed(folder, {});
  const files = ['index.d.mts', 'index.d.cts', 'matchers.d.mts', 'matchers.d.cts'];
  const dist = join(folder, 'node_modules/tracespec/dist');
  writeJson(folder, 'tsconfig.json', {
    compilerOptions: { strict: true, target: 'es2022', module: 'nodenext', types: [], noEmit: true },
    files: files.map((name) => join(dist, name)),
  });
  for (const version of ['5.9', '7']) await tsc(version, folder);
  for (const name of readdirSync(dist).filter((file) => /\.d\.[cm]ts$/.test(file))) {
    const code = readFileSync(join(dist, name), 'utf8').replace(/\/\*.*?\*\/|\/\/[^\n]*/gs, '');
    const [line] = /.*\bany\b.*/.exec(code) ?? [];
    if (line) throw new Error(`${name} has \`any\`: ${line}`);
  }
});

checks.set('installed size, under 7 MB', async () => {
  const folder = join(scratch, 'bare');
  await installed(folder, {});
  const entries = readdirSync(join(folder, 'node_modules'), { recursive: true, withFileTypes: true });
  const sizes = entries
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => statSync(join(parentPath, name)).size);
  const megabytes = sizes.reduce((sum, size) => sum + size) / 1e6;
  assert.ok(megabytes < 7, `It takes ${megabytes} MB.`);
  return `${megabytes.toFixed(2)} MB`;
});

checks.set('a doc comment on each public name', async () => {
  const folder = join(scratch, 'bare');
  await installed(folder, {});
  const ts = createRequire(join(projects, 'package.json'))('typescript-5.9');
  assert.deepEqual(undocumentedNames(ts, join(folder, 'node_modules/tracespec')), []);
});

checks.set('installed from a git URL, Node 20', async () => {
  const folder = join(projects, 'git');
  const { packages, hosts } = PROJECTS.expect;
  await common();
  await install(folder, { ...packages, tracespec: `git+${pathToFileURL(root).href}` }, [await node(20)]);
  await layOut(join(folder, 'specs'), packages, hosts['node-test']);
  return runSpecs(join(folder, 'specs'), hosts['node-test'], 20);
});

const wanted = [...checks].filter(([name]) => new RegExp(process.argv[2] ?? '').test(name));
if (wanted.length === 0) throw new Error(`No check has such a name. They are:\n${[...checks.keys()].join('\n')}`);

// One at a time, since micromamba locks its cache.
for (const line of Object.keys(NODES)) await node(Number(line));

let failures = 0;
const queue = wanted.values();
async function work() {
  for (const [name, check] of queue) {
    const started = Date.now();
    try {
      const note = await check();
      console.log(`ok    ${name} (${note ? `${note}, ` : ''}${Math.round((Date.now() - started) / 1000)} s)`);
    } catch (error) {
      failures++;
      console.log(`FAIL  ${name}\n${error.message.replace(/^/gm, '      ')}`);
    }
  }
}
await Promise.all(Array.from({ length: Math.min(availableParallelism(), 4) }, work));

console.log(`\n${wanted.length - failures} of ${wanted.length} checks passed.`);
if (failures === 0) rmSync(scratch, { recursive: true });
else console.log(`The projects are left in ${scratch}.`);
process.exitCode = failures === 0 ? 0 : 1;
