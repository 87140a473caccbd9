import { createOpenAI } from '@ai-sdk/openai';
import { generateText, stepCountIs, streamText, tool } from 'ai';
import * as mocks from 'ai/test';
import { replyToMessages } from '../planned-model.ts';
import { eachTool } from './tools.ts';

// compat runs this file on the AI SDK 6 too.
const MockModel = mocks.MockLanguageModelV4 ?? mocks.MockLanguageModelV3;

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
  return new MockModel({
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
      return { stream: mocks.convertArrayToReadableStream([...parts, { type: 'finish', finishReason, usage }]) };
    },
  });
}

export function create({ url, bodies, stream, isEnabled = true }) {
  const model = modelFor(url);
  const delegate = ({ input }) => ask('clerk', input);
  const tools = Object.fromEntries(
    eachTool({ ...bodies, delegate }, (name, inputSchema, execute) =>
      tool({ inputSchema, execute, needsApproval: name === 'refund' }),
    ),
  );
  async function ask(functionId, prompt) {
    const options = {
      model,
      tools,
      prompt,
      stopWhen: stepCountIs(30),
      [mocks.MockLanguageModelV4 ? 'telemetry' : 'experimental_telemetry']: { functionId, isEnabled },
    };
    return stream ? streamText(options).text : (await generateText(options)).text;
  }
  return (prompt) => ask('lead', prompt);
}
