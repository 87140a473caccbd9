import { expect, test } from 'vitest';
import { createConsumer } from '../support/consumer.ts';

const project = createConsumer({
  'jest.config.cjs': `module.exports = {
    setupFilesAfterEnv: ['tracespec/jest'],
    reporters: ['default', 'tracespec/jest/reporter'],
    transform: {},
  };`,
  'cases.csv': 'id,input\na,1\nb,2\n',
  'agent.test.js': `
    const { evaluate, harness } = require('tracespec');
    const agent = harness((input) => input, { script: [] });
    jest.retryTimes(1);
    let tries = 0;
    test('answers', async () => {
      await evaluate(agent, { cases: 'cases.csv', check: () => true, scorers: { half: () => 0.5 } });
      await evaluate(agent, { cases: 'cases.csv', check: (run) => run.text !== process.env.BROKEN });
      expect(++tries).toBe(2);
    });`,
});

test('a retried test with two evaluations has a baseline for each, and fails the gate by case', async () => {
  const first = await project.run('jest', [], { BROKEN: '1', TRACESPEC_UPDATE_BASELINE: '1' });
  expect(first.code, first.output).toBe(0);
  expect(JSON.parse(project.read('tracespec.baseline.json')).tests[0].cases).toHaveLength(4);

  const { code, output } = await project.run('jest', [], { BROKEN: '2' });
  expect(output).toContain('Case "b" (agent (2)) passed, and now fails. The check returned false.');
  expect(output).toMatch(/\| b +\| passed, half 0.50 \| FAILED/);
  expect(output).not.toContain('Judges');
  expect(code).toBe(1);
  expect((await project.run('tracespec', ['diff'])).output).toContain('Case "b" (agent (2))');
});
