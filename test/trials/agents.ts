import OpenAI from 'openai';
import { harness } from 'tracespec';

/** Mulberry32. */
export function seededRandom(seed) {
  return () => {
    let bits = (seed = (seed + 0x6d2b79f5) | 0);
    bits = Math.imul(bits ^ (bits >>> 15), bits | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
}

const tools = { refund: (_args) => 'done', search: (_args) => 'found', purge: (_args) => 'gone' };

/** Its nth run follows the nth letter, going round: refund, search, purge, or throw. */
export function patterned(pattern, options = {}) {
  const seen = { runs: 0 };
  const agent = harness(
    async (_input: string, context) => {
      const run = ++seen.runs;
      const letter = pattern[(run - 1) % pattern.length];
      context.record({ type: 'model-call', model: 'acme', costUsd: 0.01 });
      if (letter === 't') throw new Error(`Order ${run} is locked`);
      return context.tools[{ r: 'refund', s: 'search', p: 'purge' }[letter]]({ orderId: run });
    },
    { tools, ...options },
  );
  return Object.assign(agent, { seen });
}

/** Asks the provider once, through the real SDK. */
export function asking(provider, model = 'gpt-4o') {
  const openai = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: 'test', maxRetries: 0 });
  return async (content: string) =>
    (await openai.chat.completions.create({ model, messages: [{ role: 'user', content }] })).choices[0]!.message
      .content;
}

export const OUTAGE = { status: 503, body: '{"error":{"message":"Overloaded"}}' };
/** A reply of the test provider costs one cent at these. */
export const prices = { 'gpt-4o': { input: 100, output: 0 } };

export async function failureOf(assertion) {
  try {
    await assertion();
  } catch (error) {
    return error.message;
  }
  throw new Error('It did not fail.');
}
