import { harness } from 'tracespec';
import { startProvider } from '../support/provider.ts';
import { sse } from './bodies.ts';

export const user = { role: 'user', content: 'Hi' };
export const call = (id, name, args = {}) => ({
  id,
  type: 'function',
  function: { name, arguments: JSON.stringify(args) },
});
export const offer = (name) => ({ type: 'function', function: { name, parameters: { type: 'object' } } });

// Each gives an exchange: a path, the request's body, and the reply, which is a stream if it is a list.
export function chat(message = {}, { finish_reason = 'stop', model = 'gpt-4o', ...reply }: any = {}, request = {}) {
  const usage = { prompt_tokens: 1000, completion_tokens: 100, ...reply.usage };
  const choices = [{ finish_reason, message: { role: 'assistant', content: 'Ok', ...message } }];
  return {
    path: '/v1/chat/completions',
    request: { model, messages: [user], ...request },
    reply: { ...reply, model, choices, usage },
  };
}

export function responses(output, { model = 'gpt-4o', ...reply }: any = {}, request = {}) {
  const usage = { input_tokens: 1000, output_tokens: 100, ...reply.usage };
  return {
    path: '/v1/responses',
    request: { model, input: 'Hi', ...request },
    reply: { status: 'completed', ...reply, model, output, usage },
  };
}

export function claude(content, { model = 'claude-sonnet-4-6', ...reply }: any = {}) {
  const usage = { input_tokens: 1000, output_tokens: 100, ...reply.usage };
  return {
    path: '/v1/messages',
    request: { model, messages: [user] },
    reply: { stop_reason: 'end_turn', ...reply, model, content, usage },
  };
}

export function gemini(candidate, usage = {}, model = 'gemini-2.5-flash') {
  const usageMetadata = { promptTokenCount: 1000, candidatesTokenCount: 100, ...usage };
  return {
    path: `/v1beta/models/${model}:generateContent`,
    request: { contents: [{ parts: [{ text: 'Hi' }] }] },
    reply: { modelVersion: model, candidates: [{ finishReason: 'STOP', ...candidate }], usageMetadata },
  };
}

export const responseOf = ({ reply, status = 200, headers }: any) => ({
  status,
  headers,
  body: Array.isArray(reply) ? sse(reply) : JSON.stringify(reply),
  contentType: Array.isArray(reply) ? 'text/event-stream' : 'application/json',
});

/** The trace of an agent that makes these exchanges with a server on loopback. */
export async function runOf(exchanges, { input = 'Hi', output, ...options }: any = {}) {
  await using provider = await startProvider([exchanges].flat().map(responseOf));
  const agent = async () => {
    for (const { path, request } of [exchanges].flat()) {
      await (await fetch(provider.url + path, { method: 'POST', body: JSON.stringify(request) })).text();
    }
    return output;
  };
  return await harness(agent, { endpoints: [{ url: provider.url }], ...options }).run(input);
}
