import { AIMessage } from '@langchain/core/messages';
import { fakeModel } from '@langchain/core/testing';
import { MemorySaver } from '@langchain/langgraph';
import { createReactAgent } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent, humanInTheLoopMiddleware, tool } from 'langchain';
import { replyToMessages } from '../planned-model.ts';
import { eachTool } from './tools.ts';

/** Over HTTP, the runs of a graph that binds its tools once all wait in the model's one queue. */
export function modelFor(url) {
  if (url)
    return new ChatOpenAI({ model: 'gpt-4o', apiKey: 'none', maxConcurrency: 1, configuration: { baseURL: url } });
  const model = fakeModel();
  const roles = { human: 'user', ai: 'assistant' };
  const respond = (messages) => {
    const { text, toolCalls, usage } = replyToMessages(
      messages.map(({ type, content }) => ({ role: roles[type], content })),
    );
    return new AIMessage({
      content: text,
      tool_calls: toolCalls.map(({ id, name, argsText }) => ({ id, name, args: JSON.parse(argsText) })),
      usage_metadata: { input_tokens: usage.inputTokens, output_tokens: usage.outputTokens, total_tokens: 110 },
    } as any);
  };
  for (let reply = 0; reply < 60; reply++) model.respond(respond);
  return model;
}

function driver(agentFrom) {
  return ({ url, bodies, stream, approvals }) => {
    const model = modelFor(url);
    const delegate = ({ input }) => ask(clerk, input);
    const tools = eachTool({ ...bodies, delegate }, (name, schema, body) => tool(body, { name, schema })).map(
      ([, it]) => it,
    );
    const [lead, clerk] = ['lead', 'clerk'].map((name) => agentFrom({ name, model, tools }, approvals));
    async function ask(agent, prompt) {
      const input = { messages: [{ role: 'user', content: prompt }] };
      const config = { recursionLimit: 100, ...(approvals && { configurable: { thread_id: 'one' } }) };
      if (!stream) return (await agent.invoke(input, config)).messages.at(-1).text;
      let text = '';
      for await (const [message, { langgraph_checkpoint_ns: path }] of await agent.stream(input, {
        ...config,
        streamMode: 'messages',
      })) {
        if (message.type === 'ai' && !path.includes('|')) text += message.text;
      }
      return text;
    }
    return (prompt) => ask(lead, prompt);
  };
}

export const langChain = driver((options, approvals) =>
  createAgent({
    ...options,
    ...(approvals && {
      checkpointer: new MemorySaver(),
      middleware: [humanInTheLoopMiddleware({ interruptOn: { refund: true } })],
    }),
  }),
);

export const langGraph = driver(({ model, ...options }, approvals) =>
  createReactAgent({
    ...options,
    llm: model,
    ...(approvals && { checkpointer: new MemorySaver(), interruptBefore: ['tools'] }),
  }),
);
