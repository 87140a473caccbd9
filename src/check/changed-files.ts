import { UsageError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import { redactText } from '../redact/redactor.ts';
import type { FileChange, Trace } from '../trace/trace.ts';
import { count } from '../util/format.ts';
import { firstFew, type Verdict } from './verdict.ts';

const MOST_FILES = 8;
const MOST_LINES = 20;

/** Each of `expected` matches a changed file, and each changed file is matched. */
export function checkChangedFiles(trace: Trace, expected: readonly (string | RegExp)[]): Verdict {
  if (!trace.workspace) {
    throw new UsageError('This run had no workspace, so its changes are not known. Give the harness `workspace`.');
  }
  const { changes } = trace.workspace;
  const missing = expected.filter((pattern) => !changes.some((change) => matches(pattern, change)));
  const others = changes.filter((change) => !expected.some((pattern) => matches(pattern, change)));
  const pass = missing.length + others.length === 0;
  return {
    pass,
    explain() {
      const wanted = expected.length > 0 ? `exactly ${expected.map((one) => preview(one)).join(', ')}` : 'no file';
      const found = pass ? 'that is so' : `it changed ${count(changes.length, 'file')}`;
      const shown = [...others, ...changes.filter((change) => !others.includes(change))];
      const describe = (change: FileChange): string[] => [
        `${change.path} was ${change.change}${others.includes(change) ? ', which was not expected' : ''}`,
        ...firstFew(change.diff ? redactText(change.diff).split('\n') : [], String, MOST_LINES).map(
          (line) => `  ${line}`,
        ),
      ];
      return {
        summary: `Expected the run ${pass ? 'not ' : ''}to change ${wanted}, but ${found}.`,
        details: [
          ...firstFew(missing, (pattern) => `${preview(pattern)} was not changed`),
          ...shown.slice(0, MOST_FILES).flatMap(describe),
          ...(shown.length > MOST_FILES ? [`… and ${count(shown.length - MOST_FILES, 'more file')}`] : []),
        ],
        views: [{ trace }],
      };
    },
  };
}

const matches = (pattern: string | RegExp, { path }: FileChange): boolean =>
  typeof pattern === 'string' ? pattern.replace(/^\.\//, '') === path : path.search(pattern) >= 0;
