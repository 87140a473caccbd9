import { sumOfAll, totalSpend } from '../../collector/metrics.ts';
import { TOKEN_KINDS } from '../../collector/usage.ts';
import type { Run } from '../../runtime/run.ts';
import type { Scope } from '../../runtime/scope.ts';
import type { RunEndEvent, TraceEvent } from '../../trace/events.ts';
import type { AdapterScope } from './types.ts';

type Totals = Pick<RunEndEvent, 'usage' | 'costUsd'>;

/** What the transcripts of one run have spent. Their replies may carry placeholders; their totals are true. */
interface Spending {
  totals: Map<object, Totals>;
  steps: Set<number>;
}

const noSpending = (): Spending => ({ totals: new Map(), steps: new Set() });

export function openTranscript(scope: Scope, handle: AdapterScope): (event: TraceEvent) => void {
  const { run } = scope;
  const spent = handle.state(noSpending);
  handle.onRunEnd(() => reportTotals(run, spent));
  // Totals overrule a gap, but these know nothing of what went unseen beside them.
  run.on('settled', () => {
    const isPartial = spent.totals.size > 0 && run.collector.trace().gaps.some(({ missing }) => missing === 'usage');
    if (isPartial) run.emit({ type: 'run-end', witness: 'wire', usage: null, costUsd: null });
  });
  return function report(event) {
    // A transcript's end is not the run's: the agent may go on, and its own output stands.
    if (event.type === 'run-end') {
      spent.totals.set(report, event);
      return reportTotals(run, spent);
    }
    run.emit(event, scope);
    if (event.type === 'model-call') spent.steps.add(run.collector.steps);
  };
}

/** The run's totals are those of its transcripts, and of any model calls that the agent made itself. */
function reportTotals(run: Run, spent: Spending): void {
  if (spent.totals.size === 0) return;
  const others = run.collector.trace().modelCalls.filter(({ step }) => !spent.steps.has(step));
  const parts: Totals[] = [...spent.totals.values()];
  if (others.length > 0) {
    const spend = totalSpend(others);
    parts.push({ usage: spend, costUsd: spend.costUsd });
  }
  const usage = Object.fromEntries(
    TOKEN_KINDS.map((kind) => [kind, sumOfAll(parts.map((part) => part.usage?.[kind]))]),
  );
  if (usage.inputTokens === null) {
    run.emit({
      type: 'gap',
      missing: 'usage',
      reason: 'a query of another process or a model call reported no usage.',
    });
  }
  run.emit({ type: 'run-end', witness: 'wire', usage, costUsd: sumOfAll(parts.map((part) => part.costUsd)) });
}
