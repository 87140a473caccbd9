import { describeCall } from '../check/pattern.ts';
import type { View } from '../check/verdict.ts';
import { excerpt, preview } from '../redact/preview.ts';
import { redactorFor } from '../redact/redactor.ts';
import type { ModelCall, ToolCall, Trace } from '../trace/trace.ts';
import { clip, count, dollars, duration, whole } from '../util/format.ts';
import { type Row, rowsOf } from './rows.ts';
import { printable } from './text.ts';

/** With the explanation above it, this fits one screen. */
export const SCREEN_ROWS = 18;
const MOST_INDENTS = 8;

/** A run as lines of text. A long one is cut down to its ends and its marks; `mostRows: Infinity` shows all. */
export function renderTimeline(view: View, mostRows = SCREEN_ROWS): string {
  redactorFor(view.trace);
  return timelineOf(view, mostRows);
}

/** The same, for a caller that has called `redactorFor`, which reads every call. */
export function timelineOf(view: View, mostRows = SCREEN_ROWS): string {
  const { trace, label = 'Timeline', marks = [], showTime = false } = view;
  const rows = rowsOf(trace).filter((row) => row.kind !== 'message' || row.message.role !== 'system');
  const notes = new Map(marks.toReversed().map((mark) => ['call' in mark ? mark.call : -mark.step, mark.note]));
  const noteOn = (row: Row): string | undefined =>
    row.kind === 'call' ? notes.get(row.index) : row.kind === 'step' ? notes.get(-row.step.step) : undefined;

  const lines = [`${label}: ${summarize(trace, showTime)}`];
  const numberWidth = String(trace.toolCalls.length).length;
  let next = 0;
  for (const place of placesToShow(rows, view, mostRows)) {
    if (place > next) lines.push(`  ${describeSkipped(rows.slice(next, place))}`);
    next = place + 1;
    const row = rows[place]!;
    const note = noteOn(row);
    const text = '    '.repeat(Math.min(row.depth, MOST_INDENTS)) + describeRow(row, numberWidth, showTime);
    lines.push(note === undefined ? `  ${text}` : `> ${text}  <- ${note}`);
  }
  if (trace.error) lines.push(`  ${trace.status}: ${excerpt(trace.error.message.split('\n')[0]!, 160)}`);
  return lines.map(printable).join('\n');
}

/** "2 steps, 3 tool calls, 1,200 tokens, $0.0042". */
export function summarize({ metrics, modelCalls, toolCalls }: Trace, showTime = false): string {
  const { inputTokens, outputTokens, costUsd, durationMs } = metrics;
  return joined(', ', [
    modelCalls.length > 0 && count(modelCalls.length, 'step'),
    count(toolCalls.length, 'tool call'),
    inputTokens !== null && outputTokens !== null && count(inputTokens + outputTokens, 'token'),
    costUsd !== null && dollars(costUsd),
    showTime && durationMs !== null && duration(durationMs),
  ]);
}

/** The first and last rows, then each mark with its neighbours in the order given, until the room is used. */
function placesToShow(rows: Row[], { marks = [] }: View, room: number): number[] {
  if (rows.length <= room) return [...rows.keys()];
  const shown = new Set([0, 1, rows.length - 2, rows.length - 1]);
  // Each island of rows costs one more line, for what is skipped before it.
  const marked = marks
    .slice(0, Math.floor((room - 5) / 4))
    .map((mark) =>
      rows.findIndex((row) =>
        'call' in mark
          ? row.kind === 'call' && row.index === mark.call
          : row.kind === 'step' && row.step.step === mark.step,
      ),
    );
  const centres = marked.length > 0 ? marked : [0, rows.length - 1];
  for (let distance = 0; distance < room; distance++) {
    for (const place of centres.flatMap((centre) => [centre - distance, centre + distance])) {
      if (place >= 0 && place < rows.length && shown.size < room - centres.length - 1) shown.add(place);
    }
  }
  return [...shown].sort((a, b) => a - b);
}

function describeSkipped(rows: Row[]): string {
  const amounts = (['step', 'call', 'message'] as const).map((kind) => {
    const amount = rows.filter((row) => row.kind === kind).length;
    return amount > 0 && count(amount, kind);
  });
  return `… ${joined(', ', amounts) || count(rows.length, 'row')} not shown`;
}

function describeRow(row: Row, numberWidth: number, showTime: boolean): string {
  switch (row.kind) {
    case 'message':
      return `${row.message.role === 'user' ? 'user' : '  says'} ${preview(row.message.text, 90)}`;
    case 'step':
      return joined('  ', [describeStep(row.step), showTime && timeOf(row.step)]);
    case 'call': {
      const number = String(row.index + 1).padStart(numberWidth);
      return `  ${number}. ${joined('  ', [describeCallRow(row.call), showTime && timeOf(row.call)])}`;
    }
    case 'attempt':
      return `model request failed (${row.attempt.status ?? 'no reply'}): ${excerpt(row.attempt.message, 80)}`;
    case 'handoff':
      return `handoff to ${excerpt(row.handoff.to, 60)}`;
  }
}

function describeStep({ step, model, agent, usage, costUsd, error, side, text }: ModelCall): string {
  return joined('  ', [
    side ? `step ${step} (side request)` : `step ${step}`,
    agent !== null && `[${excerpt(agent, 30)}]`,
    model !== null && excerpt(model, 50),
    usage !== null && `${tokens(usage.inputTokens)} in, ${tokens(usage.outputTokens)} out`,
    costUsd === null ? usage !== null && 'no price' : dollars(costUsd),
    text !== undefined && `-> ${preview(text, 40)}`,
    error !== null && `broke off: ${excerpt(error.message, 60)}`,
  ]);
}

function describeCallRow(call: ToolCall): string {
  const origin = call.fault
    ? `fault: ${call.fault}`
    : call.stubbed
      ? 'stub'
      : call.executedBy === 'provider' && 'provider';
  const notes = joined(', ', [call.approval === 'pending' ? 'awaits approval' : (call.approval ?? false), origin]);
  const outcome = call.error ? `: ${excerpt(call.error.message, 50)}` : '';
  const result = !call.error && call.result !== undefined && `-> ${preview(call.result, 40)}`;
  return `${clip(describeCall(call, 60), 110)}  ${joined(' ', [call.status + outcome, notes && `(${notes})`, result])}`;
}

const tokens = (amount: number | null): string => (amount === null ? '?' : whole(amount));
const timeOf = ({ durationMs }: ToolCall | ModelCall): string | false => durationMs !== null && duration(durationMs);
const joined = (between: string, parts: (string | false)[]): string => parts.filter(Boolean).join(between);
