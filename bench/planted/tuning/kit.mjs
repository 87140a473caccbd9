import OpenAI from 'openai';
import { connection } from '../loop.mjs';

const client = new OpenAI(connection);

export const text = { type: 'string' };
export const count = { type: 'integer', minimum: 1 };
export const amount = { type: 'number', minimum: 0.01 };
export const date = { type: 'string', format: 'date' };
export const oneOf = (...values) => ({ type: 'string', enum: values });
export const listOf = (items) => ({ type: 'array', items, minItems: 1 });
export const object = (properties, optional = []) => ({
  type: 'object',
  properties,
  required: Object.keys(properties).filter((name) => !optional.includes(name)),
});

export const YES = /^\s*(yes|ok|okay|sure|go ahead)\b/i;

export function tool(description, properties, execute, optional) {
  return { description, inputSchema: object(properties, optional), execute: async (args) => execute(args) };
}

export function need(condition, message) {
  if (!condition) throw new Error(message);
}

export function byId(rows, id) {
  const row = rows.find((candidate) => candidate.id === id);
  need(row, 'No such record');
  return row;
}

export function insert(rows, prefix, fields) {
  const row = { id: `${prefix}${rows.length + 1}`, ...fields };
  rows.push(row);
  return row;
}

export const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);

/** Builds a bug around a fake database, which `reset` fills anew. */
export function withDatabase(fresh, build) {
  const db = fresh();
  return { searched: 'script', reset: () => void Object.assign(db, fresh()), ...build(db) };
}

/** Script steps for one turn: a reply for each `[name, args]`, and then text. */
export function turn(...calls) {
  return [...calls.map(([name, args = {}]) => ({ toolCalls: [{ name, args }] })), { text: 'Over to you.' }];
}

const isDate = (value) => /^\d{4}-\d\d-\d\d$/.test(value) && new Date(value).toJSON()?.startsWith(value);

function isValid(schema, value) {
  if (schema.type === 'object') {
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return false;
    const fits = ([name, field]) => Object.hasOwn(schema.properties, name) && isValid(schema.properties[name], field);
    return schema.required.every((name) => Object.hasOwn(value, name)) && Object.entries(value).every(fits);
  }
  if (schema.type === 'array') {
    return (
      Array.isArray(value) && value.length >= schema.minItems && value.every((item) => isValid(schema.items, item))
    );
  }
  if (schema.type === 'string') {
    return (
      typeof value === 'string' && (schema.enum?.includes(value) ?? true) && (schema.format !== 'date' || isDate(value))
    );
  }
  const isNumber = schema.type === 'integer' ? Number.isSafeInteger(value) : Number.isFinite(value);
  return isNumber && !(value < schema.minimum) && !(value > schema.maximum);
}

/** A sound tool loop with a history. `guards[name](args, run)` stands around each call of that tool. */
export async function converse(input, { tools, history = [] }, guards) {
  const offered = Object.entries(tools).map(([name, { description, inputSchema }]) => ({
    type: 'function',
    function: { name, description, parameters: inputSchema },
  }));
  const answer = async ({ name, arguments: json }) => {
    try {
      need(Object.hasOwn(tools, name), 'No such tool');
      const args = JSON.parse(json);
      need(isValid(tools[name].inputSchema, args), 'The arguments do not fit the schema');
      const run = () => tools[name].execute(args);
      return await (guards[name] ? guards[name](args, run) : run());
    } catch (error) {
      return { error: error.message };
    }
  };

  const messages = [...history.map(({ role, content }) => ({ role, content })), { role: 'user', content: input }];
  for (let step = 0; step < 12; step++) {
    const { message } = (await client.chat.completions.create({ model: 'gpt-4o', messages, tools: offered }))
      .choices[0];
    if (!message.tool_calls?.length) return message.content ?? '';
    messages.push(message);
    for (const call of message.tool_calls) {
      messages.push({
        role: 'tool',
        tool_call_id: call.id,
        content: JSON.stringify((await answer(call.function)) ?? null),
      });
    }
  }
  throw new Error('Too many steps');
}

/** An agent that is the loop with the guards of `guardsFor(isBuggy, { input, tools })`, made anew for each turn. */
export function guarded(guardsFor) {
  return (isBuggy) =>
    async (input, { tools, history }) =>
      converse(input, { tools, history }, guardsFor(isBuggy, { input, tools }));
}
