// The parts of the manual that need an install.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { codeBlocks, filesOf, isCodingRecipe } from '../scripts/manual.mjs';
import { PUBLISHED_BEFORE } from './matrix.mjs';
import { shell } from './shell.mjs';

const OFFLINE = `--import=${pathToFileURL(join(import.meta.dirname, '../test/support/offline.mjs')).href}`;

function save(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

function applyDiff(path, diff) {
  const side = (sign) =>
    diff
      .split('\n')
      .filter((line) => line.startsWith(sign))
      .map((line) => line.slice(1))
      .join('\n');
  const parts = readFileSync(path, 'utf8').split(side('-'));
  assert.equal(parts.length, 2, `${path} should have these lines once:\n${side('-')}`);
  writeFileSync(path, parts.join(side('+')));
}

/** Gives the output. The command must exit with 1 if the page marks it `# fails`, and otherwise with 0. */
function runLine(line, { folder, tarball, paths }) {
  const [command, comment] = line.split(/ +# /);
  // A reader's machine is not CI, and this job's summary is not theirs.
  const env = { CI: undefined, GITHUB_ACTIONS: undefined, GITHUB_STEP_SUMMARY: undefined };
  if (command.startsWith('npm ')) env.npm_config_before = PUBLISHED_BEFORE;
  else env.NODE_OPTIONS = OFFLINE;
  const packed = command.replace(/^(npm install .*)\btracespec\b/, `$1${tarball}`);
  return shell(['sh', '-c', `${packed}; [ $? = ${comment === 'fails' ? 1 : 0} ]`], { cwd: folder, paths, env });
}

/** Does what the tutorial says, in order. A block with no title that is not a command quotes the last output. */
export async function walkTutorial(place) {
  mkdirSync(place.folder);
  let output = '';
  for (const { language, title, code } of codeBlocks('docs/tutorial.md')) {
    if (language === 'sh') for (const line of code.trim().split('\n')) output = await runLine(line, place);
    else if (language === 'diff') applyDiff(join(place.folder, title), code);
    else if (title) save(join(place.folder, title), code);
    else assert.ok(output.includes(code), `The tutorial shows:\n${code}\nThe command printed:\n${output}`);
  }
  assert.match(output, /Tests +2 passed/);
}

/** Saves the recipe for a coding agent, with the config that the recipes assume. */
export function saveCodingRecipe(folder) {
  const config = codeBlocks('docs/tutorial.md').filter(({ title }) => title === 'vitest.config.js');
  const files = filesOf([...config, ...codeBlocks('docs/recipes.md').filter(isCodingRecipe)]);
  for (const [name, text] of Object.entries(files)) save(join(folder, name), text);
}
