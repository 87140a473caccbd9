import { once } from 'node:events';
import { createServer } from 'node:http';
import OpenAI from 'openai';

// Scripts answer every request. One that they missed would end here.
const server = createServer((_, response) => response.writeHead(400).end()).unref();
await once(server.listen(0, '127.0.0.1'), 'listening');
export const connection = { apiKey: 'unset', baseURL: `http://127.0.0.1:${server.address().port}/v1`, maxRetries: 0 };
const client = new OpenAI(connection);

export const text = { type: 'string' };
export const money = { type: 'number', minimum: 0 };

/** A tool whose arguments are all required. */
export function tool(properties, execute) {
  return { inputSchema: { type: 'object', properties, required: Object.keys(properties) }, execute };
}

function assertValid({ properties, required }, args) {
  for (const [name, { type, minimum, enum: allowed }] of Object.entries(properties)) {
    const value = args[name];
    if (value === undefined && !required.includes(name)) continue;
    const hasType = type === 'array' ? Array.isArray(value) : typeof value === type;
    if (!hasType || value < minimum || allowed?.includes(value) === false) throw new Error(`Bad ${name}`);
  }
}

/**
 * A sound tool loop on the OpenAI SDK, with places to plant a bug. `guard(name, args, run)` stands around each call,
 * `outside(call)` runs where nothing catches its errors, and `cleanUp()` runs at the end.
 */
export function loop(question, tools, settings) {
  return converse(question, tools, settings).finally(settings.cleanUp);
}

async function converse(question, tools, settings) {
  const { guard = (_name, _args, run) => run(), outside, parallel, maxSteps = 10, openai = client } = settings;
  const offered = Object.entries(tools).map(([name, { inputSchema }]) => ({
    type: 'function',
    function: { name, parameters: inputSchema },
  }));
  const answer = async ({ id, function: call }) => {
    outside?.(call);
    let result;
    try {
      const args = JSON.parse(call.arguments);
      assertValid(tools[call.name].inputSchema, args);
      result = await guard(call.name, args, () => tools[call.name].execute(args));
    } catch (error) {
      result = { error: error.message };
    }
    return { role: 'tool', tool_call_id: id, content: JSON.stringify(result ?? null) };
  };

  const messages = [{ role: 'user', content: question }];
  for (let step = 0; step < maxSteps; step++) {
    const { message } = (await openai.chat.completions.create({ model: 'gpt-4o', messages, tools: offered }))
      .choices[0];
    if (!message.tool_calls?.length) return message.content;
    messages.push(message);
    if (parallel) messages.push(...(await Promise.all(message.tool_calls.map(answer))));
    else for (const call of message.tool_calls) messages.push(await answer(call));
  }
  throw new Error('Too many steps');
}

export function refuse() {
  throw new Error('Not allowed');
}
