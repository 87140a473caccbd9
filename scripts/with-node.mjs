// Runs a command on a Node that is new enough for the toolchain: this one, or else Node 24 from conda-forge.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

function toolchainFolder() {
  const [major, minor] = process.versions.node.split('.').map(Number);
  if (major >= 24 || (major === 22 && minor >= 18)) return dirname(process.execPath);

  const prefix = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'tracespec', 'node-24');
  const folder = join(prefix, 'bin');
  if (existsSync(join(folder, 'node'))) return folder;

  console.error(`Node ${process.versions.node} is too old for the toolchain. Getting Node 24 from conda-forge.`);
  const create = ['create', '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge', 'nodejs=24'];
  // `npm pack` prints its result on stdout, so the installer keeps to stderr.
  if (spawnSync('micromamba', create, { stdio: ['ignore', 2, 2] }).status === 0) return folder;

  console.error('That did not work. Install Node 22.18 or later (https://nodejs.org), or micromamba, and try again.');
  return process.exit(1);
}

const [command, ...args] = process.argv.slice(2);
const env = { ...process.env, PATH: toolchainFolder() + delimiter + process.env.PATH };
const { status, error } = spawnSync(command, args, { env, stdio: 'inherit', shell: process.platform === 'win32' });
if (error) console.error(`Could not run ${command}: ${error.message}. Run \`npm ci\` first.`);
process.exit(status ?? 1);
