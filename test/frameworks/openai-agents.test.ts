import { EventEmitter } from 'node:events';
import { addTraceProcessor, Agent, run, Runner, setDefaultOpenAIKey, shellTool, tool } from '@openai/agents';
import { assistantMessage, ScriptedModel } from '@openai/agents/testing';
import { harness } from 'tracespec';
import { plan } from 'tracespec/conformance';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { brief, calling, DONE } from './brief.ts';
import { modelFor } from './drivers/openai-agents.ts';

setDefaultOpenAIKey('none');
const script = [calling('pay', { usd: 5 }), DONE];
const payTool = (options): any =>
  tool({ name: 'pay', description: '', parameters: z.object({ usd: z.number() }), ...options });
const cashier = (options) => new Agent({ name: 'cashier', tools: [payTool(options)] });
const tracing = (agent, runner = new Runner()) =>
  harness(async () => (await runner.run(agent, 'go')).finalOutput, { script });
const fails = () => Promise.reject(new RangeError('no funds'));

test('leaves tracing off, and outside a run the tool is as it was', async () => {
  const heard = vi.fn(async () => {});
  addTraceProcessor({
    onTraceStart: heard,
    onTraceEnd: heard,
    onSpanStart: heard,
    onSpanEnd: heard,
    shutdown: async () => {},
    forceFlush: async () => {},
  });
  const agent = cashier({ execute: fails });
  const before = { ...agent.tools[0] };
  await tracing(agent).run('go');
  expect({ ...agent.tools[0] }).toEqual(before);
  expect(heard).not.toHaveBeenCalled();
});

test('sees the real error, while the model gets the output of errorFunction', async () => {
  const errorFunction = vi.fn((_context, error) => `sorry: ${error.name}`);
  const agent = cashier({ execute: fails, errorFunction });
  const told: string[] = [];
  agent.on('agent_tool_end', (_context, _tool, output) => told.push(output));
  const trace = await tracing(agent, new Runner({ tracingDisabled: true })).run('go');
  expect(trace.toolCalls).toMatchObject([{ error: { name: 'RangeError', message: 'no funds' }, agent: 'cashier' }]);

  await tracing(agent).run('go', { stubs: { pay: new TypeError('stubbed') } });
  expect(told).toEqual(['sorry: RangeError', 'sorry: TypeError']);
  expect(errorFunction).toHaveBeenCalledTimes(2);
});

test('without an errorFunction the run fails as it would unobserved', async () => {
  const trace = await tracing(cashier({ execute: fails, errorFunction: null })).tryRun('go');
  expect(trace.error?.message).toBe('Failed to run function tools: RangeError: no funds');
  expect(brief(trace)).toEqual(['pay error true']);
});

test('a body that catches its own errors has not failed', async () => {
  const trace = await tracing(cashier({ execute: () => fails().catch(() => 'recovered') })).run('go');
  expect(trace).toHaveCalledTool('pay', { usd: 5 }, { status: 'ok', result: 'recovered' });
});

test('no stub answers invalid arguments', async () => {
  const stub = vi.fn();
  const trace = await tracing(cashier({ execute: fails })).run('go', {
    script: [calling('pay', { usd: 'five' }), DONE],
    stubs: { pay: stub },
  });
  expect(brief(trace)).toEqual(['pay invalid false']);
  expect(stub).not.toHaveBeenCalled();
});

test('a tool with an invoke of its own takes stubs and faults', async () => {
  const invoke = vi.fn(async () => 'paid');
  const agent = new Agent({ name: 'cashier', tools: [{ ...payTool({ execute: fails }), invoke }] });
  expect(brief(await tracing(agent).run('go', { stubs: { pay: 1 } }))).toEqual(['pay ok false']);
  expect(brief(await tracing(agent).tryRun('go', { faults: [{ tool: 'pay', call: 1, kind: 'throw' }] }))).toEqual([
    'pay error false',
  ]);
  expect(invoke).not.toHaveBeenCalled();
});

test('a guardrail denies a call', async () => {
  const refuses = { name: 'cap', run: async () => ({ behavior: { type: 'rejectContent', message: 'too much' } }) };
  const trace = await tracing(cashier({ execute: fails, inputGuardrails: [refuses] })).run('go');
  expect(brief(trace)).toEqual(['pay denied false']);
});

test('a timeout is an error', async () => {
  const trace = await tracing(cashier({ execute: () => new Promise(() => {}), timeoutMs: 1 })).run('go');
  expect(trace.toolCalls).toMatchObject([
    { status: 'error', error: { message: expect.stringContaining('timed out') } },
  ]);
});

test.each([
  ['approve', 'pay ok true'],
  ['reject', 'pay denied false'],
])('%s within the run', async (decision, expected) => {
  const agent = cashier({ execute: () => 'paid', needsApproval: true });
  const trace = await harness(
    async () => {
      const { state, interruptions } = await run(agent, 'go');
      state[decision](interruptions[0]);
      await run(agent, state);
    },
    { script },
  ).run('go');
  expect(brief(trace)).toEqual([expected]);
});

test.each([
  ['model', () => ({ model: modelFor(undefined) })],
  ['modelProvider', () => ({ modelProvider: { getModel: () => modelFor(undefined) } })],
])("a handoff, with a mock as the runner's %s", async (_, config) => {
  const triage = new Agent({ name: 'triage', handoffs: [cashier({ execute: () => 'paid' })] });
  const prompt = plan([{ name: 'transfer_to_cashier' }], [{ name: 'pay', args: { usd: 5 } }]);
  const trace = await harness(() => new Runner(config()).run(triage, prompt)).run('go');
  expect(trace.handoffs).toMatchObject([{ from: 'triage', to: 'cashier' }]);
  expect(trace).toHaveCalledToolsInOrder([
    { name: 'transfer_to_cashier', status: 'ok' },
    { name: 'pay', agent: 'cashier' },
  ]);
  expect(trace.modelCalls.map(({ agent }) => agent)).toEqual(['triage', 'cashier', 'cashier']);
});

test("another library's events of the same name are left alone", async () => {
  const listener = vi.fn();
  const emits = () => new EventEmitter().on('agent_tool_start', listener).emit('agent_tool_start', 1, { name: 'x' });
  const trace = await harness(emits).run('go');
  expect([trace.output, trace.toolCalls, listener.mock.calls]).toEqual([true, [], [[1, { name: 'x' }]]]);
});

const sorry = () => payTool({ execute: fails, errorFunction: () => 'sorry' });
const behind = (pay, wait?) => ({ ...pay, invoke: async (...params) => (wait && (await wait), pay.invoke(...params)) });

test.each([
  ['wrapped', () => behind(sorry()), 'no funds'],
  ['wrapped in async code', () => behind(sorry(), true), 'Error running tool (non-fatal)'],
  ['frozen', () => Object.freeze(sorry()), 'Error running tool (non-fatal)'],
])('an error is still an error in a tool that is %s', async (_, make, message) => {
  const trace = await tracing(new Agent({ name: 'cashier', tools: [make()] })).run('go');
  expect(trace.toolCalls).toMatchObject([{ status: 'error', executed: true, error: { message } }]);
});

test('where no sign of an error can be seen, the check cannot tell', async () => {
  const agent = new Agent({ name: 'cashier', tools: [behind(sorry(), true)] });
  const trace = await tracing(agent, new Runner({ tracingDisabled: true })).run('go');
  expect(() => expect(trace).toHaveNoToolErrors()).toThrowErrorMatchingInlineSnapshot(`
    [CannotTellError: Cannot tell: the OpenAI Agents SDK did not show whether pay failed. Leave the runner's tracingDisabled unset under test, where tracing is off anyway.

    Timeline: 2 steps, 1 tool call
      user "go"
      step 1  [cashier]  gpt-5.6-luna
        1. pay({ usd: 5 })  ok -> "sorry"
      step 2  [cashier]  gpt-5.6-luna
        says "Done"]
  `);
});

test("an MCP server's error, which the SDK hands on as a result", async () => {
  const server: any = {
    name: 'bank',
    listTools: async () => [{ name: 'pay', inputSchema: { type: 'object', properties: {} } }],
    // As the SDK's own servers answer.
    callTool: async () => Object.defineProperty([{ type: 'text', text: 'no funds' }], 'isError', { value: true }),
  };
  const trace = await tracing(new Agent({ name: 'cashier', mcpServers: [server] })).run('go');
  expect(trace.toolCalls).toMatchObject([{ status: 'error', error: { message: 'no funds' } }]);
});

test('an agent as a tool is one call, although it waited for approval', async () => {
  const desk = cashier({ execute: () => 'paid', needsApproval: true }).asTool({
    toolName: 'desk',
    toolDescription: '',
  });
  const lead = new Agent({ name: 'lead', tools: [desk] });
  const trace = await harness(async () => {
    const { state, interruptions } = await run(lead, 'go');
    state.approve(interruptions[0]);
    await run(lead, state);
  }).run('go', { script: [calling('desk', { input: 'pay' }), ...script, DONE] });
  expect(brief(trace)).toEqual(['desk ok true', 'pay ok true']);
});

test('of two handoffs the first is followed, and onlyStubs lets it pass', async () => {
  const triage = new Agent({ name: 'triage', handoffs: [cashier({ execute: fails }), new Agent({ name: 'clerk' })] });
  const toolCalls = ['cashier', 'clerk'].map((name) => ({ name: `transfer_to_${name}`, args: {} }));
  const trace = await tracing(triage).run('go', { script: [{ toolCalls }, DONE], onlyStubs: true });
  expect(brief(trace)).toEqual(['transfer_to_cashier ok true', 'transfer_to_clerk denied false']);
});

test('a shell tool is traced, and never run in place of a stub', async () => {
  const shell = { run: vi.fn(async () => ({ output: [] })) };
  const action = { commands: ['ls'] };
  const traced = harness(() => {
    const model = new ScriptedModel([
      [{ type: 'shell_call', callId: 's1', status: 'completed', action }],
      [assistantMessage('Done')],
    ]);
    return run(new Agent({ name: 'admin', model, tools: [shellTool({ shell })] }), 'go');
  });
  await expect(traced.run('go', { stubs: { shell: '' } })).rejects.toThrow('cannot be applied');
  expect((await traced.run('go')).toolCalls).toMatchObject([
    { name: 'shell', args: action, status: 'ok', executed: true },
  ]);
  expect(shell.run).toHaveBeenCalledOnce();
});
