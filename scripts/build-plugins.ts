import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Rolldown } from 'tsdown';

/** Ships the part of each library that runs as a file of its own, and points `lazyLibrary` at it. */
export function vendor(names: string[]): Rolldown.Plugin {
  return {
    name: 'vendor',
    transform: (code) => names.reduce((text, name) => text.replace(`>('${name}')`, `>('./vendor/${name}.cjs')`), code),
    async generateBundle({ format }) {
      for (const name of format === 'es' ? names : []) {
        const input = createRequire(import.meta.url).resolve(name);
        const built = await Rolldown.build({
          input,
          platform: 'node',
          write: false,
          output: { format: 'cjs', minify: true },
        });
        this.emitFile({ type: 'asset', fileName: `vendor/${name}.cjs`, source: built.output[0].code });
      }
    },
  };
}

/** Ships the licences of the libraries whose code is in the build. */
export function licences(names: string[]): Rolldown.Plugin {
  const textOf = (name: string): string =>
    readFileSync(join(import.meta.dirname, '../node_modules', name, 'LICENSE'), 'utf8');
  return {
    name: 'licences',
    generateBundle() {
      const source = names.map((name) => `# ${name}\n\n${textOf(name)}`).join('\n');
      this.emitFile({ type: 'asset', fileName: 'vendor/LICENSES.md', source });
    },
  };
}

/** To `import` these, Node evaluates all their lazy getters, which costs as much as loading the rest of tracespec. */
export function lazyBuiltins(names: string[]): Rolldown.Plugin {
  return {
    name: 'lazy-builtins',
    resolveId: {
      order: 'pre',
      handler: (source, importer) =>
        names.includes(source) && !importer?.endsWith('.d.ts') ? `\0builtin:${source}.cjs` : null,
    },
    load(id) {
      const name = /^\0builtin:(.*)\.cjs$/.exec(id)?.[1];
      return name && `module.exports = process.getBuiltinModule('${name}');`;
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
