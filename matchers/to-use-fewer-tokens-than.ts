import { type Aggregate, checkBudget } from '../src/check/budget.ts';
import { TOKEN_CHOICES, type TokenKind, tokens } from '../src/check/measures.ts';
import { asTraceOrList } from '../src/check/receiver.ts';
import { assertOneOf, assertOptions } from '../src/errors/options.ts';
import { defineMatcher } from './bridge.ts';

export interface ToUseFewerTokensThan<R> {
  /** The run used strictly fewer tokens: input and output together, or of one `kind`. On a list of traces, pass `of`. */
  toUseFewerTokensThan(limit: number, options?: { kind?: TokenKind; of?: Aggregate }): R;
}

export const toUseFewerTokensThan = defineMatcher('toUseFewerTokensThan', (received, limit, options) => {
  assertOptions(options, ['kind', 'of'], 'toUseFewerTokensThan');
  const { kind = 'total', of } = (options ?? {}) as { kind?: unknown; of?: unknown };
  assertOneOf(kind, TOKEN_CHOICES, 'kind');
  return checkBudget(asTraceOrList(received), tokens(kind), limit, of);
});
