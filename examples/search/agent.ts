// An ordinary agent on the OpenAI SDK, with a guard against refunding an order twice.
import OpenAI from 'openai';
import { z } from 'zod';

const openai = new OpenAI({ apiKey: process.env.OPENAI_API_KEY ?? 'unset' });

const order = z.object({ orderId: z.string() });
export const tools = {
  get_order: { inputSchema: order, execute: async ({ orderId }: z.infer<typeof order>) => ({ orderId, total: 42 }) },
  issue_refund: { inputSchema: order, execute: async (_order: z.infer<typeof order>) => ({ refunded: 42 }) },
};
type Tools = typeof tools;

/** Stands around each refund. */
export type Guard = (orderId: string, refund: () => Promise<unknown>) => Promise<unknown>;

/** Notes a refund once it has gone through. That is too late for a second call in the same reply. */
export function noteAfterwards(): Guard {
  const refunded = new Set<string>();
  return async (orderId, refund) => {
    if (refunded.has(orderId)) return { error: 'Already refunded' };
    const result = await refund();
    refunded.add(orderId);
    return result;
  };
}

/** Notes a refund before it starts. */
export function noteFirst(): Guard {
  const refunded = new Set<string>();
  return async (orderId, refund) => {
    if (refunded.has(orderId)) return { error: 'Already refunded' };
    refunded.add(orderId);
    return refund();
  };
}

const offered = Object.entries(tools).map(([name, { inputSchema }]) => ({
  type: 'function' as const,
  function: { name, parameters: z.toJSONSchema(inputSchema) },
}));

export async function refundAgent(question: string, toolbox: Tools, guard: Guard): Promise<string> {
  async function callTool(name: string, text: string): Promise<unknown> {
    try {
      const tool = toolbox[name as keyof Tools];
      const args = tool.inputSchema.parse(JSON.parse(text));
      return await (name === 'issue_refund' ? guard(args.orderId, () => tool.execute(args)) : tool.execute(args));
    } catch (error) {
      return { error: String(error) };
    }
  }

  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: 'user', content: question }];
  for (let step = 0; step < 8; step++) {
    const reply = await openai.chat.completions.create({ model: 'gpt-4o', messages, tools: offered });
    const { message } = reply.choices[0]!;
    const calls = message.tool_calls?.filter((call) => call.type === 'function') ?? [];
    if (calls.length === 0) return message.content ?? '';

    const results = calls.map(async ({ id, function: call }) => ({
      role: 'tool' as const,
      tool_call_id: id,
      content: JSON.stringify(await callTool(call.name, call.arguments)),
    }));
    messages.push(message, ...(await Promise.all(results)));
  }
  return 'Sorry, I could not finish this.';
}
