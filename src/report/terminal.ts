import { firstFew } from '../check/verdict.ts';
import { printable } from '../render/text.ts';
import { clip } from '../util/format.ts';
import type { Judged } from './gate/gate.ts';
import { failures, findings, summaryRows, unsteadyTests } from './summary.ts';

/** A user's text never begins a line, where a CI system would take it for a command. */
export function renderTerminal(judged: Judged, written: readonly string[] = [], mostTests = 10): string {
  const { results, comparison, note } = judged;
  const rows = [...summaryRows(judged), ...written.map((path, place) => [place === 0 ? 'Reports' : '', path] as const)];
  const width = Math.max(...rows.map(([label]) => label.length));
  const shard = results.shard ? `, shard ${results.shard.index} of ${results.shard.count}` : '';

  const grouped = (groups: string[][]): string[] => [
    ...groups
      .slice(0, mostTests)
      .flatMap(([test, ...lines]) => [`  - ${test}`, ...lines.map((line) => `      ${line}`)]),
    ...(groups.length > mostTests ? [`  … and ${groups.length - mostTests} more; \`tracespec diff\` lists all`] : []),
  ];
  const paragraphs = [
    titled(
      `tracespec${shard}`,
      rows.map(([label, text]) => `  ${label.padEnd(width)}  ${text}`),
    ),
    titled(
      'Lowest pass rates',
      firstFew(unsteadyTests(results.tests), String).map((line) => `  ${line}`),
    ),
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

const titled = (title: string, lines: string[]): string[] => (lines.length > 0 ? [title, ...lines] : []);
