import { resolve } from 'node:path';
import { defineConfig } from 'vitest/config';
import { entries } from './scripts/entries.mjs';
import { bundlePage } from './src/report/html/bundle-plugin.ts';

/** These tests leave no patch or open run behind, so they can share a worker, which loads the source once. */
const SHARING =
  'test/{checks,evals,formats,import,recording,script,search,trials}/**/!(answers|docs|false-passes|late-calls|reporter|runners).test.ts';

export default defineConfig({
  plugins: [bundlePage()],
  resolve: {
    alias: Object.entries(entries).map(([path, source]) => ({
      find: new RegExp(`^${path}$`),
      replacement: resolve(import.meta.dirname, source),
    })),
  },
  test: {
    projects: [
      {
        extends: true,
        test: {
          name: 'isolated',
          include: ['test/**/*.test.ts', 'examples/**/*.spec.ts'],
          exclude: [SHARING, '**/node_modules/**'],
        },
      },
      { extends: true, test: { name: 'shared', include: [SHARING], isolate: false } },
    ],
    setupFiles: ['test/support/offline.mjs', 'matchers/vitest.ts'],
    globalSetup: ['test/support/build-folder.ts'],
    maxWorkers: '100%',
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
