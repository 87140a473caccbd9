/** Each entry of the package: its import path, and its source. The build and the tests' aliases both read this. */
export const entries = {
  tracespec: 'src/index.ts',
  'tracespec/vitest': 'matchers/vitest.ts',
  'tracespec/jest': 'matchers/jest.ts',
  'tracespec/matchers': 'matchers/index.ts',
  'tracespec/fast-check': 'src/search/index.ts',
  'tracespec/vitest/reporter': 'src/report/vitest-reporter.ts',
  'tracespec/jest/reporter': 'src/report/jest-reporter.ts',
  'tracespec/otel': 'src/production/sinks/otel.ts',
  'tracespec/prometheus': 'src/production/sinks/prometheus.ts',
  'tracespec/conformance': 'src/conformance/index.ts',
  'tracespec/preload': 'src/preload.ts',
  'tracespec/cli': 'src/cli/main.ts',
};
