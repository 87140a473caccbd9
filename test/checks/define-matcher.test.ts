import { asTrace, defineMatcher, findCalls } from 'tracespec/matchers';
import { expect, test } from 'vitest';
import { failureOf, runOf } from '../support/traces.ts';
import { throwsBothWays } from './both-ways.ts';

function endsWith(received, pattern) {
  const trace = asTrace(received);
  const last = trace.toolCalls.length - 1;
  const pass = findCalls(trace, pattern).includes(last);
  const summary = `Expected the last call ${pass ? 'not ' : ''}to match.`;
  return { pass, explain: () => ({ summary, views: [{ trace, marks: [{ call: last, note: 'last' }] }] }) };
}

expect.extend({
  toEndWith: defineMatcher('toEndWith', endsWith),
  toEndLaterWith: defineMatcher('toEndLaterWith', async (received, pattern) => endsWith(received, pattern)),
  toGive: defineMatcher('toGive', (verdict) => verdict),
});

const run = runOf('look', { name: 'issue_refund', args: { amount: 42 } });

test('a failure has the timeline with its marks, plain and negated', async () => {
  expect(run).toEndWith('issue_refund');
  await expect(run).not.toEndLaterWith('look');
  expect(failureOf(() => expect(run).toEndWith('look'))).toMatch(
    /^Expected the last call to match.\n\nTimeline: [^]*> +2\. issue_refund.*<- last/,
  );
  await expect(expect(run).not.toEndLaterWith('issue_refund')).rejects.toThrow('not to match');
});

test('mistakes and gaps pass neither way', () => {
  const partial = { ...run, gaps: [{ missing: 'calls', reason: 'a request could not be read.' }] };
  throwsBothWays(partial, ['toEndWith', 'look'], 'CannotTellError', /could not be read[^]*Timeline/);
  throwsBothWays(run, ['toEndWith', 'refund'], 'UsageError', /Did you mean/);
  throwsBothWays(run, ['toEndWith', { args: { amount: '42' } }], 'UsageError', /can never match/);
  throwsBothWays(run, ['toEndWith', 'look', {}], 'UsageError', /toEndWith takes 1 argument/);
  throwsBothWays('text', ['toEndWith', 'look'], 'UsageError', /Expected a trace/);
});

test.each([undefined, false, { explain() {} }, { pass: false, message() {} }])('%j is no verdict', (verdict) => {
  throwsBothWays(verdict, ['toGive'], 'UsageError', /must return \{ pass, explain \}/);
});
