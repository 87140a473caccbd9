import { rule, toTrace, toTraces } from 'tracespec';
import { expect, test } from 'vitest';
import { chatSpan, span, toolSpan } from './runs.ts';
import { writers } from './writers.ts';

const refund = [[{ id: 'a', name: 'refund', args: { order: 1 }, result: { done: true } }]];
const cannotTell = (run, cause) => expect(() => expect(run).not.toHaveCalledTool('purge')).toThrow(cause);

test.each([
  [
    'typed while the agent works',
    { type: 'attachment', attachment: { type: 'queued_command', commandMode: 'prompt', prompt: 'No, stop' } },
    false,
  ],
  [
    'after a block that Claude Code adds',
    {
      type: 'user',
      message: { content: ['<system-reminder>yes', 'No, stop'].map((text) => ({ type: 'text', text })) },
    },
    false,
  ],
  [
    'of another agent',
    { type: 'attachment', attachment: { type: 'queued_command', origin: { kind: 'peer' }, prompt: 'No' } },
    true,
  ],
  [
    'of a finished task',
    { type: 'attachment', attachment: { type: 'queued_command', commandMode: 'task-notification', prompt: 'No' } },
    true,
  ],
])("in a Claude Code session, a message %s is the user's only if they wrote it", (_, line, holds) => {
  const [, , ...rest] = writers['Claude Code'](refund);
  const run = toTrace([{ type: 'user', message: { content: 'yes' } }, line, ...rest]);
  (holds ? expect(run) : expect(run).not).toFollow(rule.every('refund').afterUserSaid(/yes/));
});

test('a run that goes on in another page of an API cannot be told, until that page is added', () => {
  const observations = writers
    .Langfuse(refund)
    .observations.map((one) => ({ ...one, traceId: 't', parentObservationId: 'root' }));
  const root = {
    id: 'root',
    traceId: 't',
    parentObservationId: null,
    type: 'SPAN',
    startTime: observations[0].startTime,
  };
  const pages = [
    { data: observations.slice(1), meta: { cursor: 'next' } },
    { data: [observations[0], root], meta: {} },
  ];
  cannotTell(toTrace(pages[0]), 'one page of several');
  expect(toTrace(pages)).toMatchToolSequence(['refund']);

  const { data } = writers['OpenInference spans from Phoenix'](refund);
  cannotTell(toTrace({ data: data.slice(0, -1), next_cursor: 'next' }), 'one page of several');
  expect(toTrace({ data, next_cursor: 'next' })).toMatchToolSequence(['refund']);
});

test('a call that only a later prompt, or a span of an unknown kind, shows is a gap', () => {
  const asking = { role: 'assistant', parts: [{ type: 'tool_call', id: 'a', name: 'purge', arguments: {} }] };
  const history = JSON.stringify([
    asking,
    { role: 'tool', parts: [{ type: 'tool_call_response', id: 'a', response: 1 }] },
  ]);
  const before = [span('m1', 'r', [0, 1], chatSpan()), span('t', 'r', [2, 3], toolSpan('find'))];
  const prompted = (start) => span('m2', 'r', [start, 5], chatSpan({ 'gen_ai.input.messages': history }));
  const unknown = { 'gen_ai.operation.name': 'respond', 'gen_ai.output.messages': JSON.stringify([asking]) };

  cannotTell(toTrace([...before, prompted(4)]), 'mention a call of "purge"');
  cannotTell(toTrace([...before, span('u', 'r', [4, 5], unknown)]), 'mention a call of "purge"');
  expect(toTrace([prompted(0), before[1]])).not.toHaveCalledTool('purge');
});

test('what a database keeps as JSON text is read, or refused', () => {
  const asText = (rows, key) => rows.map((row) => ({ ...row, [key]: JSON.stringify(row[key]) }));
  expect(toTrace(asText(writers.Mastra(refund), 'content'))).toMatchToolSequence(['refund']);
  expect(toTrace(asText(writers['GenAI spans'](refund), 'attributes'))).toMatchToolSequence(['refund']);
  expect(() => toTraces(asText(writers['AI SDK UI messages'](refund), 'parts'))).toThrow('`parts` as JSON text');
});

test('in ATIF, calls that share an id each get their own result', () => {
  const calls = [1, 2].map((n) => ({ id: 'same', name: 'f', args: { n }, result: n }));
  expect(toTrace(writers.ATIF([calls])).toolCalls.map(({ result }) => result)).toEqual([1, 2]);
});
