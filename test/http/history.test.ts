import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { harness, record, traceTools } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { AwaitedResults } from '../../src/formats/awaited-results.ts';
import { startProvider } from '../support/provider.ts';
import { ask, sdkAgents, tools, user } from './sdk-agents.ts';

const nowhere = { url: 'http://127.0.0.1:9' };
const said = (content) => ({ role: 'assistant', content });
const called = (id, name) => ({
  role: 'assistant',
  tool_calls: [{ id, type: 'function', function: { name, arguments: '{}' } }],
});
const answered = (id, content) => ({ role: 'tool', tool_call_id: id, content });
const calling = (id, name) => ({ toolCalls: [{ id, name }] });

/** Sends each conversation in turn to a scripted model. */
function runOf(input, script, ...conversations) {
  const agent = async () => {
    for (const messages of conversations) await ask(nowhere, messages);
  };
  return harness(agent, { script }).run(input);
}

describe('tool results', () => {
  const first = [user('Hi'), called('t0', 'roll'), answered('t0', 'one')];

  test('an id that is used again gives two calls, each with its own result', async () => {
    const script = [{ ...calling('t0', 'roll'), repeat: 2 }, { text: 'Done' }];
    const run = await runOf('Hi', script, [user('Hi')], first, [...first, called('t0', 'roll'), answered('t0', 'two')]);
    expect(run.toolCalls.map(({ result }) => result)).toEqual(['one', 'two']);
  });

  test.each(['gemini', 'chat'])(
    'conversations side by side that use one id or none each get their own: %s',
    async (sdk) => {
      await using provider = await startProvider(({ conversation }) =>
        conversation.filter(({ role }) => role === 'tool').length === 2
          ? { text: 'Done' }
          : {
              toolCalls: [
                {
                  name: 'roll',
                  args: { id: conversation.find(({ role }) => role === 'user').text },
                  ...(sdk === 'chat' && { id: 't0' }),
                },
              ],
            },
      );
      const agent = sdkAgents[sdk](provider);
      const waits = { a: [30, 0], b: [5, 40], c: [15, 5] };
      const roll = ({ id }) => sleep(waits[id].shift(), { by: id, left: waits[id].length });
      const run = await harness(() => Promise.all(Object.keys(waits).map((id) => agent(id, { tools: { roll } })))).run(
        '',
      );
      for (const id of Object.keys(waits)) {
        const results = run.toolCalls.filter(({ args }: any) => args.id === id).map(({ result }) => result);
        expect(results).toEqual([1, 0].map((left) => ({ by: id, left })));
      }
    },
  );

  test("an earlier turn's call is not this run's, and its result answers nothing", async () => {
    const history = [...first, said('One'), user('Again')];
    const run = await runOf('Again', [calling('t0', 'roll'), { text: 'Done' }], history, history);
    expect(run.toolCalls).toMatchObject([{ status: 'unfinished', result: undefined }]);
  });

  test('are matched to their calls in any layout of the history', async () => {
    const call = fc.record({ id: fc.constantFrom(null, 'a', 'b', 'c'), name: fc.constantFrom('x', 'y') });
    const reply = fc.record({ calls: fc.array(call, { minLength: 1, maxLength: 4 }), paired: fc.boolean() });
    const property = fc.asyncProperty(
      fc.array(reply, { maxLength: 6 }),
      fc.boolean(),
      async (replies, keepsHistory) => {
        const awaited = new AwaitedResults();
        let sent: any[] = [{ role: 'user', text: 'Hi' }];
        let serial = 0;
        for (const { calls, paired } of replies) {
          awaited.expect(calls, sent);
          const asking = (toolCalls) => ({ role: 'assistant', text: '', toolCalls, results: [] });
          const results = calls.map((each) => ({ role: 'tool', ...each, result: serial++ }));
          const added = paired
            ? calls.flatMap((each, at) => [asking([each]), results[at]])
            : [asking(calls), ...results];
          sent = keepsHistory ? [...sent, ...added] : results;
          expect(awaited.takeFrom(sent)).toEqual(results);
          expect(awaited.takeFrom(sent)).toEqual([]);
        }
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test("a sub-agent's calls and cost go under the tool that ran it, and its prompt is not the user's", async () => {
    const inner = sdkAgents.anthropic(nowhere);
    const outer = traceTools({ clerk: () => inner('Say yes', { tools }) });
    const usage = (inputTokens) => ({ usage: { inputTokens, outputTokens: 0 }, model: 'acme' });
    const script = [
      { ...calling('t0', 'clerk'), ...usage(5000) },
      { ...calling('t0', 'drop_table'), ...usage(1000) },
      { text: 'Failed', ...usage(1000) },
      { text: 'Done', ...usage(0) },
    ];
    const prices = { acme: { input: 2, output: 10 } };
    const run = await harness((input) => sdkAgents.chat(nowhere)(input, { tools: outer }), { script, prices }).run(
      'Hi',
    );

    expect(run.toolCalls).toMatchObject([
      { name: 'clerk', status: 'ok', result: 'Failed' },
      { name: 'drop_table', status: 'error', parentId: 't0' },
    ]);
    expect(run.modelCalls.map(({ parentId }) => parentId)).toEqual([null, 't0', 't0', null]);
    expect(run.metrics.costUsd).toBe(0.014);
    expect(run.messages.map(({ text }) => text)).toEqual(['Be brief.', 'Hi', 'Done']);
  });
});

describe('user messages', () => {
  const usersIn = (run) => run.messages.filter(({ role }) => role === 'user').map(({ text }) => text);
  const script = [{ text: 'Shall I book?', repeat: Infinity }];

  test('a template around a known input is not taken', async () => {
    expect(usersIn(await runOf('Book', script, [user('Answer yes or no: Book')]))).toEqual(['Book']);
  });

  test.each([
    ['as it is', { question: 'Book', locale: 'en' }, [user('Book')], ['Book']],
    ['in a template', { question: 'Book', locale: 'en' }, [user('Then answer yes or no: Book')], ['Book']],
    ['as JSON', { note: 'Say "hi"' }, [user(JSON.stringify({ yes: 'Say "hi"' }))], ['Say "hi"']],
    ['in two places', { b: 'Rome', a: 'Book' }, [user('Task: Book. City: Rome. Say yes.')], ['Book\nRome']],
    ['after its history', [user('yes'), said('Hm'), user('Book')], [user('yes'), said('Hm'), user('Book')], ['Book']],
    ['beside a template', { question: 'Book' }, [user('Book'), user('Reminder: yes')], ['Book']],
    ['summarised', { question: 'Book' }, [user('The user said yes')], []],
    ['with the words of the model', [said('yes'), user('Book')], [user('Agent: yes. User: Book')], ['Book']],
    ['absent', undefined, [user('yes')], []],
  ])('a structured input, %s', async (_, input, request, expected) => {
    expect(usersIn(await runOf(input, script, request, [user('yes')]))).toEqual(expected);
  });

  test('the input is found after a request that does not hold it', async () => {
    expect(usersIn(await runOf({ question: 'Book' }, script, [user('Say yes')], [user('Book')]))).toEqual(['Book']);
  });

  const answering = [user('Book'), said('Shall I book?'), user('yes')];

  test("an answer that code gives to the agent's reply is not the user's", async () => {
    expect(usersIn(await runOf('Book', script, [user('Book')], answering))).toEqual(['Book']);
  });

  test('an answer that is in the input is taken when it is sent, and once', async () => {
    const steps = [{ text: 'Shall I book?' }, { fault: 429 }, { text: 'Booked' }];
    const run = await runOf(['Book', 'yes'], steps, [user('Book')], answering, answering);
    expect(run.messages.map(({ text }) => text)).toEqual(['Book', 'Shall I book?', 'yes', 'Booked']);
  });

  test('a recorded message counts', async () => {
    const run = await harness(() => {
      record({ type: 'message', role: 'user', text: 'yes' });
      return ask(nowhere, [user('Grade it')]);
    }).run(undefined, { script });
    expect(usersIn(run)).toEqual(['yes']);
  });
});
