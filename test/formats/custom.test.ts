import {
  defineFormat,
  type FormatDefinition,
  type Framing,
  framings,
  harness,
  instrument,
  type Trace,
} from 'tracespec';
import { describe, expect, test } from 'vitest';
import { scratchFolder, setMode } from '../recording/scratch.ts';
import { startProvider } from '../support/provider.ts';

/** Each event is its length in one byte, a byte that is not UTF-8, and its JSON. */
const binary: Framing = {
  contentType: 'application/x-acme',
  matches: (_, contentType) => contentType === 'application/x-acme',
  encode: (events) =>
    Buffer.concat(
      events.map((event) => Buffer.from(JSON.stringify(event))).flatMap((json) => [Buffer.of(json.length, 255), json]),
    ),
  decode(body) {
    const events = [];
    for (let at = 0; at + 2 + body[at] <= body.length; at += 2 + body[at]) {
      events.push(JSON.parse(Buffer.from(body.subarray(at + 2, at + 2 + body[at])).toString()));
    }
    return events;
  },
};

const lines: Framing = {
  contentType: 'application/x-ndjson',
  matches: (_, contentType) => contentType === 'application/x-ndjson',
  encode: (events) => events.map((event) => `${JSON.stringify(event)}\n`).join(''),
  decode: (body) =>
    Buffer.from(body)
      .toString()
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line)),
};

const readReply = ({ say, run, spent }: any) => ({
  text: say,
  toolCalls: run.map(({ ref, tool, with: args }) => ({ id: ref, name: tool, args })),
  usage: spent && { inputTokens: spent[0], outputTokens: spent[1] },
});
const writeReply = ({ text, toolCalls, usage }) => ({
  say: text,
  run: toolCalls.map(({ id, name, argsText }) => ({ ref: id, tool: name, with: JSON.parse(argsText) })),
  spent: [usage.inputTokens, usage.outputTokens],
});
const definition: FormatDefinition = {
  name: 'acme',
  matchesRequest: ({ body }: any) => body.turns.length > 0 && 'engine' in body,
  readRequest: ({ engine, live, turns }: any) => ({
    model: engine,
    streamed: live,
    conversation: turns.map((turn) => {
      if (turn.ask) return { role: 'user', text: turn.ask };
      return turn.run
        ? { role: 'assistant', ...readReply(turn) }
        : { role: 'tool', id: turn.ref, result: turn.gave, isError: turn.failed };
    }),
  }),
  readReply,
  writeReply,
};

/** A stream has the reply in one event. */
const acmeWith = (framing?: Framing) =>
  defineFormat({
    ...definition,
    stream: framing && {
      framings: [framing],
      write: (draft) => [writeReply(draft)],
      read: ([event]) => (event ? { ...readReply(event), state: 'whole' } : { toolCalls: [], state: 'cut' }),
    },
  });

const agentFor = (url, framing?: Framing) => async (ask: string) => {
  const turns: object[] = [{ ask }];
  for (;;) {
    const body = JSON.stringify({ engine: 'acme-1', live: Boolean(framing), turns });
    const bytes = Buffer.from(await (await fetch(`${url}/think`, { method: 'POST', body })).arrayBuffer());
    const reply: any = framing ? framing.decode(bytes)[0] : JSON.parse(bytes.toString());
    if (reply.run.length === 0) return reply.say;
    turns.push(reply, ...reply.run.map(({ ref }) => ({ ref, gave: 'in stock', failed: false })));
  }
};

const usage = { inputTokens: 1000, outputTokens: 100 };
const script = [
  { toolCalls: [{ name: 'find', args: { sku: 7 } }], usage },
  { text: 'We have it.', usage },
];
const prices = { 'acme-1': { input: 1, output: 10 } };
const nowhere = 'http://127.0.0.1:9';

function expectWholeTrace(run: Trace) {
  expect([run.output, run.gaps, run.metrics.costUsd]).toEqual(['We have it.', [], 0.004]);
  expect(run.toolCalls).toMatchObject([{ name: 'find', args: { sku: 7 }, result: 'in stock' }]);
  expect(run.modelCalls[0]).toMatchObject({ model: 'acme-1', provider: 'acme' });
  expect(run).toHaveNoToolErrors();
}

describe.each([
  ['JSON', undefined],
  ['server-sent events', framings.sse],
  ['JSON lines', lines],
  ['binary frames', binary],
])('a format in %s', (_, framing) => {
  const acme = acmeWith(framing);
  const startAcme = () =>
    startProvider(({ body, url }) => {
      const isFirst = body.turns.length === 1;
      const toolCalls = isFirst ? [{ id: 'c1', name: 'find', argsText: '{"sku":7}' }] : [];
      const draft = { id: 'r', model: 'acme-1', text: isFirst ? '' : 'We have it.', toolCalls, usage };
      return acme.encodeReply(draft, { url, streamed: body.live });
    });

  test('is captured, recorded and replayed', async () => {
    await using provider = await startAcme();
    const agent = harness(agentFor(provider.url, framing), {
      formats: [acme],
      prices,
      recording: scratchFolder().folder,
    });
    expectWholeTrace(await agent.run('Any 7?'));
    setMode('replay');
    expectWholeTrace(await agent.run('Any 7?'));
    expect(provider.hits).toBe(2);
  });

  test('is scripted', async () => {
    const agent = harness(agentFor(nowhere, framing), { endpoints: [{ url: nowhere, format: acme }], prices });
    expectWholeTrace(await agent.run('Any 7?', { script }));
    expect((await agent.tryRun('Any 7?', { script: [{ fault: 429 }] })).attempts).toMatchObject([{ status: 429 }]);
    expect((await agent.tryRun('Any 7?', { script: [{ fault: 'cut' }] })).modelCalls).toMatchObject([{ usage: null }]);
    expect((await agent.run('Any 7?', { script: [{ text: 'No' }] })).metrics.costUsd).toBeNull();
  });

  test('is traced by instrument, and is known to no other run', async () => {
    await using provider = await startAcme();
    const traces: Trace[] = [];
    const agent = agentFor(provider.url, framing);
    await instrument(agent, {
      formats: [acme],
      prices,
      sinks: [{ onTrace: (trace) => void traces.push(trace) }],
    })('Any 7?');
    expectWholeTrace(traces[0]);
    expect((await harness(agent).run('Any 7?')).modelCalls).toEqual([]);
  });
});

test('a format reaches the runs inside and around the one that has it', async () => {
  const [formats, agent] = [[acmeWith()], agentFor(nowhere)];
  expectWholeTrace(await harness(instrument(agent, { formats }), { script, prices }).run('Any 7?'));
  const outer = await harness((input: string) => harness(agent, { prices }).run(input), { formats, script }).run(
    'Any 7?',
  );
  expectWholeTrace(outer.output);
});

test('a reader that gives no list of calls leaves a gap', async () => {
  const formats = [defineFormat({ ...definition, readReply: ({ say }: any) => ({ text: say }) as any })];
  const run = await harness(agentFor(nowhere), { formats, script }).run('Any 7?');
  expect(() => expect(run).not.toHaveCalledTool('find')).toThrow(/Cannot tell.*`toolCalls` should be a list/s);
});

test('a request for a stream fails a scripted run if the format has none', async () => {
  const run = await harness(agentFor(nowhere, lines), { formats: [acmeWith()], script }).tryRun('Any 7?');
  expect(run.error!.message).toBe('The request asks for a stream, but the format "acme" has no `stream`.');
});

test.each([
  [undefined, 'defineFormat takes an object'],
  [{ ...definition, name: '' }, "A format's name must be text"],
  [{ ...definition, readReply: undefined }, "A format's readReply must be a function"],
  [{ ...definition, matchPath() {} }, 'Did you mean "matchesPath"?'],
  [{ ...definition, stream: { framings: ['sse'] } }, 'must be a list such as [framings.sse]'],
  [{ ...definition, stream: { framings: [lines] } }, "A format's stream.read must be a function"],
])('definition %# is refused', (given: any, message) => expect(() => defineFormat(given)).toThrow(message));

test('a format that changes the body it reads is given each long request as it was sent', async () => {
  const read: unknown[] = [];
  const format = defineFormat({
    ...definition,
    readRequest({ engine, turns }: any) {
      const text = turns[0].parts.shift();
      read.push(text?.length);
      return { model: engine, conversation: [{ role: 'user', text }] };
    },
  });
  const body = JSON.stringify({ engine: 'a1', turns: [{ parts: ['x'.repeat(20_000)] }] });
  const agent = async () => {
    for (let count = 0; count < 2; count++) await fetch(`${nowhere}/think`, { method: 'POST', body });
  };
  await harness(agent, { formats: [format] }).run('Hello', { script: [{ text: 'Hi', repeat: 2 }] });
  expect(read).toEqual([20_000, 20_000]);
});
