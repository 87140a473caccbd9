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
  const seldom = fc.nat(9).map((roll) => roll === 9);
  if (searched === 'faults') {
    const fault = fc.record({
      tool: fc.constantFrom(...faulty),
      call: fc.constantFrom(1, 2, 3, 4, 5, 'every'),
      kind: fc.constantFrom('throw', 'timeout', 'lost-reply', 'empty', 'malformed'),
    });
    const distinct = (faults) => [...new Map(faults.map((one) => [`${one.tool} ${one.call}`, one])).values()];
    return { faults: fc.array(fault).map(distinct) };
  }

  const valuesOf = ({ type, items, enum: allowed = ['a', 'b', 'c'] }) =>
    type === 'boolean'
      ? fc.boolean()
      : type === 'array'
        ? fc.array(valuesOf(items))
        : type === 'number' || type === 'integer'
          ? fc.nat(1000)
          : fc.constantFrom(...allowed);
  const properties = Object.values(tools).flatMap(({ inputSchema }) => Object.entries(inputSchema.properties));
  const call = fc.record({
    name: fc.constantFrom(...Object.keys(tools), 'no_such_tool'),
    args: fc.record(Object.fromEntries(properties.map(([name, schema]) => [name, valuesOf(schema)]))),
    isBroken: seldom,
    isParallel: fc.boolean(),
    isEndless: seldom,
  });
  return { script: fc.array(call).map(toScript) };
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
