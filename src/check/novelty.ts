import type { ToolCall, Trace } from '../trace/trace.ts';
import { count } from '../util/format.ts';
import { assertNoGap, type Explanation, firstFew, type Verdict } from './verdict.ts';

/** Tool names in order. A nested list holds concurrent calls, sorted, since their order means nothing. */
export type ToolPath = readonly (string | readonly string[])[];

/** A tool, or with `from` a step from one tool to the next, that no known path has. */
export interface Novelty {
  tool: string;
  from?: string;
}

/** Stages of concurrent calls, by their places in `toolCalls`. */
type Chain = number[][];

/** A run's own calls as one path, then a path from each call through those made inside it. */
export function pathsOf(trace: Trace): ToolPath[] {
  return chainsOf(trace.toolCalls).map((chain) => namesOf(chain, trace));
}

function namesOf(chain: Chain, { toolCalls }: Trace): ToolPath {
  return chain.map((stage) =>
    stage.length === 1 ? toolCalls[stage[0]!]!.name : stage.map((index) => toolCalls[index]!.name).sort(),
  );
}

function chainsOf(calls: readonly ToolCall[]): Chain[] {
  const latestWithId = new Map<string | null, number>();
  const open = new Map<number | undefined, { chain: Chain; firstEnd: number }>();
  open.set(undefined, { chain: [], firstEnd: -Infinity });
  calls.forEach((call, index) => {
    const parent = latestWithId.get(call.parentId);
    let level = open.get(parent);
    if (!level) open.set(parent, (level = { chain: [[parent!]], firstEnd: -Infinity }));
    // A call that never finished must not make all later ones concurrent with it.
    const end = call.finishedTick ?? call.requestedTick;
    if (level.firstEnd < call.requestedTick) {
      level.chain.push([index]);
      level.firstEnd = end;
    } else {
      level.chain.at(-1)!.push(index);
      level.firstEnd = Math.min(level.firstEnd, end);
    }
    latestWithId.set(call.id, index);
  });
  return Array.from(open.values(), ({ chain }) => chain);
}

/** The tools of some paths, and which of them directly follow which. */
class Repertoire {
  private readonly comesAfter = new Map<string, Set<string>>();

  /** Takes a path in, and gives what was new in it, with the stage at which each thing first appears. */
  add(path: ToolPath, known?: Repertoire): (Novelty & { stage: number })[] {
    const added = [];
    let previous: Iterable<string> = [];
    for (const [stage, names] of path.entries()) {
      const tools = typeof names === 'string' ? [names] : new Set(names);
      for (const tool of tools) {
        let sources = this.comesAfter.get(tool);
        const knownSources = known?.comesAfter.get(tool);
        if (!sources) {
          this.comesAfter.set(tool, (sources = new Set()));
          if (known && !knownSources) added.push({ tool, stage });
        }
        for (const from of previous) {
          if (sources.has(from)) continue;
          sources.add(from);
          if (known && !knownSources?.has(from)) added.push({ tool, from, stage });
        }
      }
      previous = tools;
    }
    return added;
  }
}

function repertoireOf(paths: readonly ToolPath[]): Repertoire {
  const repertoire = new Repertoire();
  for (const path of paths) repertoire.add(path);
  return repertoire;
}

/** Each tool and each transition of `paths` that is absent from `known`, once. */
export function findNovelties(paths: readonly ToolPath[], known: readonly ToolPath[]): Novelty[] {
  const [seen, repertoire] = [new Repertoire(), repertoireOf(known)];
  return paths.flatMap((path) => seen.add(path, repertoire));
}

export function describeNovelty({ tool, from }: Novelty): string {
  return from === undefined ? `new tool ${tool}` : `new transition ${from} -> ${tool}`;
}

type Sighting = Novelty & { run: number; call: number };

export function noNovelToolSequences(traces: readonly Trace[], known: readonly Trace[]): Verdict {
  const [seen, repertoire] = [new Repertoire(), repertoireOf(known.flatMap(pathsOf))];
  const found = traces.flatMap((trace, run) =>
    chainsOf(trace.toolCalls).flatMap((chain) =>
      seen.add(namesOf(chain, trace), repertoire).map(({ stage, ...novelty }): Sighting => {
        const call = chain[stage]!.find((index) => trace.toolCalls[index]!.name === novelty.tool)!;
        return { ...novelty, run, call };
      }),
    ),
  );
  // A missed call can hide a novelty, or make two calls look adjacent. Only a tool that was seen is beyond doubt.
  if (found.length > 0) for (const trace of known) assertNoGap(trace, 'calls');
  if (found.every(({ from }) => from !== undefined)) for (const trace of traces) assertNoGap(trace, 'calls');
  return { pass: found.length === 0, explain: () => explain(found, traces, count(known.length, 'known run')) };
}

function explain(found: Sighting[], traces: readonly Trace[], known: string): Explanation {
  const [first] = found;
  if (!first) return { summary: `Expected a new tool or transition, but every one appears in the ${known}.` };
  const tools = found.filter(({ from }) => from === undefined).length;
  const amounts = [
    tools > 0 && count(tools, 'tool'),
    found.length > tools && count(found.length - tools, 'transition'),
  ];
  const where = ({ run, call }: Sighting): string => `${traces.length > 1 ? `run ${run + 1}, ` : ''}call ${call + 1}`;
  const marks = found.filter(({ run }) => run === first.run).map((one) => ({ ...one, note: describeNovelty(one) }));
  return {
    summary: `Found ${amounts.filter(Boolean).join(' and ')} absent from the ${known}.`,
    details: firstFew(found, (one) => `${describeNovelty(one)} (${where(one)})`, 8),
    views: [{ trace: traces[first.run]!, marks, ...(traces.length > 1 && { label: `Run ${first.run + 1}` }) }],
  };
}
