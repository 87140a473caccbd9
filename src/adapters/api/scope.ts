import type { CallView } from '../../collector/events.ts';
import { CannotTellError, toTraceError } from '../../errors/errors.ts';
import type { Run } from '../../runtime/run.ts';
import { inScope, type Scope } from '../../runtime/scope.ts';
import type { RequestedCall, ToolsEvent, TraceEvent, Witness } from '../../trace/events.ts';
import type { Approval, Gap } from '../../trace/trace.ts';
import { Child } from '../../transport/relay/child.ts';
import { kindOf } from '../../util/values.ts';
import { isAround, ModelCall } from './model-call.ts';
import { type Handles, stateOf } from './run-state.ts';
import { ToolCall } from './tool-call.ts';
import { openTranscript } from './transcript.ts';
import type * as Api from './types.ts';

/** The adapter that a handle belongs to. */
export interface Owner {
  name: string;
  witness: Witness;
}

/** Private fields, since frameworks copy and serialize what they are handed. */
export class ScopeHandle implements Api.AdapterScope {
  readonly #owner: Owner;
  readonly #scope: Scope;
  readonly #run: Run;

  constructor(owner: Owner, scope: Scope) {
    this.#owner = owner;
    this.#scope = scope;
    this.#run = scope.run;
  }

  get top(): Api.AdapterScope {
    return this.#handles().top;
  }

  get agent(): string | null {
    return this.#scope.agent;
  }

  get call(): Api.ToolCallHandle | undefined {
    const { parent } = this.#scope;
    return parent && this.#handleOf(parent);
  }

  get isProduction(): boolean {
    return this.#run.role === 'production';
  }

  get hasDoubles(): boolean {
    return this.#run.gate.hasDoubles;
  }

  get isStopped(): boolean {
    return this.#run.stopped !== undefined;
  }

  withAgent(agent: string): Api.AdapterScope {
    const { run, parent, requests } = this.#scope;
    // Inside another model's call this is still that call. Requests that were only begun beside it are not shared.
    return this.#at({ run, parent, agent, requests: isAround(requests) ? [...requests] : undefined });
  }

  enter<Result>(work: () => Result): Result {
    return inScope(this.#scope, work);
  }

  state<State>(create: (top: Api.AdapterScope) => State): State {
    const { states } = stateOf(this.#run);
    if (!states.has(create)) states.set(create, create(this.top));
    return states.get(create) as State;
  }

  guard<Result>(work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      if (this.isStopped && error === this.#run.stopped!.error) throw error;
      const { name } = this.#owner;
      const { message } = toTraceError(error);
      const reason = `the ${name} adapter failed (${message}). This version of ${name} may not be supported.`;
      this.gap('calls', reason);
      if (!this.hasDoubles) return undefined;
      this.#run.stop(new CannotTellError(reason));
      throw this.#run.stopped!.error;
    }
  }

  throwIfStopped(): void {
    if (this.#run.stopped) throw this.#run.stopped.error;
  }

  refuseIfStopped(): void {
    if (this.isStopped && this.#run.countRefusal() === 'reject') this.throwIfStopped();
  }

  onRunEnd(listener: () => void): void {
    this.#run.on('settle', () => listener());
  }

  controlTools(tools: readonly Api.ToolIdentity[]): void {
    this.#run.gate.addFrameworkTools(tools);
  }

  expectTools(names: readonly string[]): void {
    if (names.length > 0) this.#run.emit({ type: 'tools-wrapped', names, isOnPath: false });
  }

  offerTools(tools: ToolsEvent['tools']): void {
    this.#run.emit({ type: 'tools', tools, witness: this.#owner.witness });
  }

  hasDoubleFor(name: string): boolean {
    return this.#run.gate.hasDoubleFor(name);
  }

  assertReachable(names: readonly string[]): void {
    if (!this.hasDoubles) return;
    this.#run.gate.checkRequested(names);
    this.throwIfStopped();
  }

  startToolCall(call: RequestedCall): Api.ToolCallHandle {
    return this.#handleOf(
      this.#run.emit({ ...call, type: 'tool-start', witness: this.#owner.witness, executed: false }, this.#scope)!,
    );
  }

  findToolCall(id: string): Api.ToolCallHandle | undefined {
    const call = this.#run.collector.findCall(id, this.#scope);
    return call && this.#handleOf(call);
  }

  openToolCalls(): Api.ToolCallHandle[] {
    return this.#run.collector.openCallsAt(this.#scope).map((call) => this.#handleOf(call));
  }

  reportApproval(
    { id, name, ...given }: Api.ApprovedCall,
    approval: Approval,
    details: Api.ApprovalDetails = {},
  ): void {
    const call = name === undefined ? undefined : { name, ...given };
    this.#run.emit(
      { ...details, type: 'tool-approval', witness: this.#owner.witness, id, approval, call },
      this.#scope,
    );
  }

  awaitsApproval(id: string): boolean {
    const { collector } = this.#run;
    const call = collector.findCall(id, this.#scope);
    return call ? call.approval === 'pending' && call.state !== 'ended' : collector.pendingCall(id) !== undefined;
  }

  callTool({ name, params, body, run, isAsync }: Api.DirectCall): unknown {
    isAsync ??= typeof body === 'function' && kindOf(body) === 'AsyncFunction';
    return this.#run.gate.call(this.#scope, { name, params, isAsync, body: run, identity: body ?? run });
  }

  aroundModelCall<Result>(send: (call: Api.ModelCallHandle) => PromiseLike<Result>): Promise<Result> {
    return ModelCall.around(this.#scope, (scope) => this.#at(scope), send);
  }

  startModelCall(options: Api.ModelCallOptions = {}): Api.ModelCallHandle {
    return new ModelCall(this.#scope, this, { ...options, isAround: false });
  }

  handoff(to: string): void {
    this.#run.emit({ type: 'handoff', from: this.agent, to, witness: 'framework' });
  }

  gap(missing: Gap['missing'], reason: string): void {
    this.#run.emit({ type: 'gap', missing, reason });
  }

  openTranscript(): (event: TraceEvent) => void {
    return openTranscript(this.#scope, this);
  }

  claimSession(id: string): boolean {
    return Child.claimSession(this.#run, id);
  }

  #at(scope: Scope): Api.AdapterScope {
    return new ScopeHandle(this.#owner, scope);
  }

  #handles(): Handles {
    const { name } = this.#owner;
    const { handles } = stateOf(this.#run);
    if (!handles.has(name)) handles.set(name, { top: this.#at(this.#run.scope), calls: new WeakMap() });
    return handles.get(name)!;
  }

  #handleOf(call: CallView): Api.ToolCallHandle {
    const { calls } = this.#handles();
    if (!calls.has(call))
      calls.set(call, new ToolCall(this.#run, call, this.#owner.witness, (scope) => this.#at(scope)));
    return calls.get(call)!;
  }
}
