// `import text from './file?bundled'` gives the page's script or stylesheet as text, in the build and in tests alike.
import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';

const SUFFIX = '?bundled';
// Ids end in ".js" and hold no query, so that neither tool takes the stylesheet for one of its own.
const ID = /^\0bundled:(.*)\.js$/;

async function bundleScript(input) {
  const { Rolldown } = await import('tsdown');
  const { output } = await Rolldown.build({ input, write: false, output: { format: 'iife', minify: true } });
  return output[0].code;
}

/** A page's hash is taken after the browser has turned CRLF into LF, so the text may hold neither. */
const oneLine = (css) => css.replace(/\/\*.*?\*\//gs, '').replace(/\s+/g, ' ');

export const bundlePage = () => ({
  name: 'bundle-page',
  enforce: 'pre',
  resolveId(source, importer) {
    if (source.endsWith(SUFFIX)) return `\0bundled:${resolve(dirname(importer), source.slice(0, -SUFFIX.length))}.js`;
  },
  async load(id) {
    const path = ID.exec(id)?.[1];
    if (!path) return;
    const text = path.endsWith('.css') ? oneLine(await readFile(path, 'utf8')) : await bundleScript(path);
    return `export default ${JSON.stringify(text)};`;
  },
});
