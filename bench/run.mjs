import { execSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';

const { values, positionals } = parseArgs({ options: { 'no-build': { type: 'boolean' } }, allowPositionals: true });
const here = import.meta.dirname;
const quietly = { stdio: ['ignore', 'ignore', 'inherit'] };

if (!values['no-build']) execSync('npm run build', { ...quietly, cwd: join(here, '..') });
if (!existsSync(join(here, 'peers/node_modules'))) execSync('npm ci', { ...quietly, cwd: join(here, 'peers') });

console.log(`Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0].model}\n`);
console.log('| Work | tracespec | Peers | Ratio | Goal |\n| --- | --- | --- | --- | --- |');

const offline = `--import=${pathToFileURL(join(here, '../test/support/offline.mjs')).href}`;
for (const file of positionals.length > 0
  ? positionals.map((name) => `${name}.mjs`)
  : readdirSync(join(here, 'rows'))) {
  const { status } = spawnSync(process.execPath, ['--expose-gc', offline, join(here, 'rows', file)], {
    stdio: 'inherit',
  });
  if (status !== 0) process.exitCode = 1;
}
