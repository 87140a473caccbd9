import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { report } from '../measure.mjs';

const root = join(import.meta.dirname, '../..');
const scratch = mkdtempSync(join(tmpdir(), 'tracespec-size-'));
const npm = (cwd, ...args) => execFileSync('npm', [...args, '--silent', '--ignore-scripts'], { cwd, encoding: 'utf8' });

/** The bytes of all files after installing one package without its peers. */
function installedMegabytes(spec) {
  const folder = mkdtempSync(join(scratch, 'project-'));
  writeFileSync(join(folder, 'package.json'), '{}');
  npm(folder, 'install', '--legacy-peer-deps', '--prefer-offline', spec);
  const files = readdirSync(join(folder, 'node_modules'), { recursive: true, withFileTypes: true }).filter((one) =>
    one.isFile(),
  );
  return files.reduce((bytes, file) => bytes + statSync(join(file.parentPath, file.name)).size, 0) / 1e6;
}

const tarball = npm(root, 'pack', '--pack-destination', scratch).trim().split('\n').at(-1);
const { dependencies } = JSON.parse(readFileSync(join(root, 'bench/peers/package.json'), 'utf8'));
report({
  work: 'Installed size, without peers',
  unit: 'MB',
  ours: installedMegabytes(join(scratch, tarball)),
  peers: Object.fromEntries(
    ['vitest-evals', 'agentevals'].map((name) => [name, installedMegabytes(`${name}@${dependencies[name]}`)]),
  ),
  goal: { under: 7 },
});
rmSync(scratch, { recursive: true });
