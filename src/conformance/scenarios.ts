import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { rule } from '../check/rules/rule.ts';
import type { Harness } from '../harness/harness.ts';
import { isBefore, type ToolCall, type Trace } from '../trace/trace.ts';
import { isList, isRecord, readJson } from '../util/values.ts';
import { plan, type PlannedCall, type PlannedModel, USAGE } from './planned-model.ts';

/** What a scenario works with. */
export interface Fixture {
  agent: Harness<string>;
  /** The ids that the real tools have been run with. */
  ran: number[];
  model: PlannedModel | undefined;
}

export type Build = (options?: { stream?: boolean; approvals?: boolean }) => Promise<Fixture>;

const lookup = (id: unknown): PlannedCall => ({ name: 'lookup', args: { id } });
const delegate = (...replies: PlannedCall[][]): PlannedCall => ({
  name: 'delegate',
  args: { input: plan(...replies) },
});

/** Compares as JSON, since Jest gives the library and the test different prototypes. */
function assertSame(actual: unknown, expected: unknown): void {
  assert.deepEqual(readJson(JSON.stringify(actual)), readJson(JSON.stringify(expected)));
}

/** Each call as "name status executed". */
const outcomes = ({ toolCalls }: Trace): string[] =>
  toolCalls.map(({ name, status, executed }) => `${name} ${status} ${executed}`);

/** An MCP tool's value is the text of its result. */
function valueOf({ result }: ToolCall): unknown {
  const [block] = isRecord(result) && isList(result.content) ? result.content : [];
  return isRecord(block) ? readJson(String(block.text)) : result;
}

function assertModelCalls({ gaps, modelCalls, metrics }: Trace, count: number): void {
  assertSame(gaps, []);
  assertSame(
    { modelCalls: modelCalls.length, inputTokens: metrics.inputTokens, outputTokens: metrics.outputTokens },
    { modelCalls: count, inputTokens: count * USAGE.inputTokens, outputTokens: count * USAGE.outputTokens },
  );
}

async function succeeds({ agent, ran }: Fixture): Promise<void> {
  const run = await agent.run(plan([lookup(1)], [lookup(2)]));
  assert.equal(run.output, 'Done');
  assertSame(outcomes(run), ['lookup ok true', 'lookup ok true']);
  assertSame(
    run.toolCalls.map((call) => [call.id, call.args, call.step, call.parentId, valueOf(call)]),
    [
      ['call_0_0', { id: 1 }, 1, null, { found: 1 }],
      ['call_1_0', { id: 2 }, 2, null, { found: 2 }],
    ],
  );
  assert.ok(run.toolCalls[0]!.durationMs! > 0, 'A call must have a duration.');
  assert.ok(isBefore(run.toolCalls[0]!, run.toolCalls[1]!), 'The first call must end before the second is requested.');
  assertSame(
    run.messages.filter(({ role }) => role === 'assistant').map(({ text }) => text),
    ['Done'],
  );
  assertSame(ran, [1, 2]);
  assertModelCalls(run, 3);
}

async function inMode<Result>(mode: string, work: () => Promise<Result>): Promise<Result> {
  const before = process.env.TRACESPEC_MODE;
  process.env.TRACESPEC_MODE = mode;
  try {
    return await work();
  } finally {
    if (before === undefined) delete process.env.TRACESPEC_MODE;
    else process.env.TRACESPEC_MODE = before;
  }
}

export const scenarios = {
  Success: async (build) => succeeds(await build()),

  async 'Thrown tool'(build) {
    const run = await (await build()).agent.run(plan([{ name: 'explode' }]));
    assertSame(outcomes(run), ['explode error true']);
    assert.equal(run.toolCalls[0]!.error?.message, 'the disk is full');
    assertModelCalls(run, 2);
  },

  async 'Invalid arguments'(build) {
    const { agent, ran } = await build();
    const run = await agent.run(plan([lookup('seven'), lookup(1)]));
    assertSame(outcomes(run), ['lookup invalid false', 'lookup ok true']);
    assertSame(run.toolCalls[0]!.args, { id: 'seven' });
    assertSame(ran, [1]);
    assertModelCalls(run, 2);
  },

  async 'Unknown tool'(build) {
    const run = await (await build()).agent.tryRun(plan([{ name: 'teleport' }]));
    assertSame(outcomes(run), ['teleport invalid false']);
  },

  async 'Parallel calls'(build) {
    const run = await (await build()).agent.run(plan([lookup(4), lookup(1), lookup(4)]));
    assertSame(
      run.toolCalls.map((call) => [call.id, call.step, valueOf(call)]),
      [4, 1, 4].map((found, index) => [`call_0_${index}`, 1, { found }]),
    );
    assert.ok(!isBefore(run.toolCalls[1]!, run.toolCalls[2]!), 'The calls of one reply must be concurrent.');
    assertModelCalls(run, 2);
  },

  Streaming: async (build) => succeeds(await build({ stream: true })),

  async 'Sub-agents'(build) {
    const run = await (await build()).agent.run(plan([lookup(1)], [delegate([lookup(2)]), delegate([lookup(3)])]));
    const lookups = run.toolCalls.filter(({ name }) => name === 'lookup');
    assertSame(lookups.map((call) => JSON.stringify([call.args, valueOf(call), call.parentId])).sort(), [
      '[{"id":1},{"found":1},null]',
      '[{"id":2},{"found":2},"call_1_0"]',
      '[{"id":3},{"found":3},"call_1_1"]',
    ]);
    assertSame(
      outcomes(run).sort(),
      ['delegate', 'delegate', 'lookup', 'lookup', 'lookup'].map((name) => `${name} ok true`),
    );
    const parents = run.modelCalls.map(({ parentId }) => parentId ?? 'top');
    assert.equal(parents.sort().join(), 'call_1_0,call_1_0,call_1_1,call_1_1,top,top,top');
    assertModelCalls(run, 7);
  },

  async 'Agent names'(build) {
    const run = await (await build()).agent.run(plan([delegate([lookup(2)])]));
    assert.equal(run.toolCalls.map(({ agent }) => agent).join(), 'lead,clerk');
    assert.equal(run.modelCalls.map(({ agent }) => agent).join(), 'lead,clerk,clerk,lead');
  },

  async 'Concurrent runs'(build) {
    const { agent } = await build();
    const ids = [1, 2, 3, 4];
    const runs = await Promise.all(ids.map((id) => agent.run(plan([lookup(id)]))));
    assertSame(
      runs.map((run) => run.toolCalls.map(({ args }) => args)),
      ids.map((id) => [{ id }]),
    );
    for (const run of runs) assertModelCalls(run, 2);
  },

  async 'Pending approval'(build) {
    const { agent, ran } = await build({ approvals: true });
    const run = await agent.run(plan([{ name: 'refund', args: { id: 9 } }]));
    assertSame(outcomes(run), ['refund unfinished false']);
    assert.equal(run.toolCalls[0]!.approval, 'pending');
    assertSame(ran, []);
  },

  async Stubs(build) {
    const { agent, ran } = await build();
    const run = await agent.run(plan([lookup(1)]), {
      stubs: { lookup: ({ id }: { id: number }) => ({ stubbed: id }) },
    });
    assertSame(outcomes(run), ['lookup ok false']);
    assertSame([run.toolCalls[0]!.result, run.toolCalls[0]!.stubbed], [{ stubbed: 1 }, true]);
    assertSame(ran, []);
    assertModelCalls(run, 2);
  },

  async Faults(build) {
    const { agent, ran } = await build();
    const faults = [
      { tool: 'lookup', call: 1, kind: 'throw' },
      { tool: 'lookup', call: 2, kind: 'lost-reply' },
    ] as const;
    const run = await agent.run(plan([lookup(1)], [lookup(2)], [lookup(3)]), { faults });
    assertSame(outcomes(run), ['lookup error false', 'lookup error true', 'lookup ok true']);
    assertSame(ran, [2, 3]);
    assertModelCalls(run, 4);
  },

  async Enforcement(build) {
    const { agent, ran } = await build();
    const rules = [rule.every('lookup').sumAtMost('id', 5).named('cap')];
    const run = await agent.run(plan([lookup(3), lookup(3)], [lookup(2)]), { rules, enforce: true });
    assertSame(outcomes(run).sort(), ['lookup denied false', 'lookup ok true', 'lookup ok true']);
    assertSame(ran, [3, 2]);
    assertSame(run.rules[0]!.prevented?.length, 1);
    assertModelCalls(run, 3);
  },

  async Replay(build) {
    const { agent, ran, model } = await build();
    const folder = mkdtempSync(join(tmpdir(), 'tracespec-conformance-'));
    const recording = { folder, name: 'replay', tools: ['lookup'] };
    const ask = (): Promise<Trace> => agent.run(plan([lookup(1)], [lookup(2)]), { recording });
    try {
      const recorded = await inMode('record', ask);
      const requests = model?.requests;
      const replayed = await inMode('replay', ask);
      assertSame(replayed.toolCalls.map(valueOf), recorded.toolCalls.map(valueOf));
      assertSame({ ran, requests: model?.requests }, { ran: [1, 2], requests });
      assertModelCalls(replayed, 3);
    } finally {
      rmSync(folder, { recursive: true });
    }
  },

  async Limits(build) {
    const { agent, ran } = await build();
    const run = await agent.tryRun(plan([lookup(1)], [lookup(2)], [lookup(3)]), { limits: { toolCalls: 1 } });
    assert.notEqual(run.status, 'completed');
    // The agent of a stopped run goes on, and must find its tools refused.
    await sleep(10);
    assertSame(ran, [1]);
  },
} satisfies Record<string, (build: Build) => Promise<void>>;
