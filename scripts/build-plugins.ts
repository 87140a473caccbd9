import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Rolldown } from 'tsdown';

/** The CommonJS files that load packages, by their folders. */
const LOADERS = { 'packages.cjs': 'util', 'prometheus-clients.cjs': 'production/sinks' };

/**
 * Ships the loaders as they are, for both formats to share. Of each package in `vendored`, the part that runs is shipped
 * beside them.
 */
export function lazyPackages(vendored: string[]): Rolldown.Plugin {
  return {
    name: 'lazy-packages',
    resolveId: (source) => (Object.hasOwn(LOADERS, source.slice(2)) ? { id: source, external: 'absolute' } : null),
    async generateBundle({ format }) {
      if (format !== 'es') return;
      for (const name of vendored) {
        const built = await Rolldown.build({
          input: name,
          // Smithy lists its ES modules, from which unused code can be dropped, under `module`.
          resolve: { conditionNames: ['module', 'require', 'node', 'default'] },
          platform: 'node',
          write: false,
          // A package with named exports is used by those, whether or not it also has a default one.
          checks: { mixedExports: false },
          output: { format: 'cjs', minify: true },
        });
        this.emitFile({ type: 'asset', fileName: `vendor/${name}.cjs`, source: built.output[0].code });
      }
      for (const [fileName, folder] of Object.entries(LOADERS)) {
        let source = readFileSync(join(import.meta.dirname, '../src', folder, fileName), 'utf8');
        for (const name of vendored) source = source.replace(`require('${name}')`, `require('./vendor/${name}.cjs')`);
        this.emitFile({ type: 'asset', fileName, source });
      }
    },
  };
}

/** Ships the licences of the libraries whose code is in the build. */
export function licences(names: string[]): Rolldown.Plugin {
  const textOf = (name: string): string =>
    readFileSync(join(import.meta.dirname, '../node_modules', /^(@[^/]+\/)?[^/]+/.exec(name)![0], 'LICENSE'), 'utf8');
  return {
    name: 'licences',
    generateBundle() {
      const source = names.map((name) => `# ${name}\n\n${textOf(name)}`).join('\n');
      this.emitFile({ type: 'asset', fileName: 'vendor/LICENSES.md', source });
    },
  };
}

/** To `import` a built-in module, Node evaluates all its lazy getters, which costs as much as loading tracespec. */
export function plainBuiltins(): Rolldown.Plugin {
  // Fake timers replace the members of `node:timers`, but not its exports.
  const IMPORT = /^import (?:\* as )?(.*) from ("node:(?!timers)[\w/]+");$/gm;
  return {
    name: 'plain-builtins',
    renderChunk(code, { fileName }) {
      if (!fileName.endsWith('.mjs')) return null;
      const destructure = (_: string, names: string, source: string): string =>
        `const ${names.replaceAll(' as ', ': ')} = process.getBuiltinModule(${source});`;
      return code.replace(IMPORT, destructure);
    },
  };
}

/** Node prints the whole line that an uncaught error came from, so minified code gets a line for each declaration. */
export function shortLines(): Rolldown.Plugin {
  return {
    name: 'short-lines',
    generateBundle(_options, bundle) {
      for (const chunk of Object.values(bundle)) {
        if (chunk.type !== 'chunk' || !/\.[cm]js$/.test(chunk.fileName)) continue;
        const parts = this.parse(chunk.code).body.flatMap<{ start: number }>((node) =>
          node.type === 'VariableDeclaration' ? [node, ...node.declarations.slice(1)] : node,
        );
        const starts = [0, ...parts.slice(1).map(({ start }) => start)];
        chunk.code = starts.map((start, place) => chunk.code.slice(start, starts[place + 1])).join('\n');
      }
    },
  };
}
