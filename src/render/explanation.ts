import type { Explanation } from '../check/verdict.ts';
import { displayRedactor, redactorFor } from '../redact/redactor.ts';
import { clip } from '../util/format.ts';
import { printable } from './text.ts';
import { SCREEN_ROWS, timelineOf } from './timeline.ts';

const WIDTH = 600;

/** Lays out an explanation. It is built here, once the environment's credentials are known, so none is cut in half. */
export function renderExplanation(explain: () => Explanation): string {
  displayRedactor().addFromEnvironment();
  const { summary, details = [], views = [] } = explain();
  for (const { trace } of views) redactorFor(trace);
  const paragraphs = [
    line(summary),
    details.map(line).join('\n'),
    ...views.map((view) => timelineOf(view, views.length > 2 ? SCREEN_ROWS / 2 : SCREEN_ROWS)),
  ];
  return paragraphs.filter(Boolean).join('\n\n');
}

/** A model chooses the names of tools and arguments, and their length. The end of a line often holds its point. */
function line(text: string): string {
  const safe = printable(text);
  return safe.length > WIDTH ? clip(safe, WIDTH - 200) + safe.slice(-200).replace(/^[\uDC00-\uDFFF]/, '') : safe;
}
