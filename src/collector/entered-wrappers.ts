import { canonical, isRecord, mapValues } from '../util/values.ts';

/** The wrappers that an agent has been seen to go through, and the shapes of what their tools gave. */
export class EnteredWrappers {
  private readonly shapes = new Map<string, Set<string>>();

  /** Grows whenever something new is learned. */
  get size(): number {
    return [...this.shapes.values()].reduce((sum, shapes) => sum + shapes.size + 1, 0);
  }

  has(name: string): boolean {
    return this.shapes.has(name);
  }

  add(name: string): void {
    if (!this.has(name)) this.shapes.set(name, new Set());
  }

  addResult(name: string, result: unknown): void {
    this.add(name);
    if (result !== undefined) this.shapes.get(name)!.add(shapeOf(result));
  }

  /**
   * Whether a call that missed its wrapper was refused. An agent may go past the wrapper for only some calls, so an
   * answer that looks like the tool's own is no evidence of that.
   */
  showsRefusal(name: string, answer: unknown): boolean {
    return this.shapes.get(name)?.has(shapeOf(answer)) === false;
  }
}

/** Text is its own shape, since a refusal is text too. So is a flag, which a refusal may turn round. */
function shapeOf(result: unknown): string {
  const kindOfField = (field: unknown): unknown => (typeof field === 'boolean' ? field : typeof field);
  if (isRecord(result) && !ArrayBuffer.isView(result))
    return canonical(mapValues(result, (field) => (field === undefined ? field : kindOfField(field))));
  return typeof result === 'string' ? result.slice(0, 200) : canonical(kindOfField(result));
}
