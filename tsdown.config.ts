import { relative } from 'node:path';
import { defineConfig, type UserConfig } from 'tsdown';
import { lazyPackages, licences, plainBuiltins, shortLines } from './scripts/build-plugins.ts';
import { entries } from './scripts/entries.mjs';
import { bundlePage } from './src/report/html/bundle-plugin.ts';

// `require('vitest')` throws, and the command is only ever run.
const ESM_ONLY = new Set(['vitest', 'vitest-reporter', 'cli']);
// One file loads in a fraction of the time of twenty.
const CORE =
  /^src[\\/](?!conformance|search|report|cli|production[\\/]sinks[\\/](otel|prometheus))\w+[\\/].*(?<!\.d)\.ts$/;

// These publish megabytes, of which little runs, so that part is built in.
const LOADED_LATE = [
  'jstat',
  'eventsource-parser',
  'csv-parse/sync',
  'diff',
  'smol-toml',
  '@smithy/core/event-streams',
];
const BUILT_IN = [...LOADED_LATE, 'commander'];

const all = Object.entries(entries).map(([path, source]) => [path.split('/').slice(1).join('-') || 'index', source]);
const plugins = [bundlePage(), lazyPackages(LOADED_LATE), shortLines()];
const shared: UserConfig = {
  platform: 'node',
  target: 'node20.19',
  dts: true,
  deps: { onlyBundle: BUILT_IN },
  logLevel: 'error',
  // Functions keep their names, so that stack traces can be read.
  minify: { compress: true, mangle: { toplevel: false }, codegen: { asciiOnly: true } },
  outputOptions: {
    codeSplitting: { groups: [{ name: 'core', test: (id) => CORE.test(relative(import.meta.dirname, id)) }] },
  },
};

export default defineConfig([
  {
    ...shared,
    format: 'esm',
    entry: Object.fromEntries(all),
    plugins: [...plugins, licences(BUILT_IN), plainBuiltins()],
  },
  { ...shared, format: 'cjs', entry: Object.fromEntries(all.filter(([name]) => !ESM_ONLY.has(name))), plugins },
]);
