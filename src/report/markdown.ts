import { printable } from '../render/text.ts';
import { clip, count, dollars, duration, whole } from '../trace/preview.ts';
import { figuresOf } from './figures.ts';
import { fails, type Judged } from './gate/gate.ts';
import type { Figures, TestResult } from './results.ts';
import { findings, passRate, showSum, summaryRows } from './summary.ts';
import { labelOf } from './test-names.ts';

/** GitHub refuses a comment of over 65,536 characters. Five sections of this size and the figures fit. */
const SECTION_CHARACTERS = 11_000;

/** For a pull request or a job summary. A user's text goes in code spans, where links and mentions are inert too. */
export function renderMarkdown(judged: Judged): string {
  const { results, comparison, note } = judged;
  const failed = results.tests.filter((test) => test.status === 'failed');
  const failures = failed.map((test) => [labelOf(test), ...(test.failure?.split('\n', 1) ?? [])]);
  const paragraphs = [
    `## tracespec: ${fails(judged) ? 'failed' : 'passed'}`,
    section(
      'Problems',
      results.problems.map((problem) => bullet([problem])),
    ),
    section('Regressions', findings(comparison, 'regressions').map(bullet)),
    section('Failed tests', failures.map(bullet)),
    section('Changes', findings(comparison, 'notes').map(bullet)),
    section(
      'Suite',
      summaryRows(judged).map(([label, text]) => `- ${label}: ${code(text)}`),
    ),
    testTable(results.tests),
    note === undefined ? '' : code(note),
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

function testTable(tests: readonly TestResult[]): string {
  const failedShare = ({ failed, runs }: Figures): number => failed / runs;
  const rows = tests
    .filter((test) => test.runs.length > 0)
    .map((test) => ({ test, figures: figuresOf(test.runs) }))
    .sort((a, b) => failedShare(b.figures) - failedShare(a.figures))
    .map(({ test, figures }) => {
      const { costUsd, tokens, durationMs } = figures;
      const sums = [showSum(costUsd, dollars), showSum(tokens, whole), showSum(durationMs, duration)];
      return `| ${[cell(labelOf(test)), passRate(figures), ...sums].join(' | ')} |`;
    });
  if (rows.length === 0) return '';
  const table = `| Test | Passed | Cost | Tokens | Time |\n| --- | --- | --- | --- | --- |\n${fitted(rows)}`;
  return `<details><summary>${count(rows.length, 'test')}</summary>\n\n${table}\n\n</details>`;
}

function section(title: string, items: string[]): string {
  return items.length > 0 ? `### ${title}\n\n${fitted(items)}` : '';
}

function fitted(items: string[]): string {
  let room = SECTION_CHARACTERS;
  const shown = items.filter((item) => (room -= item.length + 1) >= 0);
  const rest = items.length - shown.length;
  return shown.join('\n') + (rest > 0 ? `\n\n… and ${whole(rest)} more.` : '');
}

function bullet(lines: string[]): string {
  return `- ${lines.map(code).join('\n  - ')}`;
}

function code(text: string): string {
  const line = clip(printable(text), 400);
  const fence = '`'.repeat(Math.max(0, ...(line.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence} ${line} ${fence}`;
}

/** A bar ends a cell even inside a code span, and renderers disagree about one that follows a backslash. */
function cell(text: string): string {
  return code(text).replaceAll('\\|', '\\\\u007c').replaceAll('|', '\\|');
}
