// A support agent as it would run in production. Its model is a few lines of code, so it needs no key.
import { instrument, record, rule, type Sink, traceTools } from 'tracespec';

const tools = traceTools({
  async get_order({ orderId }: { orderId: string }) {
    if (orderId === '0') throw new Error(`No order ${orderId}`);
    return { orderId, total: 42 };
  },
  verify_identity: async (_args: { orderId: string }) => ({ verified: true }),
  delete_order: async (_args: { orderId: string }) => ({ deleted: true }),
});

/** A real SDK's requests are captured as they are, and need no `record`. */
function askModel(): void {
  record({ type: 'model-call', model: 'gpt-4o', usage: { inputTokens: 400, outputTokens: 30 } });
}

async function supportAgent(question: string): Promise<string> {
  const orderId = /\d+/.exec(question)?.[0] ?? '0';
  askModel();
  const order = await tools.get_order({ orderId }).catch(() => undefined);
  askModel();
  if (!order) return 'I cannot find that order.';
  if (!/cancel/i.test(question)) return `Your order comes to $${order.total}.`;
  // The fault that the rule finds: a customer in a hurry is not verified.
  if (!/now/i.test(question)) await tools.verify_identity({ orderId });
  await tools.delete_order({ orderId });
  askModel();
  return 'It is cancelled.';
}

export const rules = [rule.every('delete_order').after('verify_identity', { same: 'orderId' }).named('verify first')];

export const createAgent = (sinks: Sink[]) =>
  instrument(supportAgent, { sinks, rules, metadata: { agentType: 'support' } });
