// An ordinary agent on the OpenAI SDK. It knows nothing of tracespec.
import OpenAI from 'openai';

const openai = new OpenAI({ apiKey: process.env.OPENAI_API_KEY ?? 'unset' });

const orders: Record<string, { customerId: string; total: number }> = {
  '1042': { customerId: 'c1', total: 42 },
  '2077': { customerId: 'c2', total: 900 },
};

export const tools = {
  get_order: async ({ orderId }: { orderId: string }) => orders[orderId] ?? { error: `No order ${orderId}` },
  verify_identity: async ({ customerId }: { customerId: string }) => ({ verified: customerId === 'c1' }),
  issue_refund: async ({ amount }: { customerId: string; orderId: string; amount: number }) => ({ refunded: amount }),
};

const offer = (name: string, description: string, properties: Record<string, unknown>) => ({
  type: 'function' as const,
  function: { name, description, parameters: { type: 'object', properties, required: Object.keys(properties) } },
});
const text = { type: 'string' };
const offered = [
  offer('get_order', 'Look an order up', { orderId: text }),
  offer('verify_identity', 'Check who the customer is', { customerId: text }),
  offer('issue_refund', 'Refund an order', { customerId: text, orderId: text, amount: { type: 'number' } }),
];

export async function supportAgent(
  question: string,
  toolbox = tools,
  history: OpenAI.ChatCompletionMessageParam[] = [],
): Promise<string> {
  const messages: OpenAI.ChatCompletionMessageParam[] = [
    { role: 'system', content: 'You refund damaged orders. Verify the customer first.' },
    ...history,
    { role: 'user', content: question },
  ];
  for (;;) {
    const reply = await openai.chat.completions.create({ model: 'gpt-4o', messages, tools: offered });
    const { message } = reply.choices[0]!;
    if (!message.tool_calls?.length) return message.content ?? '';

    messages.push(message);
    for (const call of message.tool_calls) {
      if (call.type !== 'function') continue;
      let result;
      try {
        result = await toolbox[call.function.name as keyof typeof tools](JSON.parse(call.function.arguments));
      } catch (error) {
        result = { error: String(error) };
      }
      messages.push({ role: 'tool', tool_call_id: call.id, content: JSON.stringify(result) });
    }
  }
}
