import * as fc from 'fast-check';
import { loadTraces, toTrace, toTraces } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { CRASH, mutants } from '../formats/mutate.ts';
import { jsonl, scratch, stagesOf } from './runs.ts';
import { writers } from './writers.ts';

const { save } = scratch();

/** Ids repeat from reply to reply, and arguments are distinct only within one. */
const repliesOf = (names) =>
  names.map((reply, step) => reply.map((name, at) => ({ id: `t${at}`, name, args: { at }, result: { step, at } })));
const sample = repliesOf([['a', 'b'], ['a']]);

function readOrRefuse(value) {
  try {
    return toTraces(value);
  } catch (error) {
    if (error.name !== 'ImportError' || CRASH.test(error.message)) throw error;
    return undefined;
  }
}

const DAMAGE = {
  removed: () => undefined,
  replaced: () => 'x',
  emptied: (part) => (Array.isArray(part) ? [] : {}),
  'wrapped or unwrapped': (part) => (Array.isArray(part) ? part[0] : [part]),
  'left as JSON text': (part) => (Array.isArray(part) ? JSON.stringify(part) : null),
};

/** The JSON text of each copy of a value that has one part damaged. */
function damaged(value) {
  const copies = [];
  const visit = (holder) => {
    for (const [key, part] of Object.entries(holder)) {
      const keep = (how) => copies.push({ text: JSON.stringify(value), change: `${key} ${how}` });
      for (const [how, change] of Object.entries(DAMAGE)) {
        holder[key] = change(part);
        keep(how);
      }
      Object.assign(holder, { [key]: undefined, other: part });
      keep('renamed');
      holder[key] = part;
      delete holder.other;
      if (typeof part === 'object' && part !== null) visit(part);
    }
  };
  visit(value);
  return copies;
}

/** Results hold `step`. An item that also holds a request stays. */
function withoutResults(value) {
  const isResult = (text) => /step\\*":/.test(text) && !/toolCalls|tool_calls|"input"|toolInvocation/.test(text);
  return Array.isArray(value) ? value.filter((item) => !isResult(JSON.stringify(item))) : [];
}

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
    for (const { value, key } of await mutants([write(sample)], 60)) {
      const traces = readOrRefuse(value);
      if (traces) expect(toTraces(JSON.parse(JSON.stringify(traces))), key).toHaveLength(traces.length);
    }
  });

  test('with any one part damaged, a call that the input still names is kept, or said to be missing', () => {
    const names = ['zap', 'zip', 'zop'];
    const whole = write(repliesOf([names.slice(0, 2), names.slice(2)]));
    const lost = [];
    // A result gives a lost call away, so the results are also left out.
    for (const { text, change } of [whole, withoutResults(whole)].flatMap(damaged)) {
      const traces = readOrRefuse(JSON.parse(text));
      if (!traces || traces.some(({ gaps }) => gaps.some(({ missing }) => missing === 'calls'))) continue;
      const found = traces.flatMap(({ toolCalls }) => toolCalls.map(({ name }) => name));
      if (found.length < 3 && names.some((name) => text.includes(name) && !found.includes(name))) lost.push(change);
    }
    // These leave a valid trace without calls, and a valid span without attributes.
    expect(lost.filter((change) => !/^(toolCalls emptied|attributes renamed)$/.test(change))).toEqual([]);
  });

  test('as JSONL cut inside a line, it is refused', async () => {
    const text = jsonl([write(sample)].flat());
    for (const end of await fc.sample(fc.noBias(fc.nat(text.length - 2)), { seed: 5, numRuns: 12 })) {
      if (text.slice(end - 1, end + 1).includes('\n')) continue;
      await expect(loadTraces(save('cut.jsonl', text.slice(0, end)))).rejects.toThrow(
        /cut\.jsonl.*(stops before|empty)/,
      );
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
