const project = (pool, include) => ({
  test: {
    name: pool,
    pool,
    include: [include],
    setupFiles: ['tracespec/vitest'],
    testTimeout: 60_000,
    globals: process.argv.includes('--globals'),
  },
});

export default {
  test: {
    projects: [
      project('forks', 'built/*.spec.js'),
      ...['threads', 'vmThreads', 'vmForks'].map((pool) => project(pool, 'built/{capture,contract}.spec.js')),
    ],
  },
};
