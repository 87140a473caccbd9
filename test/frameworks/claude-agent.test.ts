import { readFileSync } from 'node:fs';
import { harness, loadTraces, record, traceClaudeAgent, traceTools } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { corpusPath, describeCorpus } from '../support/corpus.ts';

/** Stands for `query()`, where the relay does not see its process. compat/processes runs the real one. */
function play(messages, onClose = () => {}) {
  async function* query() {
    try {
      for (const message of messages) yield typeof message === 'function' ? await message() : message;
    } finally {
      onClose();
    }
  }
  return Object.assign(query(), { interrupt: () => 'interrupted' });
}

async function lastResult(query) {
  let text;
  for await (const message of query) if (message.type === 'result') text = message.result;
  return text;
}

const init = { type: 'system', subtype: 'init', tools: ['Bash', 'mcp__shop__refund'] };
const says = (id, ...content) => ({
  type: 'assistant',
  parent_tool_use_id: null,
  message: {
    id,
    type: 'message',
    role: 'assistant',
    model: 'claude-haiku-4-5',
    content,
    usage: { input_tokens: 5, output_tokens: 1 },
  },
});
const uses = (id, name, input) => says(`msg_${id}`, { type: 'tool_use', id, name, input });
const answers = (id, content, isError = false) => ({
  type: 'user',
  parent_tool_use_id: null,
  message: { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content, is_error: isError }] },
});
const result = (fields = {}) => ({
  type: 'result',
  subtype: 'success',
  result: 'Done',
  total_cost_usd: 0.25,
  modelUsage: { haiku: { inputTokens: 100, outputTokens: 20, cacheReadInputTokens: 0, cacheCreationInputTokens: 0 } },
  ...fields,
});
const session = [
  init,
  uses('t1', 'Bash', { command: 'ls' }),
  answers('t1', 'a.txt'),
  says('end', { type: 'text', text: 'Done' }),
  result(),
];

const agent = harness((messages: any[]) => lastResult(traceClaudeAgent(play(messages))));

describeCorpus('recorded streams', () => {
  test.each(['task-subagent-spans', 'tool-spans-from-messages'])('%s is traced as it is imported', async (name) => {
    const path = corpusPath(`claude-code/stream--query-${name}.jsonl`);
    const lines = readFileSync(path, 'utf8').trim().split('\n');
    const run = await agent.run(lines.map((line) => JSON.parse(line)));
    const [imported] = await loadTraces(path);
    const calls = ({ toolCalls }) =>
      toolCalls.map(({ name, args, result, status, parentId, agent }) => ({
        name,
        args,
        result,
        status,
        parentId,
        agent,
      }));
    expect(run).toHaveCalledTool('Bash', undefined, { status: 'ok' });
    expect(calls(run)).toEqual(calls(imported));
    expect(run.metrics.costUsd).toBeGreaterThan(0);
    expect({ ...run.metrics, durationMs: 0 }).toEqual({ ...imported.metrics, durationMs: 0 });
    expect(run.gaps).toEqual([]);
  });
});

describe('traceClaudeAgent', () => {
  test('passes on the very messages, and the methods of the query', async () => {
    const seen: unknown[] = [];
    const run = await harness(async () => {
      const query = traceClaudeAgent(play(session));
      seen.push((await query.next()).value);
      for await (const message of query) seen.push(message);
      return query.interrupt();
    }).run('go');
    expect(seen.every((message, index) => message === session[index])).toBe(true);
    expect(seen).toHaveLength(session.length);
    expect(run.output).toBe('interrupted');
  });

  test('reads a query that the agent returns unread', async () => {
    expect(await harness(() => traceClaudeAgent(play(session))).run('go')).toHaveCalledTool('Bash', { command: 'ls' });
  });

  test('tells errors from denials', async () => {
    const run = await agent.run([
      init,
      uses('t1', 'Bash', { command: 'cat x' }),
      answers('t1', 'no such file', true),
      uses('t2', 'Bash', { command: 'rm x' }),
      answers('t2', 'not allowed', true),
      result({ permission_denials: [{ tool_use_id: 't2' }] }),
    ]);
    expect(run.toolCalls).toMatchObject([{ status: 'error' }, { status: 'denied', executed: false }]);
  });

  test("adds up several queries and the agent's own model calls", async () => {
    const run = await harness(async () => {
      await lastResult(traceClaudeAgent(play(session)));
      await lastResult(traceClaudeAgent(play(session)));
      record({ type: 'model-call', model: 'own', usage: { inputTokens: 7, outputTokens: 3 }, costUsd: 0.125 });
    }).run('go');
    expect(run.metrics).toMatchObject({ inputTokens: 207, outputTokens: 43, costUsd: 0.625 });
    expect(run).toHaveCalledToolTimes('Bash', 2);
  });

  test('cannot tell the cost of a query that was left early', async () => {
    const run = await agent.run(session.slice(0, 3));
    expect(() => expect(run).toCostLessThan(1)).toThrow(/^Cannot tell/);
    expect(() => expect(run).not.toHaveCalledTool('mcp__shop__refund')).toThrow(
      'was not read as far as its result message',
    );
  });

  test('cannot tell while a task runs in the background', async () => {
    const running = (...tasks) => ({ type: 'system', subtype: 'background_tasks_changed', tasks });
    const left = await agent.run([running({ task_id: 'a' }), ...session]);
    expect(() => expect(left).toCostLessThan(1)).toThrow('while a task ran in the background');
    expect(await agent.run([running({ task_id: 'a' }), running(), ...session])).toCostLessThan(1);
  });

  test('counts an in-process tool once, and stubs it', async () => {
    const tools = traceTools({ mcp__shop__refund: async (_args) => 'real' });
    const name = 'mcp__shop__refund';
    const runs = async () => answers('t1', await tools[name]({ id: 7 }));
    const stream = [init, uses('t1', name, { id: 7 }), runs, result()];
    const run = await agent.run(stream, { tools, stubs: { [name]: 'stubbed' } });
    expect(run.toolCalls).toMatchObject([{ id: 't1', step: 1, result: 'stubbed', executed: false }]);
  });

  test('closes the query before a built-in tool that has a stub can be called', async () => {
    const reached: string[] = [];
    const stream = [init, () => (reached.push('model'), session[1]), ...session.slice(2)];
    const stubbed = harness(() => lastResult(traceClaudeAgent(play(stream, () => reached.push('closed')))));
    await expect(stubbed.run('go', { stubs: { Bash: '' } })).rejects.toThrow('The stub for Bash cannot be applied');
    await expect.poll(() => reached).toEqual(['closed']);
  });

  test('a message that it cannot read is a gap, not an error', async () => {
    const run = await agent.run([{ type: 'assistant', message: 7 }, result()]);
    expect(run.output).toBe('Done');
    expect(run.gaps[0].reason).toMatch(/^the Claude Agent SDK adapter failed/);
  });

  test('changes nothing outside a run, and refuses what is no query', () => {
    const query = play(session);
    expect(traceClaudeAgent(query)).toBe(query);
    expect(() => traceClaudeAgent(play as any)).toThrowErrorMatchingInlineSnapshot(
      `[UsageError: traceClaudeAgent takes what query() returns, but got [function play].]`,
    );
  });
});
