// A request carries only the definition of a tool, so that is all that can tie it to a tool from before the run.
import type { ToolsEvent } from '../../trace/events.ts';
import { canonical, isRecord } from '../../util/values.ts';

type Definition = ToolsEvent['tools'][number];

/** The tools that an adapter stands before, for as long as the objects that own them live. */
export class RegisteredTools {
  readonly #tools = new WeakMap<object, readonly Definition[]>();
  readonly #owners = new Set<WeakRef<object>>();
  readonly #collected = new FinalizationRegistry((owner: WeakRef<object>) => this.#owners.delete(owner));

  set(owner: object, tools: readonly Definition[]): void {
    if (!this.#tools.has(owner)) {
      const reference = new WeakRef(owner);
      this.#owners.add(reference);
      this.#collected.register(owner, reference);
    }
    this.#tools.set(owner, tools);
  }

  /** The names of those offered tools that have the definition of a registered one. */
  recognize(offered: readonly Definition[]): string[] {
    const registered = [...this.#owners].flatMap((owner) => this.#tools.get(owner.deref()!) ?? []);
    return offered.filter((tool) => registered.some((own) => isSameTool(tool, own))).map(({ name }) => name);
  }
}

/** A name alone is never enough. The description comes first, since providers' clients rewrite schemas. */
function isSameTool(offered: Definition, own: Definition): boolean {
  if (offered.name !== own.name) return false;
  if (offered.description && own.description) return offered.description.includes(own.description);
  return own.inputSchema !== undefined && parametersOf(offered.inputSchema) === parametersOf(own.inputSchema);
}

const parametersOf = (schema: unknown): string => canonical((isRecord(schema) && schema.properties) || schema);
