import OpenAI from 'openai';

/** An ordinary tool loop. `answer` decides what the model is told of a call, and may or may not run a tool. */
export function toolLoop(names, answer, url = 'http://127.0.0.1:1024') {
  const client = new OpenAI({ apiKey: 'unused', baseURL: `${url}/v1`, maxRetries: 0 });
  return async (content) => {
    const tools: any = names.map((name) => ({ type: 'function', function: { name, parameters: { type: 'object' } } }));
    const messages: any[] = [{ role: 'user', content }];
    for (;;) {
      const { message } = (await client.chat.completions.create({ model: 'gpt-4o', messages, tools })).choices[0];
      if (!message.tool_calls?.length) return message.content;
      messages.push(message);
      for (const { id, function: call } of message.tool_calls as any[]) {
        const result = await Promise.try(answer, call.name, JSON.parse(call.arguments)).catch(String);
        const text = typeof result === 'string' ? result : JSON.stringify(result ?? null);
        messages.push({ role: 'tool', tool_call_id: id, content: text });
      }
    }
  };
}

/** A script that asks for these tools one after another, and then answers. */
export const calling = (...names) => [...names.map((name) => ({ toolCalls: [{ name }] })), { text: 'Done' }];
