// How a pattern's values compare, directly, through the index of a long list, and after a trace was saved as JSON.
import { exact, outline, rule, scoreToolCalls } from 'tracespec';
import { expect, test } from 'vitest';
import { unknown } from '../../src/util/values.ts';
import { failureOf, passes, runOf, traceFrom } from '../support/traces.ts';
import { throwsBothWays } from './both-ways.ts';

class Point {
  x = 1;
}
const isMissing = (value) => value === undefined;
const defaults = { limit: 20 };
const padding = Array.from({ length: 16 }, (_, place) => ({ name: 'pad', args: { [`key${place}`]: place } }));

test.each([
  [7, [7], ['7', [7], { n: 7 }, null]],
  [0, [0, -0], [false, '', null, undefined]],
  [null, [null], ['null', 0, {}, undefined]],
  [isMissing, [undefined], [null, 0]],
  [NaN, [NaN], [0, null]],
  [7n, [7n], [7, '7']],
  [[1, 2], [[1, 2]], [[2, 1], [1], [1, 2, 3], [0, 2], [1, 0], { 0: 1, 1: 2, length: 2 }, '12']],
  [[{ id: 1 }], [[{ id: 1, more: 2 }]], [[{ id: 2 }], [null], []]],
  [{}, [{}, { a: 1 }], [[], null, 'text', new Date(0)]],
  [{ w: 2, h: 3 }, [{ h: 3, w: 2 }], [{ w: 2 }, { w: 3, h: 3 }]],
  [{ toString: isMissing }, [{}], [{ toString: 1 }]],
  [/^a/g, ['ab', 'ab'], ['ba', ['ab'], 1]],
  [/a/i, [/a/i], [/a/, /b/i]],
  [new Date(5), [new Date(5)], [new Date(6), 5, {}, null, String(new Date(5))]],
  [new Set([1, 2]), [new Set([2, 1])], [new Set([1, 3]), new Set([1, 2, 3]), [1, 2]]],
  [new Set([expect.any(Number), 1]), [new Set([1, 2])], [new Set([1, 'a']), new Set([2, 3])]],
  [
    new Map([['a', { n: /1/ }]]),
    [new Map([['a', { n: '1' }]])],
    [new Map([['a', { n: '1', m: 2 }]]), { a: { n: '1' } }],
  ],
  [Uint8Array.of(1, 2), [Buffer.from([1, 2])], [Uint8Array.of(2, 1), [1, 2]]],
  [new URL('https://example.com/a'), [new URL('https://example.com/a')], [new URL('https://example.com/b')]],
  [Object.assign(new Point(), { x: (x) => x > 0 }), [new Point()], [{ x: 0 }]],
  [(n) => n > 5, [6], [5, undefined]],
  [exact({ a: [{ b: 1 }] }), [{ a: [{ b: 1 }], c: undefined }], [{ a: [{ b: 1, c: 2 }] }, { a: [{ b: 1 }], c: 2 }]],
  [
    exact({ folder: 'tmp' }, { defaults }),
    [{ folder: 'tmp' }, { folder: 'tmp', limit: 20 }],
    [{ folder: 'tmp', limit: 900 }, { folder: 'tmp', recursive: true }, null],
  ],
  [exact({ limit: 20 }, { defaults }), [{}], [{ limit: 5 }, 'text']],
  [expect.arrayContaining([exact({ a: 1 })]), [[0, { a: 1 }]], [[{ a: 1, b: 2 }]]],
])('value %#', (expected, fitting, others) => {
  for (const value of [...fitting, ...others]) {
    const run = runOf([{ name: 'save', args: { value }, result: { value } }, ...padding]);
    for (const trace of [run, JSON.parse(JSON.stringify(run))]) {
      for (const field of ['args', 'result']) {
        const pattern = { name: 'save', [field]: { value: expected } };
        const verdicts = [
          passes(() => expect(trace).toHaveCalledTool(pattern)),
          passes(() => expect(trace).toHaveCalledTools([...padding, pattern])),
        ];
        expect(verdicts).toEqual(Array(2).fill(fitting.includes(value)));
      }
    }
  }
});

test('a saved trace has the same outline', () => {
  const run = runOf({ name: 'save', args: { at: new Date(0), ids: new Set([7n]) } });
  expect(outline(JSON.parse(JSON.stringify(run)))).toBe(outline(run));
});

test('exact refuses what it cannot mean', () => {
  expect(() => exact(undefined)).toThrow(/needs the expected arguments/);
  expect(() => exact({}, { defaults: 20 })).toThrow(/defaults must be an object/);
});

test('a plain mismatch settles a comparison, whatever else is unknown', () => {
  const run = runOf({
    name: 'save',
    args: { secret: unknown('withheld'), id: 1, set: new Set([unknown('withheld')]) },
  });
  expect(run).not.toHaveCalledTool('save', { secret: 'x', id: 2 });
  throwsBothWays(run, ['toHaveCalledTool', 'save', { secret: 'x', id: 1 }], 'CannotTellError');
  throwsBothWays(run, ['toHaveCalledTool', 'save', { set: new Set([1]) }], 'CannotTellError');
});

test('arguments that are unknown as a whole are not lost by the index', () => {
  const run = runOf([{ name: 'save', args: unknown('withheld') }, ...padding]);
  throwsBothWays(run, ['toHaveCalledTools', [...padding, { name: 'save', args: { id: 1 } }]], 'CannotTellError');
});

test('status, execution and agent', () => {
  const call = (id, start, end) => [
    { type: 'tool-start', id, name: 'pay', ...start },
    { type: 'tool-end', id, ...end },
  ];
  const made = traceFrom([
    ...call('1', { agent: 'Clerk' }),
    ...call('2', {}, { error: 'no' }),
    ...call('3'),
    ...call('4'),
  ]);
  const changes = [{ executed: true }, { executed: true }, { executed: false }, { executed: false, stubbed: true }];
  const run = { ...made, toolCalls: made.toolCalls.map((one, place) => ({ ...one, ...changes[place] })) };
  for (const [fields, times] of [
    [{ status: ['error', 'denied'] }, 1],
    [{ status: 'ok' }, 3],
    [{ executed: true }, 3],
    [{ executed: false }, 2],
    [{ agent: 'Clerk' }, 1],
    [{ agent: /^Boss/ }, 0],
    [{ name: expect.stringContaining('pa') }, 4],
  ]) {
    expect(run).toHaveCalledTool(fields, undefined, { times });
    expect(run).not.toHaveCalledTool(fields, undefined, { times: times + 1 });
    expect(scoreToolCalls(run, Array(70).fill(fields)).precision).toBe(times / 4);
  }
  expect(run).toHaveCalledTool('pay', undefined, { times: { min: 4 } });
  expect(run).not.toHaveCalledTool('pay', undefined, { times: { max: 3 } });
  expect(run).toHaveOnlyCalledTools([{ status: 'error' }, { status: 'ok' }]);
});

test('a call without a result fits no pattern for one, and is not shown to its predicate', () => {
  const verified = { name: 'verify', result: (result) => result.verified };
  const retried = runOf({ name: 'verify', error: 'offline' }, { name: 'verify', result: { verified: true } }, 'pay');
  expect(retried).toFollow(rule.every('pay').after(verified));
  const open = runOf({ name: 'verify', unfinished: true });
  expect(open).not.toHaveCalledTool('verify', undefined, { result: expect.not.objectContaining({ verified: false }) });
  const refused = runOf({ name: 'verify', result: { error: 'no' } });
  expect(refused).toHaveCalledTool('verify', undefined, { status: 'error', result: { error: 'no' } });
  expect(runOf('verify')).toHaveCalledTool('verify', undefined, { result: (result) => result === undefined });
});

test('a predicate that throws is the error, unless only the message asked it', () => {
  const run = runOf({ name: 'save', args: { kind: 'note' } });
  const items = (list) => list.length > 0;
  throwsBothWays(run, ['toHaveCalledTool', 'save', { items }], 'TypeError');
  throwsBothWays(run, ['toHaveOnlyCalledTools', [{ args: { items } }]], 'TypeError');
  expect(failureOf(() => expect(run).toHaveCalledTool('save', { kind: 'list', items }))).toContain(
    'kind: expected "list", received "note"',
  );
});
