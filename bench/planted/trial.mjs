import * as fc from 'fast-check';
import { harness } from 'tracespec';
import { checkAgent, faultPlans, modelScripts } from 'tracespec/fast-check';

export const ATTEMPTS = 200;

/** The generators as a user would call them, with nothing tuned. */
export function ours({ searched, tools, faulty }) {
  return {
    ...(searched !== 'faults' && { script: modelScripts(tools) }),
    ...(searched !== 'script' && { faults: faultPlans(faulty) }),
  };
}

/** What one would write with fast-check alone. It is given three ids to draw from, since random text never recurs. */
export function plain({ searched, tools, faulty }) {
  return {
    ...(searched !== 'faults' && { script: plainScripts(tools) }),
    ...(searched !== 'script' && { faults: plainFaults(faulty) }),
  };
}

function plainFaults(tools) {
  const fault = fc.record({
    tool: fc.constantFrom(...tools),
    call: fc.constantFrom(1, 2, 3, 4, 5, 'every'),
    kind: fc.constantFrom('throw', 'timeout', 'lost-reply', 'empty', 'malformed'),
  });
  return fc.array(fault).map((faults) => [...new Map(faults.map((one) => [`${one.tool} ${one.call}`, one])).values()]);
}

function valuesOf({ type, items, properties = {}, enum: allowed = ['a', 'b', 'c'] }) {
  if (type === 'boolean') return fc.boolean();
  if (type === 'number' || type === 'integer') return fc.nat(1000);
  if (type === 'array') return fc.array(valuesOf(items));
  if (type !== 'object') return fc.constantFrom(...allowed);
  return fc.record(Object.fromEntries(Object.entries(properties).map(([name, schema]) => [name, valuesOf(schema)])));
}

function plainScripts(tools) {
  const seldom = fc.nat(9).map((roll) => roll === 9);
  const callsOf = ([name, { inputSchema }]) =>
    fc.record({
      name: fc.constant(name),
      args: valuesOf(inputSchema),
      isBroken: seldom,
      isParallel: fc.boolean(),
      isEndless: seldom,
    });
  const unknown = { no_such_tool: { inputSchema: { type: 'object' } } };
  return fc.array(fc.oneof(...Object.entries({ ...tools, ...unknown }).map(callsOf))).map(toScript);
}

function toScript(calls) {
  const script = [];
  for (const { name, args, isBroken, isParallel } of calls) {
    if (!isParallel || script.length === 0) script.push({ toolCalls: [] });
    script.at(-1).toolCalls.push(isBroken ? { name, rawArgs: '{' } : { name, args });
  }
  if (calls.at(-1)?.isEndless) script.at(-1).repeat = Infinity;
  return script;
}

/** One search. Gives the counterexample's error, or nothing if the agent passed. */
export async function search(bug, isBuggy, generators, seed, runs = ATTEMPTS) {
  const { tools, rules, check, input = 'Help me with my order', turns, reset } = bug;
  const agent = harness(bug.agent(isBuggy), { tools, rules });
  try {
    await checkAgent(agent, { input, ...generators(bug), turns, beforeEach: reset, runs, seed, maxFailures: 1 }, check);
    return undefined;
  } catch (error) {
    if (error.name === 'CounterexampleError') return error;
    throw error;
  }
}
