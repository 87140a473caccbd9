import { createOpenAI } from '@ai-sdk/openai';
import { generateText, stepCountIs, streamText, tool } from 'ai';
import { convertArrayToReadableStream, MockLanguageModelV4 } from 'ai/test';
import { replyToMessages } from '../planned-model.ts';
import { eachTool } from './tools.ts';

export function modelFor(url) {
  if (url) return createOpenAI({ baseURL: url, apiKey: 'none' }).chat('gpt-4o');
  const reply = ({ prompt }): any => {
    const { text, toolCalls, usage: tokens } = replyToMessages(prompt);
    const usage = { inputTokens: { total: tokens.inputTokens }, outputTokens: { total: tokens.outputTokens } };
    const calls = toolCalls.map((it) => ({
      type: 'tool-call',
      toolCallId: it.id,
      toolName: it.name,
      input: it.argsText,
    }));
    const finishReason = { unified: text ? 'stop' : 'tool-calls' };
    return { content: text ? [{ type: 'text', text }] : calls, finishReason, usage, warnings: [] };
  };
  return new MockLanguageModelV4({
    doGenerate: async (options) => reply(options),
    async doStream(options) {
      const { content, finishReason, usage } = reply(options);
      const parts = content.flatMap((part) =>
        part.type === 'text'
          ? [
              { type: 'text-start', id: 't' },
              { type: 'text-delta', id: 't', delta: part.text },
              { type: 'text-end', id: 't' },
            ]
          : part,
      );
      return { stream: convertArrayToReadableStream([...parts, { type: 'finish', finishReason, usage }]) };
    },
  });
}

export function create({ url, bodies, stream, isEnabled = true }) {
  const model = modelFor(url);
  const delegate = ({ input }) => ask('clerk', input);
  const tools = Object.fromEntries(
    eachTool({ ...bodies, delegate }, (name, inputSchema, execute) => tool({ inputSchema, execute })),
  );
  async function ask(functionId, prompt) {
    const toolApproval: any = { refund: 'user-approval' };
    const options = {
      model,
      tools,
      prompt,
      toolApproval,
      stopWhen: stepCountIs(30),
      telemetry: { functionId, isEnabled },
    };
    return stream ? streamText(options).text : (await generateText(options)).text;
  }
  return (prompt) => ask('lead', prompt);
}
