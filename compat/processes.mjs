// Runs the real agents of processes/, which need more isolation than the other checks.
import { cpSync, existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { PYTHON } from './matrix.mjs';
import { shell } from './shell.mjs';

const here = import.meta.dirname;

/** Runs a command beside a copy of processes/, in a folder where their packages are installed. */
export function isolated(folder, command) {
  cpSync(join(here, 'processes'), folder, { recursive: true });
  return shell([join(here, 'isolated'), `COMPAT_ROOT=${resolve(here, '..')}`, ...command], { cwd: folder });
}

/** The path of a Python that has `openai`, both from conda-forge. */
export async function python() {
  const prefix = join(
    process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
    'tracespec',
    PYTHON.join('-').replaceAll('=', '-'),
  );
  const create = ['micromamba', 'create', '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge'];
  if (!existsSync(join(prefix, 'bin/python'))) await shell([...create, ...PYTHON], {});
  return join(prefix, 'bin/python');
}
