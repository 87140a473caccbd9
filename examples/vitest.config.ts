import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import base from '../vitest.config.ts';

// The demo's configuration. Yours needs only `setupFiles: ['tracespec/vitest']`.
export default defineConfig({
  ...base,
  test: {
    include: ['**/*.{spec,demo}.ts'],
    setupFiles: [join(import.meta.dirname, '../matchers/vitest.ts')],
    testTimeout: 60_000,
  },
});
