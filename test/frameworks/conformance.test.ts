import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { harness, traceTools } from 'tracespec';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { isBefore } from '../../src/trace/trace.ts';
import { brief } from './brief.ts';
import * as aiSdk from './drivers/ai-sdk.ts';
import { langChain, langGraph } from './drivers/langchain.ts';
import * as mastra from './drivers/mastra.ts';
import { mcpV1, mcpV2 } from './drivers/mcp.ts';
import * as openAiAgents from './drivers/openai-agents.ts';
import { plan, servePlans, USAGE } from './planned-model.ts';

const server = await servePlans();
const recordings = mkdtempSync(join(tmpdir(), 'tracespec-frameworks-'));
afterAll(() => (rmSync(recordings, { recursive: true }), server.close()));

const MCP_LACKS = ['Mock model', 'Agent names', 'Pending approval'];
/** Wrapped tools take the same path in LangGraph as in LangChain, and in MCP v1 as in v2. */
const SAME_AS_SIBLING = 'with traceTools';

/** `lacks` names what a framework does not have, as opposed to what tracespec fails at. */
const frameworks: Record<string, { create: (options: any) => any; lacks?: string[] }> = {
  'AI SDK': aiSdk,
  'OpenAI Agents': openAiAgents,
  LangChain: { create: langChain },
  LangGraph: { create: langGraph, lacks: [SAME_AS_SIBLING] },
  Mastra: mastra,
  'MCP v1': { create: mcpV1, lacks: [...MCP_LACKS, SAME_AS_SIBLING] },
  'MCP v2': { create: mcpV2, lacks: MCP_LACKS },
};

const lookup = (id) => ({ name: 'lookup', args: { id } });
const delegate = (...replies) => ({ name: 'delegate', args: { input: plan(...replies) } });

/** An MCP tool's value is the text of its result. */
const valueOf = ({ result }) => (result.content ? JSON.parse(result.content[0].text) : result);

function expectSteps(run, steps) {
  expect(run.gaps).toEqual([]);
  expect(run.modelCalls).toHaveLength(steps);
  expect(run.metrics).toMatchObject({
    inputTokens: steps * USAGE.inputTokens,
    outputTokens: steps * USAGE.outputTokens,
  });
}

async function succeeds(build, options?) {
  const { agent, ran } = await build(options);
  const run = await agent.run(plan([lookup(1)], [lookup(2)]));
  expect(run.output).toBe('Done');
  expect(brief(run)).toEqual(['lookup ok true', 'lookup ok true']);
  expect(run.toolCalls).toMatchObject([
    { id: 'call_0_0', args: { id: 1 }, step: 1, parentId: null },
    { id: 'call_1_0', args: { id: 2 }, step: 2, parentId: null },
  ]);
  expect(run.toolCalls.map(valueOf)).toEqual([{ found: 1 }, { found: 2 }]);
  expect(run.toolCalls[0].durationMs).toBeGreaterThan(0);
  expect(isBefore(run.toolCalls[0], run.toolCalls[1])).toBe(true);
  expect(run.messages.filter(({ role }) => role === 'assistant')).toMatchObject([{ text: 'Done' }]);
  expect(ran).toEqual([1, 2]);
  expectSteps(run, 3);
}

const scenarios = {
  Success: succeeds,

  async 'Thrown tool'(build) {
    const run = await (await build()).agent.run(plan([{ name: 'explode' }]));
    expect(brief(run)).toEqual(['explode error true']);
    expect(run.toolCalls[0].error.message).toBe('the disk is full');
    expectSteps(run, 2);
  },

  async 'Invalid arguments'(build) {
    const { agent, ran } = await build();
    const run = await agent.run(plan([lookup('seven'), lookup(1)]));
    expect(brief(run)).toEqual(['lookup invalid false', 'lookup ok true']);
    expect(run.toolCalls[0].args).toEqual({ id: 'seven' });
    expect(ran).toEqual([1]);
    expectSteps(run, 2);
  },

  async 'Unknown tool'(build) {
    const run = await (await build()).agent.tryRun(plan([{ name: 'teleport' }]));
    expect(brief(run)).toEqual(['teleport invalid false']);
  },

  async 'Parallel calls'(build) {
    const run = await (await build()).agent.run(plan([lookup(4), lookup(1), lookup(4)]));
    expect(run.toolCalls.map((call) => [call.id, call.step, valueOf(call).found])).toEqual([
      ['call_0_0', 1, 4],
      ['call_0_1', 1, 1],
      ['call_0_2', 1, 4],
    ]);
    expect(isBefore(run.toolCalls[1], run.toolCalls[2])).toBe(false);
    expectSteps(run, 2);
  },

  Streaming: (build) => succeeds(build, { stream: true }),

  async 'Sub-agents'(build) {
    const run = await (await build()).agent.run(plan([lookup(1)], [delegate([lookup(2)]), delegate([lookup(3)])]));
    const lookups = run.toolCalls.filter(({ name }) => name === 'lookup');
    expect(lookups.map((call) => [call.args.id, valueOf(call).found, call.parentId]).sort()).toEqual([
      [1, 1, null],
      [2, 2, 'call_1_0'],
      [3, 3, 'call_1_1'],
    ]);
    expect(brief(run).sort()).toEqual([...Array(2).fill('delegate ok true'), ...Array(3).fill('lookup ok true')]);
    const parents = run.modelCalls.map(({ parentId }) => parentId ?? 'top');
    expect(parents.sort().join()).toBe('call_1_0,call_1_0,call_1_1,call_1_1,top,top,top');
    expectSteps(run, 7);
  },

  async 'Agent names'(build) {
    const run = await (await build()).agent.run(plan([delegate([lookup(2)])]));
    expect(run.toolCalls.map(({ agent }) => agent)).toEqual(['lead', 'clerk']);
    expect(run.modelCalls.map(({ agent }) => agent)).toEqual(['lead', 'clerk', 'clerk', 'lead']);
  },

  async 'Concurrent runs'(build) {
    const { agent } = await build();
    const ids = [1, 2, 3, 4];
    const runs: any[] = await Promise.all(ids.map((id) => agent.run(plan([lookup(id)]))));
    expect(runs.map((run) => run.toolCalls.map(({ args }) => args.id))).toEqual(ids.map((id) => [id]));
    for (const run of runs) expectSteps(run, 2);
  },

  async 'Pending approval'(build) {
    const { agent, ran } = await build({ approvals: true });
    const run = await agent.run(plan([{ name: 'refund', args: { id: 9 } }]));
    expect(brief(run)).toEqual(['refund unfinished false']);
    expect(ran).toEqual([]);
  },

  async Stubs(build) {
    const { agent, ran } = await build();
    const run = await agent.run(plan([lookup(1)]), { stubs: { lookup: ({ id }) => ({ stubbed: id }) } });
    expect(run.toolCalls).toMatchObject([{ result: { stubbed: 1 }, status: 'ok', executed: false, stubbed: true }]);
    expect(ran).toEqual([]);
    expectSteps(run, 2);
  },

  async Faults(build) {
    const { agent, ran } = await build();
    const faults = [
      { tool: 'lookup', call: 1, kind: 'throw' },
      { tool: 'lookup', call: 2, kind: 'lost-reply' },
    ];
    const run = await agent.run(plan([lookup(1)], [lookup(2)], [lookup(3)]), { faults });
    expect(brief(run)).toEqual(['lookup error false', 'lookup error true', 'lookup ok true']);
    expect(ran).toEqual([2, 3]);
    expectSteps(run, 4);
  },

  async Replay(build) {
    const { agent, ran } = await build();
    const options = { recording: { folder: mkdtempSync(join(recordings, 'run-')), tools: ['lookup'] } };
    const prompt = plan([lookup(1)], [lookup(2)]);
    vi.stubEnv('TRACESPEC_MODE', 'record');
    const recorded = await agent.run(prompt, options);
    const { hits } = server;
    vi.stubEnv('TRACESPEC_MODE', 'replay');
    const replayed = await agent.run(prompt, options).finally(vi.unstubAllEnvs);
    expect(replayed.toolCalls.map(valueOf)).toEqual(recorded.toolCalls.map(valueOf));
    expect([ran, server.hits]).toEqual([[1, 2], hits]);
    expectSteps(replayed, 3);
  },

  async Limits(build) {
    const { agent, ran } = await build();
    const run = await agent.tryRun(plan([lookup(1)], [lookup(2)], [lookup(3)]), { limits: { toolCalls: 1 } });
    expect(run.status).not.toBe('completed');
    await sleep(10);
    expect(ran).toEqual([1]);
  },
};

const VARIANTS = [
  { variant: 'over HTTP', url: `${server.url}/v1`, wrapped: false },
  { variant: 'with traceTools', url: `${server.url}/v1`, wrapped: true },
  { variant: 'Mock model', url: undefined, wrapped: false },
];

function builderFor(create, { url, wrapped }) {
  return async (options = {}) => {
    const ran: number[] = [];
    const work = async ({ id }) => (await sleep(id), ran.push(id), { found: id });
    const bodies = { lookup: work, refund: work, explode: () => Promise.reject(new RangeError('the disk is full')) };
    const ask = await create({ url, bodies: wrapped ? traceTools(bodies) : bodies, ...options });
    return { agent: harness((prompt) => ask(prompt)), ran };
  };
}

/** By row, then by framework. A cell is "yes" only if every test behind it passed. */
const results: Record<string, Record<string, string>> = {};

for (const [framework, { create, lacks = [] }] of Object.entries(frameworks)) {
  if (lacks.includes('Mock model')) (results['Mock model'] ??= {})[framework] = 'n/a';
  describe.each(VARIANTS.filter(({ variant }) => !lacks.includes(variant)))(
    `${framework}, $variant`,
    ({ variant, ...setup }) => {
      for (const [scenario, check] of Object.entries(scenarios)) {
        const rows = variant === 'Mock model' ? [scenario, variant] : [scenario];
        if (lacks.includes(scenario)) {
          (results[scenario] ??= {})[framework] = 'n/a';
          continue;
        }
        test(scenario, async ({ onTestFailed }) => {
          for (const row of rows) (results[row] ??= {})[framework] ??= 'yes';
          onTestFailed(() => rows.forEach((row) => (results[row][framework] = 'no')));
          await check(builderFor(create, setup));
        });
      }
    },
  );
}

test('the support table in the docs is these results', () => {
  const page = readFileSync(new URL('../../docs/frameworks.md', import.meta.url), 'utf8');
  const lines = page.split('## Support')[1].split('\n## ')[0].split('\n');
  const cellsOf = (line) =>
    line
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.trim());
  const [[, ...names], , ...rows] = lines.filter((line) => line.startsWith('|')).map(cellsOf);
  const table = rows.map(([row, ...cells]) => [row, Object.fromEntries(names.map((name, at) => [name, cells[at]]))]);
  expect(Object.fromEntries(table)).toEqual(results);
});
