// Whole runs of the command, in CPU time. The floor is a Node program that only parses the same log.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { report, timeProcess, timeRounds } from '../measure.mjs';
import { label, traceOf } from '../traces.mjs';

const root = join(import.meta.dirname, '../..');
const cli = join(root, 'dist/cli.mjs');
const COMMANDS = { check: ['--rules', 'rules.mjs'], show: [], report: [] };

/** Runs of ten calls at most, one a line. */
function logOf(calls) {
  const callOf = (run, place) => ({
    name: place % 2 ? 'refund' : 'verify',
    args: { order: `order-${run}-${place >> 1}` },
    result: { note: `Step ${place} of run ${run} is done.` },
  });
  const runOf = (run) => traceOf(Array.from({ length: Math.min(calls, 10) }, (_, place) => callOf(run, place)));
  return Array.from({ length: Math.ceil(calls / 10) }, (_, run) => `${JSON.stringify(runOf(run))}\n`).join('');
}

// Inside the package, so that the rules can import it by name.
mkdirSync(join(root, '.tmp'), { recursive: true });
const folder = mkdtempSync(join(root, '.tmp/cli-'));
const write = (name, text) => writeFileSync(join(folder, name), text);
try {
  write(
    'rules.mjs',
    "import { rule } from 'tracespec'; export default [rule.every('refund').after('verify', { same: 'order' })];",
  );
  write('bare.mjs', '');
  write(
    'parse.mjs',
    "for (const line of process.getBuiltinModule('fs').readFileSync('log.jsonl', 'utf8').trim().split('\\n')) JSON.parse(line);",
  );

  for (const calls of [1, 10, 1000, 100_000]) {
    write('log.jsonl', logOf(calls));
    const [peer, script] = calls === 1 ? ['bare node', 'bare.mjs'] : ['node and JSON.parse', 'parse.mjs'];
    const commands = Object.entries(COMMANDS).map(([name, flags]) => [
      name,
      () => timeProcess([cli, name, 'log.jsonl', ...flags], folder),
    ]);
    const { floor, ...times } = timeRounds(
      { floor: () => timeProcess([script], folder), ...Object.fromEntries(commands) },
      calls > 1000 ? 5 : 15,
    );
    for (const [name, ours] of Object.entries(times)) {
      const size = calls === 1 ? 'start-up' : `${label(calls)} calls`;
      report({ work: `\`tracespec ${name}\`: ${size}`, ours, peers: { [peer]: floor } });
    }
  }
} finally {
  rmSync(folder, { recursive: true });
}
