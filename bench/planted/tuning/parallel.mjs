import OpenAI from 'openai';
import { connection } from '../loop.mjs';
import { need } from './kit.mjs';

const client = new OpenAI(connection);

/** Script steps for one turn: a reply for each list of `[name, args]`, and then text. */
export function replies(...lists) {
  const steps = lists.map((calls) => ({ toolCalls: calls.map(([name, args = {}]) => ({ name, args })) }));
  return [...steps, { text: 'Over to you.' }];
}

/** Gives a function that runs jobs one at a time for each key. */
export function locks() {
  const tails = new Map();
  return (key, job) => {
    const result = (tails.get(key) ?? Promise.resolve()).then(job);
    tails.set(
      key,
      result.catch(() => {}),
    );
    return result;
  };
}

export const latency = () => new Promise((resolve) => setImmediate(resolve));

/** Like `guarded`, but the calls of one reply run at once. Every argument must be a required string. */
export function guardedInParallel(guardsFor) {
  return (isBuggy) =>
    async (input, { tools, history = [] }) => {
      const guards = guardsFor(isBuggy);
      const offered = Object.entries(tools).map(([name, { description, inputSchema }]) => ({
        type: 'function',
        function: { name, description, parameters: inputSchema },
      }));
      const answer = async ({ name, arguments: json }) => {
        try {
          need(Object.hasOwn(tools, name), 'No such tool');
          const args = JSON.parse(json);
          const fits = tools[name].inputSchema.required.every((key) => typeof args?.[key] === 'string');
          need(fits, 'The arguments do not fit the schema');
          const run = () => tools[name].execute(args);
          return await (guards[name] ? guards[name](args, run) : run());
        } catch (error) {
          return { error: error.message };
        }
      };
      const toMessage = async (call) => ({
        role: 'tool',
        tool_call_id: call.id,
        content: JSON.stringify((await answer(call.function)) ?? null),
      });

      const messages = [...history.map(({ role, content }) => ({ role, content })), { role: 'user', content: input }];
      for (let step = 0; step < 12; step++) {
        const { message } = (await client.chat.completions.create({ model: 'gpt-4o', messages, tools: offered }))
          .choices[0];
        if (!message.tool_calls?.length) return message.content ?? '';
        messages.push(message, ...(await Promise.all(message.tool_calls.map(toMessage))));
      }
      throw new Error('Too many steps');
    };
}
