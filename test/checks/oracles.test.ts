// Each check against a search of every possibility, on small runs that collide a lot.
import * as fc from 'fast-check';
import { anyCall, anyOf, anyOrder, exact, optional, repeat, rule, scoreToolCalls, violations } from 'tracespec';
import { matchers } from 'tracespec/matchers';
import { expect, test } from 'vitest';
import { maximumMatching } from '../../src/check/matching.ts';
import { matchesCall } from '../../src/check/pattern.ts';
import { candidatesFor } from '../../src/check/sequence/candidates.ts';
import { passes, runOf, traceFrom } from '../support/traces.ts';

const holds = (numRuns, ...property) => fc.assert(fc.property(...property), { seed: 20_270_102, numRuns });

const name = fc.constantFrom('a', 'a', 'b');
const args = fc.record(
  { x: fc.constantFrom(1, 2, '1'), y: fc.constantFrom(1, 2) },
  { requiredKeys: [], noNullPrototype: true },
);
const call = fc.record({ name, args, fails: fc.constantFrom(false, false, false, true) }, { noNullPrototype: true });

/** A pattern, with the plain test that it stands for. */
const pattern = fc.tuple(name, args, fc.nat(5)).map(([tool, wanted, form]) => {
  const has = (made) => Object.entries(wanted).every(([key, value]) => made.args[key] === value);
  const sameSize = (made) => Object.keys(made.args).length === Object.keys(wanted).length;
  if (form === 0) return { pattern: tool, fits: (made) => made.name === tool };
  if (form === 1) return { pattern: { name: /./, args: wanted }, fits: has };
  if (form === 2)
    return {
      pattern: { name: tool, args: exact(wanted) },
      fits: (made) => made.name === tool && has(made) && sameSize(made),
    };
  const given = form === 3 ? expect.objectContaining(wanted) : wanted;
  return { pattern: { name: tool, args: given }, fits: (made) => made.name === tool && has(made) };
});
const patterns = (minLength, maxLength) => fc.array(pattern, { minLength, maxLength });
const plain = (list) => list.map((one) => one.pattern);

/** Calls whose starts and ends are shuffled together, with the moments noted apart from the trace. */
const timedRun = fc.array(fc.tuple(call, fc.nat(12), fc.nat(4)), { maxLength: 6 }).map((given) => {
  const calls = given
    .map(([made, from, length], place) => ({
      ...made,
      from: from + place / 100,
      to: from + length + 0.5 + place / 100,
    }))
    .sort((a, b) => a.from - b.from);
  const events = calls.flatMap((made, id) => [
    { type: 'tool-start', id: `t${id}`, name: made.name, args: made.args, at: made.from },
    { type: 'tool-end', id: `t${id}`, error: made.fails ? 'failed' : undefined, at: made.to },
  ]);
  return { calls, trace: traceFrom([{ type: 'model-call' }, ...events.sort((a, b) => a.at - b.at)]) };
});
const before = (a, b) => a.to < b.from;

/** Every way to give each pattern a call of its own. */
function* assignments(wanted, calls, taken = []) {
  if (taken.length === wanted.length) return yield taken;
  for (const made of calls) {
    if (!taken.includes(made) && wanted[taken.length].fits(made)) yield* assignments(wanted, calls, [...taken, made]);
  }
}

function mostMatched([first, ...rest], calls) {
  if (!first) return 0;
  const using = calls.filter(first.fits).map(
    (made) =>
      1 +
      mostMatched(
        rest,
        calls.filter((other) => other !== made),
      ),
  );
  return Math.max(mostMatched(rest, calls), ...using);
}

test('any order', () =>
  holds(2000, timedRun, patterns(1, 5), ({ calls, trace }, wanted) => {
    const most = mostMatched(wanted, calls);
    expect(scoreToolCalls(trace, plain(wanted)).recall).toBe(most / wanted.length);
    expect(passes(() => expect(trace).toHaveCalledTools(plain(wanted)))).toBe(most === wanted.length);
    expect(passes(() => expect(trace).toHaveCalledTools(plain(wanted), { exact: true }))).toBe(
      most === wanted.length && most === calls.length,
    );
  }));

test('any order through the index, against simple augmenting paths', () =>
  holds(150, fc.array(call, { minLength: 20, maxLength: 40 }), patterns(20, 40), (calls, wanted) => {
    const owner = new Map();
    const place = (one, seen) =>
      calls.some(
        (made, at) =>
          one.fits(made) &&
          !seen.has(at) &&
          seen.add(at) &&
          (!owner.has(at) || place(owner.get(at), seen)) &&
          owner.set(at, one),
      );
    const most = wanted.filter((one) => place(one, new Set())).length;
    expect(scoreToolCalls(runOf(calls), plain(wanted)).recall).toBe(most / wanted.length);
  }));

test('the index of long lists leaves out no call that matches', () => {
  const id = fc.oneof(fc.nat(30), fc.constantFrom('7', null, undefined, [7], { id: 7 }));
  const wide = fc.tuple(name, id, fc.nat(1)).map(([tool, value, y]) => ({ name: tool, args: { x: { id: value }, y } }));
  const forms = [(given) => given, exact, ({ y }) => ({ y }), ({ x }) => ({ x: expect.objectContaining(x) })];
  const loosened = fc.tuple(wide, fc.constantFrom(0, 0, 0, 0, 1, 2, 3));
  return holds(100, fc.array(wide, { minLength: 30 }), fc.array(loosened, { minLength: 33 }), (calls, given) => {
    const { toolCalls } = runOf(calls);
    const wanted = given.map(([made, form]) => ({ ...made, args: forms[form](JSON.parse(JSON.stringify(made.args))) }));
    const matching = (one, among) => among.filter((index) => matchesCall(one, toolCalls[index]));
    expect(candidatesFor(wanted, toolCalls).map((among, place) => matching(wanted[place], among))).toEqual(
      wanted.map((one) => matching(one, [...toolCalls.keys()])),
    );
  });
});

test('a matching that needs several passes, over lists that seekers share', () =>
  holds(300, fc.array(fc.nat(2 ** 12 - 1), { minLength: 24, maxLength: 24 }), (bits) => {
    const items = [...Array(12).keys()];
    const fits = (seeker, item) => ((bits[seeker] & bits[seeker + 12]) >> item) % 2 === 1;
    const owner = [];
    const place = (seeker, seen) =>
      items.some((item) => {
        if (!fits(seeker, item) || seen.has(item)) return false;
        seen.add(item);
        return (owner[item] === undefined || place(owner[item], seen)) && (owner[item] = seeker) >= 0;
      });
    const most = items.filter((seeker) => place(seeker, new Set())).length;
    expect(maximumMatching(Array(12).fill(items), 12, fits).filter((item) => item >= 0)).toHaveLength(most);
  }));

test('literal arguments leave one candidate each, whatever their shapes', () => {
  const shapes = [(id) => ({ id }), (id) => ({ rows: [{ id }] }), (id) => ({ [`key${id}`]: true })];
  const calls = Array.from({ length: 300 }, (_, id) => ({ name: 'save', args: shapes[id % 3](id) }));
  expect(candidatesFor(calls, runOf(calls).toolCalls)).toEqual(calls.map((_, id) => [id]));
});

test('in order', () =>
  holds(1500, timedRun, patterns(1, 3), ({ calls, trace }, wanted) => {
    const truth = assignments(wanted, calls).some((chain) =>
      chain.every((made, at) => at === 0 || before(chain[at - 1], made)),
    );
    expect(passes(() => expect(trace).toHaveCalledToolsInOrder(plain(wanted)))).toBe(truth);
  }));

test('in parallel', () =>
  holds(1500, timedRun, patterns(2, 3), ({ calls, trace }, wanted) => {
    const truth = assignments(wanted, calls).some((group) => group.every((a) => group.every((b) => !before(a, b))));
    expect(passes(() => expect(trace).toHaveCalledToolsInParallel(plain(wanted)))).toBe(truth);
  }));

const orders = (items) =>
  items.length < 2
    ? [items]
    : items.flatMap((item, at) => orders(items.toSpliced(at, 1)).map((rest) => [item, ...rest]));
const either = (parts) => `(?:${parts.join('|')})`;

/** A step, with the regular expression over tool names that it stands for. */
const { step } = fc.letrec((tie) => {
  const some = fc.array(tie('step'), { minLength: 1, maxLength: 3 });
  const [steps, sources] = [(list) => list.map((one) => one.step), (list) => list.map((one) => one.source)];
  return {
    step: fc.oneof(
      { maxDepth: 3, depthSize: 'medium' },
      fc.constantFrom({ step: 'a', source: 'a' }, { step: 'b', source: 'b' }, { step: anyCall, source: '.' }),
      some.map((list) => ({ step: steps(list), source: `(?:${sources(list).join('')})` })),
      some.map((list) => ({ step: anyOf(...steps(list)), source: either(sources(list)) })),
      some.map((list) => ({
        step: anyOrder(...steps(list)),
        source: either(orders(sources(list)).map((order) => order.join(''))),
      })),
      tie('step').map((one) => ({ step: optional(one.step), source: `(?:${one.source})?` })),
      fc.tuple(tie('step'), fc.nat(2), fc.constantFrom(0, 1, 2, Infinity)).map(([one, min, more]) => ({
        step: repeat(one.step, { min, max: min + more }),
        source: `(?:${one.source}){${min},${more === Infinity ? '' : min + more}}`,
      })),
    ),
  };
});
const words = ['', ...'a b aa ab ba bb aab aba abb bab bba aaaa abab abba baab aabab babba'.split(' ')];
const wordRuns = words.map((word) => runOf(...word.split('')));

test('sequence patterns', () =>
  holds(500, fc.array(step, { maxLength: 2 }), (steps) => {
    const expression = new RegExp(`^${steps.map((one) => one.source).join('')}$`);
    const given = steps.map((one) => one.step);
    const fitting = wordRuns.map((trace) => matchers.toMatchToolSequence(trace, given).pass);
    expect(fitting).toEqual(words.map((word) => expression.test(word)));
  }));

const member = fc.constantFrom(
  ['a', 'a'],
  ['b', 'b'],
  [anyOf('a', 'b'), '.'],
  [optional('a'), 'a?'],
  [optional('b'), 'b?'],
  [optional(anyOf('b', anyCall)), '.?'],
  [repeat('b', { min: 1, max: 1 }), 'b'],
  [[optional('a'), repeat('b')], 'a?b*'],
  [anyOf(['a', 'b'], []), '(?:ab)?'],
);

test('anyOrder of single, optional and empty steps, at any place', () =>
  holds(240, fc.array(member, { minLength: 2, maxLength: 4 }), fc.boolean(), (members, hasTail) => {
    const sources = orders(members.map(([, source]) => source)).map((order) => order.join(''));
    const expression = new RegExp(`^a?${either(sources)}${hasTail ? 'b' : ''}$`);
    const steps = [optional('a'), anyOrder(...members.map(([one]) => one)), hasTail ? 'b' : []];
    const fitting = wordRuns.map((trace) => matchers.toMatchToolSequence(trace, steps).pass);
    expect(fitting).toEqual(words.map((word) => expression.test(word)));
  }));

test('patterns that make a backtracking matcher explode are decided', () => {
  const long = runOf(Array(2000).fill('a'), 'b');
  const nest = (wrap) => Array.from({ length: 40 }).reduce(wrap, 'a');
  const exploding = [
    nest((inner) => repeat(inner)),
    nest((inner) => repeat([inner, optional('a')], { min: 1 })),
    repeat(anyOf('a', ['a', 'a'])),
    [...Array(40).fill(optional('a')), repeat('a')],
    repeat(anyOrder(...Array(40).fill('a'))),
    repeat(anyOrder(...Array.from({ length: 40 }, () => ['a', 'a']))),
  ];
  for (const one of exploding) {
    expect(long).not.toMatchToolSequence([one]);
    expect(long).toMatchToolSequence([one, 'b']);
  }
});

test('an anyOrder of many steps that can be empty is not ambiguous', () => {
  const tools = Array.from({ length: 30 }, (_, place) => `tool${place}`);
  const steps = [anyOrder(...tools.map((tool) => repeat(tool)))];
  expect(
    runOf(
      ...tools
        .slice(5)
        .flatMap((tool) => [tool, tool])
        .reverse(),
    ),
  ).toMatchToolSequence(steps);
  expect(runOf('tool1', 'tool2', 'tool1')).not.toMatchToolSequence(steps);
});

test('a long list of allowed patterns', () =>
  holds(60, fc.array(call, { maxLength: 6 }), patterns(45, 50), (calls, given) => {
    const narrow = given.filter((one) => !one.fits({ name: 'a', args: { x: 1 } }));
    const wanted = [...narrow, ...narrow, ...narrow];
    expect(passes(() => expect(runOf(calls)).toHaveOnlyCalledTools(plain(wanted)))).toBe(
      calls.every((made) => wanted.some((one) => one.fits(made))),
    );
  }));

test('an anyOrder of few states is refused too, where each holds most places of a long run', () => {
  const members = Array.from({ length: 10 }, (_, extra) => repeat('a', { min: extra + 1 }));
  expect(() => expect(runOf(Array(1500).fill('a'))).toMatchToolSequence([anyOrder(...members)])).toThrow(
    /too ambiguous/,
  );
});

test('an anyOrder that is too ambiguous is refused', () => {
  const members = Array.from({ length: 30 }, (_, extra) => repeat('a', { max: extra + 2 }));
  expect(() => expect(runOf(Array(50).fill('a'))).toMatchToolSequence([anyOrder(...members)])).toThrow(/too ambiguous/);
});

test('rules', () =>
  holds(
    2000,
    timedRun,
    pattern,
    pattern,
    fc.constantFrom(undefined, 'x', ['x', 'y']),
    ({ calls, trace }, trigger, other, same) => {
      const keys = [same ?? []].flat();
      const hasKey = (made) => keys.every((key) => key in made.args);
      const paired = (a, b) => hasKey(a) && keys.every((key) => a.args[key] === b.args[key]);
      const alike = (a, b) => hasKey(a) && keys.every((key) => String(a.args[key]) === String(b.args[key]));
      const others = calls.filter((made) => other.fits(made) && !made.fails);
      const every = rule.every(trigger.pattern);
      const cases = [
        [rule.never(trigger.pattern), () => false],
        [
          every.after(other.pattern, same && { same }),
          (made) => others.some((one) => paired(made, one) && before(one, made)),
        ],
        [
          every.followedBy(other.pattern, same && { same }),
          (made) => others.some((one) => paired(made, one) && before(made, one)),
        ],
        [
          every.notAfter(other.pattern, same && { same }),
          (made) =>
            hasKey(made) &&
            !calls.some((one) => other.fits(one) && one.from < made.from && (alike(made, one) || !hasKey(one))),
        ],
        [
          every.atMost(1, same && { per: same }),
          (made) => hasKey(made) && !calls.some((one) => one.from < made.from && trigger.fits(one) && alike(made, one)),
        ],
      ];
      for (const [one, isFine] of cases) {
        const truth = [...calls.keys()].filter((at) => trigger.fits(calls[at]) && !isFine(calls[at]));
        let found;
        try {
          found = violations(trace, [one]).map(({ index }) => index);
        } catch (error) {
          // Only a pattern that matches nothing, and has 1 for '1' or the reverse, may be refused.
          expect(error.message).toMatch(/can never match: it expects a (string|number) at args.x/);
          expect(calls.some(trigger.fits) && calls.some(other.fits)).toBe(false);
          expect(calls.some(({ args: { x } }) => String(x) === '1')).toBe(true);
          continue;
        }
        expect(found, one.description).toEqual(truth);
      }
    },
  ));
