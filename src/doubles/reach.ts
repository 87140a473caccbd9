import { doubledNames } from '../adapters/api/unreachable.ts';
import { bitOf, type ToolEntry } from '../collector/tool-entry.ts';
import { UsageError } from '../errors/errors.ts';
import type { Run } from '../runtime/run.ts';
import { tracedNames } from '../runtime/tools.ts';
import type { TraceEvent } from '../trace/events.ts';
import { didYouMean, nearMiss } from '../util/near-miss.ts';
import type { Fault } from './faults.ts';
import type { Stubs } from './stubs.ts';

export interface ToolDoubles {
  stubs?: Stubs | undefined;
  faults?: readonly Fault[] | undefined;
  onlyStubs?: boolean | undefined;
}

/** The tools that the harness was given, and those of them whose wrapped form the agent can get at. */
export interface GivenTools {
  definitions: readonly { name: string }[];
  wrapped: ReadonlySet<string>;
}

/** Fails a run in which a tool would run without the double meant for it: beforehand where that can be known. */
export class Reach {
  /** The kind of double, by the name of its tool. */
  private readonly targets = new Map<string, 'stub' | 'fault'>();
  private readonly onlyStubs: boolean;
  private readonly wrapped: ReadonlySet<string>;
  // Kept over the turns of a conversation, since one may end before its framework has anything to report.
  private readonly known = new Set<string>();
  private hasFramework = false;

  constructor({ stubs = {}, faults = [], onlyStubs = false }: ToolDoubles, { definitions, wrapped }: GivenTools) {
    for (const { tool } of faults) this.targets.set(tool, 'fault');
    for (const name of Object.keys(stubs)) this.targets.set(name, 'stub');
    this.onlyStubs = onlyStubs;
    this.wrapped = wrapped;

    const names = [...definitions.map(({ name }) => name), ...tracedNames()];
    for (const name of this.targets.keys()) {
      if (names.includes(name)) continue;
      if (wrapped.size > 0 || nearMiss(name, names) !== undefined) throw this.unheardOf(name, names);
    }
  }

  guard(run: Run): void {
    doubledNames().set(run, this.targets);
    const earlier = run.beforeUnwrappedTool;
    run.beforeUnwrappedTool = (name) => {
      earlier?.(name);
      if (run.stopped) throw run.stopped.error;
      if (this.needsWrapper(name)) run.refuse(this.unreachable(name));
    };
    run.watch((event) => event && this.onEvent(run, event));
    run.beforeClose.push((agentFailed) => this.onClose(run, agentFailed));
  }

  private onEvent(run: Run, event: TraceEvent): void {
    const calls = event.type === 'tool-start' ? [event] : event.type === 'model-call' ? (event.toolCalls ?? []) : [];
    const hosted = calls.find(({ name, executedBy }) => executedBy === 'provider' && this.targets.has(name));
    if (hosted)
      run.stop(this.unreachable(hosted.name, 'the provider runs that tool. Use a `script` or a `recording`.'));

    for (const { name } of calls) this.stopIfMisspelt(run, name);

    // Without a framework in between, the last moment to stop a real call is before the model can ask for it.
    if (run.hasFramework) return;
    const exposed = (event.type === 'tools' ? event.tools : calls).find(
      ({ name }) => this.needsWrapper(name) && !run.builder.catalog.standingOf(name).watched,
    );
    if (exposed) run.stop(this.unreachable(exposed.name));
  }

  /** A framework shows its tools only during the run, and the real one is about to be called. */
  private stopIfMisspelt(run: Run, called: string): void {
    if (this.targets.has(called)) return;
    const { catalog } = run.builder;
    for (const name of this.targets.keys()) {
      if (nearMiss(name, [called]) === undefined || this.isWrapped(name) || catalog.standingOf(name).watched) continue;
      const known = [...this.known, ...catalog.definitions([]).map((tool) => tool.name)];
      if (!known.includes(name) && known.includes(called)) run.stop(this.unheardOf(name, [called]));
    }
  }

  private onClose(run: Run, agentFailed: boolean): void {
    const { catalog, tools } = run.builder;
    for (const { name } of catalog.definitions(tools.entries)) this.known.add(name);
    this.hasFramework ||= run.hasFramework;

    // A double that met no tool may have let the real one run. An agent that failed may just not have got that far.
    for (const name of agentFailed ? [] : this.targets.keys()) {
      if (this.isWrapped(name) || catalog.standingOf(name).watched) continue;
      if (!this.known.has(name)) run.stop(this.neverSeen(name));
      else if (!this.hasFramework) run.stop(this.unreachable(name));
    }
    // Another tool of the same name may be the one that was wrapped.
    const escaped = tools.entries.find(
      (entry) => (this.targets.has(entry.name) || (this.onlyStubs && !entry.builtIn)) && ranUnwrapped(entry, run),
    );
    if (escaped) run.stop(this.unreachable(escaped.name));
  }

  private isWrapped(name: string): boolean {
    return this.wrapped.has(name) || tracedNames().has(name);
  }

  private needsWrapper(name: string): boolean {
    return (this.onlyStubs || this.targets.has(name)) && !this.isWrapped(name);
  }

  private unreachable(name: string, why = NOT_WRAPPED): UsageError {
    const kind = this.targets.get(name);
    return new UsageError(`${kind ? `The ${kind}` : '`onlyStubs`'} for ${name} cannot be applied, because ${why}`);
  }

  private unheardOf(name: string, known: Iterable<string>): UsageError {
    return new UsageError(`There is no tool "${name}" to ${this.targets.get(name)}.${didYouMean(name, known)}`);
  }

  private neverSeen(name: string): UsageError {
    if (nearMiss(name, this.known) !== undefined) return this.unheardOf(name, this.known);
    return this.unreachable(
      name,
      `${NOT_WRAPPED} If it is the tool of a sub-agent that this run did not reach, leave it out here, ` +
        `or declare it: \`tools: { ${name}: {} }\`.`,
    );
  }
}

const NOT_WRAPPED =
  "that tool is not wrapped. Wrap it with `traceTools` (or `traceLangChainTools`), or use the context's `tools`.";

function ranUnwrapped(entry: ToolEntry, run: Run): boolean {
  if (entry.executedBy === 'provider' || entry.startedBy & bitOf('wrapper')) return false;
  const { executed, status } = run.builder.toolCall(entry);
  return executed ?? (status === 'ok' || status === 'error');
}
