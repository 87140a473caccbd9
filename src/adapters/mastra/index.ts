import { isRecord, mapValues } from '../../util/values.ts';
import { type AdapterApi, type AdapterScope, defineAdapter } from '../api/index.ts';
import { bodyOf, type ExecuteTool, wrapExecute } from '../execute-tools.ts';
import { methodOwner } from '../helpers.ts';
import { hookResume } from './approvals.ts';
import { type Model, tracedModel } from './model.ts';
import { type Tool, tracedTool } from './tools.ts';
import { hookWorkflows } from './workflows.ts';

interface Agent {
  name: string;
  __getOverridableFields?(): { tools?: unknown };
}

const adapter = defineAdapter({ name: 'Mastra' });

/**
 * Traces every Mastra agent, given the `Agent` class, and the tools that workflows run as steps, given `Workflow`.
 * Mastra has no global hook. Outside a run it changes nothing.
 */
export function traceMastra(agent: object, workflow?: object): void {
  const target = methodOwner(agent, ['wrapToolsWithHooks', 'prepareModels'], 'traceMastra', "Mastra's Agent class");
  const api = adapter.enable();
  if (workflow !== undefined) hookWorkflows(api, workflow);
  hookUserTools(api, target);
  hookResume(api, target);
  // Inside the agent's own tool hooks, so that a call which they block does not count as executed.
  api.patch(target, 'wrapToolsWithHooks', (scope, proceed, [tools, hooks]: [Tools, unknown], self: Agent) =>
    proceed([tracedTools(scope.withAgent(self.name), self, tools), hooks]),
  );
  api.patch(target, 'prepareModels', async (outer, proceed, _params, self: Agent) => {
    const scope = outer.withAgent(self.name);
    const models = (await proceed()) as { model: Model }[];
    return models.map((it) => ({ ...it, model: tracedModel(scope, it.model) }));
  });
}

type Tools = Record<string, Tool>;

/** The user's own tool objects that each agent has been given in a run, by name. */
const userTools = (): Map<Agent, Map<string, ExecuteTool>> => new Map();

/** Mastra converts the user's tools for each request. These methods see them before it does. */
function hookUserTools(api: AdapterApi, target: object): void {
  api.patch(target, 'listAssignedTools', (scope, proceed, _params, self: Agent) => {
    // `listTools` gives only copies of the tools that are in the AI SDK's form.
    noteTools(scope, self, self.__getOverridableFields?.().tools);
    return proceed();
  });
  api.patch(target, 'listTools', (scope, proceed, _params, self: Agent) => {
    const tools = proceed() as Promise<unknown>;
    void tools.then(
      (listed) => noteTools(scope, self, listed),
      () => {},
    );
    return tools;
  });
  api.patch(target, 'listToolsets', (scope, proceed, [options]: [{ toolsets?: object }], self: Agent) => {
    for (const tools of Object.values(options.toolsets ?? {})) noteTools(scope, self, tools);
    return proceed();
  });
}

function noteTools(scope: AdapterScope, agent: Agent, tools: unknown): void {
  if (!isRecord(tools) || scope.isProduction) return;
  const known = scope.state(userTools).get(agent) ?? new Map<string, ExecuteTool>();
  scope.state(userTools).set(agent, known);
  for (const [name, tool] of Object.entries(tools)) {
    if (isRecord(tool) && typeof tool.execute === 'function' && wrapExecute(name, tool)) known.set(name, tool);
  }
}

function tracedTools(scope: AdapterScope, agent: Agent, tools: Tools): Tools {
  const sourceOf = (name: string): ExecuteTool | undefined => scope.state(userTools).get(agent)?.get(name);
  const runnable = Object.keys(tools).filter((name) => tools[name]?.execute);
  scope.controlTools(runnable.map((name) => ({ name, body: bodyOf(sourceOf(name) ?? {}) })));
  return mapValues(tools, (tool, name) => tracedTool(scope, name, tool as Tool, sourceOf(name))) as Tools;
}
