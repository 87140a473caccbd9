// An ordinary agent on the OpenAI SDK: the model picks a tool, and the tool's result is the answer.
import OpenAI from 'openai';

const baseURL = process.env.DESK_MODEL_URL ?? 'http://localhost:8080/v1';
const openai = new OpenAI({ baseURL, apiKey: 'unused' });

const orders: Record<string, { total: number; city: string }> = {
  A1: { total: 42, city: 'Leeds' },
  B2: { total: 900, city: 'Lyon' },
  C3: { total: 15, city: 'Porto' },
};

function find(orderId: string) {
  const order = orders[orderId.replace('#', '')];
  if (!order) throw new Error(`No order ${orderId}`);
  return order;
}

type Order = { orderId: string };
export const tools = {
  refund: ({ orderId }: Order) => `Refunded $${find(orderId).total}.`,
  track: ({ orderId }: Order) => `It is in ${find(orderId).city}.`,
  escalate: () => 'A colleague will call you.',
};

const parameters = { type: 'object', properties: { orderId: { type: 'string' } } };
const offered = Object.keys(tools).map((name) => ({ type: 'function' as const, function: { name, parameters } }));

export async function helpDesk(question: string, model: string): Promise<string> {
  const messages = [{ role: 'user' as const, content: question }];
  const reply = await openai.chat.completions.create({ model, messages, tools: offered, tool_choice: 'required' });
  const [call] = reply.choices[0]!.message.tool_calls ?? [];
  if (call?.type !== 'function') throw new Error('The model chose no tool.');
  return tools[call.function.name as keyof typeof tools](JSON.parse(call.function.arguments));
}
