// Runs a command on a Node that is new enough for the toolchain: this one, or else a Node 24 that is fetched once.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { condaNodeArguments } from './conda-node.mjs';

const isWindows = process.platform === 'win32';
const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'tracespec');
const prefix = join(cache, 'node-24');

// `npm pack` prints its result on stdout, so an installer keeps to stderr.
const succeeds = (program, args, cwd) =>
  spawnSync(program, args, { cwd, stdio: ['ignore', 2, 2], shell: isWindows }).status === 0;

/**
 * The `node` package on npm has a package of Node's binary for each platform. That one is installed directly, so no
 * install script runs. Not every release is there for every platform, so none is pinned.
 */
function installFromNpm() {
  const platform = `${isWindows ? 'win' : process.platform}-${process.arch}`;
  const name = platform === 'darwin-arm64' ? `node-bin-${platform}` : `node-${platform}`;
  mkdirSync(cache, { recursive: true });
  const draft = mkdtempSync(join(cache, 'download-'));
  // The npm that runs this script hands its own flags down.
  const flags = ['--prefix=.', '--global=false', '--dry-run=false', '--ignore-scripts', '--no-audit', '--no-fund'];
  if (succeeds('npm', ['install', ...flags, `${name}@24`], draft)) {
    rmSync(prefix, { recursive: true, force: true });
    renameSync(join(draft, 'node_modules', name), prefix);
  }
  rmSync(draft, { recursive: true });
}

function toolchainFolder() {
  const [major, minor] = process.versions.node.split('.').map(Number);
  if (major >= 24 || (major === 22 && minor >= 18)) return dirname(process.execPath);

  const binary = join(prefix, 'bin', isWindows ? 'node.exe' : 'node');
  if (!existsSync(binary)) {
    console.error(`Node ${process.versions.node} is too old for the toolchain. Getting Node 24 into ${prefix}.`);
    if (isWindows || !succeeds('micromamba', condaNodeArguments(24, prefix))) installFromNpm();
  }
  if (existsSync(binary)) return dirname(binary);

  console.error('That did not work. Install Node 22.18 or later (https://nodejs.org), and try again.');
  return process.exit(1);
}

const [command, ...args] = process.argv.slice(2);
const env = { ...process.env, PATH: toolchainFolder() + delimiter + process.env.PATH };
const { status, error } = spawnSync(command, args, { env, stdio: 'inherit', shell: isWindows });
if (error) console.error(`Could not run ${command}: ${error.message}. Run \`npm ci\` first.`);
process.exit(status ?? 1);
