import { createRequire } from 'node:module';

/** Loads a dependency on first use, so that importing tracespec stays quick. `import()` would throw under Jest. */
export function lazyLibrary<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => (library ??= createRequire(import.meta.url)(name) as Library);
}
