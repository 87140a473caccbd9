import { harness, traceClaudeAgent } from 'tracespec';
import { expect, test } from 'vitest';

// In your spec: import { query } from '@anthropic-ai/claude-agent-sdk'. This one plays back a short session.
async function* query(_options: { prompt: string }) {
  const content = [{ type: 'tool_use', id: 'toolu_1', name: 'Bash', input: { command: 'ls' } }];
  yield { type: 'assistant', message: { id: 'msg_1', role: 'assistant', model: 'claude-haiku-4-5', content } };
  const answer = [{ type: 'tool_result', tool_use_id: 'toolu_1', content: 'notes.txt' }];
  yield { type: 'user', message: { role: 'user', content: answer } };
  const modelUsage = { 'claude-haiku-4-5': { inputTokens: 900, outputTokens: 60 } };
  yield { type: 'result', subtype: 'success', result: 'One file.', total_cost_usd: 0.0012, modelUsage };
}

const agent = harness((prompt: string) => traceClaudeAgent(query({ prompt })));

test('lists the folder cheaply', async () => {
  const run = await agent.run('What is in this folder?');
  expect(run).toHaveCalledTool('Bash', { command: 'ls' }, { result: 'notes.txt' });
  expect(run).toCostLessThan(0.01);
});
