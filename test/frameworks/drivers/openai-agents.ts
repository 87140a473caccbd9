import { Agent, OpenAIResponsesModel, run, tool, Usage } from '@openai/agents';
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from '@openai/agents/testing';
import OpenAI from 'openai';
import { plannedReply } from 'tracespec/conformance';
import { eachTool } from './tools.ts';

export function modelFor(url) {
  if (url) return new OpenAIResponsesModel(new OpenAI({ baseURL: url, apiKey: 'none' }) as any, 'gpt-4o');
  const step = modelResponder(({ request: { input } }: any) => {
    const replies = input.filter((item) => item.type === 'function_call' && item.callId.endsWith('_0')).length;
    const { text, toolCalls, usage } = plannedReply(input[0].content, replies);
    const calls = toolCalls.map(({ id, name, argsText }) => functionCall(name, argsText, { callId: id }));
    return { output: text ? [assistantMessage(text)] : calls, usage: new Usage(usage) };
  });
  return new ScriptedModel(Array(60).fill(step));
}

export function create({ url, bodies, stream }) {
  const model = modelFor(url);
  const tools = eachTool(bodies, (name, parameters, execute) =>
    tool({ name, description: name, parameters, execute, needsApproval: name === 'refund' }),
  )
    .map(([, it]) => it)
    .filter(({ name }) => name !== 'delegate');
  const clerk = new Agent({ name: 'clerk', model, tools });
  const lead = new Agent({
    name: 'lead',
    model,
    tools: [...tools, clerk.asTool({ toolName: 'delegate', toolDescription: '' })],
  });
  return async (prompt) => {
    const result: any = await run(lead, prompt, { stream, maxTurns: 30 } as any);
    if (stream) for await (const _ of result);
    return result.interruptions.length > 0 ? undefined : result.finalOutput;
  };
}
