// A fresh copy of a folder for an agent to work in, and what the agent changed there.
import type * as Fs from 'node:fs';
import type * as Os from 'node:os';
import type * as Path from 'node:path';
import type * as Diff from 'diff';
import { UsageError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import { afterTest } from '../runtime/host.ts';
import type { Run } from '../runtime/run.ts';
import type { Outcome } from '../runtime/with-run.ts';
import { seal } from '../trace/stored.ts';
import type { FileChange } from '../trace/trace.ts';
import { clip } from '../util/format.ts';
import { lazyLibrary } from '../util/library.ts';

const fs = lazyLibrary<typeof Fs>('node:fs');
const os = lazyLibrary<typeof Os>('node:os');
const path = lazyLibrary<typeof Path>('node:path');
const diff = lazyLibrary<typeof Diff>('diff');

const MOST_DIFF_CHARACTERS = 20_000;
const MOST_EDITS = 2000;

export function assertWorkspace(folder: unknown): void {
  if (typeof folder === 'string' && fs().statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
  throw new UsageError(`workspace must be the path of a folder, but is ${preview(folder)}.`);
}

/** The turns of a conversation share one. */
export class Workspace {
  readonly #source: string;
  #copy: string | undefined;
  #wasUsed = false;

  constructor(source: string) {
    this.#source = fs().realpathSync(source);
  }

  /** The copy's path, for the agent. */
  use(): string {
    this.#wasUsed = true;
    return this.#copy!;
  }

  readonly attach = (run: Run): void => {
    run.variables.set('workspace', (this.#copy ??= this.#create()));
    run.on('settle', (agentFailed) => {
      if (!agentFailed && !this.#wasUsed) throw unusedWorkspace();
    });
  };

  /** Adds the changes so far to a run's trace. */
  withChanges(outcome: Outcome): Outcome {
    const workspace = { path: this.#copy!, changes: changesBetween(this.#source, this.#copy!) };
    return { ...outcome, trace: seal({ ...outcome.trace, workspace }) };
  }

  #create(): string {
    // Programs report their real working directory, and macOS reaches its temporary folder through a link.
    const copy = fs().realpathSync(fs().mkdtempSync(path().join(os().tmpdir(), 'tracespec-')));
    afterTest(() => fs().rmSync(copy, { recursive: true, force: true, maxRetries: 3 }));
    fs().cpSync(this.#source, copy, { recursive: true, verbatimSymlinks: true });
    return copy;
  }
}

export const unusedWorkspace = (): UsageError =>
  new UsageError(
    "`workspace` is set, but the agent does not take the context's `cwd`, so it would work in the real folder. " +
      'Write `harness((input, { cwd }) => …)`, and start the agent there.',
  );

function changesBetween(before: string, after: string): FileChange[] {
  const [old, current] = [new Set(filesIn(before)), new Set(filesIn(after))];
  return [...new Set([...old, ...current])].sort().flatMap((file) => {
    const was = old.has(file) ? readFile(`${before}/${file}`) : undefined;
    const is = current.has(file) ? readFile(`${after}/${file}`) : undefined;
    if (was && is && was.content.equals(is.content) && was.kind === is.kind) return [];
    const kind = was && is && was.kind !== is.kind ? `It was ${was.kind}, and is ${is.kind}.\n` : '';
    const change = was ? (is ? 'modified' : 'deleted') : 'added';
    return { path: file, change, diff: (kind + diffOf(was?.content, is?.content)).trimEnd() };
  });
}

/** Even `git status` writes to `.git`, so that is left out. */
function filesIn(root: string, folder = ''): string[] {
  if (!fs().existsSync(root)) return [];
  return fs()
    .readdirSync(`${root}/${folder}`, { withFileTypes: true })
    .filter(({ name }) => name !== '.git')
    .flatMap((entry) => (entry.isDirectory() ? filesIn(root, `${folder}${entry.name}/`) : folder + entry.name));
}

function readFile(file: string): { kind: string; content: Buffer } {
  const stats = fs().lstatSync(file);
  if (stats.isSymbolicLink()) return { kind: 'a link', content: fs().readlinkSync(file, 'buffer') };
  if (!stats.isFile()) return { kind: 'a pipe or a socket', content: Buffer.of() };
  return { kind: stats.mode & 0o100 ? 'an executable file' : 'a plain file', content: fs().readFileSync(file) };
}

function diffOf(before: Buffer = Buffer.of(), after: Buffer = Buffer.of()): string {
  if (before.includes(0) || after.includes(0)) return 'It is a binary file.';
  const options = { context: 2, maxEditLength: MOST_EDITS };
  const patch = diff().structuredPatch('', '', before.toString(), after.toString(), '', '', options);
  if (!patch) return 'Too many lines have changed for a diff.';
  const hunks = patch.hunks.map(({ oldStart, oldLines, newStart, newLines, lines }) =>
    [`@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`, ...lines].join('\n'),
  );
  const text = hunks.join('\n');
  // At the end of a line, since a credential that is cut in half is not recognised.
  return text.length > MOST_DIFF_CHARACTERS ? clip(text, MOST_DIFF_CHARACTERS).replace(/[^\n]*$/, '…') : text;
}
