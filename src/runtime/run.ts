import { Collector, type CollectorOptions } from '../collector/collector.ts';
import type { CallView, CollectorEvent, Place } from '../collector/events.ts';
import type { EndpointOptions } from '../formats/endpoint-options.ts';
import { Endpoints } from '../formats/endpoints.ts';
import { type Trace, unseenPart } from '../trace/trace.ts';
import type { ModelDouble } from './model-double.ts';
import { reportStray } from './open-runs.ts';
import type { Scope } from './scope.ts';
import { ToolGate } from './tool-gate.ts';

/** Whose run it is: a harness's agent, alone or in trials or a search; a judge, a check or a user; or `instrument`. */
export type Role = 'agent' | 'trial' | 'search' | 'side' | 'production';

/** Sets a run up before its agent starts. `outer` is the run inside which it starts. */
export type RunPlugin = (run: Run, outer: Run | undefined) => void;

/** What a run tells its listeners, in the order in which they were added. */
interface RunListeners {
  /** After each event. */
  event: (event: CollectorEvent) => void;
  /** A call has ended. */
  toolEnd: (call: CallView) => void;
  /** A request is about to go to a real provider. A listener refuses it by throwing. */
  liveRequest: () => void;
  /** Another run starts inside this one. */
  innerRun: (inner: Run) => void;
  stop: (error: Error) => void;
  /** The agent has returned, or has been stopped. Its open calls may still be under way. */
  return: () => void;
  /** Capture hands in what it still holds. A listener that throws fails the run. */
  settle: (agentFailed: boolean) => void | Promise<void>;
  /** The same, once all of that is in: the last moment to send an event. */
  settled: (agentFailed: boolean) => void;
  trace: (trace: Trace) => void | Promise<void>;
  /** A call came after the run had ended. `tool` is its name, unless it was a model call. */
  lateCall: (error: Error, tool: string | undefined) => void;
}

/** An agent that swallows refusals would spin for ever and starve the event loop. */
const MOST_REFUSALS = 100;

/** One run of an agent. `withRun` takes it through its life. */
export class Run {
  readonly role: Role;
  readonly scope: Scope = { run: this, parent: undefined, agent: null };
  readonly gate: ToolGate;
  /** Says which requests are model calls. It outlives the run, so that a late one is still known and refused. */
  readonly endpoints: Endpoints;
  /** Answers model requests in place of the provider. */
  modelDouble: ModelDouble | undefined;
  /**
   * Values that differ in each run, by name, such as `workspace` for its folder. A recording saves the name in their
   * place, and a replay puts in the value of its own run. A name is made of letters, digits and `_`.
   */
  readonly variables = new Map<string, string>();
  /** Added to `recording.mask`, for what is known to vary in the requests of a program that the run has started. */
  readonly masks = new Set<RegExp | string>();
  /** The run of a conversation's next turn, once that has begun. */
  nextTurn: Run | undefined;

  readonly #options: CollectorOptions;
  readonly #controller = new AbortController();
  readonly #state = new Map<unknown, unknown>();
  #collector: Collector | undefined;
  #listeners: { [Name in keyof RunListeners]?: RunListeners[Name][] } = {};
  #stopped: { error: Error; status: 'failed' | 'aborted' } | undefined;
  #isClosed = false;
  #refusals = 0;

  constructor(role: Role, { prices, isToolError, metadata }: CollectorOptions, endpoints?: EndpointOptions) {
    this.endpoints = new Endpoints(endpoints);
    this.role = role;
    this.#options = { prices, isToolError, metadata };
    this.#collector = new Collector(this.#options);
    this.gate = new ToolGate(this);
  }

  /** Answers questions about the run so far. Once the run has been released it knows nothing. */
  get collector(): Omit<Collector, 'add'> {
    return this.#collector ?? new Collector(this.#options);
  }

  /** Why the run was stopped. From then on it makes no model request and runs no tool. */
  get stopped(): { error: Error; status: 'failed' | 'aborted' } | undefined {
    return this.#stopped;
  }

  /** Whether its trace has been taken. */
  get closed(): boolean {
    return this.#isClosed;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  on<Name extends keyof RunListeners>(name: Name, listener: RunListeners[Name]): void {
    this.#listeners = { ...this.#listeners, [name]: [...this.listeners(name), listener] };
  }

  listeners<Name extends keyof RunListeners>(name: Name): readonly RunListeners[Name][] {
    return this.#listeners[name] ?? [];
  }

  /** What a module keeps for this run alone, under a key of its own. It is dropped when the run is released. */
  state<State>(key: unknown, create: () => State): State {
    if (!this.#collector) return create();
    if (!this.#state.has(key)) this.#state.set(key, create());
    return this.#state.get(key) as State;
  }

  /** Gives the call that the event starts or ends. After the run's end an event is in no trace, but is still told. */
  emit(event: CollectorEvent, place: Place = this.scope): CallView | undefined {
    const call = (this.#isClosed ? new Collector(this.#options) : this.#collector!).add(event, place);
    if (call && event.type !== 'tool-start') for (const listener of this.listeners('toolEnd')) listener(call);
    if (!this.#isClosed) for (const listener of this.listeners('event')) listener(event);
    return call;
  }

  /** Notes that a part of the run, with its calls and its spend, went unseen. */
  emitUnseen(reason: string): void {
    for (const gap of unseenPart(reason)) this.emit({ type: 'gap', ...gap });
  }

  /** Ends the run with this error, even if the agent swallows it. The first reason stands. */
  stop(error: Error, status: 'failed' | 'aborted' = 'failed'): void {
    if (this.#stopped || this.#isClosed) return;
    this.#stopped = { error, status };
    this.#controller.abort(error);
    for (const listener of this.listeners('stop')) listener(error);
  }

  /** Stops the run, and the caller with it. */
  refuse(error: Error): never {
    this.stop(error);
    throw error;
  }

  /**
   * Why a new call must not be made, if it must not: the run has been stopped, or it is a test's and is over, or
   * the call is a stray one beside a run with a double.
   * `tool` is the call's name, unless it is a model call.
   */
  refusalOf(tool?: string): Error | undefined {
    if (this.#stopped) return this.#stopped.error;
    // A queue that an earlier run started, or an instrumented agent behind one, may be working for a run that is open.
    // A search reports the late calls of its own attempts.
    const stray =
      this.role === 'production' || (this.#isClosed && this.role !== 'search') ? reportStray(tool) : undefined;
    if (stray) this.stop(stray);
    if (!this.#isClosed) return stray;
    const error = lateCallError(tool);
    for (const listener of this.listeners('lateCall')) listener(error, tool);
    return this.role === 'production' ? stray : error;
  }

  /** Counts a call that was refused. Past a number of them, it says to leave calls hanging instead. */
  countRefusal(): 'reject' | 'hang' {
    // In a search, a rejection that nobody awaits would fail the test file and hide the search's own report.
    const isUnheard = this.role === 'search' && !this.#stopped;
    return ++this.#refusals > MOST_REFUSALS || isUnheard ? 'hang' : 'reject';
  }

  /** Throws unless a request may go to a real provider. */
  assertMayGoLive(): void {
    for (const listener of this.listeners('liveRequest')) listener();
  }

  close(): void {
    this.#isClosed = true;
  }

  /** Lets go of all that the run collected. A timer or a socket that began inside it may keep the run itself alive. */
  release(): void {
    const { toolEnd, lateCall } = this.#listeners;
    this.#listeners = { toolEnd, lateCall };
    this.#collector = undefined;
    this.#state.clear();
    this.modelDouble &&= () => {
      throw lateCallError(undefined);
    };
  }
}

function lateCallError(tool: string | undefined): Error {
  const error = new Error(
    `${tool === undefined ? 'A model call' : `A call of ${tool}`} came after its run had ended, so no trace has it. ` +
      'Await that work in the agent. If a queue that several runs share started it, wrap the job in `bind`.',
  );
  return Object.assign(error, { name: 'LateCallError' });
}
