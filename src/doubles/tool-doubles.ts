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
        "applied, because that tool is not wrapped. Wrap it with `traceTools`, or use the context's `tools`.",
    );
  const unheardOf = (name: string, known: Iterable<string>): UsageError =>
    new UsageError(`There is no tool "${name}" to ${name in stubs ? 'stub' : 'fault'}.${didYouMean(name, known)}`);

  for (const name of targets) {
    if (isWrapped(name) || reach.declared.includes(name)) continue;
    const known = [...reach.declared, ...tracedNames()];
    if (reach.declared.length > 0 || nearMiss(name, known) !== undefined) throw unheardOf(name, known);
  }

  const isDoubled = (name: string): boolean => onlyStubs || targets.has(name);
  const needsWrapper = (name: string): boolean => isDoubled(name) && !isWrapped(name);
  const injectFault = faultDouble(faults);
  const answerStub = stubDouble(stubs);
  // A turn of a conversation may end before its framework has anything to report.
  let hasFramework = false;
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

    run.beforeClose.push(() => {
      hasFramework ||= run.hasFramework;
      const known = run.builder.catalog.definitions(run.builder.tools.entries).map((tool) => tool.name);
      for (const name of targets) {
        if (isWrapped(name) || (hasFramework && known.includes(name))) continue;
        const isSlip = !known.includes(name) && nearMiss(name, known) !== undefined;
        // A sub-agent that was not reached may have the tool, so with a framework only a slip is an error.
        if (isSlip || !hasFramework) run.stop(isSlip ? unheardOf(name, known) : unreachable(name));
      }
      // Another tool of the same name may be the one that was wrapped.
      const escaped = run.builder.tools.entries.find(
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
