import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { harness, loadTraces } from 'tracespec';
import { afterAll, expect, test } from 'vitest';

const root = mkdtempSync(join(tmpdir(), 'fixture-'));
const workspace = join(root, 'app');
mkdirSync(join(workspace, 'src'), { recursive: true });
writeFileSync(join(workspace, 'src/auth.ts'), 'const a = 1;\nconst b = 2;\n');
writeFileSync(join(workspace, 'old.txt'), 'old\n');

const copies: string[] = [];
afterAll(() => {
  rmSync(root, { recursive: true });
  if (copies.some((copy) => existsSync(copy))) throw new Error('A workspace outlived its test.');
});

/** Writes each file, or deletes it for `null`. */
const agent = harness(
  (files: Record<string, string | null>, { cwd }) => {
    copies.push(cwd);
    for (const [name, text] of Object.entries(files)) {
      if (text === null) rmSync(join(cwd, name));
      else writeFileSync(join(cwd, name), text);
    }
  },
  { workspace, script: [] },
);

test('each run changes a copy of its own, which the test can still read', async () => {
  const run = await agent.run({ 'src/auth.ts': 'new\n', 'old.txt': null, 'src/new.ts': '' });
  expect(run).toHaveChangedFiles(['./old.txt', /^src\//]);
  expect(run).not.toHaveChangedFiles([/^src\//]);
  expect(run.workspace!.changes.map(({ change }) => change)).toEqual(['deleted', 'modified', 'added']);
  expect(readFileSync(join(run.workspace!.path, 'src/auth.ts'), 'utf8')).toBe('new\n');
  expect(await agent.run({ 'old.txt': 'old\n' })).toHaveChangedFiles([]);
});

test('the turns of a conversation share one, and a stored trace keeps the changes', async () => {
  const whole = await agent.conversation().play([{ a: '' }, { b: '' }]);
  writeFileSync(join(root, 'trace.json'), JSON.stringify(whole));
  expect((await loadTraces(join(root, 'trace.json')))[0]).toHaveChangedFiles(['a', 'b']);
});

test('a change of mode counts, and one in .git does not', async () => {
  const run = await harness((_, { cwd }) => {
    chmodSync(join(cwd, 'old.txt'), 0o755);
    mkdirSync(join(cwd, '.git'));
    writeFileSync(join(cwd, '.git/index'), '');
  }).run('go', { workspace });
  expect(run.workspace!.changes).toEqual([
    { path: 'old.txt', change: 'modified', diff: 'It was a plain file, and is an executable file.' },
  ]);
});

test('a failure shows the diff, without credentials', async () => {
  const key = `sk-ant-api03-${'a1B2'.repeat(12)}`;
  const run = await agent.run({ 'src/auth.ts': `const a = 1;\nconst b = '${key}';\n`, 'logo.png': '\0' });
  expect(() => expect(run).toHaveChangedFiles(['logo.png', 'src/login.ts'])).toThrowErrorMatchingInlineSnapshot(`
    [Error: Expected the run to change exactly "logo.png", "src/login.ts", but it changed 2 files.

    "src/login.ts" was not changed
    src/auth.ts was modified, which was not expected
      @@ -1,2 +1,2 @@
       const a = 1;
      -const b = 2;
      +const b = '[redacted]';
    logo.png was added
      It is a binary file.

    Timeline: 0 tool calls, 0 tokens, $0.00]
  `);
  expect(() => expect(run).toHaveChangedFiles([])).not.toThrow(key);
});

test('misuse is refused, also under .not', async () => {
  const plain = await harness(() => {}).run('go');
  expect(() => expect(plain).not.toHaveChangedFiles(['a'])).toThrow('had no workspace');
  expect(() => expect(plain).not.toHaveChangedFiles('a' as any)).toThrow('must be a list');
  expect(() => harness(() => {}, { workspace: join(root, 'none') })).toThrow('must be the path of a folder');
  await expect(harness(() => {}).run('go', { workspace })).rejects.toThrow("does not take the context's `cwd`");
  await expect(harness((_, { history }) => history).run('go', { workspace })).rejects.toThrow(
    "does not take the context's",
  );
});
