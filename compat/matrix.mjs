// What is tried with what. docs/compatibility.md claims no more than this.

/** Direct dependencies are pinned below, and this date pins theirs. Move it on with them. */
export const PUBLISHED_BEFORE = '2027-01-02T00:00:00Z';

export const NODES = { 20: '20.20.2', 22: '22.22.3', 24: '24.16.0', 26: '26.10.0' };

/** Installed once, in the folder above the projects. None of them is a peer of tracespec. */
export const COMMON = {
  '@anthropic-ai/sdk': '1.25.0',
  '@google/genai': '3.12.0',
  '@types/json-schema': '7.0.15',
  '@types/node': '22.20.8',
  ai: '7.1.21',
  esbuild: '0.28.2',
  openai: '7.83.0',
  'typescript-5.9': 'npm:typescript@5.9.3',
  'typescript-7': 'npm:typescript@7.1.2',
  zod: '4.6.7',
};

/** What the applications in bundled/ are built with. */
export const BUNDLING = {
  '@opentelemetry/api': '1.10.0',
  '@opentelemetry/sdk-trace': '3.1.2',
  'prom-client': '15.1.3',
  webpack: '5.114.5',
};

/** What the specs in frameworks/ run on: a second major of the AI SDK, and a framework that is large. */
export const FRAMEWORKS = {
  '@ai-sdk/openai': '3.0.141',
  '@mariozechner/pi-agent-core': '0.73.1',
  '@mariozechner/pi-ai': '0.73.1',
  ai: '6.0.347',
  vitest: '5.1.2',
  zod: COMMON.zod,
};

/** What the programs in transports/ use. undici 8 does not run on Node 20. */
export const CLIENTS = {
  '@smithy/node-http-handler': '4.14.3',
  axios: '1.23.0',
  express: '5.3.0',
  'happy-dom': '21.0.4',
  'node-fetch': '3.3.2',
  'openai-4': 'npm:openai@4.104.0',
  supertest: '7.3.2',
  undici: '7.30.5',
  ws: '8.23.4',
};

/** The other runtimes, from their makers' own packages. */
export const RUNTIMES = { bun: '1.5.0', deno: '2.9.6' };

/** The agents of processes/, and what runs them. The two SDKs bring their command-line programs. */
export const PROCESSES = {
  '@anthropic-ai/claude-agent-sdk': '0.3.358',
  '@openai/codex-sdk': '0.169.0',
  vitest: '5.1.2',
};
export const PYTHON = ['python=3.13', 'openai=2.29.0'];

/** The clients in apis/. docs/capture.md has their table. */
export const API_CLIENTS = {
  '@ai-sdk/amazon-bedrock': '5.0.152',
  '@anthropic-ai/bedrock-sdk': '1.4.2',
  '@aws-sdk/client-bedrock-runtime': '3.1199.0',
  '@google/genai': COMMON['@google/genai'],
  ai: COMMON.ai,
  'ai-5': 'npm:ai@5.0.299',
  'ai-6': 'npm:ai@6.0.347',
  'cohere-ai': '8.1.0',
  expect: '30.5.2',
  ollama: '0.6.4',
  zod: COMMON.zod,
};

const FAST_CHECK_4 = { 'fast-check': '4.11.1' };
const FAST_CHECK_5 = { 'fast-check': '5.0.1' };
const TS_JEST = { 'ts-jest': '29.4.16', typescript: '5.9.3' };

const vitest = (...args) => ['vitest', 'run', '--config', 'vitest.config.mjs', '--maxWorkers=1', ...args];
const jest = (config) => [
  'jest',
  '--runInBand',
  '--ci',
  `--config=${JSON.stringify({ setupFilesAfterEnv: ['tracespec/jest'], roots: ['built'], transform: {}, testTimeout: 60_000, ...config })}`,
];
const nodeTest = ['sh', '-c', 'node --test --test-concurrency=1 --test-reporter=spec built/*.spec.js'];

/**
 * A host is one way to set a runner up: a file of hosts/, a command, and what it changes in the usual tsconfig.
 * It runs on Node 24, and on its other `nodes`.
 */
const vitestHosts = ({ nodes, skipLibCheck }) => ({
  imports: {
    header: 'vitest',
    command: vitest(),
    guardsAwait: true,
    compiler: { types: ['node', 'tracespec/vitest'], skipLibCheck },
    nodes,
  },
  globals: {
    header: 'vitest-globals',
    command: vitest('--globals', '--project=forks'),
    compiler: { types: ['node', 'vitest/globals', 'tracespec/vitest'], skipLibCheck },
  },
});

const jestHosts = ({ nodes }) => ({
  commonjs: {
    header: 'jest-types',
    type: 'commonjs',
    command: jest(),
    guardsAwait: true,
    compiler: { types: ['node', 'jest', 'tracespec/jest'] },
    nodes,
  },
  esm: {
    header: 'jest-globals',
    command: jest(),
    nodeOptions: '--experimental-vm-modules',
    compiler: { types: ['node', 'tracespec/jest'] },
  },
  'ts-jest': {
    header: 'jest-types',
    type: 'commonjs',
    command: jest({
      roots: ['src'],
      preset: 'ts-jest',
      transform: undefined,
      moduleNameMapper: { '^(\\./\\w+)\\.js$': '$1' },
    }),
    compiler: { types: ['node', 'jest', 'tracespec/jest'], module: 'commonjs', esModuleInterop: true },
    // ts-jest cannot use TypeScript 7.
    compilers: ['5.9'],
  },
});

/** Hosts for specs/transforms.spec.ts, which checks that its code has been through the `transform` that is named. */
const vitestOnce = (...args) => ({ header: 'vitest', command: vitest('--project=forks', ...args, 'transforms') });
const jestOnce = (config) => ({ header: 'jest-types', type: 'commonjs', command: [...jest(config), 'transforms'] });
const MINIFIED = { transform: 'minify' };
const ES2016 = { transform: 'es2016', compiler: { target: 'es2016' } };

/**
 * Each project is one `npm install`: the packed package beside these packages, and no other optional peer.
 * Under each of `transformed`, one spec must give the verdicts that it gives under the hosts.
 * `reporterTest` is a test of this repository to repeat on a release older than the repository's own.
 */
export const PROJECTS = {
  'vitest-5': {
    packages: {
      vitest: '5.1.2',
      '@vitest/coverage-istanbul': '5.1.2',
      '@vitest/coverage-v8': '5.1.2',
      ...FAST_CHECK_5,
    },
    hosts: vitestHosts({ nodes: [22, 26], skipLibCheck: false }),
    transformed: {
      'istanbul coverage': { ...vitestOnce('--coverage', '--coverage.provider=istanbul'), transform: 'istanbul' },
      'V8 coverage': vitestOnce('--coverage', '--coverage.provider=v8'),
      minified: { ...vitestOnce(), ...MINIFIED },
      ES2016: { ...vitestOnce(), ...ES2016 },
    },
  },
  'vitest-4': {
    reporterTest: 'test/report/vitest.test.ts',
    packages: { vitest: '4.1.12', ...FAST_CHECK_4 },
    hosts: vitestHosts({ nodes: [20], skipLibCheck: true }),
  },
  'vitest-3': {
    reporterTest: 'test/report/vitest.test.ts',
    packages: { vitest: '3.2.7', ...FAST_CHECK_4 },
    hosts: vitestHosts({ skipLibCheck: true }),
  },
  'jest-30': {
    packages: { jest: '30.5.2', '@jest/globals': '30.5.2', '@types/jest': '30.0.0', ...TS_JEST, ...FAST_CHECK_4 },
    hosts: jestHosts({ nodes: [20, 22, 26] }),
    transformed: {
      'istanbul coverage': { ...jestOnce({ collectCoverage: true }), transform: 'istanbul' },
      minified: { ...jestOnce(), ...MINIFIED },
      ES2016: { ...jestOnce(), ...ES2016 },
    },
  },
  'jest-29': {
    reporterTest: 'test/report/jest.test.ts',
    packages: { jest: '29.7.0', '@jest/globals': '29.7.0', '@types/jest': '29.5.14', ...TS_JEST, ...FAST_CHECK_4 },
    hosts: jestHosts({}),
  },
  expect: {
    packages: { expect: '30.5.2' },
    hosts: { 'node-test': { header: 'expect', command: nodeTest, nodes: [20, 22, 26] } },
  },
  'vitest-expect': {
    packages: { '@vitest/expect': '5.1.2', chai: '6.3.0', ...FAST_CHECK_5 },
    hosts: { 'node-test': { header: 'vitest-expect', command: nodeTest } },
  },
  playwright: {
    packages: { '@playwright/test': '1.66.1', ...FAST_CHECK_5 },
    hosts: {
      test: {
        header: 'playwright',
        command: ['playwright', 'test', '--workers=1', '--reporter=line', 'built/'],
        compiler: { lib: ['es2023', 'dom', 'esnext.disposable'] },
      },
    },
  },
};
