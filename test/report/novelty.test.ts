import * as fc from 'fast-check';
import { harness } from 'tracespec';
import { expect, test } from 'vitest';
import { describeNovelty, findNovelties, pathsOf } from '../../src/check/novelty.ts';
import { traceOf } from './make.ts';

const known = [traceOf('find', 'verify', 'refund'), traceOf(['fares', 'seats'], 'book')];

test('passes on known tools and transitions, whatever the order within one reply', () => {
  expect([traceOf('find', 'verify'), traceOf(['seats', 'fares'], 'book')]).toHaveNoNovelToolSequences(known);
  expect(traceOf('verify', 'find')).not.toHaveNoNovelToolSequences(known);
});

test('names each novelty once, and marks the first run that has one', () => {
  const runs = [traceOf('find'), traceOf('find', 'refund', 'wipe'), traceOf('find', 'refund')];
  expect(() => expect(runs).toHaveNoNovelToolSequences(known)).toThrowErrorMatchingInlineSnapshot(`
    [Error: Found 1 tool and 2 transitions absent from the 2 known runs.

    new transition find -> refund (run 2, call 2)
    new tool wipe (run 2, call 3)
    new transition refund -> wipe (run 2, call 3)

    Run 2: 3 steps, 3 tool calls
      step 1
        1. find({})  ok -> "ok"
      step 2
    >   2. refund({})  ok -> "ok"  <- new transition find -> refund
      step 3
    >   3. wipe({})  ok -> "ok"  <- new tool wipe]
  `);
  expect(() => expect(known).not.toHaveNoNovelToolSequences(known)).toThrowErrorMatchingInlineSnapshot(
    `[Error: Expected a new tool or transition, but every one appears in the 2 known runs.]`,
  );
});

test('misuse and missed calls fail under .not too', () => {
  expect(() => expect(known).not.toHaveNoNovelToolSequences([])).toThrowErrorMatchingInlineSnapshot(
    `[UsageError: toHaveNoNovelToolSequences takes known-good traces. Expected at least one trace, but the list is empty.]`,
  );
  expect(() => expect([]).not.toHaveNoNovelToolSequences(known)).toThrow('the list is empty');

  const gappy = (...stages: string[]) =>
    ({ ...traceOf(...stages), gaps: [{ missing: 'calls', reason: 'lost.' }] }) as any;
  expect(() => expect(gappy('find')).toHaveNoNovelToolSequences(known)).toThrow('Cannot tell');
  expect(() => expect(gappy('find', 'refund')).not.toHaveNoNovelToolSequences(known)).toThrow('Cannot tell');
  expect(() => expect(traceOf('wipe')).not.toHaveNoNovelToolSequences(gappy('find'))).toThrow('Cannot tell');
  expect(gappy('wipe')).not.toHaveNoNovelToolSequences(known);
});

test('nested calls have a path of their own, and an unfinished call hides no later step', async () => {
  const agent = harness(
    async (_, { tools, record }) => {
      record({ type: 'tool-start', id: 'never', name: 'hang', args: {} });
      await tools.clerk(tools);
      tools.reply();
    },
    { tools: { clerk: async (tools) => [tools.read(), tools.purge()], read() {}, purge() {}, reply() {} } },
  );
  expect(pathsOf(await agent.run(null))).toEqual([
    ['hang', 'clerk', 'reply'],
    ['clerk', 'read', 'purge'],
  ]);
});

test('a gap matters only where it could change the verdict, in whichever run it is', () => {
  const gappy = (missing, ...stages) => ({ ...traceOf(...stages), gaps: [{ missing, reason: 'lost.' }] }) as any;
  expect(traceOf('find')).toHaveNoNovelToolSequences(gappy('calls', 'find'));
  expect(gappy('usage', 'find')).toHaveNoNovelToolSequences(known);
  expect(gappy('calls', 'find', 'wipe')).not.toHaveNoNovelToolSequences(known);
  expect(() => expect([known[0], gappy('calls', 'find')]).toHaveNoNovelToolSequences(known)).toThrow('Cannot tell');
  const partly = [...known, gappy('calls', 'find')];
  expect(() => expect(traceOf('find', 'refund')).not.toHaveNoNovelToolSequences(partly)).toThrow('Cannot tell');
});

test('a stage ends when its first call does, and a call belongs to the latest parent with its id', () => {
  const pathsFor = (...calls) =>
    pathsOf({
      toolCalls: calls.map(([name, requestedTick, finishedTick, parentId = null]) => ({
        id: name[0],
        name,
        requestedTick,
        finishedTick,
        parentId,
      })),
    } as any);
  expect(pathsFor(['b', 1, 9], ['a', 2, 3], ['c', 4, 5])).toEqual([[['a', 'b'], 'c']]);
  expect(pathsFor(['a', 1, 3], ['b', 2, 9], ['c', 4, 5])).toEqual([[['a', 'b'], 'c']]);
  expect(pathsFor(['a', 1, null], ['b', 1, null])).toEqual([[['a', 'b']]]);
  expect(pathsFor(['p1', 1, 2], ['p2', 3, 6], ['c', 4, 5, 'p'])).toEqual([
    ['p1', 'p2'],
    ['p2', 'c'],
  ]);
});

test('agrees with listing every tool and pair', async () => {
  const name = fc.constantFrom('a', 'b', 'c', 'd');
  const runs = fc.array(fc.array(fc.array(name, { minLength: 1, maxLength: 3 }), { maxLength: 4 }), { maxLength: 3 });
  const facts = (all: string[][][]) =>
    all.flatMap((stages) =>
      stages.flatMap((stage, place) =>
        stage.flatMap((tool) => [
          `new tool ${tool}`,
          ...(stages[place - 1] ?? []).map((from) => `new transition ${from} -> ${tool}`),
        ]),
      ),
    );
  const paths = (all: string[][][]) => all.flatMap((stages) => pathsOf(traceOf(...stages)));
  await fc.assert(
    fc.property(runs, runs, (now, before) => {
      const expected = [...new Set(facts(now))].filter((fact) => !facts(before).includes(fact));
      expect(findNovelties(paths(now), paths(before)).map(describeNovelty).sort()).toEqual(expected.sort());
    }),
    { seed: 7, numRuns: 200 },
  );
});
