import { toTraceError } from '../errors/errors.ts';
import { inScope, type Scope } from '../runtime/run.ts';
import type { ModelCallEvent, ToolEndEvent, ToolsEvent } from '../trace/events.ts';
import { shared } from '../util/shared.ts';

/** A model's reply as a framework hands it on. */
export interface FrameworkReply extends Omit<ModelCallEvent, 'type' | 'id'> {
  offered?: ToolsEvent['tools'] | undefined;
  /** Results of the tools that the provider ran. */
  results?: readonly Pick<ToolEndEvent, 'id' | 'result' | 'status'>[];
}

const witness = 'framework';

/** A framework's call of a model. It is reported only if the wire did not carry it, so nothing counts twice. */
export class ModelRequest {
  carried = false;
  /** What is sent in this scope is this request. */
  readonly scope: Scope;
  private readonly id = `framework-${++shared('requests', () => ({ count: 0 })).count}`;
  private isOpen = true;

  /** For a hook that stands around the call. `send` makes it, unless the run has been stopped. */
  static async around<Result>(outer: Scope, send: (request: ModelRequest) => PromiseLike<Result>): Promise<Result> {
    const { run, parent, agent, requests } = outer;
    if (run.stopped && run.isSpinning()) return new Promise(() => {});
    // A model that is built on another framework's model is one call, which the inner hook reports.
    if (requests?.length === 1 && isAround(requests[0])) requests[0].carried = true;
    const request = new ModelRequest({ run, parent, agent, requests: [] }, true);
    try {
      return await inScope(request.scope, () => send(request));
    } catch (error) {
      request.fail(error);
      throw error;
    }
  }

  /** For a hook that is only told of the call, which then happens in the same scope. Throws if the run has been stopped. */
  static beside(scope: Scope): ModelRequest {
    return new ModelRequest(scope, false);
  }

  readonly isAround: boolean;

  private constructor(scope: Scope, isAround: boolean) {
    const { run } = scope;
    this.scope = scope;
    this.isAround = isAround;
    (scope.requests ??= []).push(this);
    run.emit({ type: 'model-start', id: this.id, witness }, scope);
    // Checked last, since this very request may be the one past a limit.
    if (run.stopped) throw run.stopped.error;
  }

  /** `read` is called only where the reply is needed. */
  finish(read: () => FrameworkReply): void {
    if (!this.close()) return;
    const { run } = this.scope;
    const { offered, results = [], ...reply } = read();
    if (offered) run.emit({ type: 'tools', tools: offered, witness });
    run.emit({ ...reply, type: 'model-call', id: this.id, witness }, this.scope);
    for (const result of results) run.emit({ ...result, type: 'tool-end', executed: true, witness });
  }

  fail(error: unknown): void {
    if (!this.close()) return;
    this.scope.run.emit({ type: 'model-error', id: this.id, message: toTraceError(error).message, witness });
  }

  /** True if it is this witness's to report. */
  close(): boolean {
    if (!this.isOpen) return false;
    this.isOpen = false;
    const { run, requests = [] } = this.scope;
    requests.splice(requests.indexOf(this), 1);
    if (this.carried) run.builder.models.withdraw(this.id);
    return !this.carried;
  }
}

function isAround(request: unknown): request is ModelRequest {
  return (request as Partial<ModelRequest>).isAround === true;
}
