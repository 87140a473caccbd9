import { execFile, execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import { afterAll } from 'vitest';

export const root = resolve(import.meta.dirname, '../..');

const PROGRAMS = {
  vitest: join(root, 'node_modules/vitest/vitest.mjs'),
  jest: join(root, 'node_modules/jest/bin/jest.js'),
  tracespec: 'node_modules/tracespec/dist/cli.mjs',
};

/** Workers may race here, so each builds apart, and a build counts only once it has its final name. */
function builtDist() {
  const { BUILD_FOLDER } = process.env;
  const finished = readdirSync(BUILD_FOLDER).find((name) => name.endsWith('.done'));
  if (finished) return join(BUILD_FOLDER, finished);
  const draft = mkdtempSync(join(BUILD_FOLDER, 'dist-'));
  execFileSync(join(root, 'node_modules/.bin/tsdown'), ['--no-dts', '--out-dir', draft], { cwd: root });
  renameSync(draft, `${draft}.done`);
  return `${draft}.done`;
}

/**
 * A user's project with the built package installed, removed after the test file. It lies inside this repository,
 * so runners and SDKs resolve from ours. Call it once, at the top of a test file.
 */
export function createConsumer(files = {}) {
  const outer = mkdtempSync(join(root, '.tmp/consumer-'));
  afterAll(() => rmSync(outer, { recursive: true, force: true }));
  // Vitest resolves some names from above its root, where `tracespec` would otherwise mean this repository itself.
  writeFileSync(join(outer, 'package.json'), '{}');
  const folder = join(outer, 'project');

  const installed = join(folder, 'node_modules/tracespec');
  cpSync(builtDist(), join(installed, 'dist'), { recursive: true });
  cpSync(join(root, 'package.json'), join(installed, 'package.json'));

  const consumer = {
    folder,
    path: (name) => join(folder, name),
    read: (name) => readFileSync(join(folder, name), 'utf8'),
    write(more) {
      for (const [name, content] of Object.entries(more)) {
        mkdirSync(dirname(join(folder, name)), { recursive: true });
        writeFileSync(join(folder, name), content);
      }
    },
    /** Runs `vitest`, `jest`, `tracespec` or `node`, offline. Resolves with { code, stdout, stderr, output }. */
    run(program, args = [], env = {}) {
      const inherited = Object.entries(process.env).filter(
        ([name]) => !/^(VITEST|JEST|TRACESPEC|GITHUB|CI$)/.test(name),
      );
      const offline = `--import=${pathToFileURL(join(import.meta.dirname, 'offline.mjs')).href}`;
      const options = {
        cwd: folder,
        env: {
          ...Object.fromEntries(inherited),
          NO_COLOR: '1',
          // Compiling the runner again is much of each short run.
          NODE_COMPILE_CACHE: join(process.env.BUILD_FOLDER, 'compiled'),
          ...env,
          NODE_OPTIONS: `${offline} ${env.NODE_OPTIONS ?? ''}`,
        },
        maxBuffer: Infinity,
      };
      return new Promise((done) => {
        execFile(
          process.execPath,
          program === 'node' ? args : [PROGRAMS[program], ...args],
          options,
          (error, stdout, stderr) =>
            done({ code: error?.code ?? 0, stdout, stderr, output: stripVTControlCharacters(stdout + stderr) }),
        );
      });
    },
  };
  // Without a config of its own, Vitest would find ours.
  consumer.write({
    'package.json': '{ "name": "consumer", "private": true }',
    'vitest.config.mjs': "export default { test: { setupFiles: ['tracespec/vitest'] } };",
    ...files,
  });
  return consumer;
}
