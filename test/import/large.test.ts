import { toTrace } from 'tracespec';
import { expect, test } from 'vitest';
import { writers } from './writers.ts';

test.each(['OpenAI chat', 'Claude Agent SDK', 'GenAI spans', 'AI SDK spans in OTLP'])(
  '%s: each call of one wide reply gets its own result',
  (format) => {
    const calls = Array.from({ length: 2000 }, (_, n) => ({ id: `t${n}`, name: 'f', args: { n }, result: { n } }));
    const { toolCalls } = toTrace(writers[format]([calls]));
    expect(toolCalls.map(({ args, result }) => [args.n, result.n])).toEqual(calls.map((_, n) => [n, n]));
  },
);
