// Wrappers, which hand a tool's calls to the gate of the current run. Outside a run they pass straight through.
import { replaceProperty } from '../util/patches.ts';
import { assertNoSurplus } from '../check/arity.ts';
import { shared } from '../util/shared.ts';
import { isThenable, kindOf, mapValues } from '../util/values.ts';
import type { Run } from './run.ts';
import { currentScope, type Scope } from './scope.ts';
import { scopeOrStray } from './stray-scope.ts';
import {
  assertTools,
  bodyOf,
  definitionsOf,
  type Tool,
  type ToolFunction,
  type ToolObject,
  type ToolsByName,
  type ToolSet,
} from './tool-set.ts';

/** What a wrapper stands for. */
interface Wrapped {
  name: string;
  body: ToolFunction;
  /** The tools that `traceTools` wrapped with it, where it was defined. */
  tracedWith?: readonly Wrapped[];
}

interface KnownTools {
  wrappers: WeakMap<object, Wrapped>;
  /** The bodies that are declared to return a promise, or have been seen to. */
  asyncBodies: WeakSet<object>;
  /** So that their metrics can start at zero. Nothing is decided by these. */
  tracedNames: Set<string>;
}

let known: KnownTools | undefined;
const knownTools = (): KnownTools =>
  (known ??= shared('tools', () => ({ wrappers: new WeakMap(), asyncBodies: new WeakSet(), tracedNames: new Set() })));

export const tracedNames = (): ReadonlySet<string> => knownTools().tracedNames;

const wrappedBy = (fn: unknown): Wrapped | undefined => knownTools().wrappers.get(fn as object);

/** Whether a function is a wrapper, or a tool has one for its body. */
export const isWrapped = (tool: unknown): boolean => wrappedBy(tool && bodyOf(tool)) !== undefined;

/** Whether a tool comes from `traceTools`. */
export const isWrappedAtSource = (tool: Tool): boolean => wrappedBy(bodyOf(tool))?.tracedWith !== undefined;

/** Wraps tools so that every run records their calls. Outside a run they pass straight through. */
export function traceTools<Tools extends ToolsByName<Tools>>(tools: Tools): Tools {
  assertNoSurplus(arguments, 1, 'traceTools');
  assertTools(tools);
  const set: Wrapped[] = [];
  const traced = copyTools(tools, (wrapped) => {
    knownTools().tracedNames.add(wrapped.name);
    set.push({ ...wrapped, tracedWith: set });
    return createWrapper(set.at(-1)!);
  });

  // A run that so much as reads the set has shown that these are its tools, before any of them is called.
  const noteUse = (): void => addTracedSet(currentScope()?.run, set);
  noteUse();
  return new Proxy(traced, {
    get(target, key) {
      noteUse();
      return Reflect.get(target, key) as unknown;
    },
    ownKeys(target) {
      noteUse();
      return Reflect.ownKeys(target);
    },
  }) as Tools;
}

/** Wraps each tool where it is, as a spy does, so that the agent's own reference to the set goes through the wrapper. */
export function wrapInPlace(tools: ToolSet): void {
  for (const [name, tool] of Object.entries(tools)) {
    const body = bodyOf(tool);
    // A tool object that is also in another set has one wrapper, which each run knows by its own name.
    if (!body || (typeof tool === 'function' ? wrappedBy(body)?.name === name : isWrapped(tool))) continue;
    const wrapper = createWrapper(describe(name, tool));
    if (typeof tool === 'function') replaceProperty(tools, name, wrapper);
    else replaceProperty(tool, 'execute', wrapper);
  }
}

/** Gives a run the tools that its options list. They are wrapped again for each run, since a spy may have replaced one. */
export function declareTools(run: Run, tools: ToolSet): void {
  wrapInPlace(tools);
  run.emit({ type: 'tools-declared', tools: definitionsOf(tools) });
  addWrappers(run, tools);
}

/** Tells a run of the wrappers that a set holds. */
function addWrappers(run: Run, tools: ToolSet): void {
  const names = run.state(namesInRun, namesInRun);
  const listed = Object.entries(tools).map(([name, tool]) => ({ name, wrapped: wrappedBy(bodyOf(tool)) }));
  // Of two names for one object in this set, the wrapper's own comes first.
  const isRenamed = ({ name, wrapped }: (typeof listed)[number]): number => Number(wrapped?.name !== name);
  for (const { name, wrapped } of listed.toSorted((a, b) => isRenamed(a) - isRenamed(b))) {
    if (wrapped && names.get(wrapped) === name) continue;
    if (!wrapped || names.has(wrapped)) {
      run.gate.unwrappable.add(name);
      continue;
    }
    names.set(wrapped, name);
    run.gate.addWrapper(name, wrapped.body, wrapped.tracedWith !== undefined);
  }
}

/** Two agents may share one tool object, each under a name of its own. */
const namesInRun = (): Map<Wrapped, string> => new Map();

const nameIn = (run: Run, wrapped: Wrapped): string => run.state(namesInRun, namesInRun).get(wrapped) ?? wrapped.name;

/** Whether a function is the wrapper that a run knows by this name. */
export function isWrapperOf(run: Run, name: string, body: unknown): boolean {
  const wrapped = wrappedBy(body);
  return wrapped !== undefined && nameIn(run, wrapped) === name;
}

/** A wrapped copy of a set for one run. Its tools find that run even when a worker from before it calls them. */
export function toolsForRun(run: Run, tools: ToolSet): ToolSet {
  return copyTools(tools, (wrapped) => {
    run.gate.addWrapper(wrapped.name, wrapped.body, wrapped.tracedWith !== undefined);
    return createWrapper(wrapped, run);
  });
}

function addTracedSet(run: Run | undefined, set: readonly Wrapped[]): void {
  const added = run?.state(addTracedSet, () => new Set<unknown>());
  if (!run || added!.has(set)) return;
  added!.add(set);
  for (const wrapped of set) run.gate.addWrapper(nameIn(run, wrapped), wrapped.body, true);
}

function describe(name: string, tool: Tool): Wrapped {
  const given = bodyOf(tool)!;
  const wrapped = { body: given, ...wrappedBy(given), name };
  if (kindOf(given) === 'AsyncFunction' || (tool as ToolObject).async) knownTools().asyncBodies.add(wrapped.body);
  return wrapped;
}

function copyTools(tools: ToolSet, wrap: (wrapped: Wrapped) => ToolFunction): ToolSet {
  return mapValues(tools, (given, name) => {
    const tool = given as Tool;
    if (!bodyOf(tool)) return tool;
    const wrapper = wrap(describe(name, tool));
    if (typeof tool === 'function') return wrapper;
    // The body gets the original as `this`, so that its private fields keep working.
    const value = new Proxy(wrapper, { apply: (target, _, params) => Reflect.apply(target, tool, params) as unknown });
    knownTools().wrappers.set(value, wrappedBy(wrapper)!);
    const execute = { value, enumerable: true, writable: true, configurable: true };
    const descriptors = { ...Object.getOwnPropertyDescriptors(tool), execute };
    return Object.create(Object.getPrototypeOf(tool) as object, descriptors) as unknown;
  }) as ToolSet;
}

/** A proxy, so that the function keeps its name, its length and the members of a mock. */
function createWrapper(wrapped: Wrapped, owner?: Run): ToolFunction {
  const { body, tracedWith } = wrapped;
  const { wrappers, asyncBodies } = knownTools();
  const wrapper = new Proxy(body, {
    apply(_, self, params: unknown[]) {
      const invoke = (): unknown => {
        const returned: unknown = Reflect.apply(body, self, params);
        if (isThenable(returned)) asyncBodies.add(body);
        return returned;
      };
      const scope = scopeFor(owner);
      if (!scope) return invoke();
      if (tracedWith) addTracedSet(scope.run, tracedWith);
      const name = nameIn(scope.run, wrapped);
      return scope.run.gate.call(scope, { name, params, isAsync: asyncBodies.has(body), body: invoke, identity: body });
    },
  });
  wrappers.set(wrapper, wrapped);
  return wrapper;
}

/** A worker or an emitter that was there before the run calls its tools from no run, or from one that is over. */
function scopeFor(owner: Run | undefined): Scope | undefined {
  const scope = currentScope();
  const hasNoOpenRun = !scope || (scope.run.closed && !scope.run.stopped);
  return hasNoOpenRun && owner?.closed === false ? owner.scope : scopeOrStray('tools');
}
