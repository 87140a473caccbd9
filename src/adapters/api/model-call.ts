import { toTraceError } from '../../errors/errors.ts';
import { inScope, type Scope } from '../../runtime/scope.ts';
import { reportDenials, takeApproved } from '../../transport/approvals.ts';
import { stateOf } from './run-state.ts';
import type { AdapterScope, FrameworkReply, ModelCallHandle, ModelCallOptions } from './types.ts';

const witness = 'framework';

/** A framework's call of a model. It is reported only if the wire did not carry it, so nothing counts twice. */
export class ModelCall implements ModelCallHandle {
  /** Set by the collector. */
  carried = false;
  readonly isAround: boolean;
  readonly agent: string | null;
  readonly scope: AdapterScope;
  readonly #scope: Scope;
  readonly #id: string;
  readonly #resumeChecks: (() => void) | undefined;
  #isOpen = true;

  static async around<Result>(
    outer: Scope,
    toHandle: (scope: Scope) => AdapterScope,
    send: (call: ModelCallHandle) => PromiseLike<Result>,
  ): Promise<Result> {
    const { run, parent, agent, requests } = outer;
    if (run.stopped && run.countRefusal() === 'hang') return new Promise(() => {});
    // A model that is built on another framework's model is one call, which the inner hook reports.
    if (isAround(requests)) requests[0].carried = true;
    const scope = { run, parent, agent, requests: [] };
    const call = new ModelCall(scope, toHandle(scope), { isAround: true });
    try {
      return await inScope(scope, () => send(call));
    } catch (error) {
      call.fail(error);
      throw error;
    }
  }

  constructor(scope: Scope, handle: AdapterScope, options: ModelCallOptions & { isAround: boolean }) {
    const { run } = scope;
    this.scope = handle;
    this.isAround = options.isAround;
    this.agent = options.agent ?? null;
    this.#scope = scope;
    this.#id = `framework-${++stateOf(run).modelCalls}`;
    (scope.requests ??= []).push(this);
    run.emit({ type: 'model-start', id: this.#id, witness, agent: this.agent }, scope);
    // Checked last, since this very request may be the one past a limit.
    handle.throwIfStopped();
    if (options.showsToolsLater) this.#resumeChecks = run.gate.postponeChecks();
  }

  get isCaptured(): boolean {
    return this.carried;
  }

  finish(read: () => FrameworkReply): void {
    this.#close(() => {
      const scope = this.#scope;
      const { offered, usesTools, results = [], denials = [], toolCalls: requested = [], ...reply } = read();
      reportDenials(
        denials.map((denial) => ({ ...denial, role: 'tool', isDenied: true })),
        scope,
      );
      const toolCalls = takeApproved(requested, scope);
      if (usesTools !== undefined) {
        const facts = { usesTools, streamed: false, system: [] };
        scope.run.emit({ type: 'request-read', id: this.#id, witness, facts }, scope);
      }
      if (offered) scope.run.emit({ type: 'tools', tools: offered, witness });
      scope.run.emit({ ...reply, toolCalls, type: 'model-call', id: this.#id, witness }, scope);
      for (const result of results) scope.run.emit({ ...result, type: 'tool-end', executed: true, witness });
    });
  }

  fail(error: unknown): void {
    this.#close(() => {
      this.#scope.run.emit({ type: 'model-error', id: this.#id, message: toTraceError(error).message, witness });
    });
  }

  #close(report: () => void): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    const { run, requests = [] } = this.#scope;
    requests.splice(requests.indexOf(this), 1);
    try {
      if (this.carried) run.emit({ type: 'model-withdrawn', id: this.#id });
      else report();
    } finally {
      this.#resumeChecks?.();
    }
  }
}

/** Whether these are the requests of a place inside `ModelCall.around`. */
export function isAround(requests: Scope['requests']): requests is [ModelCall] {
  return requests?.length === 1 && (requests[0] as Partial<ModelCall>).isAround === true;
}
