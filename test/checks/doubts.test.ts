// Where the trace does not show whether a call failed or ran, a check gives a verdict only if that makes no difference.
import * as fc from 'fast-check';
import { harness, repeat, rule } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { passes, runOf } from '../support/traces.ts';
import { throwsBothWays } from './both-ways.ts';

const edited = (run, changes) => ({
  ...run,
  toolCalls: run.toolCalls.map((call, index) => ({ ...call, ...changes[index] })),
});

function verdictOf(run, [matcher, ...args]) {
  try {
    return passes(() => expect(run)[matcher](...args));
  } catch (error) {
    if (error.name !== 'CannotTellError') throw error;
    expect(error.message).toMatch(/isToolError|`tools`/);
    return 'cannot tell';
  }
}

const [OK, FAILED] = [{ status: 'ok' }, { status: 'error' }];
const DOUBTS = {
  status: { states: [OK, FAILED], unsure: { mayHaveFailed: true }, patterns: [OK, FAILED] },
  executed: {
    states: [{ executed: true }, { executed: false }],
    unsure: { executed: null },
    patterns: [{ executed: true }],
  },
};

const withPattern = (a) => [
  ['toHaveCalledTool', a],
  ['toHaveCalledToolTimes', a, 1],
  ['toHaveCalledTools', [a, a]],
  ['toHaveCalledTools', [a, 'b'], { exact: true }],
  ['toHaveCalledToolsInOrder', [a, 'b']],
  ['toHaveCalledToolsInParallel', [a, 'b']],
  ['toMatchToolSequence', [repeat(a), repeat('b')]],
  ['toHaveOnlyCalledTools', [a, 'b']],
  ['toHaveOnlyCalledTools', [a, /a|b/]],
  ['toHaveNoRepeatedToolCalls', { except: [a] }],
  ['toFollow', rule.never(a)],
  ['toFollow', rule.every(a).atMost(1)],
  ['toFollow', rule.every(a).after({ name: 'b', status: ['ok', 'error'] })],
  ['toFollow', rule.every('b').after(a)],
  ['toFollow', rule.every('b').notAfter(a)],
];
const OTHERS = [
  ['toHaveNoToolErrors'],
  ['toHaveCalledTool', { name: 'a', status: ['ok', 'error'] }],
  ['toFollow', rule.every('b').after('a')],
  ['toFollow', rule.every('b').followedBy('a')],
  ['toFollow', rule.every('b').notAfter('a')],
  ['toFollow', rule.every('b').groundedIn('id')],
  ['toFollow', rule.every('a').satisfies((call) => call.status === 'ok')],
  ['toFollow', rule.every('a').satisfies((call) => call.status !== 'denied')],
];

test.each(Object.entries(DOUBTS))('a doubt about %s, against every way that it could be', (field, doubt) => {
  const call = fc.record({ name: fc.constantFrom('a', 'a', 'b'), state: fc.nat(2) });
  const steps = fc.array(fc.array(call, { minLength: 1, maxLength: 2 }), { minLength: 1, maxLength: 3 });
  const checks = [
    ...doubt.patterns.flatMap((fields) => withPattern({ name: 'a', ...fields })),
    ...(field === 'status' ? OTHERS : []),
  ];
  const property = fc.property(steps, (given) => {
    const toCall = ({ name }) => (name === 'a' ? { name, result: 'found X7' } : { name, args: { id: 'X7' } });
    const run = runOf(...given.map((step) => step.map(toCall)));
    const states = given.flat().map(({ state }) => doubt.states[state]);
    const worlds = states
      .reduce(
        (all, state) => all.flatMap((world) => (state ? [state] : doubt.states).map((one) => [...world, one])),
        [[]],
      )
      .map((world) => edited(run, world));
    const unsure = edited(
      run,
      states.map((state) => state ?? doubt.unsure),
    );
    for (const check of checks) {
      const [first, ...rest] = new Set(worlds.map((world) => verdictOf(world, check)));
      expect(verdictOf(unsure, check), `${check[0]} ${check[1]?.description}`).toBe(
        rest.length > 0 ? 'cannot tell' : first,
      );
    }
  });
  return fc.assert(property, { seed: 12, numRuns: 60 });
});

test('a long list of patterns finds a call that may have failed', () => {
  const run = edited(runOf(Array(20).fill('a')), [{ mayHaveFailed: true }]);
  const patterns = [{ name: 'a', ...FAILED }, ...Array(19).fill({ name: 'a', ...OK })];
  throwsBothWays(run, ['toHaveCalledTools', patterns], 'CannotTellError', /isToolError/);
});

test.each([
  [{ status: 'error', executed: true }, true],
  [{ status: 'error', executed: null }, true],
  [{ status: 'unfinished', executed: null }, true],
  [{ status: 'error', executed: false, stubbed: true }, true],
  [{ status: 'error', executed: false }, false],
  [{ status: 'denied', executed: false }, false],
  [{ status: 'invalid', executed: null }, false],
])('notAfter counts a call with %j: %s', (change, counts) => {
  const run = edited(runOf('cancel', 'ship'), [change]);
  expect(passes(() => expect(run).toFollow(rule.every('ship').notAfter('cancel')))).toBe(!counts);
  expect(run).toFollow(rule.every('ship').notAfter({ name: 'cancel', status: 'ok' }));
});

describe('a run that was stopped', () => {
  const whole = runOf('look');
  const timed = { ...edited(whole, [{ durationMs: 1 }]), metrics: { ...whole.metrics, durationMs: 5 } };
  const BUDGETS = [
    ['toCostLessThan', {}],
    ['toUseFewerTokensThan', {}],
    ['toTakeFewerStepsThan', {}],
    ['toTakeLessThan', {}],
    ['toTakeLessThan', { tool: 'look' }],
  ];

  test.each([
    { status: 'aborted' },
    { status: 'failed', error: { name: 'StoppedError', message: 'The script ran out.' } },
  ])('passes no budget: %j', (ending) => {
    const stopped = { ...timed, ...ending };
    for (const [matcher, options] of BUDGETS) {
      expect(timed)[matcher](1e6, options);
      throwsBothWays(stopped, [matcher, 1e6, options], 'CannotTellError', /the run was stopped/);
      expect(stopped).not[matcher](1e-9, options);
      for (const of of ['max', 'mean', 'total', 'p95']) {
        const runs = [timed, { ...stopped, toolCalls: [] }];
        throwsBothWays(runs, [matcher, 1e6, { ...options, of }], 'CannotTellError', /in run 2, the run was stopped/);
      }
    }
  });

  test('names its limit, and an agent that ends by its own error was not stopped', async () => {
    const agent = harness((times, { tools }) => Array.from({ length: times }, () => tools.look({})).at(9).x, {
      tools: { look: () => 1 },
      limits: { toolCalls: 2 },
    });
    throwsBothWays(await agent.tryRun(5), ['toTakeLessThan', 1e6], 'CannotTellError', /limits.toolCalls/);
    expect(await agent.tryRun(1)).toTakeLessThan(1e6);
  });
});
