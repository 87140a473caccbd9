import type { CallUpdateEvent, CallView } from '../../collector/events.ts';
import type { Run } from '../../runtime/run.ts';
import { inScope, type Scope } from '../../runtime/scope.ts';
import { isWrapperOf } from '../../runtime/tools.ts';
import type { Witness } from '../../trace/events.ts';
import type { AdapterScope, RoutedBody, ToolCallHandle, ToolOutcome } from './types.ts';

export class ToolCall implements ToolCallHandle {
  readonly #run: Run;
  readonly #call: CallView;
  readonly #witness: Witness;
  readonly #toHandle: (scope: Scope) => AdapterScope;

  constructor(run: Run, call: CallView, witness: Witness, toHandle: (scope: Scope) => AdapterScope) {
    this.#run = run;
    this.#call = call;
    this.#witness = witness;
    this.#toHandle = toHandle;
  }

  get id(): string | undefined {
    return this.#call.id;
  }

  get name(): string {
    return this.#call.name;
  }

  get args(): unknown {
    return this.#call.args;
  }

  get agent(): string | null {
    return this.#call.agent;
  }

  get step(): number | null {
    return this.#call.step;
  }

  get state(): ToolCallHandle['state'] {
    return this.#call.state;
  }

  get executed(): boolean {
    return this.#call.executed === true;
  }

  get isRouted(): boolean {
    return this.#call.reachedWrapper;
  }

  get scope(): AdapterScope {
    return this.#toHandle(this.#inside());
  }

  /** A body that is paused when it settles gives its outcome to the framework, while its call stays unfinished. */
  route({ params, run, body, isPaused }: RoutedBody): Promise<unknown> {
    const scope = this.#inside();
    return new Promise((resolve, reject) => {
      const routed = async (): Promise<unknown> => {
        try {
          const result = await inScope(scope, run);
          if (!isPaused?.()) return result;
          resolve(result);
        } catch (error) {
          if (!isPaused?.(error)) throw error;
          reject(error);
        }
        this.pause();
        return new Promise(() => {});
      };
      this.#run.gate.route(scope, this.#call, { params, body: routed, ownBody: body }).then(resolve, reject);
    });
  }

  allowBody(body?: unknown): void {
    // Its wrapper will meet the doubles, but only those for the name that the wrapper has.
    if (!isWrapperOf(this.#run, this.#call.name, body)) this.#run.gate.permit(this.#call, body);
  }

  end(outcome: ToolOutcome): void {
    this.#run.emit({ ...outcome, type: 'call-end', call: this.#call, witness: this.#witness });
  }

  answer(outcome: ToolOutcome): void {
    this.#update({ isBuiltIn: true });
    this.end({ executed: true, ...outcome });
  }

  deny(outcome: Pick<ToolOutcome, 'result' | 'error'> = {}): void {
    this.#update({ executed: false });
    this.end({ ...outcome, status: 'denied' });
  }

  invalid({ executed = false, ...outcome }: Parameters<ToolCallHandle['invalid']>[0]): void {
    this.#update({ executed });
    this.end({ ...outcome, status: 'invalid' });
  }

  pause(): void {
    if (this.state === 'started') this.#update({ state: 'paused' });
    else if (this.state === 'requested') this.#update({ executed: this.#call.executed ?? false });
  }

  #update(change: CallUpdateEvent['change']): void {
    this.#run.emit({ type: 'call-update', call: this.#call, change });
  }

  #inside(): Scope {
    return { run: this.#run, parent: this.#call, agent: this.#call.agent };
  }
}
