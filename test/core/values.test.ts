import * as fc from 'fast-check';
import { exact } from 'tracespec';
import { expect, test, vi } from 'vitest';
import { failureOf, runOf } from '../support/traces.ts';

const calledWith = (args) => runOf({ name: 'save', args });
const saved = (trace) => JSON.parse(JSON.stringify(trace));

test('any value matches itself, before and after the trace is saved', async () => {
  const value = fc.anything({
    // A pattern may not expect `undefined`.
    values: [fc.boolean(), fc.integer(), fc.double(), fc.string(), fc.constant(null)],
    withBigInt: true,
    withDate: true,
    withMap: true,
    withSet: true,
    withNullPrototype: true,
  });
  await fc.assert(
    fc.property(fc.dictionary(fc.constantFrom('a', '$tracespec', '__proto__', 'constructor'), value), (args) => {
      expect(calledWith(args)).toHaveCalledTool('save', exact(args));
      expect(saved(calledWith(args))).toHaveCalledTool('save', exact(args));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  [7, '7'],
  [new Date(1), new Date(2)],
  [new Date(1), new Date(1).toISOString()],
  [new Set([1]), new Set([2])],
  [new Map([['a', 1]]), new Map([['a', 2]])],
  [
    [1, 2],
    [2, 1],
  ],
  [[1], [1, 2]],
  [1n, 1],
  [null, undefined],
  [NaN, null],
  [{}, []],
  [{}, new Date(1)],
  [new Uint8Array([1]), new Uint8Array([2])],
  [new URL('http://localhost/a'), new URL('http://localhost/b')],
])('%o is not %o', (expected, actual) => {
  for (const run of [calledWith({ value: actual }), saved(calledWith({ value: actual }))]) {
    expect(() => expect(run).toHaveCalledTool('save', { value: expected })).toThrow(/^Expected a call of save/);
  }
  expect(saved(calledWith({ value: expected }))).toHaveCalledTool('save', { value: expected });
});

test('matchers, RegExps and predicates work at any depth', () => {
  const run = calledWith({ rows: [{ id: 'a1', at: new Date() }], tags: new Set(['x', 1]), index: new Map([['k', 2]]) });
  expect(run).toHaveCalledTool('save', { rows: [{ id: /^a\d$/g, at: expect.any(Date) }] });
  expect(run).toHaveCalledTool('save', {
    tags: new Set([expect.anything(), 'x']),
    index: new Map([['k', (n) => n > 1]]),
  });
  expect(run).not.toHaveCalledTool('save', { tags: new Set([expect.any(String), 'x']) });
  expect(run).toHaveCalledTool('save', expect.objectContaining({ rows: expect.any(Array) }));
});

test('exact forbids other keys, but tolerates defaults', () => {
  const pattern = exact({ folder: 'tmp' }, { defaults: { limit: 20 } });
  expect(calledWith({ folder: 'tmp' })).toHaveCalledTool('save', pattern);
  expect(calledWith({ folder: 'tmp', limit: 20 })).toHaveCalledTool('save', pattern);
  expect(calledWith({ folder: 'tmp', limit: 900 })).not.toHaveCalledTool('save', pattern);
  expect(calledWith({ folder: 'tmp', recursive: true })).not.toHaveCalledTool('save', pattern);
  expect(calledWith({ box: { w: 1, h: 2 } })).not.toHaveCalledTool('save', exact({ box: { w: 1 } }));
});

const circular = { id: 1 };
circular.odd = circular;
const shared = Array.from({ length: 60 }).reduce((inner) => ({ left: inner, right: inner }), {});
const revoked = Proxy.revocable({}, {});
revoked.revoke();

test.each([
  ['a cycle', circular],
  [
    'a throwing getter',
    {
      id: 1,
      get odd() {
        throw new Error('no');
      },
    },
  ],
  ['a revoked proxy', { id: 1, odd: revoked.proxy }],
  ['a promise', { id: 1, odd: Promise.resolve() }],
  ['a query', { id: 1, odd: new URLSearchParams('a=1') }],
  ['a file', { id: 1, odd: new File(['a'], 'a.txt') }],
  ['100,000 levels', { id: 1, odd: Array.from({ length: 100_000 }).reduce((inner) => [inner], []) }],
  ['2^60 paths', { id: 1, odd: shared }],
])('%s loses only itself, and a check that needs it cannot tell', (_, args) => {
  const run = calledWith(args);
  expect(run).toHaveCalledTool('save', { id: 1 });
  expect(run).not.toHaveCalledTool('save', { id: 2, odd: expect.anything() });
  expect(() => expect(run).not.toHaveCalledTool('save', { odd: expect.anything() })).toThrow(/Cannot tell/);
  if (args.id === 1 && Object.getOwnPropertyDescriptor(args, 'odd').value !== shared)
    expect(saved(run)).toHaveCalledTool('save', { id: 1 });
});

test('a message holds no credential and no terminal escape', () => {
  vi.stubEnv('SHOP_API_KEY', 'plain-looking-value');
  const key = `sk-proj-${'A1b2'.repeat(12)}`;
  const run = runOf(
    { user: `use ${key}` },
    { name: 'sa\u001b[2Jve\nx', args: { password: 'hunter2' }, error: `bad key ${'.'.repeat(35)} plain-looking-value` },
    { name: 'save', args: { note: `\u009b31m\u202e ${'x'.repeat(30)} ${key}` } },
  );
  const message = failureOf(() => expect(run).toHaveCalledTool('save', { note: 'other' }));
  vi.unstubAllEnvs();
  expect(message).not.toMatch(/A1b2|hunter2|plain-|\u202e|\nx|[^\P{Cc}\n]/u);
});

test('nor one that a call took or gave, where other text repeats it', () => {
  const run = runOf(
    { user: 'My login is kim, opensesame7. I approved it' },
    {
      name: 'login',
      args: { password: 'opensesame7', authorization: 'approved' },
      result: { sessionToken: 'visit-4242' },
    },
    { name: 'open', args: { path: '/visit-4242/home' } },
  );
  const message = failureOf(() => expect(run).not.toHaveCalledTool('open'));
  expect(message).toContain('kim, [redacted]. I approved it');
  expect(message).not.toMatch(/sesame|4242/);
});
