import { assertNoSurplus } from '../check/arity.ts';
import { describeCall } from '../check/pattern.ts';
import { asTrace } from '../check/receiver.ts';
import { displayRedactor } from '../redact/redactor.ts';
import { isTrace, type Trace } from '../trace/trace.ts';
import { isList, isRecord, kindOf, mapValues } from '../util/values.ts';
import { rowsOf } from './rows.ts';
import { printable } from './text.ts';

/** What a run did, without ids, times, costs or the model's wording, so that it is the same each time. */
export function outline(run: Trace): string {
  assertNoSurplus(arguments, 1, 'outline');
  const trace = asTrace(run);
  displayRedactor().addFromEnvironment();
  const lines = rowsOf(trace).flatMap((row) => {
    const indent = '    '.repeat(row.depth);
    if (row.kind === 'step') return `${indent}step ${row.step.step}${row.step.agent ? ` [${row.step.agent}]` : ''}`;
    if (row.kind === 'handoff') return `${indent}handoff to ${row.handoff.to}`;
    if (row.kind !== 'call') return [];
    return `${indent}  ${describeCall({ ...row.call, args: sorted(row.call.args) }, Infinity)} ${row.call.status}`;
  });
  const gaps = [...new Set(trace.gaps.map((gap) => `(incomplete: ${gap.missing})`))];
  return [`Trace (${trace.status})`, ...lines, ...gaps].map(printable).join('\n');
}

/** Models give keys in any order. */
function sorted(value: unknown): unknown {
  if (isList(value)) return value.map(sorted);
  if (!isRecord(value) || kindOf(value) !== 'Object') return value;
  return mapValues(Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))), sorted);
}

/** Prints a trace as its outline, for `expect.addSnapshotSerializer`. The set-up files add it. */
export const traceSerializer = {
  test: (value: unknown): boolean => isTrace(value),
  serialize: (trace: Trace, _config: unknown, indentation = ''): string =>
    outline(trace).replaceAll('\n', `\n${indentation}`),
};
