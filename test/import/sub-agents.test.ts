import { loadTraces, toTrace, toTraces } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { scratch } from './runs.ts';

const { save } = scratch();

describe('Claude', () => {
  const usage = { input_tokens: 100, output_tokens: 1 };
  const says = (id, block, more = {}) => ({
    type: 'assistant',
    message: { id, model: 'claude-haiku-4-5', content: [block], usage },
    ...more,
  });
  const calls = (id, name, more?) => says(`m-${id}`, { type: 'tool_use', id, name, input: {} }, more);
  const answers = (id, more = {}) => ({
    type: 'user',
    message: { content: [{ type: 'tool_result', tool_use_id: id, content: 'ok' }] },
    ...more,
  });
  const result = (outputTokens, more = {}) => ({
    type: 'result',
    modelUsage: { 'claude-haiku-4-5': { inputTokens: 200, outputTokens } },
    total_cost_usd: outputTokens / 1000,
    ...more,
  });
  const inProgress = (message) => ({
    type: 'progress',
    parentToolUseID: 'a',
    data: { type: 'agent_progress', message },
  });

  test.each([
    ['a parent id', [calls('b', 'Bash', { parent_tool_use_id: 'a' })]],
    ['a side chain', [calls('b', 'Bash', { isSidechain: true })]],
    ['progress lines', [inProgress(calls('b', 'Bash'))]],
  ])('a sub-agent marked by %s is nested', (_, inner) => {
    const trace = toTrace([calls('a', 'Task'), ...inner, answers('a')]);
    expect(trace.toolCalls).toMatchObject([{ name: 'Task' }, { name: 'Bash', parentId: 'a' }]);
    expect(trace).not.toHaveCalledTool('Write');
  });

  test('a sub-agent whose lines are elsewhere is a gap', () => {
    expect(() => expect(toTrace([calls('a', 'Task'), answers('a')])).not.toHaveCalledTool('Bash')).toThrow(
      'a sub-agent ran',
    );
  });

  test('the last running total counts, and denials are read', () => {
    const denial = { permission_denials: [{ tool_use_id: 'a' }] };
    const trace = toTrace([calls('a', 'Bash'), answers('a'), result(40, denial), calls('b', 'Read'), result(90)]);
    expect(trace.metrics).toMatchObject({ inputTokens: 200, outputTokens: 90, costUsd: 0.09 });
    expect(trace.toolCalls[0]).toMatchObject({ status: 'denied', executed: false });
  });

  test('placeholder counts pass no budget', () => {
    const trace = toTrace([calls('a', 'Bash')]);
    expect(trace.metrics.outputTokens).toBe(1);
    expect(() => expect(trace).toCostLessThan(1)).toThrow('Cannot tell');
    expect(() => expect(trace).toUseFewerTokensThan(500)).toThrow('Cannot tell');
  });

  test('a prompt logged before the session has an id belongs to it', () => {
    const prompt = { type: 'user', message: { content: 'Go' }, session_id: '' };
    expect(toTrace([prompt, calls('a', 'Read', { session_id: 'x' })])).toMatchObject({ id: 'x', input: 'Go' });
  });

  test('sessions that interleave in a log are separate runs', () => {
    const lines = ['x', 'y', 'x'].map((session_id, at) => calls(`c${at}`, 'Read', { session_id }));
    expect(toTraces(lines).map(({ id, toolCalls }) => [id, toolCalls.length])).toEqual([
      ['x', 2],
      ['y', 1],
    ]);
  });
});

describe('ATIF', () => {
  const trajectory = (name, link?) => ({
    schema_version: 'ATIF-v1.6',
    final_metrics: { total_prompt_tokens: 9, total_completion_tokens: 1 },
    steps: [
      {
        source: 'agent',
        tool_calls: [{ tool_call_id: name, function_name: name, arguments: {} }],
        observation: {
          results: [{ source_call_id: name, subagent_trajectory_ref: link && [{ trajectory_path: link }] }],
        },
      },
    ],
  });

  test('linked trajectories beside the file are nested, even if they link back', async () => {
    save('clerk.json', JSON.stringify(trajectory('purge', 'main.json')));
    const [trace] = await loadTraces(save('main.json', JSON.stringify(trajectory('clerk', '/logs/clerk.json'))));
    expect(trace.toolCalls).toMatchObject([{ name: 'clerk' }, { name: 'purge', parentId: 'clerk', status: 'ok' }]);
  });

  test('a link that cannot be followed is a gap', () => {
    expect(() => expect(toTrace(trajectory('clerk', 'gone.json'))).not.toHaveCalledTool('purge')).toThrow('gone.json');
  });
});
