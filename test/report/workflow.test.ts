import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

const page = readFileSync(join(import.meta.dirname, '../../docs/ci.md'), 'utf8');
const [, workflow = ''] = /```yaml\n([^]*?)```/.exec(page) ?? [];

const lint = (input: string) => spawnSync('actionlint', ['-'], { input, encoding: 'utf8' });

test('actionlint accepts the workflow in the docs', ({ skip }) => {
  const { error, status, stdout } = lint(workflow);
  if (error) {
    console.warn('actionlint is not on PATH, so the workflow in docs/ci.md was not checked.');
    skip('actionlint is not on PATH');
  }
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
  expect(lint(workflow.replace('matrix.shard', 'matrix.part')).status).toBe(1);
});
