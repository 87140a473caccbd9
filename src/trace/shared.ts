/**
 * State that every copy of tracespec in this realm shares. Runners load a module twice, and a project can
 * load both the ESM and the CommonJS build; a module-level variable would then silently capture nothing.
 */
export function shared<State>(name: string, create: () => State): State {
  const store = globalThis as Record<symbol, State | undefined>;
  return (store[Symbol.for(`tracespec.${name}`)] ??= create());
}
