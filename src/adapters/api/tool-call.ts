import { bitOf, type ToolEntry } from '../../collector/tool-entry.ts';
import { inScope, type Run, type Scope } from '../../runtime/run.ts';
import { callTool, isWrapped } from '../../runtime/tools.ts';
import type { RequestedCall, Witness } from '../../trace/events.ts';
import { snapshot } from '../../trace/snapshot.ts';
import { now } from '../../util/clock.ts';
import type { AdapterScope, RoutedBody, ToolCallHandle, ToolOutcome } from './types.ts';

export function startCall(scope: Scope, call: RequestedCall, witness: Witness): ToolEntry {
  const { run } = scope;
  if (run.closed) run.onLate?.(`call of ${call.name}`);
  const { tools } = run.builder;
  const known = call.id ? tools.find(call.id, scope) : undefined;
  if (known?.paused && known.name === call.name) Object.assign(known, { paused: false, startedBy: 0 });
  else if (known && known.name !== call.name) tools.rename(call.id!, call.name, scope);
  const entry = tools.start({ ...call, args: snapshot(call.args) }, witness, scope, now());
  entry.executed ??= false;
  run.hasFramework = true;
  run.afterEvent?.();
  return entry;
}

export class ToolCall implements ToolCallHandle {
  readonly #run: Run;
  readonly #entry: ToolEntry;
  readonly #witness: Witness;
  readonly #toHandle: (scope: Scope) => AdapterScope;

  constructor(run: Run, entry: ToolEntry, witness: Witness, toHandle: (scope: Scope) => AdapterScope) {
    this.#run = run;
    this.#entry = entry;
    this.#witness = witness;
    this.#toHandle = toHandle;
  }

  get id(): string | undefined {
    return this.#entry.id;
  }

  get name(): string {
    return this.#entry.name;
  }

  get args(): unknown {
    return this.#entry.args;
  }

  get agent(): string | null {
    return this.#entry.agent;
  }

  get step(): number | null {
    return this.#entry.step;
  }

  get state(): ToolCallHandle['state'] {
    const { finishedTick, paused, startedBy } = this.#entry;
    if (finishedTick !== null) return 'ended';
    if (paused) return 'paused';
    return startedBy === 0 ? 'requested' : 'started';
  }

  get executed(): boolean {
    return this.#entry.executed === true;
  }

  get isRouted(): boolean {
    return (this.#entry.startedBy & bitOf('wrapper')) !== 0;
  }

  get scope(): AdapterScope {
    return this.#toHandle(this.#inside());
  }

  /** A body that is paused when it settles gives its outcome to the framework, while its call stays unfinished. */
  route({ params, run, isPaused }: RoutedBody): Promise<unknown> {
    const entry = this.#entry;
    const scope = this.#inside();
    return new Promise((resolve, reject) => {
      const routed = async (): Promise<unknown> => {
        entry.routed = true;
        try {
          const result = await inScope(scope, run);
          if (!isPaused?.()) return result;
          resolve(result);
        } catch (error) {
          if (!isPaused?.(error)) throw error;
          reject(error);
        } finally {
          entry.routed = false;
        }
        entry.paused = true;
        return new Promise(() => {});
      };
      const outcome = callTool(scope, { name: entry.name, params, isAsync: true, body: routed });
      (outcome as Promise<unknown>).then(resolve, reject);
    });
  }

  allowBody(body?: unknown): void {
    // Its wrapper will meet the doubles.
    if (isWrapped(body)) return;
    if (this.#run.stopped) throw this.#run.stopped.error;
    this.#run.beforeUnwrappedTool?.(this.name);
    this.#entry.executed = true;
  }

  end(outcome: ToolOutcome): void {
    this.#run.builder.endTool(this.#entry, { ...outcome, result: snapshot(outcome.result) }, this.#witness, now());
  }

  answer(outcome: ToolOutcome): void {
    this.#entry.builtIn = true;
    this.end({ executed: true, ...outcome });
  }

  deny(outcome: Pick<ToolOutcome, 'result' | 'error'> = {}): void {
    this.#entry.executed = false;
    this.end({ ...outcome, status: 'denied' });
  }

  invalid(outcome: Pick<ToolOutcome, 'result' | 'error'>): void {
    this.#entry.executed = false;
    this.end({ ...outcome, status: 'invalid' });
  }

  pause(): void {
    if (this.state === 'requested') this.#entry.executed ??= false;
    else this.#entry.paused = true;
  }

  #inside(): Scope {
    return { run: this.#run, parent: this.#entry, agent: this.#entry.agent };
  }
}
