import { codeOf } from '../util/code-of.ts';
import type { AgentFunction } from './context.ts';
import type { Toolkit } from './toolkit.ts';

/** Every run asks, and the answer takes a pass over the agent's whole source. */
const known = new WeakMap<AgentFunction, string[]>();

/** The source of each parameter, without comments, spaces and the text of strings. */
function parametersOf(agent: AgentFunction): string[] {
  const code = codeOf(agent).replace(/\s/g, '');
  const parameters = [''];
  let depth = 0;
  for (const sign of /^[^(=]*\((.*)/.exec(code)?.[1] ?? '') {
    if ('([{'.includes(sign)) depth++;
    if (')]}'.includes(sign) && depth-- === 0) break;
    parameters.push(sign === ',' && depth === 0 ? '' : parameters.pop()! + sign);
  }
  return parameters;
}

/** A default that is nothing, or that stands in for the context: `{}`, `{ tools }`, `{ tools: real, history: [] }`. */
const OPEN_DEFAULT = /^(undefined|void0|null|\{((tools|record|signal|history)(:[^,]*)?(,|(?=\})))*\})$/;

/** A second parameter with a value of its own, as in `(question, model = 'gpt-4o')`, keeps it. */
export function takesContext(agent: AgentFunction, { runnable, traced }: Toolkit): boolean {
  if (agent.length > 1) return true;
  // A bound function hides its parameters. Tools that only the context can give it show what it needs.
  if (String(agent).endsWith('{ [native code] }')) return agent.length === 0 || runnable.size > traced.size;
  if (!known.has(agent)) known.set(agent, parametersOf(agent));
  const [, second] = known.get(agent)!;
  if (!second) return agent.length === 0;
  const own = /^[\w$]+=(.*)/.exec(second)?.[1];
  return own === undefined || OPEN_DEFAULT.test(own);
}
