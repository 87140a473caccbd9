import { count, whole } from '../../../util/format.ts';
import { isAboutAgent, type Sum } from '../../results.ts';
import { isIdle } from '../../rule-totals.ts';
import { type Child, h } from './dom.ts';
import { type Test, tests } from './tests.ts';
import { data } from './traces.ts';
import { asCost, asCount, asSum, asTime, atLeast, badge, figure, type Format, notice } from './widgets.ts';

const amountWith = (status: Test['status']): number => tests.filter((test) => test.status === status).length;

/** The verdict, and the figures of the whole suite. */
export function headline(tabs: Child): Child {
  const { figures, problems, rules, comparisons } = data;
  const [passed, failed] = [amountWith('passed'), amountWith('failed')];
  const regressed = comparisons?.filter(({ regressions }) => regressions.length > 0).length ?? 0;
  const violations = rules.reduce((sum, rule) => sum + rule.violations, 0);
  const idle = rules.filter(isIdle).length;
  const verdict =
    failed + regressed + problems.length > 0
      ? badge('bad', 'Failed')
      : tests.some((test) => test.status === 'passed' && isAboutAgent(test))
        ? badge('good', 'Passed')
        : badge('quiet', 'Nothing was checked');

  const tiles = [
    tile('Tests', whole(tests.length), amounts({ failed, passed, skipped: amountWith('skipped') })),
    tile('Runs', whole(figures.runs), amounts({ failed: figures.failed, passed: figures.passed })),
    sumTile('Cost', figures.costUsd, asCost),
    sumTile('Tokens', figures.tokens, asCount),
    sumTile('Agent time', figures.durationMs, asTime),
    rules.length > 0 &&
      tile(
        'Violations',
        alarming(violations),
        idle > 0 ? `${count(idle, 'rule')} never exercised` : count(rules.length, 'rule'),
      ),
    comparisons && tile('Regressed', alarming(regressed), `of ${count(comparisons.length, 'test')}`),
  ];
  return [
    h('div.title', h('h1', 'tracespec ', h('span.quiet', 'report')), verdict, tabs),
    problems.map((problem) => notice('bad', problem)),
    h('dl.tiles', tiles),
  ];
}

const tile = (label: string, value: Child, note: Child): HTMLElement =>
  h('div', h('dt', label), h('dd', h('strong', value), h('small', note)));

const alarming = (amount: number): Child => h(amount > 0 ? 'span.bad' : 'span', whole(amount));

function amounts(byWord: Record<string, number>): Child {
  return Object.entries(byWord)
    .filter(([, amount]) => amount > 0)
    .map(([word, amount], place) => [
      place > 0 && ', ',
      h(word === 'failed' ? 'span.bad' : 'span', `${whole(amount)}\u00A0${word}`),
    ]);
}

function sumTile(label: string, sum: Sum, format: Format): HTMLElement {
  const { total, unmeasured, isLowerBound } = sum;
  if (total === null) return tile(label, figure(format(total)), 'measured in no run');
  const mean = `${atLeast(format, isLowerBound)(total / data.figures.runs)} a run`;
  return tile(label, asSum(sum, format), unmeasured > 0 ? `unknown for ${count(unmeasured, 'run')}` : mean);
}
