// What needs a process of its own: exits, crashes, and the command that turns a logged run into a spec.
import { expect, test } from 'vitest';
import { createConsumer } from '../support/consumer.ts';

const AWKWARD = 'a `${b}` "c" \\ */ \u2028 </script>\n日本';

const consumer = createConsumer({
  'agent.mjs': `
    import { traceTools } from 'tracespec';
    export const ran = [];
    export const tools = traceTools({
      async get_order({ orderId }) {
        ran.push(orderId);
        if (orderId === '0') throw new RangeError('No order 0');
        return { orderId, placed: new Date(0), email: 'ann@example.com', note: ${JSON.stringify(AWKWARD)} };
      },
    });
    export async function support(question) {
      const messages = [{ role: 'user', content: question }];
      for (;;) {
        const body = JSON.stringify({ model: 'gpt-4o', messages });
        const reply = await fetch('http://model.invalid/v1/chat/completions', { method: 'POST', body });
        const { message } = (await reply.json()).choices[0];
        if (!message.tool_calls) return message.content;
        messages.push(message);
        for (const { id, function: call } of message.tool_calls) {
          const result = await tools[call.name](JSON.parse(call.arguments)).catch(String);
          messages.push({ role: 'tool', tool_call_id: id, content: JSON.stringify(result) });
        }
      }
    }`,
  'log.mjs': `
    import { harness, instrument, sessionSink } from 'tracespec';
    import { support } from './agent.mjs';
    const redact = (text) => text.replace(/\\S+@\\S+/, '<email>');
    const sinks = [sessionSink('full.jsonl', { content: 'full', redact }), sessionSink('plain.jsonl')];
    const calls = ['0', '1042'].map((orderId) => ({ name: 'get_order', args: { orderId } }));
    const script = [{ toolCalls: calls, usage: { inputTokens: 9, outputTokens: 2 } }, { text: 'Found it' }];
    await harness(instrument(support, { sinks }), { script }).run(${JSON.stringify(AWKWARD)});
    process.exit();`,
  'faults.mjs': `
    import { instrument, logSink, record, sessionSink } from 'tracespec';
    const broken = logSink({ info() { throw new Error('closed'); } });
    const agent = instrument(async () => {
      record({ type: 'tool-start', id: 'a', name: 'find' });
      record({ type: 'tool-end', id: 'a' });
    }, { sinks: [broken, sessionSink('crashed.jsonl')] });
    for (let run = 0; run < 3; run++) await agent();
    instrument(async () => { throw new Error('nobody awaits this'); })();`,
});

test('a logged run becomes a spec that passes without running a tool', async () => {
  expect(await consumer.run('node', ['log.mjs'])).toMatchObject({ code: 0, output: '' });
  const args = [
    'spec',
    'full.jsonl',
    '--agent',
    'agent.mjs#support',
    '--tools',
    'agent.mjs#tools',
    '--out',
    'logged.spec.mjs',
  ];
  expect(await consumer.run('tracespec', args)).toMatchObject({ code: 0, output: '' });
  const spec = consumer.read('logged.spec.mjs');
  expect(spec.replace(/replays run [\w-]+/, 'replays run <id>')).toMatchInlineSnapshot(`
    "import { expect, test } from 'vitest';
    import { harness, outcomes } from 'tracespec';
    import { support as agentUnderTest } from "./agent.mjs";
    import { tools } from "./agent.mjs";

    test("replays run <id>", async () => {
      const agent = harness(agentUnderTest, {
        tools,
        script: [
          { toolCalls: [{ name: "get_order", args: { orderId: "0" } }, { name: "get_order", args: { orderId: "1042" } }], model: "gpt-4o", usage: { inputTokens: 9, outputTokens: 2 } },
          { text: "Found it", model: "gpt-4o" },
        ],
        stubs: {
          get_order: outcomes(Object.assign(new Error("No order 0"), { name: "RangeError" }), { orderId: "1042", placed: new Date("1970-01-01T00:00:00.000Z"), email: "<email>", note: "a \`\${b}\` \\"c\\" \\\\ */ \\u2028 </script>\\n日本" }),
        },
        onlyStubs: true,
      });
      const run = await agent.tryRun("a \`\${b}\` \\"c\\" \\\\ */ \\u2028 </script>\\n日本");

      // This is what the run did. Change it to what the run should have done.
      expect(run.error).toBe(null);
      expect(run).toMatchToolSequence([
        { name: "get_order", args: { orderId: "0" }, status: "error" },
        { name: "get_order", args: { orderId: "1042" }, status: "ok" },
      ]);
    });
    "
  `);

  consumer.write({
    'logged.spec.mjs': `${spec}\nimport { ran } from './agent.mjs';\ntest('no tool ran', () => expect(ran).toEqual([]));`,
  });
  const [specs, again, plain] = await Promise.all([
    consumer.run('vitest', ['run']),
    consumer.run('tracespec', args),
    consumer.run('tracespec', ['spec', 'plain.jsonl']),
  ]);
  expect(specs.output).toContain('2 passed');
  expect([again, plain].map(({ code, output }) => `${code} ${output}`)).toMatchInlineSnapshot(`
    [
      "2 tracespec: logged.spec.mjs exists already.
    ",
      "2 tracespec: The run lacks a value that its spec needs (withheld, 3 bytes). Give sessionSink \`content: 'full'\`.
    ",
    ]
  `);
});

test('a spec for Jest is CommonJS where its file is', async () => {
  const messages = [
    { role: 'user', content: 'Hi' },
    { role: 'assistant', content: 'Hello' },
  ];
  consumer.write({ 'chat.json': JSON.stringify(messages) });
  await consumer.run('tracespec', ['spec', 'chat.json', '--runner', 'jest', '--agent', 'a.js', '--out', 'new/a.js']);
  expect(consumer.read('new/a.js').split('\n').slice(0, 3)).toEqual([
    "const { expect, test } = require('@jest/globals');",
    "const { harness } = require('tracespec');",
    'const { default: agentUnderTest } = require("../a.js");',
  ]);
});

test('losses are reported on exit, and a rejection that nobody awaits still ends the process', async () => {
  const { code, stderr } = await consumer.run('node', ['faults.mjs']);
  expect(code).toBe(1);
  expect(stderr).toContain('nobody awaits this');
  expect(stderr).toContain('logSink dropped 2 records (3 in all): Error [withheld, 6 characters]');
  expect(consumer.read('crashed.jsonl').trim().split('\n')).toHaveLength(3);
});

test('a run in which the model made a tool up becomes a spec that passes', async () => {
  const project = createConsumer({
    'agent.mjs': `
      import { traceTools } from 'tracespec';
      export async function agent(question) {
        const messages = [{ role: 'user', content: question }];
        const tools = [{ type: 'function', function: { name: 'look' } }];
        for (;;) {
          const body = JSON.stringify({ model: 'gpt-4o', messages, tools });
          const reply = await fetch('http://127.0.0.1:9/v1/chat/completions', { method: 'POST', body });
          const { message } = (await reply.json()).choices[0];
          if (!message.tool_calls) return message.content;
          messages.push(message, { role: 'tool', tool_call_id: message.tool_calls[0].id, content: 'No such tool' });
        }
      }
      export const toolbox = traceTools({ look() {} });`,
    'log.mjs': `
      import { harness, sessionSink } from 'tracespec';
      import { agent } from './agent.mjs';
      const script = [{ toolCalls: [{ name: 'look-up', args: {} }] }, { text: 'Sorry' }];
      await harness(agent, { script, sinks: [sessionSink('full.jsonl', { content: 'full' })] }).run('Hi');`,
    'vitest.config.mjs': consumer.read('vitest.config.mjs'),
  });
  await project.run('node', ['log.mjs']);
  await project.run('tracespec', [
    'spec',
    'full.jsonl',
    '--agent',
    'agent.mjs#agent',
    '--tools',
    'agent.mjs#toolbox',
    '--out',
    'made-up.spec.mjs',
  ]);
  expect(project.read('made-up.spec.mjs')).toContain('{ name: "look-up", args: {}, status: "invalid" }');
  expect((await project.run('vitest', ['run'])).output).toMatch(/Tests +1 passed \(1\)/);
});
