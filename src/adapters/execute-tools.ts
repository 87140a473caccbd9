// Tools with an `execute` method, as the AI SDK and Mastra have them. One tool may be given to both.
import { type AdapterScope, defineAdapter, type ToolCallHandle } from './api/index.ts';

export interface ExecuteTool {
  execute?: unknown;
}

/** Stands in for a tool's `execute`, which `proceed` calls. */
type OnEnter = (proceed: () => unknown, params: unknown[], body: unknown) => unknown;

const adapter = defineAdapter({ name: 'Tools' });

/** The user's own `execute`, by the wrapper that stands in its place. */
const bodies = new WeakMap<object, unknown>();

/** What a run's frameworks call each body, since a tool has no name of its own. */
const toolNames = (): Map<unknown, string> => new Map();

/** By run, the bodies that a framework is about to enter for its calls. */
const entries = (): Map<unknown, { body: unknown; onEnter: OnEnter }> => new Map();

/** By run, the same for a framework that enters a tool from outside its call: by place, and by the call's id. */
const announced = (): Map<unknown, Map<unknown, OnEnter>> => new Map();

export const bodyOf = ({ execute }: ExecuteTool): unknown => bodies.get(execute as object) ?? execute;

/** Whether the wrapper of this module is the outermost. */
export const isWrapped = (tool: ExecuteTool): boolean =>
  adapter.api.isPatched(tool, 'execute') && !adapter.api.isTraced(tool.execute);

/** Wraps `execute` in place, so that the user's own calls of it are traced too. False if the tool is frozen. */
export function wrapExecute(name: string, tool: ExecuteTool): boolean {
  const api = adapter.enable();
  const body = bodyOf(tool);
  api.current()?.state(toolNames).set(body, name);
  if (api.isTraced(tool.execute) || isWrapped(tool)) return true;
  const isPatched = api.patch(tool, 'execute', (scope, proceed, params) => {
    const waiting = scope.state(announced).get(scope.call);
    const id = (params[1] as { toolCallId?: unknown } | undefined)?.toolCallId;
    const onEnter = waiting?.get(id);
    if (onEnter && waiting?.delete(id)) return onEnter(proceed, params, body);
    const entry = scope.state(entries).get(scope.call);
    const nameInRun = scope.state(toolNames).get(body) ?? name;
    // A harness's wrapper around this one hides the body, and has the call's name.
    if (entry && (entry.body === body || (api.isTraced(entry.body) && scope.call?.name === nameInRun))) {
      scope.state(entries).delete(scope.call);
      return entry.onEnter(proceed, params, body);
    }
    return scope.callTool({ name: nameInRun, params, body, run: proceed });
  });
  if (isPatched) bodies.set(tool.execute as object, body);
  return isPatched;
}

/** The next entry into this tool, inside `call`, is the framework's own for that call, and no direct one. */
export function expectEntry(call: ToolCallHandle, tool: ExecuteTool, onEnter: OnEnter = (proceed) => proceed()): void {
  const scope = call.scope.enter(() => adapter.api.current());
  scope?.state(entries).set(scope.call, { body: bodyOf(tool), onEnter });
}

/** The next entry into a tool at this place, with this `toolCallId` in its options, is the framework's own. */
export function expectCall(place: AdapterScope, id: string, onEnter: OnEnter): void {
  const scope = place.enter(() => adapter.api.current());
  if (!scope) return;
  const byPlace = scope.state(announced);
  byPlace.set(scope.call, (byPlace.get(scope.call) ?? new Map<unknown, OnEnter>()).set(id, onEnter));
}
