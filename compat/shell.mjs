import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { condaNodeArguments } from '../scripts/conda-node.mjs';
import { NODES, PUBLISHED_BEFORE } from './matrix.mjs';

/** Resolves with a command's output, and rejects with it. `paths` go before PATH. */
export function shell([program, ...args], { cwd, paths = [], env = {} }) {
  const PATH = [...paths, process.env.PATH].join(delimiter);
  const options = { cwd, env: { ...process.env, NO_COLOR: '1', ...env, PATH }, timeout: 600_000, maxBuffer: Infinity };
  return new Promise((resolve, reject) => {
    execFile(program, args, options, (error, stdout, stderr) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout + stderr),
    );
  });
}

export function writeJson(folder, name, value) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), JSON.stringify(value, null, 2));
}

/** Rejects on a peer conflict. */
export function install(cwd, dependencies, paths) {
  writeJson(cwd, 'package.json', { private: true, dependencies });
  const flags = ['--strict-peer-deps', `--before=${PUBLISHED_BEFORE}`, '--prefer-offline', '--no-audit', '--no-fund'];
  return shell(['npm', 'install', ...flags], { cwd, paths });
}

/** The folder that holds the `node` of a release line, from conda-forge. */
export async function nodeFolder(line) {
  const prefix = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'tracespec', `node-${NODES[line]}`);
  if (!existsSync(join(prefix, 'bin/node')))
    await shell(['micromamba', ...condaNodeArguments(NODES[line], prefix)], {});
  return join(prefix, 'bin');
}
