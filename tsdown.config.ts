import { defineConfig } from 'tsdown';
import { entries } from './scripts/entries.mjs';
import { bundlePage } from './src/report/html/bundle-plugin.ts';

// `require('vitest')` throws, and the command is only ever run.
const ESM_ONLY = new Set(['vitest', 'vitest-reporter', 'cli']);

const all = Object.entries(entries).map(([path, source]) => [path.split('/').slice(1).join('-') || 'index', source]);
const shared = { platform: 'node', target: 'node20.19', dts: true, logLevel: 'error', plugins: bundlePage() } as const;

export default defineConfig([
  { ...shared, format: 'esm', entry: Object.fromEntries(all) },
  { ...shared, format: 'cjs', entry: Object.fromEntries(all.filter(([name]) => !ESM_ONLY.has(name))) },
]);
