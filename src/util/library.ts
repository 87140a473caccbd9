import packages from './packages.cjs';

type PackageName = keyof typeof packages;

/**
 * Loads one of Node's modules, or a package that packages.cjs lists, on first use, so that importing tracespec stays
 * quick. `import()` would throw under Jest.
 */
export function lazyLibrary<Library>(name: PackageName | `node:${string}`): () => Library {
  let library: Library | undefined;
  return () => (library ??= (process.getBuiltinModule(name) ?? packages[name as PackageName]()) as Library);
}
