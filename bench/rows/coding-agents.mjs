// A scripted run of each real CLI, against the same run on a plain loopback server. Linux only.
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PROCESSES } from '../../compat/matrix.mjs';
import { isolated } from '../../compat/processes.mjs';
import { install, shell } from '../../compat/shell.mjs';
import { report } from '../measure.mjs';

const root = join(import.meta.dirname, '../..');
const folder = mkdtempSync(join(tmpdir(), 'tracespec-bench-'));
try {
  await shell(['npm', 'pack', '--ignore-scripts', '--pack-destination', folder], { cwd: root });
  const [tarball] = readdirSync(folder);
  await install(folder, { ...PROCESSES, tracespec: `file:${tarball}` });
  for (const row of JSON.parse(await isolated(folder, ['node', 'timing.mjs'])))
    report({ ...row, goal: { within: 1.1 } });
} finally {
  rmSync(folder, { recursive: true });
}
