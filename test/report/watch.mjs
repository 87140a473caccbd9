// Runs a test runner in watch mode: `watch.mjs FILE WANTED COMMAND...`. Once it has reported, FILE is made to regress.
import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';

const [file, wanted, ...command] = process.argv.slice(2);
const original = readFileSync(file, 'utf8');
const runner = spawn(process.execPath, command);
let [output, edits] = ['', undefined];

function onOutput(text) {
  process.stdout.write(text);
  output += text;
  if (output.includes(wanted)) runner.kill();
  // The watcher may not be ready for the first edit.
  else if (output.includes('Reports')) edits ??= setInterval(edit, 2000, edit());
}
const edit = () => writeFileSync(file, original.replace('process.env.REGRESS &&', ''));

for (const stream of [runner.stdout, runner.stderr]) stream.on('data', onOutput);
setTimeout(() => runner.kill(), 50_000).unref();
runner.on('exit', () => {
  clearInterval(edits);
  writeFileSync(file, original);
});
