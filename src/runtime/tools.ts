import type { ToolEntry } from '../collector/tool-entry.ts';
import { UsageError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import { snapshot } from '../trace/snapshot.ts';
import type { ToolDefinition } from '../trace/trace.ts';
import { now } from '../util/clock.ts';
import { shared } from '../util/shared.ts';
import {
  isLiteral,
  isPromise,
  isRecord,
  isThenable,
  isUnknown,
  kindOf,
  mapValues,
  overriding,
} from '../util/values.ts';
import { currentScope, inScope, type Run, type Scope } from './run.ts';

/** A tool's body. Its first parameter holds the arguments. */
export type ToolFunction = (...params: never[]) => unknown;

/** A function, or an object with `execute`. One without `execute` is only declared. */
export type Tool = ToolFunction | { execute?: ToolFunction | undefined; description?: unknown; inputSchema?: unknown };

/** Tools by name. */
export type ToolSet = Readonly<Record<string, Tool>>;

/** The same as a bound, which an interface can meet although it has no index signature. */
export type ToolsByName<Tools> = object & Readonly<Record<keyof Tools, Tool>>;

type Body = (this: unknown, ...params: unknown[]) => unknown;

const WRAPPED = Symbol.for('tracespec.wrapped');

/** Wraps tools so that every run records their calls. Outside a run they pass straight through. */
export function traceTools<Tools extends ToolsByName<Tools>>(tools: Tools): Tools {
  assertTools(tools);
  const names = runnableNames(tools);
  for (const name of names) tracedNames().add(name);
  return wrapTools(tools, names);
}

/** The names that `traceTools` has wrapped in this process. */
export const tracedNames = (): Set<string> => shared('traced-names', () => new Set<string>());

/** `owner` is the run that they are handed to, if they are for one only. */
export function wrapTools<Tools extends ToolSet>(tools: Tools, names: ReadonlySet<string>, owner?: Run): Tools {
  return mapValues(tools, (tool, name) => {
    if (!names.has(name) || isWrapped(tool)) return tool;
    if (typeof tool === 'function') return wrap(name, tool as Body, names, owner);
    // Methods and private fields of the original keep working, since its body still gets it as `this`.
    const execute = wrap(name, (tool as { execute: Body }).execute.bind(tool), names, owner);
    const descriptors = { ...Object.getOwnPropertyDescriptors(tool), execute: ownValue(execute) };
    return Object.create(Object.getPrototypeOf(tool) as object, descriptors) as unknown;
  }) as Tools;
}

const ownValue = (value: unknown): PropertyDescriptor => ({
  value,
  enumerable: true,
  writable: true,
  configurable: true,
});

export function assertTools(tools: unknown): asserts tools is ToolSet {
  if (!isRecord(tools) || kindOf(tools) === 'Map') {
    throw new UsageError(`tools must be { name: fn } or { name: { execute } }, but is ${preview(tools)}.`);
  }
  const method =
    !isLiteral(tools) &&
    Object.getOwnPropertyNames(Object.getPrototypeOf(tools)).find((name) => name !== 'constructor');
  if (method) {
    throw new UsageError(
      `tools is an instance of a class. List its methods: { ${method}: (args) => instance.${method}(args) }.`,
    );
  }
  for (const [name, tool] of Object.entries(tools)) {
    if (typeof tool === 'function') continue;
    if (isRecord(tool) && (tool.execute === undefined || typeof tool.execute === 'function')) continue;
    throw new UsageError(`The tool "${name}" must be a function or { execute }, but is ${preview(tool)}.`);
  }
}

const bodyOf = (tool: unknown): unknown => (isRecord(tool) ? tool.execute : tool);

export function isWrapped(tool: unknown): boolean {
  const body = bodyOf(tool);
  return typeof body === 'function' && WRAPPED in body;
}

/** The tools that have a body to wrap. */
export function runnableNames(tools: ToolSet): Set<string> {
  return new Set(Object.keys(tools).filter((name) => typeof bodyOf(tools[name]) === 'function'));
}

export function definitionsOf(tools: ToolSet): ToolDefinition[] {
  return Object.entries(tools).map(([name, tool]) => {
    const { description, inputSchema } = tool as Exclude<Tool, ToolFunction>;
    return {
      name,
      ...(typeof description === 'string' && { description }),
      ...(inputSchema !== undefined && { inputSchema }),
      origin: 'declared',
    };
  });
}

/** A worker or an emitter that was there before the run calls its tools from no run, or from one that is over. */
function scopeFor(owner: Run | undefined): Scope | undefined {
  const scope = currentScope();
  const isAdrift = !scope || (scope.run.closed && !scope.run.stopped);
  return isAdrift && owner?.closed === false ? owner.scope : scope;
}

function wrap(name: string, body: Body, siblings: ReadonlySet<string>, owner: Run | undefined): Body {
  const isAsync = kindOf(body) === 'AsyncFunction';
  function wrapped(this: unknown, ...params: unknown[]): unknown {
    const scope = scopeFor(owner);
    if (!scope) return body.apply(this, params);
    scope.run.builder.catalog.watch(siblings);
    return callTool(scope, { name, params, isAsync, body: () => body.apply(this, params) });
  }
  return Object.defineProperties(Object.assign(wrapped, body), {
    name: { value: body.name },
    length: { value: body.length },
    [WRAPPED]: { value: true },
  });
}

/** One call of a tool whose body tracespec controls. */
export interface Invocation {
  name: string;
  params: readonly unknown[];
  /** Whether the caller expects a promise, even where a double answers or throws. */
  isAsync: boolean;
  body: () => unknown;
}

/** Records a call and runs it through the run's doubles. The caller gets the very value or error that the body gave. */
export function callTool(scope: Scope, { name, params, isAsync, body }: Invocation): unknown {
  const { run, parent } = scope;
  // A framework's adapter has taken this very call through the doubles already.
  if (parent?.routed && parent.name === name) {
    parent.routed = false;
    return body();
  }
  if (run.stopped) return refuse(run, isAsync);
  if (run.closed) run.onLate?.(`call of ${name}`);

  const entry = run.builder.tools.start({ name, args: snapshot(argumentsIn(params)) }, 'wrapper', scope, now());
  entry.executed = false;
  run.afterEvent?.();
  if (run.stopped) return refuse(run, isAsync);

  const execute = (): unknown => {
    entry.executed = true;
    return inScope({ run, parent: entry, agent: entry.agent }, body);
  };
  let returned;
  try {
    returned = run.toolDoubles.length === 0 ? execute() : throughDoubles(run, entry, params, execute, isAsync);
  } catch (error) {
    fail(run, entry, error);
    throw error;
  }
  if (isThenable(returned)) return observe(returned, run, entry);
  succeed(run, entry, returned);
  return returned;
}

/** After an object come a framework's own options, which are no arguments. */
function argumentsIn(params: readonly unknown[]): unknown {
  return params.length <= 1 || isRecord(params[0]) ? params[0] : params;
}

function throughDoubles(
  run: Run,
  entry: ToolEntry,
  params: readonly unknown[],
  execute: () => unknown,
  isAsync: boolean,
): unknown {
  const outermost = run.toolDoubles.reduceRight<() => unknown>(
    (proceed, double) => () => double(entry, proceed, params, isAsync),
    execute,
  );
  return isAsync ? new Promise((resolve) => resolve(outermost())) : outermost();
}

function refuse(run: Run, isAsync: boolean): Promise<never> {
  const { error } = run.stopped!;
  if (run.isSpinning()) return new Promise(() => {});
  if (isAsync) return Promise.reject(error);
  throw error;
}

function succeed(run: Run, entry: ToolEntry, result: unknown): void {
  run.builder.endTool(entry, { result: snapshot(result) }, 'wrapper', now());
  if (isUnknown(entry.result) && kindOf(Object(result) as object).endsWith('Generator'))
    observeSteps(result as AsyncGenerator, run, entry);
}

/** A generator's body runs, and may throw, only as it is read. */
function observeSteps(generator: AsyncGenerator, run: Run, entry: ToolEntry): void {
  const proceed = generator.next.bind(generator);
  const next = (...params: [] | [unknown]): unknown => {
    try {
      const step = proceed(...params);
      if (isThenable(step)) step.then(undefined, (error) => fail(run, entry, error));
      return step;
    } catch (error) {
      fail(run, entry, error);
      throw error;
    }
  };
  Reflect.defineProperty(generator, 'next', { value: next, writable: true, configurable: true });
}

function fail(run: Run, entry: ToolEntry, error: unknown): void {
  run.builder.endTool(entry, { error, threw: true }, 'wrapper', now());
}

function observe(pending: PromiseLike<unknown>, run: Run, entry: ToolEntry): unknown {
  // Listening beside the caller, not in between, leaves the order of its continuations as it was.
  if (isPromise(pending)) {
    pending.then(
      (result) => succeed(run, entry, result),
      (error) => fail(run, entry, error),
    );
    return pending;
  }

  // A query builder does its work each time that `then` is called, so only the caller may call it.
  const then: PromiseLike<unknown>['then'] = (onResult, onError) => {
    const settled = new Promise((resolve, reject) => void pending.then(resolve, reject));
    return (observe(settled, run, entry) as Promise<unknown>).then(onResult, onError);
  };
  // oxlint-disable-next-line no-thenable
  return overriding(pending, { then });
}
