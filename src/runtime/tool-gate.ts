import type { CallView } from '../collector/events.ts';
import { DeniedError, UsageError } from '../errors/errors.ts';
import type { ToolsEvent } from '../trace/events.ts';
import type { Denial } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { observeCall } from './call-outcome.ts';
import { DoubleTargets, type TargetKind, type ToolsSeen } from './double-targets.ts';
import type { Run } from './run.ts';
import { inScope, type Scope } from './scope.ts';

/** A call of a tool whose body tracespec controls. */
export interface Invocation {
  name: string;
  params: readonly unknown[];
  /** Whether the caller expects a promise, even where a double answers or throws. */
  isAsync: boolean;
  body: () => unknown;
  /** The function that `body` calls, by which one wrapper around another is told from a tool that calls itself. */
  identity?: object | undefined;
}

/** A call on its way through the doubles. */
export interface GatedCall extends Pick<Invocation, 'params' | 'isAsync' | 'identity'> {
  run: Run;
  call: CallView;
}

/** Stands between a tool's caller and its body, which `proceed` runs. */
export type ToolDouble = (gated: GatedCall, proceed: () => unknown) => unknown;

/** Has a say in whether a call goes ahead, before any double does. */
export interface Guard {
  /** Whether calls of this tool must reach the gate. */
  covers(name: string): boolean;
  /** Why the call must not run. With no reason, it goes ahead. */
  admit(call: CallView): readonly Denial[];
  onEnd(call: CallView): void;
}

/** From the caller inwards: a fault spoils what a stub gives, and a stub spares a recorded tool. */
const LAYERS = ['scheduler', 'fault', 'stub', 'recording'] as const;

/** Decides, for one run, whether a tool's real body may run. No other code does. */
export class ToolGate {
  /** Whether the agent is expected to call the harness's `tools` from inside a framework's tools of the same names. */
  expectsOwnWrappers: () => boolean = () => false;
  /** The harness's `tools` that hold no wrapper of their own. */
  readonly unwrappable = new Set<string>();
  /** The tools that a framework answers itself, such as handoffs. */
  readonly builtIn = new Set<string>();

  readonly #run: Run;
  readonly #doubles = new Map<(typeof LAYERS)[number], ToolDouble>();
  /** By name, the bodies that have a wrapper of the user's: from the `tools` option, or from `traceTools`. */
  readonly #wrapped = new Map<string, { body: unknown; isAtSource: boolean }>();
  /** The calls whose body is running. A wrapper inside one is let through once, since it is the same call. */
  readonly #entering = new WeakMap<CallView, Invocation | 'framework'>();
  readonly #open = new Set<CallView>();
  readonly #offerListeners: ((tools: ToolsEvent['tools']) => void)[] = [];
  readonly #guards: Guard[] = [];
  #targets: DoubleTargets | undefined;

  constructor(run: Run) {
    this.#run = run;
    run.on('toolEnd', (call) => this.#open.delete(call));
    run.on('event', (event) => {
      if (event.type === 'tools' && this.#targets) for (const listener of this.#offerListeners) listener(event.tools);
    });
  }

  /** Whether anything must stand before a tool's body: a double, or an enforced rule. */
  get hasDoubles(): boolean {
    return this.#doubles.size > 0 || this.#targets !== undefined;
  }

  /** Whether a body that was entered has yet to end. One that waits for a person does not count. */
  get hasOpenCalls(): boolean {
    for (const { state } of this.#open) if (state === 'started') return true;
    return false;
  }

  hasDoubleFor(name: string): boolean {
    return this.#targets?.has(name) === true;
  }

  use(layer: (typeof LAYERS)[number], double: ToolDouble): void {
    this.#doubles.set(layer, double);
  }

  /** These tools, or all if `onlyStubs`, must not run without their doubles. `seen` is shared by a conversation. */
  protect(kind: TargetKind | 'onlyStubs', names: readonly string[], seen?: ToolsSeen): void {
    this.#protection().add(kind, names, seen);
  }

  addGuard(guard: Guard): void {
    this.#guards.push(guard);
    this.#protection().addGuarded((name) => guard.covers(name));
    this.#run.on('toolEnd', (call) => guard.onEnd(call));
  }

  #protection(): DoubleTargets {
    return (this.#targets ??= new DoubleTargets(this.#run, (name) => this.#wrapped.get(name)));
  }

  /** Notes a wrapper of the user's. One at the tool's source leaves the agent no way past it. */
  addWrapper(name: string, body: unknown, isAtSource: boolean): void {
    if (this.#run.closed || this.#wrapped.get(name)?.isAtSource) return;
    this.#wrapped.set(name, { body, isAtSource });
    this.#run.emit({ type: 'tools-wrapped', names: [name], isOnPath: isAtSource });
  }

  /** Shows `listener` the tools that a model is offered, before the run is stopped for one that is not wrapped. */
  beforeCheckingOffer(listener: (tools: ToolsEvent['tools']) => void): void {
    this.#offerListeners.push(listener);
  }

  /** Notes the tools that a framework runs only where its adapter sees it. */
  addFrameworkTools(tools: readonly { name: string; body?: unknown; isBuiltIn?: boolean }[]): void {
    for (const { name, isBuiltIn } of tools) if (isBuiltIn) this.builtIn.add(name);
    const own = tools.filter(({ name, body }) => !this.#leavesToWrapper(name, body)).map(({ name }) => name);
    if (own.length > 0) this.#run.emit({ type: 'tools-wrapped', names: own, isOnPath: true });
  }

  /**
   * Whether a framework's tool is the agent's own code around a wrapped tool of the same name, such as a guard. The
   * wrapper is then the tool: doubles apply there, and only its being entered shows that the tool ran.
   */
  #leavesToWrapper(name: string, frameworkBody?: unknown): boolean {
    const wrapper = this.#wrapped.get(name);
    return wrapper !== undefined && wrapper.body !== frameworkBody && this.expectsOwnWrappers();
  }

  /** Records a call, and runs it through the doubles. The caller gets the very value or error that the body gave. */
  call(scope: Scope, invocation: Invocation): unknown {
    const { name, params, isAsync } = invocation;
    const run = this.#run;
    if (this.#isPassingThrough(scope.parent, invocation)) return invocation.body();

    const early = run.refusalOf(name);
    if (early) return this.#refuse(early, isAsync);
    const args = argumentsIn(params);
    const call = run.emit({ type: 'tool-start', witness: 'wrapper', name, args, executed: false }, scope)!;
    const denials = run.stopped ? [] : this.#guards.flatMap((guard) => guard.admit(call));
    if (run.stopped) return this.#refuse(run.stopped.error, isAsync);
    if (denials.length > 0) return this.#deny(call, denials, isAsync);

    const gated = { run, call, params, isAsync, identity: invocation.identity };
    const outermost = LAYERS.flatMap((layer) => this.#doubles.get(layer) ?? []).reduceRight<() => unknown>(
      (proceed, double) => () => double(gated, proceed),
      () => this.#execute(call, invocation),
    );
    this.#open.add(call);
    const needsPromise = isAsync && this.hasDoubles;
    return observeCall(run, call, needsPromise ? () => new Promise((resolve) => resolve(outermost())) : outermost);
  }

  /** Runs the body of a call that a framework has started. `ownBody` is the user's function, where that is known. */
  async route(
    scope: Scope,
    call: CallView,
    { params, body, ownBody }: Pick<Invocation, 'params' | 'body'> & { ownBody?: unknown },
  ): Promise<unknown> {
    if (!this.#leavesToWrapper(call.name, ownBody))
      return this.call(scope, { name: call.name, params, isAsync: true, body });
    this.permit(call, ownBody);
    return observeCall(this.#run, call, body, 'framework');
  }

  /** For a body that no double can stand before. Throws where it must not run. */
  permit(call: CallView, body?: unknown): void {
    const run = this.#run;
    const refusal = run.refusalOf(call.name);
    if (refusal) throw refusal;
    // The body may lead to the user's wrapper of that name, unless it is the very function behind that wrapper.
    const wrapper = this.#wrapped.get(call.name);
    if (!wrapper || wrapper.body === body) this.#targets?.assertMayRunUnwrapped(call.name);
    this.#open.add(call);
    run.emit({ type: 'call-update', call, change: { executed: this.#leavesToWrapper(call.name, body) ? null : true } });
  }

  /** For calls that the agent's own code is about to get. Stops the run if one would go past its double. */
  checkRequested(names: readonly string[]): void {
    this.#targets?.checkRequested(names);
  }

  /** Until the returned function is called, replies go to a framework that shows its tools only as it runs them. */
  postponeChecks(): () => void {
    return this.#targets?.postponeChecks() ?? (() => {});
  }

  #execute(call: CallView, invocation: Invocation): unknown {
    const run = this.#run;
    if (this.#targets?.onlyStubs) run.refuse(new UsageError(`${call.name} has no stub, and \`onlyStubs\` is set.`));
    run.emit({ type: 'call-update', call, change: { executed: true } });
    this.#entering.set(call, invocation.identity === undefined ? 'framework' : invocation);
    return inScope({ run, parent: call, agent: call.agent }, invocation.body);
  }

  #isPassingThrough(parent: CallView | undefined, { name, params, identity }: Invocation): boolean {
    const outer = parent?.name === name && parent.state !== 'ended' ? this.#entering.get(parent) : undefined;
    // A spy that is put on a wrapped tool is wrapped in its turn.
    const isSame = outer === 'framework' || (outer && outer.identity !== identity && outer.params[0] === params[0]);
    return isSame === true && this.#entering.delete(parent!);
  }

  #deny(call: CallView, denials: readonly Denial[], isAsync: boolean): Promise<never> {
    const error = new DeniedError(call.name, denials);
    this.#run.emit({ type: 'call-update', call, change: { denials } });
    this.#run.emit({ type: 'call-end', witness: 'wrapper', call, status: 'denied', error, threw: true });
    if (!isAsync) throw error;
    return Promise.reject(error);
  }

  #refuse(error: Error, isAsync: boolean): Promise<never> {
    if (this.#run.countRefusal() === 'hang') return new Promise(() => {});
    if (!isAsync && this.#run.stopped) throw error;
    // A late call often comes from a timer, where a throw would end the process before the test could say why.
    const rejected = Promise.reject(error);
    rejected.catch(() => {});
    return rejected;
  }
}

/** After an object come a framework's own options, which are no arguments. */
function argumentsIn(params: readonly unknown[]): unknown {
  return params.length <= 1 || isRecord(params[0]) ? params[0] : params;
}
