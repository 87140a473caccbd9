import { readFileSync } from 'node:fs';
import { harness, record, toTrace } from 'tracespec';
import { expect, test } from 'vitest';
import { traceFrom } from '../support/traces.ts';

const says = (text) => record({ type: 'model-call', text });

test('the final answer is the output if that is text, else the last reply, else null', async () => {
  const agent = harness(({ replies, output }) => {
    for (const reply of replies) says(reply);
    return output;
  });
  for (const [replies, output, text] of [
    [['a', 'b'], 'mine', 'mine'],
    [['a', 'b'], { done: true }, 'b'],
    [[], undefined, null],
  ]) {
    const run = await agent.run({ replies, output });
    expect([run.text, toTrace(JSON.parse(JSON.stringify(run))).text]).toEqual([text, text]);
  }
});

test("an earlier turn's reply does not answer the last turn", async () => {
  const chat = harness((message) => (message === 'Hi' ? says('Hello') : undefined)).conversation();
  expect((await chat.play(['Hi'])).text).toBe('Hello');
  const whole = await chat.play(['Bye']);
  expect([whole.text, toTrace(JSON.parse(JSON.stringify(whole))).text]).toEqual([null, null]);
});

test('a transcript and a trace of an earlier release have a final answer', () => {
  const said = ['Hi', 'Hello', 'Thanks'].map((content, at) => ({ role: at === 1 ? 'assistant' : 'user', content }));
  expect(toTrace(said).text).toBe('Hello');
  expect(toTrace(JSON.parse(readFileSync('test/fixtures/stored/trace-v1.json', 'utf8'))).text).toBe('Refunded.');
});

test.each([
  ['pending', { status: 'unfinished', executed: false, args: { amount: 42 } }],
  ['rejected', { status: 'denied', executed: false }],
  ['approved', { status: 'unfinished', executed: null }],
  ['edited', { args: { amount: 10 }, requestedArgs: { amount: 42 } }],
])('a tool-approval event makes a call %s', (approval, fields) => {
  const trace = traceFrom([
    { type: 'model-call', toolCalls: [{ id: 'a', name: 'refund', args: { amount: 42 } }] },
    { type: 'tool-approval', id: 'a', approval: 'pending' },
    { type: 'tool-approval', id: 'a', approval, args: { amount: approval === 'edited' ? 10 : 42 } },
  ]);
  expect(trace.toolCalls).toMatchObject([{ approval, ...fields }]);
  expect(trace).toHaveCalledTool({ name: 'refund', approval });
  expect(trace).not.toHaveCalledTool({ approval: approval === 'pending' ? 'approved' : ['pending'] });
});
