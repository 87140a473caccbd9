import type { ToolDefinition } from '../trace/trace.ts';

type Definition = Omit<ToolDefinition, 'origin'>;

/** The tools that a run had, and which of them could not have run unseen. */
export class ToolCatalog {
  private readonly known = new Map<string, ToolDefinition>();
  private readonly watched = new Set<ReadonlySet<string>>();
  private anyOffered = false;

  get isWatching(): boolean {
    return this.watched.size > 0;
  }

  declare(tools: readonly ToolDefinition[]): void {
    for (const tool of tools) this.known.set(tool.name, tool);
  }

  /** An offer fills in what a declaration left out. */
  offer(tools: readonly Definition[]): void {
    for (const { name, description, inputSchema } of tools) {
      const old = this.known.get(name);
      this.anyOffered = true;
      this.known.set(name, {
        name,
        ...(description !== undefined && { description }),
        ...(inputSchema !== undefined && { inputSchema }),
        origin: 'offered',
        ...old,
      });
    }
  }

  /** The agent uses the wrapped form of these tools. */
  watch(names: ReadonlySet<string>): void {
    this.watched.add(names);
  }

  standingOf(name: string): { watched: boolean; known: boolean } {
    let watched = false;
    for (const names of this.watched) watched ||= names.has(name);
    return { watched, known: watched || !this.anyOffered || this.known.has(name) };
  }

  /** A name that the model made up is no tool, so it is left out unless something started it. */
  definitions(calls: readonly { name: string; startedBy: number; executedBy: string }[]): ToolDefinition[] {
    const all = new Map(this.known);
    for (const { name, startedBy, executedBy } of calls) {
      if (all.has(name) || (this.anyOffered && startedBy === 0 && executedBy === 'client')) continue;
      all.set(name, { name, origin: 'observed' });
    }
    return [...all.values()];
  }
}
