// The part of the gate that looks after tools which no wrapper stands before.
import type { CallView, CollectorEvent } from '../collector/events.ts';
import { UsageError } from '../errors/errors.ts';
import { resembles } from '../util/near-miss.ts';
import type { Run } from './run.ts';

export type TargetKind = 'stub' | 'fault' | 'recording';

/** Kept over the turns of a conversation, since one may end before its framework has anything to report. */
export interface ToolsSeen {
  names: Set<string>;
  hasFramework: boolean;
}

const NOT_WRAPPED =
  'that tool is not wrapped, or this run has not shown that it is. Give the harness the object that the agent takes ' +
  'its tools from: `harness(agent, { tools })`.';

const NOT_INSTRUMENTED =
  'that tool is not wrapped, or this run has not shown that it is. Give `instrument` the `tools` that the agent takes ' +
  'it from, or the adapter of its framework in `adapters`.';

const REPORT_ONLY = 'A rule with .reportOnly() needs none of this.';

const CANNOT_BE_WRAPPED =
  'that tool could not be wrapped in place: it is frozen, it has no `execute`, or `tools` has the same object under ' +
  'another name. Wrap its function with `traceTools` where it is defined, and give the harness those `tools`.';

const BYPASSED =
  'the agent answered a call of it without going through its wrapper, so the real tool may have run. Have the agent ' +
  'call it through the `tools` object, or wrap it with `traceTools` where it is defined.';

/** Fails a run in which a tool would run without the double meant for it: beforehand, wherever that can be known. */
export class DoubleTargets {
  onlyStubs = false;
  readonly #run: Run;
  readonly #wrapperOf: (name: string) => { isAtSource: boolean } | undefined;
  readonly #kinds = new Map<string, TargetKind>();
  readonly #guarded: ((name: string) => boolean)[] = [];
  readonly #offered = new Set<string>();
  #seen: ToolsSeen = { names: new Set(), hasFramework: false };
  #hasFramework = false;
  #postponements = 0;

  constructor(run: Run, wrapperOf: (name: string) => { isAtSource: boolean } | undefined) {
    this.#run = run;
    this.#wrapperOf = wrapperOf;
    run.on('event', (event) => this.#onEvent(event));
    // An agent that takes the context may have refused this call, and go through the wrapper for the next.
    run.on('toolEnd', (call) => run.gate.expectsOwnWrappers() || this.#checkEnded(call));
    run.on('settle', (agentFailed) => this.#onSettle(agentFailed));
  }

  add(kind: TargetKind | 'onlyStubs', names: readonly string[], seen = this.#seen): void {
    this.#seen = seen;
    if (kind === 'onlyStubs') this.onlyStubs = true;
    else for (const name of names) this.#kinds.set(name, kind);
  }

  /** The tools that enforced rules are about. A rule may name them by a pattern, and they need not all exist. */
  addGuarded(covers: (name: string) => boolean): void {
    this.#guarded.push(covers);
  }

  has(name: string): boolean {
    return this.#kinds.has(name) || this.#isGuarded(name);
  }

  #isGuarded(name: string): boolean {
    return this.#guarded.some((covers) => covers(name));
  }

  assertMayRunUnwrapped(name: string): void {
    if (this.onlyStubs || this.has(name)) this.#run.refuse(this.#cannotApply(name, this.#whyNotWrapped(name)));
  }

  checkRequested(names: readonly string[]): void {
    for (const name of names) {
      const { isKnown, isWrapped } = this.#run.collector.factsOf(name);
      if (isKnown && !isWrapped && (this.onlyStubs || this.has(name))) this.#stop(name, this.#whyNotWrapped(name));
    }
  }

  postponeChecks(): () => void {
    this.#postponements++;
    return () => {
      this.#postponements--;
    };
  }

  /** A recorded tool is left out: that it is in a recording shows that it was wrapped. */
  #isReplaced(name: string): boolean {
    return this.onlyStubs || (this.#kinds.get(name) ?? 'recording') !== 'recording' || this.#isGuarded(name);
  }

  #onEvent(event: CollectorEvent): void {
    const { collector } = this.#run;
    this.#hasFramework ||= 'witness' in event && event.witness === 'framework';
    const offered = event.type === 'tools' ? event.tools.map(({ name }) => name) : [];
    const calls = event.type === 'tool-start' ? [event] : event.type === 'model-call' ? (event.toolCalls ?? []) : [];
    for (const name of offered) this.#offered.add(name);

    const requested = [];
    for (const { name, executedBy } of calls) {
      this.#checkSpelling(name);
      if (executedBy !== 'provider') requested.push(name);
      else if (this.#isGuarded(name)) this.#stop(name, 'the provider runs that tool.');
      else if (this.#kinds.has(name) && this.#kinds.get(name) !== 'recording') {
        this.#stop(name, 'the provider runs that tool. Use a `script` or a `recording`.');
      }
    }

    if (this.#hasFramework) {
      if (event.type === 'model-call' && this.#postponements === 0) this.checkRequested(requested);
      return;
    }
    // A live reply may be acted on as it streams in, so the last moment is before the model can ask for the tool.
    const exposed = collector.source === 'scripted' ? requested : [...offered, ...requested];
    const name = exposed.find(
      (one) => this.#isReplaced(one) && !collector.factsOf(one).isWrapped && !this.#isMadeUp(one),
    );
    if (name !== undefined) this.#stop(name, this.#whyNotWrapped(name));
  }

  /** An agent may have a tool that it does not offer, so a name must be missing from the harness's `tools` as well. */
  #isMadeUp(name: string): boolean {
    const { collector } = this.#run;
    return !collector.factsOf(name).isKnown && collector.tools().some(({ origin }) => origin === 'declared');
  }

  /** A framework shows its tools only during the run, and the real one is about to be called. */
  #checkSpelling(called: string): void {
    if (this.has(called)) return;
    for (const name of this.#kinds.keys()) {
      if (resembles(name, [called]) === undefined) continue;
      const known = new Set([...this.#seen.names, ...this.#run.collector.tools().map((tool) => tool.name)]);
      if (!known.has(name) && known.has(called)) this.#run.stop(noSuchTool(name, this.#kinds.get(name)!, [called]));
    }
  }

  #checkEnded(call: CallView): void {
    const { name } = call;
    if (!this.#isReplaced(name) || call.executedBy === 'provider' || call.reachedWrapper) return;
    if (call.isBuiltIn && !this.has(name)) return;
    const { executed, status } = this.#run.collector.toolCall(call);
    if (!(executed ?? (status === 'ok' || status === 'error'))) return;
    const hint = executed === null ? ' If that answer was a refusal, say so in `isToolError`.' : '';
    this.#stop(name, this.#wrapperOf(name) ? BYPASSED + hint : this.#whyNotWrapped(name));
  }

  #onSettle(agentFailed: boolean): void {
    const { collector } = this.#run;
    const seen = this.#seen;
    for (const { name } of [...collector.tools(), ...collector.calls]) seen.names.add(name);
    seen.hasFramework ||= this.#hasFramework;
    for (const call of collector.calls) this.#checkEnded(call);

    // A double that met no tool may have let the real one run. An agent that failed may just not have got that far.
    for (const [name, kind] of agentFailed ? [] : this.#kinds) {
      if (kind === 'recording') continue;
      if (collector.factsOf(name).isWrapped) this.#checkWrapperWasInReach(name);
      else if (!seen.names.has(name)) this.#run.stop(this.#neverSeen(name, kind));
      else if (!seen.hasFramework) this.#stop(name, this.#whyNotWrapped(name));
    }
  }

  /** `tools: { charge }` wraps a property that an agent with its own reference to `charge` never reads. */
  #checkWrapperWasInReach(name: string): void {
    const { collector, gate } = this.#run;
    if (
      collector.factsOf(name).isOnPath ||
      collector.hasEnteredWrapper ||
      gate.expectsOwnWrappers() ||
      this.#offered.has(name)
    )
      return;
    this.#stop(
      name,
      'nothing shows that the agent takes its tools from the `tools` object, so the real one may have run. Wrap it ' +
        'with `traceTools` where it is defined, or pass the agent the `tools` of the context.',
    );
  }

  #whyNotWrapped(name: string): string {
    return this.#run.gate.unwrappable.has(name) ? CANNOT_BE_WRAPPED : NOT_WRAPPED;
  }

  #stop(name: string, why: string): void {
    this.#run.stop(this.#cannotApply(name, why));
  }

  #cannotApply(name: string, why: string): UsageError {
    const kind = this.#kinds.get(name);
    if (!kind && this.#isGuarded(name)) {
      const cause = why === NOT_WRAPPED && this.#run.role === 'production' ? NOT_INSTRUMENTED : why;
      return new UsageError(`The rules on ${name} cannot be enforced, because ${cause} ${REPORT_ONLY}`);
    }
    return new UsageError(`${kind ? `The ${kind}` : '`onlyStubs`'} for ${name} cannot be applied, because ${why}`);
  }

  #neverSeen(name: string, kind: TargetKind): UsageError {
    if (resembles(name, this.#seen.names) !== undefined) return noSuchTool(name, kind, this.#seen.names);
    return this.#cannotApply(name, `${NOT_WRAPPED} ${declareIt(name)}`);
  }
}

const declareIt = (name: string): string =>
  `If it is the tool of a sub-agent or an MCP server that the run has not reached, declare it: \`tools: { ${name}: {} }\`.`;

export function noSuchTool(name: string, kind: TargetKind, known: Iterable<string>): UsageError {
  const meant = resembles(name, known);
  const verb = kind === 'recording' ? 'record' : kind;
  const hint = meant === undefined ? '' : ` Did you mean "${meant}"?`;
  return new UsageError(`There is no tool "${name}" to ${verb}.${hint} ${declareIt(name)}`);
}
