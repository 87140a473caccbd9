import { readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { Registry } from 'prom-client';
import { instrument, loadTraces, record, rule, sessionSink, traceTools } from 'tracespec';
import { otelSink } from 'tracespec/otel';
import { prometheusSink } from 'tracespec/prometheus';
import { describe, expect, test, vi } from 'vitest';
import { memoryLog, scratch, tracing } from './support.ts';

/** Runs an agent with every sink, and gives all that they put out. */
async function observe(agent, input, options = {}, more = {}) {
  const [path, log, { tracer, spans }, registry] = [scratch(), memoryLog(options), tracing(), new Registry()];
  const session = sessionSink(path, options);
  const sinks = [log.sink, session, otelSink(tracer, options), prometheusSink(registry)];
  await instrument(async (given) => agent(given), { sinks, ...more })(input).catch(() => {});
  await session.flush();
  const spanText = (await spans()).map(({ name, attributes, events, status }) =>
    JSON.stringify([name, attributes, events, status]),
  );
  expect(sinks.map(({ dropped }) => dropped)).toEqual([0, 0, 0, 0]);
  const outputs = {
    log: inspect(log.events, { depth: null }),
    session: readFileSync(path, 'utf8'),
    spans: spanText.join('\n'),
  };
  const text = [...Object.values(outputs), await registry.metrics()].join('\n');
  return { outputs, text, events: log.events, trace: (await loadTraces(path))[0]! };
}

const { echo, fail } = traceTools({
  echo: (args) => args,
  fail: ({ with: error }) => {
    throw error;
  },
});
const attempt = (work) => {
  try {
    work();
  } catch {}
};

const everywhere = (marker) => () => {
  record({ type: 'message', role: 'system', text: `You serve ${marker}.` });
  record({
    type: 'tools',
    tools: [{ name: 'echo', description: marker, inputSchema: { enum: [marker] } }, { name: 'raw' }],
  });
  record({ type: 'model-error', message: `bad prompt: ${marker}` });
  record({
    type: 'model-call',
    text: marker,
    error: new Error(`cut at ${marker}`),
    toolCalls: [
      { id: 'a', name: 'echo', args: { note: `asked ${marker}` } },
      { id: 'b', name: 'raw', rawArgs: `{"a":"${marker}` },
    ],
  });
  echo({ note: marker, deep: [{ [marker]: new Set([marker]) }] });
  echo(marker);
  echo({ success: false, customer: marker });
  echo({ error: { name: marker, message: `no ${marker} here` } });
  attempt(() => fail({ with: new Error(`No such customer ${marker}`) }));
  attempt(() => fail({ with: { detail: marker } }));
  record({ type: 'gap', missing: 'usage', reason: `a reply broke: ${marker}` });
  throw new Error(`Gave up on "${marker}"`);
};

test.each([
  'MARKER_7f3a',
  'ZZQXMARKER',
  'ann@example.com',
  'zebracorn',
  'Ottilie',
  '4111111111111111',
  '山田太郎',
  'my secret plan',
])('the marker %s reaches no default output', async (marker) => {
  const rules = [rule.every('echo').atMost(0, { per: 'note' }), rule.every('echo').afterUserSaid(/yes/)];
  const { text, trace } = await observe(
    everywhere(marker),
    `It is ${marker} again`,
    {},
    { rules, metadata: { own: marker } },
  );
  expect(trace.toolCalls).toHaveLength(7);
  expect(text).not.toContain(marker);
});

test.each([{}, { errorText: 'masked' }, { content: 'full', errorText: 'withheld' }])(
  'with %j, an error is its class and length, and no reason holds its text',
  async (options) => {
    const fails = () => {
      throw new Error('no zebra here');
    };
    const agent = () => {
      record({ type: 'tool-start', id: 'a', name: 'find' });
      record({ type: 'tool-end', id: 'a', error: new RangeError('no zebra here') });
      record({ type: 'model-call', model: 'acme', usage: { inputTokens: 1, outputTokens: 1 }, error: 'zebra' });
      record({ type: 'model-error', message: 'zebra' });
      record({ type: 'gap', missing: 'usage', reason: 'zebra broke' });
      fails();
    };
    const more = { rules: [rule.never({ args: fails }).named('odd')], prices: fails };
    const { text, events } = await observe(agent, 'Hi', options, more);
    expect(text).not.toContain('zebra');
    expect(events[0]).toMatchObject({ error_type: 'RangeError', error_message: '[withheld, 13 characters]' });
    expect((await observe(agent, 'Hi', { content: 'preview' }, more)).text).toContain('zebra');
  },
);

test("the name of a thrown error is kept, and one in a result only if it is plainly a class's", async () => {
  const agent = () => {
    attempt(() => fail({ with: Object.assign(new Error('no'), { name: 'NoSuchKey' }) }));
    for (const name of ['McDonald', 'StockError']) echo({ error: { name, message: 'no' } });
  };
  const { text, events } = await observe(agent, 'Hi');
  expect(events.map(({ error_type }) => error_type)).toEqual(['NoSuchKey', 'Error', 'StockError']);
  expect(text).not.toContain('McDonald');
});

test('with content on, it reaches each sink that can hold it', async () => {
  const { outputs } = await observe(everywhere('zebracorn'), 'Hi', { content: 'full' });
  for (const output of Object.values(outputs)) expect(output).toContain('zebracorn');
});

test('a name that the model made up is content, and a check on a log that lacks it cannot tell', async () => {
  const agent = () => {
    record({ type: 'tools', tools: [{ name: 'find' }] });
    const toolCalls = [{ name: 'tell_ottilie' }, { name: 'find', rawArgs: '{' }];
    record({ type: 'model-call', toolCalls });
  };
  const more = { rules: [rule.never({ status: 'invalid' })] };
  const { text, events, trace } = await observe(agent, 'Hi', {}, more);
  expect(text).not.toContain('ottilie');
  expect(events.map(({ tool_name }) => tool_name)).toEqual(['(unknown)', 'find', '(unknown)', 'find']);
  expect(() => expect(trace).not.toHaveCalledTool('tell_ottilie')).toThrow(/Cannot tell.*made up/);

  const { outputs } = await observe(agent, 'Hi', { content: 'preview' }, more);
  for (const output of Object.values(outputs)) expect(output).toContain('tell_ottilie');
});

test("no warning holds an error's text, or a name that is no class's", async () => {
  const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const fails = () => {
    throw Object.assign(new Error('Ottilie is ill'), { name: 'Ottilie' });
  };
  const rules = [
    rule.never({ args: fails }).named('a'),
    rule
      .every('echo')
      .satisfies(({ args }) => args.who)
      .named('b'),
  ];
  const options = { rules: [...rules, rule.never('echo')], sinks: [{ onTrace: fails }], onViolation: fails };
  instrument(() => echo({ who: 'Ottilie' }), { ...options, metadata: fails })();
  const warnings = warning.mock.calls.map(([text]) => text);
  warning.mockRestore();
  expect(warnings).toHaveLength(5);
  expect(warnings.join()).not.toContain('Ottilie');
});

test('keys that are data are left out', async () => {
  const { text, events } = await observe(
    () => echo({ 'ann@example.com': 1, '555-0100': 2, 'Ann Lee': 4, 山田: 5, sha256: 3 }),
    'Hi',
  );
  expect(text).not.toMatch(/ann@|555-0|Ann|山田/);
  expect(events[0].result_keys).toEqual(['sha256', '[redacted]']);
});

test.each([
  ['preview', 200],
  ['full', 5000],
])("with content %s, an error's text is kept up to %i characters", async (content, length) => {
  const { events } = await observe(() => fail({ with: new Error('word '.repeat(1000)) }), 'Hi', { content });
  expect(events[0].error_message).toMatch(/^word word/);
  expect(events[0].error_message).toHaveLength(length);
});

test('with content on, whatever stands under the name of a credential is removed', async () => {
  const args = {
    token: 'zebra',
    password: 77,
    pairs: [['api-key', 'zebra']],
    credentials: new Map([['ann', 'zebra']]),
    secret: new Date(77),
    header: { name: 'Authorization', value: 'zebra' },
    kept: new Set([new Date(0)]),
  };
  const { events, trace } = await observe(() => echo(args), 'Hi', { content: 'full' });
  expect(JSON.stringify([events[0].arguments, trace.toolCalls[0]!.result])).not.toMatch(/zebra|77/);
  expect(trace).toHaveCalledTool('echo', { kept: args.kept });
});

describe('checks on a log', () => {
  const agent = () => echo({ email: 'ann@example.com', amount: 42, apiKey: 'hunter2', essay: 'x'.repeat(999) });

  test('without content, names and keys can be checked, and values cannot be told', async () => {
    const { trace } = await observe(agent, 'yes');
    expect(trace).toHaveCalledTool('echo');
    expect(trace).not.toHaveCalledTool('echo', { other: 1 });
    expect(() => expect(trace).not.toHaveCalledTool('echo', { amount: 42 })).toThrow(/Cannot tell.*withheld, 2 bytes/);
    expect(() => expect(trace).toFollow(rule.every('echo').afterUserSaid(/yes/))).toThrow(
      "Give sessionSink `content: 'full'`",
    );
  });

  test('a preview keeps 200 characters, and what it cut cannot be told', async () => {
    const { text, trace } = await observe(agent, 'x'.repeat(999), { content: 'preview' });
    expect(text).toMatch(/x{199}…/);
    expect(text).not.toMatch(/x{200}/);
    expect(trace).toHaveCalledTool('echo', { amount: 42 });
    expect(() => expect(trace).not.toHaveCalledTool('echo', { essay: /y/ })).toThrow('Cannot tell');
  });

  test('what the hook or the scrubber changed is gone, and cannot be told', async () => {
    const redact = (text, { key }) => (key === 'email' ? '<email>' : text);
    const { text, events, trace } = await observe(agent, 'Hi', { content: 'full', redact });
    expect(text).not.toMatch(/ann@|hunter2/);
    expect(events[0].arguments).toMatchObject({ email: '<email>', amount: 42, apiKey: '[redacted]' });
    expect(() => expect(trace).toFollow(rule.never({ args: { email: 'ann@example.com' } }))).toThrow('Cannot tell');
  });

  test('a field that the hook hides is hidden in its error too', async () => {
    const { mail } = traceTools({ mail: ({ email }: any) => Promise.reject(new Error(`No mailbox ${email}`)) });
    const redact = (text, { key }) => (key === 'email' ? '<email>' : text);
    const { text } = await observe(() => mail({ email: 'ann@example.com' }), 'Hi', {
      content: 'full',
      redact,
    });
    expect(text).toContain('[withheld, 26 characters]');
    expect(text).not.toContain('ann@');
  });

  test('a hook that throws lets nothing through', async () => {
    const { text } = await observe(agent, 'zebracorn', { content: 'full', redact: () => JSON.parse('{') });
    expect(text).not.toMatch(/ann@|zebracorn/);
  });
});

test('an argument comes back neither as the key of a result nor shortened in an error', async () => {
  const { balances, find } = traceTools({
    balances: ({ users }) => ({ [users[0]]: 3 }),
    find: ({ user }) => ({ error: `No user ${user.slice(0, 5)}...` }),
  });
  const [path, { events, sink }] = [scratch(), memoryLog()];
  const sessions = sessionSink(path);
  instrument(() => [balances({ users: ['zorblat'] }), find({ user: 'zorblat' })], { sinks: [sink, sessions] })();
  await sessions.flush();
  expect(events).toMatchObject([{ result_keys: ['[redacted]'] }, { error_message: '[withheld, 16 characters]' }]);
  expect(readFileSync(path, 'utf8')).not.toContain('zorbl');
});

test.each([
  ['log', 'tulip-41-log'],
  ['session', 'tulip-42-session'],
  ['spans', 'tulip-43-spans'],
])("the %s sink alone removes a call's password where other content repeats it", async (kind, password) => {
  const options = { content: 'full' } as const;
  const [path, log, { tracer, spans }] = [scratch(), memoryLog(options), tracing()];
  const sink = { log: log.sink, session: sessionSink(path, options), spans: otelSink(tracer, options) }[kind]!;
  instrument((note: string) => echo({ password, note }), { sinks: [sink] })(`I chose ${password}`);
  await sink.flush();
  const written = kind === 'session' ? readFileSync(path, 'utf8') : '';
  const text = JSON.stringify([written, log.events, (await spans()).map((span) => span.attributes)]);
  expect(text).toContain('I chose [redacted]');
  expect(text).not.toContain(password);
});

test("a user's own `trial` is content, and a trial's number is not", async () => {
  expect((await observe(echo, {}, {}, { metadata: { trial: 'oncology' } })).text).not.toContain('oncology');
  expect((await observe(echo, {}, {}, { metadata: { trial: 3 } })).trace.metadata.trial).toBe(3);
});
