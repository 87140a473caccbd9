import type { Explanation } from '../check/verdict.ts';
import { rememberEnvironment } from '../trace/secrets.ts';
import { printable } from './text.ts';
import { renderTimeline } from './timeline.ts';

/** Lays out an explanation. It is built here, once the environment's credentials are known, so none is cut in half. */
export function renderExplanation(explain: () => Explanation): string {
  rememberEnvironment();
  const { summary, details = [], views = [] } = explain();
  const paragraphs = [
    printable(summary),
    details.map(printable).join('\n'),
    ...views.map((view) => renderTimeline(view)),
  ];
  return paragraphs.filter(Boolean).join('\n\n');
}
