import * as fc from 'fast-check';
import { loadTraces, toTrace, toTraces } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { CRASH, mutants } from '../formats/mutate.ts';
import { scratch, stagesOf, writers } from './runs.ts';

const { save } = scratch();

/** Ids repeat from reply to reply, and arguments are distinct only within one. */
const repliesOf = (names) =>
  names.map((reply, step) => reply.map((name, at) => ({ id: `t${at}`, name, args: { at }, result: { step, at } })));
const sample = repliesOf([['a', 'b'], ['a']]);

describe.each(Object.entries(writers))('%s', (_, write) => {
  test('gives the calls that were written, each with its own result and after the earlier replies only', async () => {
    const names = fc.array(fc.array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 4 }), { maxLength: 5 });
    for (const replies of (await fc.sample(names, { seed: 5, numRuns: 20 })).map(repliesOf)) {
      const trace = toTrace(write(replies));
      const calls = replies.flat();

      expect(trace.toolCalls).toMatchObject(
        calls.map(({ name, args, result }) => ({ name, args, result, status: 'ok' })),
      );
      expect(stagesOf(trace)).toEqual(calls.map(({ result }) => [...replies.slice(0, result.step).flat().keys()]));
      expect(trace.messages.map(({ text }) => text)).toEqual(['Go', 'Done']);
      expect(trace.gaps.filter(({ missing }) => missing !== 'usage')).toEqual([]);
    }
  });

  test('mutated, it is refused clearly or gives a trace that saves and loads', async () => {
    for (const { value, key } of await mutants([write(sample)], 150)) {
      let traces;
      try {
        traces = toTraces(value);
      } catch (error) {
        expect(error.name).toBe('ImportError');
        expect(error.message).not.toMatch(CRASH);
        continue;
      }
      expect(toTraces(JSON.parse(JSON.stringify(traces))), key).toHaveLength(traces.length);
    }
  });

  test('cut, it is refused', async () => {
    const text = JSON.stringify(write(sample), null, 1);
    for (const end of await fc.sample(fc.noBias(fc.nat(text.length - 1)), { seed: 5, numRuns: 12 })) {
      await expect(loadTraces(save('cut.json', text.slice(0, end)))).rejects.toThrow(/cut\.json.*(stops before|empty)/);
    }
  });
});

test('toTrace copies, so later changes to the messages do not reach the trace', () => {
  const messages = writers.Anthropic(sample.map((calls) => calls.map((call) => ({ ...call, args: { ids: [4, 5] } }))));
  const trace = toTrace(messages);
  messages[1].content[0].input.ids.length = 0;
  expect(trace.toolCalls[0].args).toEqual({ ids: [4, 5] });
});

test('isToolError and prices apply', () => {
  const messages = writers['LangChain for Python'](sample).map((message) => ({
    ...message,
    response_metadata: { model_name: 'acme' },
    usage_metadata: { input_tokens: 1000, output_tokens: 100 },
  }));
  const trace = toTrace(messages, {
    prices: { acme: { input: 2, output: 10 } },
    isToolError: (_, { name }) => name === 'b',
  });
  expect(trace.toolCalls.map(({ status }) => status)).toEqual(['ok', 'error', 'ok']);
  expect(trace.metrics.costUsd).toBe(0.009);
});

test("a format's own marks of failure and refusal are read", () => {
  const statusOf = (...messages) => toTrace(messages).toolCalls[0].status;
  const call = { role: 'assistant', content: [{ type: 'tool-call', toolCallId: 'a', toolName: 'f', input: {} }] };
  const answer = (type) => ({
    role: 'tool',
    content: [{ type: 'tool-result', toolCallId: 'a', output: { type, value: 'No' } }],
  });
  const ai = { type: 'ai', content: '', tool_calls: [{ id: 'a', name: 'f', args: {} }] };

  expect(statusOf(call, answer('error-text'))).toBe('error');
  expect(statusOf(call, answer('execution-denied'))).toBe('denied');
  expect(statusOf(call)).toBe('unfinished');
  expect(statusOf({ role: 'assistant', parts: [{ type: 'tool-f', toolCallId: 'a', state: 'output-error' }] })).toBe(
    'error',
  );
  expect(statusOf(ai, { type: 'tool', tool_call_id: 'a', content: 'No', status: 'error' })).toBe('error');
  expect(statusOf({ type: 'ai', content: '', invalid_tool_calls: [{ id: 'a', name: 'f', args: '{"a":' }] })).toBe(
    'invalid',
  );
});

test.each([
  [
    'a result without its call',
    [
      { role: 'assistant', content: 'Hi' },
      { role: 'tool', tool_call_id: 'a', content: '1' },
    ],
  ],
  ['no reply', [{ role: 'user', content: 'Hi' }]],
])('a transcript with %s is not taken for a run without calls', (_, messages) => {
  expect(() => expect(toTrace(messages)).not.toHaveCalledTool('refund')).toThrow('Cannot tell');
});
