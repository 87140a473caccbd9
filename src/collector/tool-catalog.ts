import type { ToolDefinition } from '../trace/trace.ts';
import { EnteredWrappers } from './entered-wrappers.ts';
import type { ToolsWrappedEvent } from './events.ts';
import type { ToolEntry } from './tool-entry.ts';

/** What a run has shown of one tool. */
export interface ToolFacts {
  /** False only where the model was offered tools, and this is none of them. */
  isKnown: boolean;
  isWrapped: boolean;
  /** The agent has no way past the wrapper. */
  isOnPath: boolean;
}

/** The tools that a run had, and which of them are wrapped. */
export class ToolCatalog {
  entered = new EnteredWrappers();
  private readonly known = new Map<string, ToolDefinition>();
  /** For each wrapper, whether the agent has no way past it. */
  private readonly wrappers = new Map<string, boolean>();
  private anyOffered = false;

  get hasWrappers(): boolean {
    return this.wrappers.size > 0;
  }

  has(name: string): boolean {
    return this.known.has(name);
  }

  declare(tools: readonly ToolDefinition[]): void {
    for (const tool of tools) this.known.set(tool.name, tool);
  }

  /** An offer fills in what a declaration left out. */
  offer(tools: readonly Omit<ToolDefinition, 'origin'>[]): void {
    for (const { name, namespace, description, inputSchema } of tools) {
      this.anyOffered = true;
      const first = this.known.get(name);
      const isNamesake = first?.origin === 'offered' && first.namespace !== namespace && namespace !== undefined;
      const key = isNamesake ? `${namespace} ${name}` : name;
      this.known.set(key, {
        name,
        ...(namespace !== undefined && { namespace }),
        ...(description !== undefined && { description }),
        ...(inputSchema !== undefined && { inputSchema }),
        origin: 'offered',
        ...this.known.get(key),
      });
    }
  }

  addWrappers({ names, isOnPath }: Omit<ToolsWrappedEvent, 'type'>): void {
    for (const name of names) if (!this.wrappers.get(name)) this.wrappers.set(name, isOnPath);
  }

  factsOf(name: string): ToolFacts {
    const isWrapped = this.wrappers.has(name) || this.entered.has(name);
    const isKnown = isWrapped || !this.anyOffered || this.known.has(name);
    return { isKnown, isWrapped, isOnPath: this.wrappers.get(name) === true };
  }

  /** A name that the model made up is no tool, so it is left out unless something started it. */
  definitions(calls: readonly ToolEntry[]): ToolDefinition[] {
    const all = new Map(this.known);
    const observe = (name: string): unknown => all.has(name) || all.set(name, { name, origin: 'observed' });
    for (const { name, startedBy, executedBy } of calls) {
      if (!this.anyOffered || startedBy.length > 0 || executedBy === 'provider') observe(name);
    }
    for (const name of this.wrappers.keys()) observe(name);
    return [...all.values()];
  }
}
