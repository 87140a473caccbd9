import { sumOfAll, totalSpend } from '../collector/metrics.ts';
import type { ModelEntry } from '../collector/model-ledger.ts';
import { TOKEN_KINDS } from '../collector/usage.ts';
import { UsageError } from '../errors/errors.ts';
import { ClaudeMessages } from '../import/claude-messages.ts';
import { preview } from '../redact/preview.ts';
import { currentScope, type Run, type Scope } from '../runtime/run.ts';
import type { RunEndEvent, TraceEvent } from '../trace/events.ts';
import { CALLS_AND_USAGE } from '../trace/trace.ts';
import { now } from '../util/clock.ts';
import { isAsyncIterable, isRecord, overriding } from '../util/values.ts';
import { guarded } from './hooks.ts';

const NAME = 'Claude Agent SDK';

type Totals = Pick<RunEndEvent, 'usage' | 'costUsd'>;

/** What the queries of one run have spent. Their messages carry placeholders; only a result has the true figures. */
interface Spending {
  totals: Map<object, Totals>;
  modelCalls: Set<ModelEntry>;
}

const spending = new WeakMap<Run, Spending>();

/** Traces the messages of a Claude Agent SDK `query()` as they are read. Outside a run it returns its argument. */
export function traceClaudeAgent<Query extends AsyncIterable<unknown>>(query: Query): Query {
  if (!isAsyncIterable(query)) {
    throw new UsageError(`traceClaudeAgent takes what query() returns, but got ${preview(query)}.`);
  }
  const scope = currentScope();
  if (!scope) return query;
  const { run } = scope;
  const reader = new ClaudeMessages((event) => report(scope, query, event));
  let hasResult = false;
  let hasEnded = false;
  const end = (): void => {
    if (hasEnded) return;
    hasEnded = true;
    guarded(run, NAME, () => reader.end());
    if (hasResult) return;
    const reason = 'a Claude Agent SDK query was not read as far as its result message.';
    for (const missing of CALLS_AND_USAGE) run.emit({ type: 'gap', missing, reason });
  };
  run.beforeClose.push(end, () => reportTotals(run));

  // Leaving the loop closes the query, which is the only way to stop its subprocess.
  async function* read(): AsyncGenerator {
    try {
      for await (const message of query) {
        guarded(run, NAME, () => reader.read(message, now()));
        if (run.stopped) throw run.stopped.error;
        const type = isRecord(message) && message.type;
        if (type === 'result' || type === 'assistant') hasResult = type === 'result';
        yield message;
      }
    } finally {
      end();
    }
  }
  const messages = read();
  return overriding(query, { [Symbol.asyncIterator]: () => messages, next: () => messages.next() });
}

function report(scope: Scope, query: object, event: TraceEvent): void {
  const { run } = scope;
  let spent = spending.get(run);
  if (!spent) spending.set(run, (spent = { totals: new Map(), modelCalls: new Set() }));
  // A query's end is not the run's: the agent may go on, and its own output stands.
  if (event.type === 'run-end') {
    spent.totals.set(query, event);
    return reportTotals(run);
  }
  run.emit(event, scope);
  if (event.type === 'model-call') spent.modelCalls.add(run.builder.models.entries.at(-1)!);
}

/** The run's totals are those of its queries, and of any model calls that the agent made itself. */
function reportTotals(run: Run): void {
  const spent = spending.get(run);
  if (!spent?.totals.size) return;
  const others = run.builder.models.entries.filter((entry) => !spent.modelCalls.has(entry));
  const parts: Totals[] = [...spent.totals.values()];
  if (others.length > 0) {
    const spend = totalSpend(others.map((entry) => run.builder.modelCall(entry)));
    parts.push({ usage: spend, costUsd: spend.costUsd });
  }
  const usage = Object.fromEntries(
    TOKEN_KINDS.map((kind) => [kind, sumOfAll(parts.map((part) => part.usage?.[kind]))]),
  );
  if (usage.inputTokens === null) {
    run.emit({ type: 'gap', missing: 'usage', reason: 'a Claude Agent SDK query or a model call reported no usage.' });
  }
  run.emit({ type: 'run-end', witness: 'wire', usage, costUsd: sumOfAll(parts.map((part) => part.costUsd)) });
}
