import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { median, report } from '../measure.mjs';

/** The CPU time of one import in a fresh process. */
function importTime(name) {
  const code = `const before = process.cpuUsage(); await import('${name}');
    const { user, system } = process.cpuUsage(before); console.log((user + system) / 1000);`;
  const cwd = join(import.meta.dirname, name === 'tracespec' ? '..' : '../peers');
  return Number(execFileSync(process.execPath, ['--input-type=module', '-e', code], { cwd }));
}

// The root entry of vitest-evals loads only inside a test, so its smaller entry of judges stands in.
const names = ['tracespec', 'vitest-evals/judges', 'agentevals'];
const rounds = Array.from({ length: 11 }, () => names.map(importTime));
const { tracespec, ...peers } = Object.fromEntries(
  names.map((name, at) => [name, median(rounds.map((round) => round[at]))]),
);
report({ work: 'Importing the package', ours: tracespec, peers, goal: { faster: 3 } });
