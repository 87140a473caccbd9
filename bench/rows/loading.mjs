import { spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { loadTraces } from 'tracespec';
import { compare, report } from '../measure.mjs';

const root = fileURLToPath(new URL('../..', import.meta.url));
const file = resolve(process.env.TRACESPEC_CORPUS ?? join(root, '../shared/traces'), 'tau-bench/gpt-4o-airline.json');
if (!existsSync(file)) {
  console.error(`Skipping the loading rows: there is no ${file}. Set TRACESPEC_CORPUS.`);
  process.exit();
}

const text = readFileSync(file, 'utf8');
const floors = {
  'JSON.parse of its text, already in memory': () => JSON.parse(text),
  'readFileSync and JSON.parse': () => JSON.parse(readFileSync(file, 'utf8')),
  'readFileSync and JSON.parse, then of the arguments and results inside'() {
    const runs = JSON.parse(readFileSync(file, 'utf8'));
    for (const message of runs.flatMap((run) => run.traj)) {
      for (const call of message.tool_calls ?? []) call.args = JSON.parse(call.function.arguments);
      if (message.role === 'tool' && /^[[{]/.test(message.content)) message.result = JSON.parse(message.content);
    }
  },
};
for (const [name, floor] of Object.entries(floors)) {
  const work = 'Loading the 4 MB tau-bench file';
  await compare({ work, ours: () => loadTraces(file), peers: { [name]: floor }, goal: { within: 3 } });
}

// Inside the package, so that the rules can import it by name.
mkdirSync(join(root, '.tmp'), { recursive: true });
const folder = mkdtempSync(join(root, '.tmp/loading-'));
try {
  const [log, rules, meter] = ['runs.jsonl', 'rules.mjs', 'meter.mjs'].map((name) => join(folder, name));
  const runs = (await loadTraces(file)).map((trace) => `${JSON.stringify(trace)}\n`).join('');
  for (let bytes = 0; bytes < 2 ** 30; bytes += runs.length) appendFileSync(log, runs);
  writeFileSync(
    rules,
    `import { rule } from 'tracespec';
     export default [rule.every('cancel_reservation').after('get_reservation_details', { same: 'reservation_id' })];`,
  );
  writeFileSync(meter, `process.on('exit', () => console.log(JSON.stringify(process.resourceUsage())));`);

  const command = ['--import', pathToFileURL(meter).href, join(root, 'dist/cli.mjs'), 'check', log, '--rules', rules];
  const { stdout, stderr } = spawnSync(process.execPath, command, { encoding: 'utf8' });
  if (!stdout.includes('Checked 1 rule') || stderr.includes('tracespec:'))
    throw new Error(`The check failed: ${stderr}`);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stdout.trim().split('\n').at(-1));
  report({ work: 'Checking 1 GB of JSONL: peak memory', ours: maxRSS / 1024, unit: 'MB', goal: { under: 256 } });
  report({ work: 'Checking 1 GB of JSONL: CPU time', ours: (userCPUTime + systemCPUTime) / 1e6, unit: 's' });
} finally {
  rmSync(folder, { recursive: true });
}
