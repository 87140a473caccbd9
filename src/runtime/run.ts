import { AsyncLocalStorage } from 'node:async_hooks';
import { type CollectorOptions, TraceBuilder } from '../collector/builder.ts';
import type { Place, ToolEntry } from '../collector/tool-entry.ts';
import type { TraceEvent } from '../trace/events.ts';
import type { Trace } from '../trace/trace.ts';
import { shared } from '../util/shared.ts';
import type { ModelDouble } from './model-double.ts';

/** The run that the current code belongs to, and its place in that run. */
export interface Scope extends Place {
  readonly run: Run;
}

/** Stands between a wrapped tool and its body, which `proceed` runs. */
export type ToolDouble = (
  call: ToolEntry,
  proceed: () => unknown,
  params: readonly unknown[],
  isAsync: boolean,
) => unknown;

/** Sets a run up before its agent starts. What it returns is given the finished trace. */
export type RunHook = (run: Run) => ((trace: Trace) => void | Promise<void>) | void;

let storage: AsyncLocalStorage<Scope | undefined> | undefined;
const scopes = (): AsyncLocalStorage<Scope | undefined> => (storage ??= shared('scope', () => new AsyncLocalStorage()));

export function currentScope(): Scope | undefined {
  return scopes().getStore();
}

/** Runs `work`, and all that it starts, in a scope; `undefined` keeps it out of every run. */
export function inScope<Result>(scope: Scope | undefined, work: () => Result): Result {
  return scopes().run(scope, work);
}

/** One run of an agent while it is under way. */
export class Run {
  readonly builder: TraceBuilder;
  readonly scope: Scope = { run: this, parent: undefined, agent: null };

  /** What it is part of. Its metadata says so too, but a user's own keys may have the same names. */
  role: 'trial' | 'search' | undefined;
  /** Answers model requests in place of the provider. */
  modelDouble: ModelDouble | undefined;
  /** The outermost comes first. */
  readonly toolDoubles: ToolDouble[] = [];
  /** Asked before a request goes to a real provider. One that throws stops the run. */
  readonly liveGates: (() => void)[] = [];
  /** Called in order once the agent is done, so that capture can hand in what it still holds. */
  readonly beforeClose: ((agentFailed: boolean) => void | Promise<void>)[] = [];
  /** Called after each event, and as each wrapped tool starts. Add to it with `watch`. */
  afterEvent: ((event?: TraceEvent) => void) | undefined;
  /** For a framework that is about to run a body which no double can reach. Throws if it must not. */
  beforeUnwrappedTool: ((name: string) => void) | undefined;
  /** Whether a framework has reported a model call, and so stands between the model and the tools. */
  hasFramework = false;
  /** Called when the run is stopped from outside the agent. */
  onStop: ((ending: { error: Error }) => void) | undefined;
  /** Called when a call lands on the run after its trace was taken. */
  onLate: ((what: string) => void) | undefined;

  /** Why the run was stopped. From then on it makes no model request and runs no tool. */
  stopped: { error: Error; status: 'failed' | 'aborted' } | undefined;
  closed = false;
  private refusals = 0;
  private controller: AbortController | undefined;

  constructor(options: CollectorOptions) {
    this.builder = new TraceBuilder(options);
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.stopped) this.controller.abort(this.stopped.error);
    return this.controller.signal;
  }

  emit(event: TraceEvent, place: Place = this.scope): void {
    if (this.closed) {
      if (event.type === 'tool-start' || event.type === 'model-start') this.onLate?.(event.type);
      return;
    }
    this.builder.add(event, place);
    this.hasFramework ||= event.witness === 'framework';
    this.afterEvent?.(event);
  }

  watch(watcher: (event?: TraceEvent) => void): void {
    const earlier = this.afterEvent;
    this.afterEvent = !earlier ? watcher : (event) => (earlier(event), watcher(event));
  }

  /** Ends the run with this error, even if the agent swallows it. The first reason stands. */
  stop(error: Error, status: 'failed' | 'aborted' = 'failed'): void {
    if (this.stopped) return;
    this.stopped = { error, status };
    this.controller?.abort(error);
    this.onStop?.({ error });
  }

  /** Stops the run, and the caller with it. */
  refuse(error: Error): never {
    this.stop(error);
    throw error;
  }

  /**
   * Counts a call turned away from a stopped run. An agent that swallows the refusals would spin for ever and
   * starve the event loop, so once this is true its calls are left hanging instead.
   */
  isSpinning(): boolean {
    return ++this.refusals > 100;
  }
}
