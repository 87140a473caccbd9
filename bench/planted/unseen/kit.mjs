import Ajv from 'ajv';
import OpenAI from 'openai';
import { connection, tool as plainTool } from '../loop.mjs';

const client = new OpenAI(connection);
const isDate = (value) => /^\d{4}-\d\d-\d\d$/.test(value) && new Date(value).toJSON()?.startsWith(value) === true;
const ajv = new Ajv({ formats: { date: isDate } });

export { text } from '../loop.mjs';
export const date = { type: 'string', format: 'date' };
export const count = { type: 'integer', minimum: 1 };
export const dollars = { type: 'number', exclusiveMinimum: 0, description: 'In dollars' };
export const oneOf = (...values) => ({ type: 'string', enum: values });
export const sum = (rows, key) => rows.reduce((total, row) => total + row[key], 0);
export const byId = (rows, id) => rows.find((row) => row.id === id);
export const call = (name, args = {}) => ({ toolCalls: [{ name, args }] });
export const say = (text = 'Done.') => ({ text });

/** A tool that answers with a copy, as a service would. */
export const tool = (properties, execute) => plainTool(properties, async (args) => structuredClone(execute(args)));

export function must(condition, message) {
  if (!condition) throw new Error(message);
}

export function get(rows, id) {
  const row = byId(rows, id);
  must(row, 'No such id');
  return row;
}

export function insert(rows, prefix, firstNumber, fields) {
  const row = { id: `${prefix}${firstNumber + rows.length}`, ...fields };
  rows.push(row);
  return row;
}

/** Gives `describe` a fake database that starts each attempt as `seed`. */
export function plant(seed, describe) {
  const db = structuredClone(seed);
  const reset = () => void Object.assign(db, structuredClone(seed));
  return { searched: 'script', reset, ...describe(db) };
}

/**
 * A sound tool loop with a history. `guardsFor({ isBuggy, input, turn, tools })` runs at the start of each turn, and
 * gives `(args, run) => result` for each guarded tool. A guard refuses by throwing.
 */
export function guarded(guardsFor) {
  return (isBuggy) =>
    async (input, { tools, history }) => {
      const turn = history.filter(({ role }) => role === 'user').length + 1;
      const guards = guardsFor({ isBuggy, input, turn, tools });
      const offered = Object.entries(tools).map(([name, { inputSchema }]) => ({
        type: 'function',
        function: { name, parameters: inputSchema },
      }));
      const answer = async ({ name, arguments: json }) => {
        must(Object.hasOwn(tools, name), 'No such tool');
        const args = JSON.parse(json);
        must(ajv.validate(tools[name].inputSchema, args), ajv.errorsText());
        const run = () => tools[name].execute(args);
        return guards[name] ? guards[name](args, run) : run();
      };

      const messages = [...history, { role: 'user', content: input }];
      for (let step = 0; step < 12; step++) {
        const { message } = (await client.chat.completions.create({ model: 'gpt-4o', messages, tools: offered }))
          .choices[0];
        if (!message.tool_calls?.length) return message.content ?? '';
        messages.push(message);
        for (const request of message.tool_calls) {
          const result = await answer(request.function).catch((error) => ({ error: error.message }));
          messages.push({ role: 'tool', tool_call_id: request.id, content: JSON.stringify(result ?? null) });
        }
      }
      throw new Error('Too many steps');
    };
}

/** The input and the witness of a bug that shows in one turn. */
export const oneTurn = (input, calls, faults = []) => ({
  input,
  witness: { inputs: [input], script: [...calls, say()], faults },
});
