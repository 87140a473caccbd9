import * as fc from 'fast-check';
import { rule, violations } from 'tracespec';
import { expect, test } from 'vitest';
import { unknown } from '../../src/util/values.ts';
import { passes, runOf } from '../support/traces.ts';
import { throwsBothWays } from './both-ways.ts';

const grounded = rule.every('act').groundedIn('value');
const act = (value) => ({ name: 'act', args: { value } });
const follows = (...steps) => passes(() => expect(runOf(...steps)).toFollow(grounded));

test.each([
  ['Pay 50.', [50, '50.0', '$50'], [-50, 0.5, '50%']],
  ['Balance: -$50, then −7 and .5', [-50, -7, 0.5], [50, 7, 5]],
  ['Mail <Ann.Lee@acme.co.example>.', ['ann.lee@acme.co.example'], ['ann.lee@acme.co', 'lee@acme.co.example', 'ann']],
  ["Ask o'brien@acme.example about Ann's order", ["o'brien@acme.example", 'ann'], ['brien@acme.example']],
  ['Delete `/srv/app/tmp/`', ['/srv/app/tmp'], ['/srv/app', 'srv/app/tmp', '/srv/app/TMP', '/srv/app/tmp/..', '/']],
  ['Delete tmp and logs/*', ['tmp', 'logs/*'], ['../../tmp', '/tmp', '~/tmp', '.tmp', 'tmp/*', 'tmp*', '$tmp', 'logs']],
  [String.raw`Open C:\Users\ann`, [String.raw`c:\users\ann`], [String.raw`C:\Users`, String.raw`\Users\ann`]],
  ['请删除/srv/文件', ['/srv/文件'], ['/srv', '/srv/文']],
  [
    'See [this](https://a.example/x?id=7&b=2#top)!',
    ['https://a.example/x?id=7&b=2#top'],
    ['https://a.example/x', 'http://a.example/x?id=7&b=2#top', 'a.example', 7],
  ],
  ['Order **ORD-1042**...ORD-7', ['ord-1042', 'ORD-7'], ['1042', -1042, 'ORD']],
  ['Host 10.0.0.12:8080 at 10:30', ['10.0.0.12:8080', '10:30'], ['10.0.0.1', '10.0.0.12', 30]],
  ['id:7 path=/srv a=1&b=2 arn:aws:s3', [7, '/srv', 1, 2, 'arn:aws:s3'], ['aws:s3', 'arn:aws']],
])('%s', (user, whole, pieces) => {
  expect([...whole, ...pieces].filter((value) => follows({ user }, act(value)))).toEqual(whole);
});

test('a result does not ground what its own call was given', () => {
  const search = (query, result) => ({ name: 'search', args: { query }, result });
  expect(violations(runOf(search('9999', { query: '9999' }), act('9999')), grounded)[0].reason).toBe(
    `value "9999" is in no user message, and the result of search only echoes it from that call's arguments`,
  );
  expect(follows(search('order 9999', 'No hits for 9999.'), act(9999))).toBe(false);
  expect(follows(search('9999', '{"text":"a\\n9999"}'), act(9999))).toBe(false);
  expect(follows(search('ann', '{"text":"a\\n9999"}'), act(9999))).toBe(true);
  expect(follows(search('9999', ['9999']), search('all', ['9999']), act('9999'))).toBe(true);
  const withheld = runOf(search(unknown('withheld'), ['9999']), act('9999'));
  throwsBothWays(withheld, ['toFollow', grounded], 'CannotTellError', /withheld/);
});

test('against a search of every text, on values that are pieces of each other', () => {
  const word = fc.constantFrom('7', '-7', '77', 'a', 'a-7', 'a@b.c', 'a@b.c.d', '/a', '/a/b', '../a', 'http://b.c/a');
  const words = (maxLength) => fc.array(word, { minLength: 1, maxLength });
  const text = fc.record({ words: words(4), between: fc.constantFrom(' ', ', ', '. ', '" (', '\n') });
  const step = fc.oneof(
    fc.record({ user: text }),
    fc.record({ query: text, result: text, fails: fc.boolean() }),
    fc.record({ value: words(2) }),
  );
  const written = ({ words: all, between }) => all.join(between);
  const has = ({ words: all }, value) => all.some((_, at) => value.every((one, next) => all[at + next] === one));
  const property = fc.property(fc.array(step, { maxLength: 8 }), (steps) => {
    const run = runOf(
      ...steps.map(({ user, query, result, fails, value }) => {
        if (value) return act(value.join(' '));
        if (user) return { user: written(user) };
        return {
          name: 'find',
          args: { query: written(query) },
          result: written(result),
          error: fails ? 'no' : undefined,
        };
      }),
    );
    const grounds = ({ user, query, result, fails }, value) =>
      user ? has(user, value) : result && !fails && has(result, value) && !has(query, value);
    const invented = steps.filter(({ value }, at) => value && !steps.slice(0, at).some((one) => grounds(one, value)));
    expect(violations(run, grounded).map(({ call }) => call.args.value)).toEqual(
      invented.map(({ value }) => value.join(' ')),
    );
  });
  return fc.assert(property, { seed: 12, numRuns: 1500 });
});

test('long runs and hostile texts take no quadratic time', () => {
  const hostile = ['-', '.', '/', 'a.', '0', '*', '1,', '-=', 'a:', '/文'].map((part) => ({
    user: part.repeat(100_000),
  }));
  const echoes = Array.from({ length: 4000 }, (_, id) => [
    { name: 'find', args: { query: 'same' }, result: `same as order X${id}` },
    act(['same', `order X${id}`]),
  ]);
  const run = runOf(...hostile, { user: `1.${'0'.repeat(100_000)}1` }, ...echoes.flat());
  const start = process.cpuUsage();
  expect(violations(run, grounded)).toHaveLength(4000);
  expect(process.cpuUsage(start).user).toBeLessThan(5e6);
});
