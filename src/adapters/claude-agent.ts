import { UsageError } from '../errors/errors.ts';
import { fieldsOf, textOf } from '../formats/fields.ts';
import { ClaudeMessages, hasBackgroundTasks } from '../import/claude-messages.ts';
import { preview } from '../redact/preview.ts';
import { CALLS_AND_USAGE } from '../trace/trace.ts';
import { now } from '../util/clock.ts';
import { isAsyncIterable, overriding } from '../util/values.ts';
import { type AdapterScope, defineAdapter } from './api/index.ts';

const adapter = defineAdapter({ name: 'Claude Agent SDK' });

/**
 * Traces the messages of a Claude Agent SDK `query()` as they are read, where the relay does not capture its process:
 * under `instrument`, or on Bedrock, say. Outside a run it returns its argument.
 */
export function traceClaudeAgent<Query extends AsyncIterable<unknown>>(query: Query): Query {
  if (!isAsyncIterable(query)) {
    throw new UsageError(`traceClaudeAgent takes what query() returns, but got ${preview(query)}.`);
  }
  const scope = adapter.enable().current();
  if (!scope) return query;
  const messages = traceMessages(scope, query);
  // Whoever follows the result patches its `next`. That must not reach the query, which `messages` is reading.
  const traced = Object.create(overriding(query, {})) as Query;
  const own = (value: unknown): PropertyDescriptor => ({ value, writable: true, configurable: true });
  return Object.defineProperties(traced, {
    [Symbol.asyncIterator]: own(() => messages),
    next: own(() => messages.next()),
  });
}

function traceMessages(scope: AdapterScope, query: AsyncIterable<unknown>): AsyncGenerator {
  let hasResult = false;
  let hasEnded = false;
  let sessionId = '';
  let hasTasks = false;
  // Before the transcript is opened, so that the last messages are in when its totals are taken.
  scope.onRunEnd(end);
  const reader = new ClaudeMessages(scope.openTranscript());

  function end(): void {
    if (hasEnded) return;
    hasEnded = true;
    scope.guard(() => reader.end());
    if ((hasResult && !hasTasks) || !scope.claimSession(sessionId)) return;
    const reason = hasResult
      ? 'a Claude Agent SDK query was left while a task ran in the background. Read its messages to their end.'
      : 'a Claude Agent SDK query was not read as far as its result message.';
    for (const missing of CALLS_AND_USAGE) scope.gap(missing, reason);
  }

  async function* read(): AsyncGenerator {
    try {
      for await (const message of query) {
        sessionId = textOf(fieldsOf(message).session_id) ?? sessionId;
        if (scope.claimSession(sessionId)) scope.guard(() => reader.read(message, now()));
        scope.throwIfStopped();
        hasTasks = hasBackgroundTasks(fieldsOf(message)) ?? hasTasks;
        const { type } = fieldsOf(message);
        if (type === 'result' || type === 'assistant') hasResult = type === 'result';
        yield message;
      }
    } finally {
      end();
    }
  }
  return read();
}
