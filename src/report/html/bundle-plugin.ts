// `import text from 'bundled:./file'` gives the page's script or stylesheet as text, in the build and in tests alike.
import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import type { Rolldown } from 'tsdown';

const PREFIX = 'bundled:';
// Ids end in ".js", so that neither tool takes the stylesheet for one of its own.
const ID = /^\0bundled:(.*)\.js$/;

async function bundleScript(input: string): Promise<string> {
  // Loaded late, since most test runs never need the page.
  const { build } = (await import('tsdown')).Rolldown;
  const { output } = await build({ input, write: false, output: { format: 'iife', minify: true } });
  return output[0].code;
}

/** Also rids it of CRLF, which a browser would change before it checks the hash. */
const oneLine = (css: string): string => css.replace(/\/\*.*?\*\//gs, '').replace(/\s+/g, ' ');

export const bundlePage = (): Rolldown.Plugin & { enforce: 'pre' } => ({
  name: 'bundle-page',
  enforce: 'pre',
  resolveId(source, importer) {
    if (source.startsWith(PREFIX)) return `\0bundled:${resolve(dirname(importer!), source.slice(PREFIX.length))}.js`;
  },
  async load(id) {
    const path = ID.exec(id)?.[1];
    if (!path) return;
    const text = path.endsWith('.css') ? oneLine(await readFile(path, 'utf8')) : await bundleScript(path);
    return `export default ${JSON.stringify(text)};`;
  },
});
