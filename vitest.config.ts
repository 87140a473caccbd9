import { resolve } from 'node:path';
import { defineConfig } from 'vitest/config';
import { entries } from './scripts/entries.mjs';
import { bundlePage } from './src/report/html/bundle-plugin.ts';

export default defineConfig({
  plugins: [bundlePage()],
  resolve: {
    alias: Object.entries(entries).map(([path, source]) => ({
      find: new RegExp(`^${path}$`),
      replacement: resolve(import.meta.dirname, source),
    })),
  },
  test: {
    include: ['test/**/*.test.ts', 'examples/**/*.spec.ts'],
    setupFiles: ['test/support/offline.mjs', 'matchers/vitest.ts'],
    globalSetup: ['test/support/build-folder.ts'],
    maxWorkers: '100%',
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
