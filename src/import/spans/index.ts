import { textOf } from '../../formats/fields.ts';
import type { Trace } from '../../trace/trace.ts';
import { buildTrace } from '../build.ts';
import type { Context, SpreadSource } from '../source.ts';
import { runEvents } from './run-events.ts';
import { isSpans, readSpans, type Span } from './span.ts';
import { spanTree } from './tree.ts';

/** OpenTelemetry spans. Each trace is a run, unless none of its spans is an agent's. */
export const spans: SpreadSource<Span> = {
  noun: 'a span',
  noRuns: 'no span has OpenTelemetry GenAI, OpenInference or AI SDK attributes',
  recognises: isSpans,
  split: (record) =>
    readSpans(record).map((span) => [span.traceId, record.next_cursor ? { ...span, isFromPage: true } : span]),
  regroup: relink,
  read: readRun,
};

export function readRun(run: Span[], context: Context): Trace | undefined {
  const tree = spanTree(run);
  return tree.every(({ kind }) => kind === 'foreign') ? undefined : buildTrace(runEvents(tree), context);
}

const operationOf = (span: Span): string => textOf(span.attributes['ai.operationId']) ?? '';
const isInner = (span: Span): boolean => /\.(do[A-Z]\w+|toolCall)$/.test(operationOf(span));

/**
 * Without a context manager every span gets a trace of its own. The AI SDK's inner spans are never roots, which gives
 * that away. Such a dump is one run, in which an inner span belongs to the outer one that began last before it.
 */
function relink(runs: Span[][]): Span[][] {
  const all = runs.flat();
  if (all.length > runs.length || all.some((span) => span.parentId) || !all.some(isInner)) return runs;
  let outer: Span | undefined;
  const inOrder = all.sort((a, b) => a.start - b.start || Number(isInner(a)) - Number(isInner(b)));
  return [
    inOrder.map((span) => {
      if (isInner(span)) return { ...span, parentId: outer?.id ?? null };
      if (operationOf(span)) outer = span;
      return span;
    }),
  ];
}
