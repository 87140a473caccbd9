import { overriding } from '../../util/values.ts';
import type { AdapterApi, AdapterScope, ToolIdentity } from '../api/index.ts';
import { bodyOf, wrapExecute } from '../execute-tools.ts';
import { methodOwner } from '../helpers.ts';
import { type Options, type Tool, tracedTool } from './tools.ts';

interface Step {
  id: string;
  /** The tool that it was made from. */
  __toolRef?: Tool & { id: string };
  execute(context: Options & { inputData: unknown }): unknown;
}

interface Workflow {
  steps: Record<string, Step>;
  executionEngine: object;
}

export function hookWorkflows(api: AdapterApi, workflow: object): void {
  const target = methodOwner(workflow, ['createRun'], 'traceMastra', "Mastra's Workflow class second");
  // A workflow's run may be created before the test's.
  api.patchAlways(target, 'createRun', (proceed, _params, { steps, executionEngine }: Workflow) => {
    const isPatched = api.patch(executionEngine, 'executeStep', (scope, executeStep, [params]: [{ step: Step }]) => {
      const [tool] = controlledTool(scope, params.step);
      if (!tool) return executeStep();
      scope.controlTools([tool]);
      return executeStep([{ ...params, step: tracedStep(scope, tool.name, params.step) }]);
    });
    // A stub for a step on a branch that is not taken is no mistake.
    const scope = api.current();
    if (isPatched) scope?.controlTools(Object.values(steps).flatMap((step) => controlledTool(scope, step)));
    return proceed();
  });
}

/** Any other step counts as a tool where a double is meant for it. */
function controlledTool(scope: AdapterScope, { id, __toolRef: tool }: Step): [ToolIdentity] | [] {
  if (tool?.execute && !scope.isProduction) wrapExecute(tool.id, tool);
  const name = scope.hasDoubleFor(id) ? id : tool?.id;
  return name ? [{ name, body: tool && bodyOf(tool) }] : [];
}

function tracedStep(scope: AdapterScope, name: string, step: Step): Step {
  const asTool: Tool = { execute: (_input, context) => step.execute(context as never) };
  const { execute } = tracedTool(scope, name, asTool, step.__toolRef);
  return overriding(step, {
    execute: (context: { inputData: unknown }) => execute!(context.inputData, context as Options),
  });
}
