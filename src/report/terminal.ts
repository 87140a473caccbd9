import { firstFew } from '../check/verdict.ts';
import { printable } from '../render/text.ts';
import { clip, count } from '../util/format.ts';
import type { Judged } from './gate/gate.ts';
import { evaluationTables, type EvaluationTables, failures, findings, summaryRows, unsteadyTests } from './summary.ts';

const MOST_CASES = 10;

/** A user's text never begins a line, where a CI system would take it for a command. */
export function renderTerminal(judged: Judged, written: readonly string[] = [], mostTests = 10): string {
  const { results, comparison, note } = judged;
  const rows = [...summaryRows(judged), ...written.map((path, place) => [place === 0 ? 'Reports' : '', path] as const)];
  const width = Math.max(...rows.map(([label]) => label.length));
  const shard = results.shard ? `, shard ${results.shard.index} of ${results.shard.count}` : '';

  const grouped = (groups: string[][]): string[] => [
    ...groups
      .slice(0, mostTests)
      .flatMap(([test, ...lines]) => [
        `  - ${test}`,
        ...firstFew(lines, String, 2 * mostTests).map((line) => `      ${line}`),
      ]),
    ...(groups.length > mostTests ? [`  … and ${groups.length - mostTests} more; \`tracespec diff\` lists all`] : []),
  ];
  const evaluations = evaluationTables(results.tests);
  const paragraphs = [
    titled(
      `tracespec${shard}`,
      rows.map(([label, text]) => `  ${label.padEnd(width)}  ${text}`),
    ),
    titled(
      'Lowest pass rates',
      firstFew(unsteadyTests(results.tests), String).map((line) => `  ${line}`),
    ),
    ...evaluations.slice(0, mostTests).map(evaluationLines),
    evaluations.length > mostTests ? [`… and ${count(evaluations.length - mostTests, 'more evaluation')}`] : [],
    titled('Changes', grouped(findings(comparison, 'notes'))),
    // Imported runs fail no build, and have no message.
    titled('FAILED: tests', grouped(failures(results.tests.filter((test) => test.failure !== null)))),
    titled('FAILED: regressions', grouped(findings(comparison, 'regressions'))),
    results.problems.map((problem) => `FAILED: ${problem}`),
    note === undefined ? [] : [note],
  ];
  const texts = paragraphs.map((lines) => lines.map((line) => clip(printable(line), 600)).join('\n'));
  return `\n${texts.filter(Boolean).join('\n\n')}\n`;
}

function evaluationLines({ title, variants, cases }: EvaluationTables): string[] {
  const left = cases.length - 1 - MOST_CASES;
  return [
    `Cases of ${title}`,
    ...aligned(variants),
    '',
    ...aligned(cases.slice(0, MOST_CASES + 1)),
    ...(left > 0 ? [`  … and ${count(left, 'more case')}, none worse`] : []),
  ];
}

/** Rows begin with a bar, since a CI system ignores the spaces before a command. */
function aligned(rows: readonly string[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => clip(printable(cell), 60)));
  const widths = cells[0]!.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]!.length), 0));
  return cells.map((row) => `  | ${row.map((cell, column) => cell.padEnd(widths[column]!)).join(' | ')} |`);
}

const titled = (title: string, lines: string[]): string[] => (lines.length > 0 ? [title, ...lines] : []);
