import type { Run } from '../capture/run.ts';
import { tracedNames } from '../capture/tools.ts';
import { bitOf, type ToolEntry } from '../collector/tool-entry.ts';
import { UsageError } from '../trace/errors.ts';
import { didYouMean, nearMiss } from '../trace/near-miss.ts';
import { type Fault, faultDouble } from './faults.ts';
import { stubDouble, type Stubs } from './stubs.ts';

export interface ToolDoubles {
  stubs?: Stubs | undefined;
  faults?: readonly Fault[] | undefined;
  onlyStubs?: boolean | undefined;
}

/** The tools that the harness was given, and those of them whose wrapped form the agent can get at. */
export interface Reach {
  declared: readonly string[];
  wrapped: ReadonlySet<string>;
}

/** Puts stubs and faults on runs, and stops a run before a tool that they were meant for runs without them. */
export function toolDoubles(
  { stubs = {}, faults = [], onlyStubs = false }: ToolDoubles,
  reach: Reach,
): (run: Run) => void {
  const targets = new Set([...Object.keys(stubs), ...faults.map((fault) => fault.tool)]);
  if (targets.size === 0 && !onlyStubs) return () => {};

  const isWrapped = (name: string): boolean => reach.wrapped.has(name) || tracedNames().has(name);
  const unreachable = (name: string): UsageError =>
    new UsageError(
      `${targets.has(name) ? `The ${name in stubs ? 'stub' : 'fault'} for` : '`onlyStubs` for'} ${name} cannot be ` +
        "applied, because that tool is not wrapped. Wrap it with `traceTools` (or `traceLangChainTools`), or use the context's `tools`.",
    );
  const unheardOf = (name: string, known: Iterable<string>): UsageError =>
    new UsageError(`There is no tool "${name}" to ${name in stubs ? 'stub' : 'fault'}.${didYouMean(name, known)}`);
  const neverSeen = (name: string, known: Iterable<string>): UsageError =>
    nearMiss(name, known) === undefined
      ? new UsageError(
          `${unreachable(name).message} If it is the tool of a sub-agent that this run did not reach, leave it out here, ` +
            `or declare it: \`tools: { ${name}: {} }\`.`,
        )
      : unheardOf(name, known);

  for (const name of targets) {
    if (isWrapped(name) || reach.declared.includes(name)) continue;
    const names = [...reach.declared, ...tracedNames()];
    if (reach.wrapped.size > 0 || nearMiss(name, names) !== undefined) throw unheardOf(name, names);
  }

  const isDoubled = (name: string): boolean => onlyStubs || targets.has(name);
  const needsWrapper = (name: string): boolean => isDoubled(name) && !isWrapped(name);
  const injectFault = faultDouble(faults);
  const answerStub = stubDouble(stubs);
  // A turn of a conversation may end before its framework has anything to report.
  let hasFramework = false;
  const known = new Set<string>();
  return (run) => {
    const refuse = (error: Error): never => {
      run.stop(error);
      throw error;
    };
    run.toolDoubles.unshift(injectFault, answerStub(run));
    if (onlyStubs) {
      run.toolDoubles.push(({ name }) => refuse(new UsageError(`${name} has no stub, and \`onlyStubs\` is set.`)));
    }

    const earlier = run.beforeUnwrappedTool;
    run.beforeUnwrappedTool = (name) => {
      earlier?.(name);
      if (run.stopped) throw run.stopped.error;
      if (needsWrapper(name)) refuse(unreachable(name));
    };

    // Without a framework in between, the last moment to stop a real call is before the model can ask for it.
    run.watch((event) => {
      if (run.hasFramework || !event) return;
      const named = event.type === 'tools' ? event.tools : event.type === 'model-call' ? event.toolCalls : undefined;
      const exposed = (event.type === 'tool-start' ? [event] : named)?.find(
        ({ name }) => needsWrapper(name) && !run.builder.catalog.standingOf(name).watched,
      );
      if (exposed) run.stop(unreachable(exposed.name));
    });

    run.beforeClose.push((agentFailed) => {
      const { catalog, tools } = run.builder;
      for (const { name } of catalog.definitions(tools.entries)) known.add(name);
      hasFramework ||= run.hasFramework;
      // A double that met no tool may have let the real one run. An agent that failed may just not have got that far.
      for (const name of agentFailed ? [] : targets) {
        if (isWrapped(name) || catalog.standingOf(name).watched || (hasFramework && known.has(name))) continue;
        run.stop(known.has(name) ? unreachable(name) : neverSeen(name, known));
      }
      // Another tool of the same name may be the one that was wrapped.
      const escaped = tools.entries.find(
        (entry) => (entry.builtIn ? targets.has(entry.name) : isDoubled(entry.name)) && ranUnwrapped(entry, run),
      );
      if (escaped) run.stop(unreachable(escaped.name));
    });
  };
}

function ranUnwrapped(entry: ToolEntry, run: Run): boolean {
  if (entry.executedBy === 'provider' || entry.startedBy & bitOf('wrapper')) return false;
  const { executed, status } = run.builder.toolCall(entry);
  return executed ?? (status === 'ok' || status === 'error');
}
