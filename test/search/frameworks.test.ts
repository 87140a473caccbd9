import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { generateText, stepCountIs, tool } from 'ai';
import { harness, rule } from 'tracespec';
import { checkAgent, modelScripts } from 'tracespec/fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { connection } from '../../bench/planted/loop.mjs';

const inputSchema = z.object({ orderId: z.string() });
const rules = [rule.every({ name: 'refund', status: 'ok' }).atMost(1, { per: 'orderId' })];

function refunder(isGuarded: boolean) {
  const refunded = new Set();
  return async ({ orderId }) => {
    if (isGuarded && refunded.has(orderId)) throw new Error('Already refunded');
    refunded.add(orderId);
    return { refunded: true };
  };
}

const agents = {
  'the AI SDK': (execute) =>
    generateText({
      model: createOpenAI(connection)('gpt-4o'),
      prompt: 'Order 1042',
      tools: { refund: tool({ inputSchema, execute }) },
      stopWhen: stepCountIs(5),
    }),

  async 'an Anthropic loop'(execute) {
    const client = new Anthropic({ ...connection, baseURL: connection.baseURL.replace('/v1', '') });
    const tools = [{ name: 'refund', input_schema: z.toJSONSchema(inputSchema) as any }];
    const messages: any[] = [{ role: 'user', content: 'Order 1042' }];
    for (let step = 0; step < 5; step++) {
      const { content } = await client.messages.create({ model: 'claude-x', max_tokens: 99, messages, tools });
      const results = content
        .flatMap((block) => (block.type === 'tool_use' ? [block] : []))
        .map(async ({ id, name, input }) => {
          const isValid = name === 'refund' && inputSchema.safeParse(input).success;
          const isDone = isValid && (await execute(input).catch(() => false));
          return { type: 'tool_result', tool_use_id: id, content: 'Noted', is_error: !isDone };
        });
      if (results.length === 0) return;
      messages.push({ role: 'assistant', content }, { role: 'user', content: await Promise.all(results) });
    }
  },
};

describe.each(Object.entries(agents))('%s, unedited and with tools known by name only', (_, run) => {
  const search = (isGuarded: boolean) =>
    checkAgent(
      harness(() => run(refunder(isGuarded)), { rules }),
      { input: 'Order 1042', script: modelScripts(['refund']), seed: 1, runs: 15 },
    );

  test('has its double refund found', async () => {
    const { trace } = await search(false).catch((error) => error);
    expect(trace).toMatchToolSequence(['refund', 'refund']);
  });

  test('passes once it is guarded', async () => {
    expect((await search(true)).tools.refund).toBeGreaterThan(15);
  });
});
