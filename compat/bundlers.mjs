// Each bundles `entry` for Node, with no other setting, into the folder `out`. It gives the file and any warnings.
import { join } from 'node:path';
import { promisify } from 'node:util';

const esbuild =
  (format, name) =>
  async (require, { entry, out, minify }) => {
    const outfile = join(out, name);
    const options = {
      entryPoints: [entry],
      outfile,
      bundle: true,
      platform: 'node',
      format,
      minify,
      logLevel: 'silent',
    };
    // esbuild would keep these to itself for a file in node_modules.
    const logOverride = { 'empty-import-meta': 'warning', 'ignored-bare-import': 'warning' };
    const { warnings } = await require('esbuild').build({ ...options, logOverride });
    return { file: outfile, warnings: warnings.map(({ text, location }) => `${location?.file}: ${text}`) };
  };

async function webpack(require, { entry, out, minify }) {
  const mode = minify ? 'production' : 'development';
  const stats = await promisify(require('webpack'))({ entry, mode, target: 'node', output: { path: out } });
  const { errors, warnings } = stats.toJson({ all: false, errors: true, warnings: true });
  const lines = [...errors, ...warnings].map(({ moduleName, message }) => `${moduleName}: ${message}`);
  return { file: join(out, 'main.js'), warnings: lines };
}

export const BUNDLERS = {
  'esbuild, ESM': esbuild('esm', 'main.mjs'),
  'esbuild, CommonJS': esbuild('cjs', 'main.cjs'),
  webpack,
};
