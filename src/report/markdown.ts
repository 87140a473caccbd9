import { firstFew } from '../check/verdict.ts';
import { printable } from '../render/text.ts';
import { clip, count, dollars, duration, whole } from '../util/format.ts';
import { figuresOf } from './figures.ts';
import { fails, type Judged } from './gate/gate.ts';
import { isAboutAgent, type TestResult } from './results.ts';
import {
  evaluationTables,
  type EvaluationTables,
  failures,
  findings,
  passRate,
  showSum,
  summaryRows,
} from './summary.ts';
import { labelOf } from './test-names.ts';

/** GitHub refuses a comment of over 65,536 characters. Seven sections of this size fit. */
const SECTION_CHARACTERS = 9000;
const MOST_CASES = 25;

/** For a pull request or a job summary. A user's text goes in code spans, where links and mentions are inert too. */
export function renderMarkdown(judged: Judged): string {
  const { results, comparison, note } = judged;
  const paragraphs = [
    `## tracespec: ${verdictOf(judged)}`,
    section('Problems', results.problems, (problem) => bullet([problem])),
    section('Regressions', findings(comparison, 'regressions'), bullet),
    section('Failed tests', failures(results.tests), bullet),
    section('Changes', findings(comparison, 'notes'), bullet),
    section('Suite', summaryRows(judged), ([label, text]) => `- ${label}: ${code(text)}`),
    section('Cases', evaluationTables(results.tests), evaluation),
    testTable(results.tests),
    note === undefined ? '' : code(note),
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

function verdictOf(judged: Judged): string {
  if (fails(judged)) return 'failed';
  const isChecked = judged.results.tests.some((test) => test.status === 'passed' && isAboutAgent(test));
  return isChecked ? 'passed' : 'nothing was checked';
}

function evaluation({ title, variants, cases }: EvaluationTables): string {
  const row = (cells: string[]): string => `| ${cells.map((text) => text && cell(text)).join(' | ')} |`;
  const table = ([head, ...rows]: string[][], most: number): string =>
    `${row(head!)}\n|${' --- |'.repeat(head!.length)}\n${fitted(rows, row, SECTION_CHARACTERS / 3, most)}`;
  return `${code(title)}\n\n${table(variants, Infinity)}\n\n${table(cases, MOST_CASES)}\n`;
}

function testTable(tests: readonly TestResult[]): string {
  const failedShare = ({ runs }: TestResult): number =>
    runs.filter((run) => run.verdict === 'failed').length / runs.length;
  const worstFirst = tests.filter((test) => test.runs.length > 0).sort((a, b) => failedShare(b) - failedShare(a));
  if (worstFirst.length === 0) return '';
  const table = `| Test | Passed | Cost | Tokens | Time |\n| --- | --- | --- | --- | --- |\n${fitted(worstFirst, testRow)}`;
  return `<details><summary>${count(worstFirst.length, 'test')}</summary>\n\n${table}\n\n</details>`;
}

function testRow(test: TestResult): string {
  const figures = figuresOf(test.runs);
  const sums = [
    showSum(figures.costUsd, dollars),
    showSum(figures.tokens, whole),
    showSum(figures.durationMs, duration),
  ];
  return `| ${[cell(labelOf(test)), passRate(figures), ...sums].join(' | ')} |`;
}

function section<Item>(title: string, items: readonly Item[], show: (item: Item) => string): string {
  return items.length > 0 ? `### ${title}\n\n${fitted(items, show)}` : '';
}

function fitted<Item>(
  items: readonly Item[],
  show: (item: Item) => string,
  characters = SECTION_CHARACTERS,
  most = Infinity,
): string {
  const lines = [];
  let room = characters;
  for (const item of items) {
    const line = show(item);
    room -= line.length + 1;
    if (room < 0 || lines.length === most)
      return `${lines.join('\n')}\n\n… and ${whole(items.length - lines.length)} more.`;
    lines.push(line);
  }
  return lines.join('\n');
}

function bullet(lines: string[]): string {
  return `- ${firstFew(lines, code, 20).join('\n  - ')}`;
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
