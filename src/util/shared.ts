/** The number changes whenever a copy of tracespec could no longer use what another version has put there. */
const KEY = Symbol.for('tracespec.runtime.v1');

/** Private, so that printing the global object shows nothing of it. */
class SharedState {
  readonly #parts = new Map<string, unknown>();

  get<Part>(name: string, create: () => Part): Part {
    if (this.#parts.get(name) === undefined) this.#parts.set(name, create());
    return this.#parts.get(name) as Part;
  }
}

/**
 * State that every copy of tracespec in a realm shares. Runners load a module twice, and a project can load both the
 * ESM and the CommonJS build; a module-level variable would then silently capture nothing. Facts about one run never
 * belong here.
 */
export function shared<Part>(name: string, create: () => Part, realm: object = globalThis): Part {
  if (!Object.hasOwn(realm, KEY)) Object.defineProperty(realm, KEY, { value: new SharedState(), configurable: true });
  return (realm as { [KEY]: SharedState })[KEY].get(name, create);
}
